//! The API server, with upstream's flags.

use keelson_control_plane::{ServerOptions, flags};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    flags::main(|options: ServerOptions| options.with_descriptions(keelson_descriptions::load).run())
}

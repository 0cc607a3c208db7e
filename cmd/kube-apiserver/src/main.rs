//! The API server, with upstream's flags.

use keelson_control_plane::{ServerOptions, flags};

fn main() -> std::process::ExitCode {
    flags::main(ServerOptions::run)
}

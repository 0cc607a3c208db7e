//! The combined control plane.

mod completion;
mod generate;
mod output;

use keelson_control_plane::{EnvtestOptions, SnapshotOptions, UpOptions, flags};

/// A Kubernetes control plane in one small program.
#[derive(clap::Parser)]
#[command(name = "keelson", version)]
enum Command {
    Up(Box<UpOptions>),
    Snapshot(Box<SnapshotOptions>),
    Envtest(EnvtestOptions),
    Generate(generate::GenerateOptions),
    Completion(completion::CompletionOptions),
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    if let Some(outcome) = EnvtestOptions::run_if_linked(keelson_descriptions::load) {
        return outcome;
    }
    flags::main(async |command| match command {
        Command::Up(options) => options.with_descriptions(keelson_descriptions::load).run().await,
        Command::Snapshot(options) => options.run().await,
        Command::Envtest(options) => options.run(),
        Command::Generate(options) => options.run(),
        Command::Completion(options) => output::print(&options.script()),
    })
}

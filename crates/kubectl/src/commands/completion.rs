//! `completion`.

use clap::Args;
use clap_complete::Shell;

use crate::cli;
use crate::error::Result;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Complete commands and flags in this bash
  source <(keelctl completion bash)

  # In every fish from now on
  keelctl completion fish > ~/.config/fish/completions/keelctl.fish";

/// Print a script with which a shell completes commands and flags
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Completion {
    /// The shell
    shell: Shell,
}

impl Completion {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut with_all_flags(cli::tree()), "keelctl", &mut script);
        session.print(script)
    }
}

fn with_all_flags(command: clap::Command) -> clap::Command {
    cli::with_global_flags(command, false).mut_subcommands(with_all_flags)
}

//! `plugin list`.

use clap::{Args, Subcommand};

use crate::error::{Result, bail};
use crate::plugins;
use crate::session::Session;

const EXAMPLES: &str = "A program on $PATH named keelctl-NAME or kubectl-NAME is run by \"keelctl NAME\".

Examples:
  keelctl plugin list";

/// Find the programs that add commands
#[derive(Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(crate) struct Plugin {
    #[command(subcommand)]
    command: PluginCommand,
}

#[derive(Subcommand)]
enum PluginCommand {
    /// List the plugins on $PATH
    #[command(after_help = EXAMPLES)]
    List {
        /// Print their names without their folders
        #[arg(long)]
        name_only: bool,
    },
}

impl Plugin {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let PluginCommand::List { name_only } = self.command;
        let found = plugins::all(session);
        if found.is_empty() {
            bail!("unable to find any kubectl plugins in your PATH");
        }
        session.println("The following compatible plugins are available:\n")?;
        found.iter().try_for_each(|path| match path.file_name() {
            Some(name) if name_only => session.println(name.display()),
            _ => session.println(path.display()),
        })
    }
}

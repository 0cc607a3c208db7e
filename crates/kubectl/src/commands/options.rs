//! `options`.

use clap::Args;

use crate::cli;
use crate::error::Result;
use crate::session::Session;

/// List the flags that every command takes
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl options")]
pub(crate) struct Options {}

impl Options {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let flags = cli::global_flags().disable_help_flag(true);
        session.print(flags.help_template("Every command takes these flags:\n\n{options}").render_help().to_string())
    }
}

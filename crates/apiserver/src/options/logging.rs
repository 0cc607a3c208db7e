//! Logs.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::StartError;

/// The flags for logs, which go to standard error.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct LoggingOptions {
    /// The format of log lines
    #[arg(long, value_enum, default_value = "text")]
    logging_format: Format,

    /// How much to log. From 3 on, every request is logged
    #[arg(short, long = "v", value_name = "LEVEL", default_value_t = 0)]
    verbosity: u32,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl LoggingOptions {
    /// Sets the subscriber of the whole process, so only a program's `main` should call this.
    pub fn install(&self) -> Result<(), StartError> {
        // The libraries below would log headers, and with them credentials, at their verbose levels.
        let own_level = if self.verbosity >= 3 { Level::DEBUG } else { Level::INFO };
        let filter = Targets::new().with_default(Level::WARN).with_target("keelson", own_level);
        let (registry, lines) = (tracing_subscriber::registry().with(filter), tracing_subscriber::fmt::layer());
        let lines = lines.with_writer(std::io::stderr).with_target(false);
        match self.logging_format {
            Format::Text => registry.with(lines).try_init(),
            Format::Json => registry.with(lines.json().flatten_event(true)).try_init(),
        }
        .map_err(StartError::new)
    }
}

//! The command `keelson snapshot`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use keelson_apimachinery::meta::Time;
use keelson_apiserver::options::{StartError, StorageOptions};
use keelson_storage::backup::{self, Location, Summary};

use crate::up::DEFAULT_FOLDER;

const PROGRESS_PAUSE: Duration = Duration::from_millis(100);

/// Back up a control plane's objects, or move them to another store
#[derive(Debug, Clone, clap::Args)]
pub struct SnapshotOptions {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Clone, clap::Subcommand)]
enum Action {
    /// Write all objects to a new file, also while servers are running
    Save(Transfer),
    /// Put the objects of a snapshot into a new data folder, or an etcd that has none
    Restore(Transfer),
    /// Check a snapshot against its checksum, and say what it holds
    Status {
        /// The snapshot
        file: PathBuf,
    },
}

#[derive(Debug, Clone, clap::Args)]
#[command(
    mut_arg("data_dir", |flag| flag.help("The folder of the embedded store. By default, ./.keelson")),
    mut_arg("etcd_servers", |flag| flag.help("The client URLs of an etcd, in place of --data-dir")),
    mut_arg("in_memory", |flag| flag.hide(true)),
    mut_arg("etcd_compaction_interval", |flag| flag.hide(true)),
)]
struct Transfer {
    /// The snapshot
    file: PathBuf,

    #[command(flatten)]
    storage: StorageOptions,
}

impl SnapshotOptions {
    /// Does it, and prints one line about the snapshot.
    pub async fn run(self) -> Result<(), StartError> {
        let mut progress = Progress::new();
        let mut show = |keys| progress.show(keys);
        let (done, outcome) = match &self.action {
            Action::Save(from) => ("Saved", backup::save(&from.location()?, &from.file, &mut show).await),
            Action::Restore(to) => ("Restored", backup::restore(&to.file, &to.location()?, &mut show).await),
            Action::Status { file } => ("Intact", backup::status(file)),
        };
        drop(progress);
        let Summary { revision, keys, bytes, saved, .. } = outcome.map_err(StartError::new)?;
        let saved = Time::from(jiff::Timestamp::try_from(saved).map_err(StartError::new)?);
        writeln!(std::io::stdout(), "{done}: {keys} keys at revision {revision}, {bytes} bytes, taken {saved}")
            .map_err(StartError::new)
    }
}

impl Transfer {
    fn location(&self) -> Result<Location, StartError> {
        if !self.storage.is_chosen() {
            return Ok(Location::Folder(DEFAULT_FOLDER.into()));
        }
        self.storage.location()?.ok_or_else(|| StartError::new("--in-memory: a snapshot needs a store that lasts"))
    }
}

/// A count on the last line of the terminal, which is cleared at the end.
struct Progress {
    /// `None` if standard error is no terminal.
    next: Option<Instant>,
}

impl Progress {
    fn new() -> Self {
        Self { next: std::io::stderr().is_terminal().then(Instant::now) }
    }

    fn show(&mut self, keys: u64) {
        if self.next.is_some_and(|next| next <= Instant::now()) {
            self.next = Some(Instant::now() + PROGRESS_PAUSE);
            write!(std::io::stderr(), "\r{keys} keys").ok();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.next.is_some() {
            write!(std::io::stderr(), "\r\x1b[K").ok();
        }
    }
}

//! Snapshots: all that a store holds at one revision, in a file with a checksum.
//!
//! These functions are for a program that does nothing else meanwhile: they block while they use the disk.

mod file;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub(crate) use file::{Reader, Record, Writer};

use crate::{BoxError, EmbeddedStorage, OpenError, Revision, Storage, StorageError, deadline, embedded};
#[cfg(feature = "etcd")]
use crate::{ConnectError, EtcdConfig, EtcdStorage, etcd};

/// Should the clock be wrong, a restored store still begins this far past its snapshot.
const LEAST_REVISION_GAP: Revision = 1_000_000_000;

/// Where a durable store is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Location {
    /// The folder of an [`EmbeddedStorage`].
    Folder(PathBuf),
    /// The keys of an etcd under the prefix of this configuration.
    #[cfg(feature = "etcd")]
    Etcd(EtcdConfig),
}

impl Location {
    /// Opens the store, or connects to it.
    pub async fn open(&self) -> Result<Arc<dyn Storage>, BoxError> {
        Ok(match self {
            Self::Folder(dir) => Arc::new(EmbeddedStorage::open(dir)?),
            #[cfg(feature = "etcd")]
            Self::Etcd(config) => Arc::new(EtcdStorage::connect(config).await?),
        })
    }
}

/// What a snapshot holds.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The revision at which the store was read.
    pub revision: Revision,
    /// The number of keys.
    pub keys: u64,
    /// The size of the file.
    pub bytes: u64,
    /// When it was saved.
    pub saved: SystemTime,
}

/// Why a snapshot was not saved, read or restored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BackupError {
    /// The operating system refused.
    #[error("cannot use the snapshot file {}: {error}", file.display())]
    Io {
        /// The snapshot.
        file: PathBuf,
        /// What it said.
        error: io::Error,
    },
    /// The file is damaged, or is no snapshot.
    #[error("cannot read the snapshot {}: {reason}", file.display())]
    Unreadable {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// A restore would overwrite something.
    #[error("{0} already holds data; a snapshot is restored only into an empty store")]
    Occupied(String),
    /// The data folder cannot be used.
    #[error(transparent)]
    Folder(#[from] OpenError),
    /// etcd cannot be reached.
    #[cfg(feature = "etcd")]
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The store failed along the way.
    #[error(transparent)]
    Storage(#[from] StorageError),
}

/// Is told the number of keys done so far, after each key.
pub type Progress<'a> = &'a mut (dyn FnMut(u64) + Send);

/// Saves a store, which may be in use, to a new file that only its owner can read. The file appears whole or not at all.
pub async fn save(source: &Location, file: &Path, progress: Progress<'_>) -> Result<Summary, BackupError> {
    let mut writer = Writer::create(file, progress)?;
    let revision = match source {
        Location::Folder(dir) => embedded::export(dir, writer.scratch()?, &mut writer)?,
        #[cfg(feature = "etcd")]
        Location::Etcd(config) => etcd::export(config, &mut writer).await?,
    };
    writer.finish(revision)
}

/// Reads a whole snapshot and checks it against its checksum.
pub fn status(file: &Path) -> Result<Summary, BackupError> {
    Reader::open(file, &mut |_| ())?.finish()
}

/// Checks a snapshot, and then puts its keys into a store that has none.
///
/// They get new revisions, later than any that the saved store can have reached, so that nothing a client remembers
/// is taken for current.
pub async fn restore(file: &Path, target: &Location, progress: Progress<'_>) -> Result<Summary, BackupError> {
    // No store writes a million times a second, so the clock also outruns an earlier restore of the same snapshot.
    let microseconds = deadline::now().saturating_mul(1000);
    let after = status(file)?.revision.saturating_add(LEAST_REVISION_GAP).max(microseconds);
    let mut reader = Reader::open(file, progress)?;
    match target {
        Location::Folder(dir) => embedded::import(dir, after, &mut reader)?,
        #[cfg(feature = "etcd")]
        Location::Etcd(config) => etcd::import(config, after, &mut reader).await?,
    }
    reader.finish()
}

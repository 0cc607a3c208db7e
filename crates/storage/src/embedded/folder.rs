//! The files of a data folder: its lock, its format version, and how it comes to be.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::OpenError;
use super::database::Database;
use super::file::{StoreFile, Syncing};
use crate::Revision;
use crate::local::FIRST_REVISION;

const FORMAT: u32 = 1;
const FORMAT_FILE: &str = "format";
const LOCK_FILE: &str = "lock";
pub(super) const STORE_FILE: &str = "store.redb";
/// Files are written under this name and then renamed, so that a crash leaves none half made.
const UNFINISHED_FILE: &str = "unfinished";

/// A data folder that no other process can open while this exists.
pub(super) struct Folder {
    dir: PathBuf,
    syncing: Syncing,
    _lock: File,
}

impl Folder {
    /// Makes the folder if it is missing.
    pub(super) fn lock(dir: &Path, syncing: Syncing) -> Result<Self, OpenError> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(dir);
        let lock =
            made.and_then(|()| create_private(&dir.join(LOCK_FILE))).map_err(|error| OpenError::io(dir, error))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { dir: dir.to_owned(), syncing, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(OpenError::Locked { dir: dir.to_owned() }),
            Err(TryLockError::Error(error)) => Err(OpenError::io(dir, error)),
        }
    }

    /// Opens the database, which is made only if the folder shows no sign of ever having had one.
    pub(super) fn open(&self) -> Result<Database, OpenError> {
        let has_format = check_format(&self.dir)?;
        let database = match OpenOptions::new().read(true).write(true).open(self.dir.join(STORE_FILE)) {
            Ok(file) => Database::open(StoreFile::new(file, self.syncing))
                .map_err(|error| OpenError::database(&self.dir, error))?,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(OpenError::io(&self.dir, error)),
            Err(_) if has_format => return Err(OpenError::damaged(&self.dir, format!("{STORE_FILE} is missing"))),
            Err(_) => self.create().map_err(|error| OpenError::database(&self.dir, error))?,
        };
        if !has_format {
            self.write_format().map_err(|error| OpenError::io(&self.dir, error))?;
        }
        Ok(database)
    }

    fn create(&self) -> Result<Database, redb::Error> {
        let database = self.draft(FIRST_REVISION)?;
        self.adopt_draft()?;
        Ok(database)
    }

    /// An empty database that is not yet the folder's.
    pub(super) fn draft(&self, revision: Revision) -> Result<Database, redb::Error> {
        Database::create(StoreFile::new(create_private(&self.dir.join(UNFINISHED_FILE))?, self.syncing), revision)
    }

    pub(super) fn adopt_draft(&self) -> io::Result<()> {
        self.finish_as(STORE_FILE)?;
        // The folder may be new as well. Its parent need not be readable.
        File::open(self.dir.join("..")).map_or(Ok(()), |parent| parent.sync_all())
    }

    pub(super) fn write_format(&self) -> io::Result<()> {
        let mut file = create_private(&self.dir.join(UNFINISHED_FILE))?;
        file.write_all(format!("{FORMAT}\n").as_bytes())?;
        file.sync_data()?;
        self.finish_as(FORMAT_FILE)
    }

    fn finish_as(&self, name: &str) -> io::Result<()> {
        fs::rename(self.dir.join(UNFINISHED_FILE), self.dir.join(name))?;
        File::open(&self.dir)?.sync_all()
    }
}

/// Whether the folder states its format. Fails unless that is the one of this release.
pub(super) fn check_format(dir: &Path) -> Result<bool, OpenError> {
    let text = match fs::read(dir.join(FORMAT_FILE)) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
        Err(error) => return Err(OpenError::io(dir, error)),
    };
    match String::from_utf8_lossy(&text).trim().parse() {
        Ok(FORMAT) => Ok(true),
        Ok(found) if found > FORMAT => Err(OpenError::NewerFormat { dir: dir.to_owned(), found, supported: FORMAT }),
        _ => Err(OpenError::damaged(dir, format!("the file {FORMAT_FILE:?} holds no format version"))),
    }
}

/// An empty file that only its owner can read.
fn create_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(true).mode(0o600).open(path)
}

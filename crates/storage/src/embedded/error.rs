use std::io;
use std::path::{Path, PathBuf};

/// Why a data folder cannot be used. What it holds is left as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// Another server has the folder open.
    #[error("the data folder {} is locked: another server is using it", dir.display())]
    Locked {
        /// The folder.
        dir: PathBuf,
    },
    /// A later release wrote the folder.
    #[error("the data folder {} has format {found}, and this release reads only format {supported}: use a newer release", dir.display())]
    NewerFormat {
        /// The folder.
        dir: PathBuf,
        /// Its format.
        found: u32,
        /// The newest format that this release reads.
        supported: u32,
    },
    /// A file is missing, cut short or altered.
    #[error("the data folder {} is damaged ({reason}): restore a snapshot into a new folder", dir.display())]
    Damaged {
        /// The folder.
        dir: PathBuf,
        /// What is wrong.
        reason: String,
    },
    /// The operating system refused.
    #[error("cannot use the data folder {}: {error}", dir.display())]
    Io {
        /// The folder.
        dir: PathBuf,
        /// What it said.
        error: io::Error,
    },
}

impl OpenError {
    pub(super) fn damaged(dir: &Path, reason: impl Into<String>) -> Self {
        Self::Damaged { dir: dir.to_owned(), reason: reason.into() }
    }

    pub(super) fn io(dir: &Path, error: io::Error) -> Self {
        Self::Io { dir: dir.to_owned(), error }
    }

    pub(super) fn database(dir: &Path, error: redb::Error) -> Self {
        match error {
            redb::Error::Io(error) if error.raw_os_error().is_some() => Self::io(dir, error),
            redb::Error::Io(error) => Self::damaged(dir, error.to_string()),
            redb::Error::Corrupted(_) => Self::damaged(dir, "a checksum does not match"),
            error => Self::damaged(dir, error.to_string()),
        }
    }
}

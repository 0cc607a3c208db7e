use crate::Revision;

/// The result of a storage operation.
pub type Result<T, E = StorageError> = std::result::Result<T, E>;

/// Any error, as an [`Indexer`](crate::Indexer) returns it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a storage operation failed.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum StorageError {
    /// The key to create has a value.
    #[error("the key already exists")]
    AlreadyExists,
    /// The key to update or delete has no value.
    #[error("the key does not exist")]
    NotFound,
    /// The key was last written at another revision than the expected one.
    #[error("the key has been modified")]
    Conflict,
    /// The history no longer reaches back to the revision.
    #[error("revision {requested} has been compacted; the oldest is {oldest}")]
    Compacted {
        /// The revision that was asked for.
        requested: Revision,
        /// The oldest revision that can still be read, or watched from.
        oldest: Revision,
    },
    /// The store has not reached the revision.
    #[error("revision {requested} is in the future; the current one is {current}")]
    FutureRevision {
        /// The revision that was asked for.
        requested: Revision,
        /// The revision of the store.
        current: Revision,
    },
    /// The store takes no value of this size.
    #[error("the object is too large for the store")]
    TooLarge,
    /// The store cannot answer. A write that ends so may or may not have taken effect.
    #[error("storage is unavailable: {0}")]
    Unavailable(String),
    /// The stored value cannot be decoded.
    #[error("the object stored at {key:?} cannot be read: {reason}")]
    Corrupt {
        /// Where the value is stored.
        key: String,
        /// When it was written. With this it can be replaced or deleted.
        revision: Revision,
        /// What is wrong with it.
        reason: String,
    },
    /// The stored value may well be sound, but none of the keys at hand opens it. An [`Indexer`](crate::Indexer) may
    /// return this: the lists and watches that cover the key then fail, and do not go on as if the object were gone.
    #[error("the object stored at {key:?} cannot be decrypted: {reason}")]
    Undecryptable {
        /// Where the value is stored.
        key: String,
        /// Why not.
        reason: String,
    },
}

impl StorageError {
    pub(crate) fn is_undecryptable(&self) -> bool {
        matches!(self, Self::Undecryptable { .. })
    }

    pub(crate) fn closed() -> Self {
        Self::Unavailable("the store is closed".to_owned())
    }
}

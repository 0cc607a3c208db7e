//! What the stores inside this process share: the rules of a write, the recent history, and the feeds.

mod feed;
mod journal;

use std::sync::Arc;

use bytes::Bytes;

pub(crate) use journal::Journal;

use crate::{Entry, Mutation, Result, Revision, StorageError};

/// The revision of an empty store. As in etcd it is not 0, which clients use to mean "any".
pub(crate) const FIRST_REVISION: Revision = 1;

/// A request to change one key.
pub(crate) struct Write {
    pub(crate) key: Arc<str>,
    /// When the key was last written, or `None` if it must not exist.
    pub(crate) expected: Option<Revision>,
    /// The new value, or `None` to delete.
    pub(crate) value: Option<Bytes>,
}

impl Write {
    /// Checks the condition against the revision at which the key was last written.
    pub(crate) fn check(&self, current: Option<Revision>) -> Result<()> {
        match (self.expected, current) {
            (None, Some(_)) => Err(StorageError::AlreadyExists),
            (Some(_), None) => Err(StorageError::NotFound),
            (expected, current) if expected != current => Err(StorageError::Conflict),
            _ => Ok(()),
        }
    }

    pub(crate) fn committed(self, revision: Revision, previous: Option<Entry>) -> Mutation {
        Mutation { key: self.key, revision, value: self.value, previous }
    }
}

/// The memory that holding a mutation may cost.
fn weight(mutation: &Mutation) -> usize {
    size_of::<Mutation>()
        + mutation.key.len()
        + mutation.value.as_ref().map_or(0, Bytes::len)
        + mutation.previous.as_ref().map_or(0, |entry| entry.value.len())
}

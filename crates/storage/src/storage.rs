//! The interface of every backend.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use crate::Result;

/// A point in the history of a store. An empty store is at 1, and every write adds one.
///
/// On etcd, keys that expire together share a revision.
pub type Revision = u64;

pub(crate) const DEFAULT_KEY_PREFIX: &str = "/registry/";

/// A key with its value.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Entry {
    /// The key.
    pub key: Arc<str>,
    /// The value.
    pub value: Bytes,
    /// The revision of the write that stored this value.
    pub revision: Revision,
}

/// Which entries [`Storage::range`] reads.
#[derive(Clone, Copy, Debug, Default)]
pub struct RangeRequest<'a> {
    /// Only keys that begin with this.
    pub prefix: &'a str,
    /// Only keys from this one on.
    pub start: Option<&'a str>,
    /// At most this many entries.
    pub limit: Option<usize>,
    /// Read the store as it was at this revision, and not as it is now.
    pub revision: Option<Revision>,
}

/// The answer to a [`RangeRequest`].
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Range {
    /// The entries, in the byte order of their keys.
    pub entries: Vec<Entry>,
    /// The revision at which they were read.
    pub revision: Revision,
    /// Whether the limit left entries out.
    pub more: bool,
}

/// One committed change to one key.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Mutation {
    /// The key.
    pub key: Arc<str>,
    /// The revision of the change.
    pub revision: Revision,
    /// The new value, or `None` if the key was deleted or has expired.
    pub value: Option<Bytes>,
    /// What the key held before.
    pub previous: Option<Entry>,
}

/// What a [`Feed`] has received.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Batch {
    /// The changes, oldest first.
    pub mutations: Vec<Mutation>,
    /// The feed has now delivered every change up to this revision, and none beyond it.
    pub revision: Revision,
}

/// A key-value store with a global revision. All operations are linearizable.
///
/// A write whose future is dropped may still take effect.
#[async_trait]
pub trait Storage: Send + Sync + 'static {
    /// What an API server begins its keys with. It ends in a slash.
    fn key_prefix(&self) -> &str {
        DEFAULT_KEY_PREFIX
    }

    /// The current revision.
    async fn revision(&self) -> Result<Revision>;

    /// The current value of a key.
    async fn get(&self, key: &str) -> Result<Option<Entry>>;

    /// A run of entries from one revision.
    async fn range(&self, request: RangeRequest<'_>) -> Result<Range>;

    /// Stores a value if the key was last written at `expected` or, given `None`, if it does not exist.
    ///
    /// The key is deleted after `ttl`, unless it is written again first. Returns the revision of the write.
    async fn put(&self, key: &str, expected: Option<Revision>, value: Bytes, ttl: Option<Duration>)
    -> Result<Revision>;

    /// Deletes a key if it was last written at `expected`. Returns the revision of the deletion.
    async fn delete(&self, key: &str, expected: Revision) -> Result<Revision>;

    /// Follows the keys that begin with `prefix`, from the first change after a past revision or, given `None`, from
    /// now on.
    async fn watch(&self, prefix: &str, after: Option<Revision>) -> Result<Box<dyn Feed>>;

    /// Forgets the history before a revision. A store may also do so by itself.
    async fn compact(&self, revision: Revision) -> Result<()>;

    /// Fails if the store cannot take writes.
    async fn health(&self) -> Result<()>;

    /// Finishes the writes under way and releases what the store holds. Later calls, and all feeds, fail.
    async fn close(&self);
}

/// The changes to a set of keys, in order and without a gap.
///
/// Receiving is separate from waiting, so that whoever needs fresh data can fetch it without a switch of tasks.
#[async_trait]
pub trait Feed: Send + Sync {
    /// Takes what has arrived, without waiting. An error is final, and a feed that is left to overflow fails with
    /// [`Compacted`](crate::StorageError::Compacted).
    fn drain(&self) -> Result<Batch>;

    /// Waits until [`drain`](Self::drain) may have changes or an error. Cancel-safe; for one task at a time.
    async fn ready(&self);

    /// Waits until everything that was committed before this call has arrived.
    async fn sync(&self) -> Result<()>;
}

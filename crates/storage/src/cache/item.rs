//! An object as the cache holds it, and how stored bytes become one.

use std::collections::HashMap;
use std::collections::hash_map::Entry as MapEntry;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::Packed;
use crate::{BoxError, Entry, Result, Revision, StorageError};

/// Decodes the stored objects of one resource, for a cache that knows no formats.
pub trait Indexer: Send + Sync {
    /// The form in which to hold an object. It is called on any thread, and must not call back into the cache.
    fn index(&self, key: &str, stored: Bytes) -> Result<Indexed, BoxError>;
}

/// An encoded object, with what selectors need to know about it.
#[derive(Clone, Default)]
pub struct Indexed {
    /// The encoded object, without its revision.
    pub bytes: Bytes,
    /// Its labels.
    pub labels: Packed,
    /// Its selectable fields.
    pub fields: Packed,
    /// What its user wants to know about the bytes without loading them from memory.
    pub outline: [u32; 6],
}

/// One state of one object.
pub struct Item {
    pub(super) key: Arc<str>,
    revision: Revision,
    indexed: Indexed,
}

/// Selects items. It runs while the cache is locked, so it must be quick and must not call back into the cache.
pub type Filter = Arc<dyn Fn(&Item) -> bool + Send + Sync>;

impl Item {
    /// An item outside any cache, such as the result of a dry run.
    pub fn new(key: impl Into<Arc<str>>, revision: Revision, indexed: Indexed) -> Self {
        Self { key: key.into(), revision, indexed }
    }

    /// The storage key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The revision of the write that produced this state.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The encoded object.
    pub fn bytes(&self) -> &Bytes {
        &self.indexed.bytes
    }

    /// The labels.
    pub fn labels(&self) -> &Packed {
        &self.indexed.labels
    }

    /// The selectable fields.
    pub fn fields(&self) -> &Packed {
        &self.indexed.fields
    }

    /// See [`Indexed::outline`].
    pub fn outline(&self) -> [u32; 6] {
        self.indexed.outline
    }

    /// The memory that it takes.
    pub(super) fn weight(&self) -> usize {
        size_of::<Self>() + self.key.len() + self.bytes().len() + self.labels().byte_len() + self.fields().byte_len()
    }
}

/// Leaves out the bytes, which may be a secret.
impl fmt::Debug for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}@{}", self.key, self.revision)
    }
}

/// Makes items of entries, and spares the [`Indexer`] those that this cache is itself writing.
pub(super) struct Decoder {
    indexer: Arc<dyn Indexer>,
    being_written: Mutex<HashMap<Arc<str>, Indexed>>,
}

impl Decoder {
    pub(super) fn new(indexer: Arc<dyn Indexer>) -> Self {
        Self { indexer, being_written: Mutex::default() }
    }

    /// Fails only with [`StorageError::Corrupt`] or [`StorageError::Undecryptable`].
    pub(super) fn decode(&self, Entry { key, value, revision }: Entry) -> Result<Arc<Item>> {
        let known = self.being_written.lock().get(&key).filter(|known| known.bytes == value).cloned();
        match known.map_or_else(|| self.index(&key, &value), Ok) {
            Ok(indexed) => Ok(Arc::new(Item { key, revision, indexed })),
            Err(error) => {
                if let Some(error @ StorageError::Undecryptable { .. }) = error.downcast_ref() {
                    tracing::error!(%error, "The lists and watches that cover an object will fail");
                    return Err(error.clone());
                }
                tracing::error!(?key, revision, %error, "A stored object cannot be read, and is left out of lists");
                Err(StorageError::Corrupt { key: key.to_string(), revision, reason: error.to_string() })
            }
        }
    }

    fn index(&self, key: &str, stored: &Bytes) -> Result<Indexed, BoxError> {
        // A panic would lose the other changes that were taken from the feed along with this one.
        let mut indexed = catch_unwind(AssertUnwindSafe(|| self.indexer.index(key, stored.clone())))
            .map_err(|_| "the decoder panicked")??;
        indexed.bytes = if indexed.bytes == stored { stored.clone() } else { without_slack(&indexed.bytes) };
        Ok(indexed)
    }

    /// Announces a write, until the result is dropped. Of racing writes to a key the first, the likely winner, counts.
    pub(super) fn expect<'a>(&'a self, key: &'a Arc<str>, indexed: &Indexed) -> Option<ExpectedWrite<'a>> {
        let mut being_written = self.being_written.lock();
        let MapEntry::Vacant(slot) = being_written.entry(Arc::clone(key)) else { return None };
        slot.insert(indexed.clone());
        Some(ExpectedWrite { decoder: self, key })
    }
}

pub(super) struct ExpectedWrite<'a> {
    decoder: &'a Decoder,
    key: &'a str,
}

impl Drop for ExpectedWrite<'_> {
    fn drop(&mut self) {
        self.decoder.being_written.lock().remove(self.key);
    }
}

/// A copy to keep for long: an encoder's buffer may be far larger than its contents.
pub(super) fn without_slack(bytes: &[u8]) -> Bytes {
    Bytes::copy_from_slice(bytes)
}

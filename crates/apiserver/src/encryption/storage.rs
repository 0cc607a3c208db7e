//! A store that encrypts the values of one resource.
//!
//! A value that cannot be decrypted must not hide the others, so it is passed up as a note of the reason, which the
//! resource's indexer turns into an error for that key.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use keelson_apimachinery::meta::GroupResource;
use keelson_storage::{Entry, Feed, Range, RangeRequest, Result, Revision, Storage, StorageError};

use super::feed::DecryptedFeed;
use super::providers::{Providers, unclaimed};
use super::{Encryption, PREFIX};
use crate::Environment;

/// What the note begins with. No provider has this prefix.
const NOTE: &[u8] = b"k8s:enc:!";

/// Fails for a value that is still encrypted, or stands for one.
pub(crate) fn check_decrypted(key: &str, value: &[u8]) -> Result<()> {
    if !value.starts_with(PREFIX.as_bytes()) {
        return Ok(());
    }
    let reason = value.strip_prefix(NOTE).map_or_else(|| unclaimed(value), |why| String::from_utf8_lossy(why).into());
    Err(StorageError::Undecryptable { key: key.into(), reason })
}

pub(crate) struct EncryptedStorage {
    store: Arc<dyn Storage>,
    keyring: Arc<Keyring>,
}

/// The keys of one resource, as they change.
pub(super) struct Keyring {
    encryption: Arc<Encryption>,
    resource: GroupResource,
    /// The earliest generation of keys with which a value could not be decrypted, since the cache was last loaded.
    failed_at: AtomicU64,
}

/// The keys of one resource at one time.
pub(super) struct Keys {
    generation: u64,
    pub(super) providers: Arc<Providers>,
}

impl Keyring {
    pub(super) fn current(&self) -> Keys {
        // Read first, so that it is never newer than the providers.
        let generation = self.encryption.generation.load(Ordering::Acquire);
        Keys { generation, providers: self.encryption.rules().providers(&self.resource) }
    }

    /// Replaces a value, for which the providers are prepared, with the object or with a note.
    pub(super) fn decrypt(&self, keys: &Keys, key: &str, value: &mut Bytes) {
        *value = match keys.providers.decrypt(key, value) {
            Ok(decrypted) => decrypted.object,
            Err(reason) => {
                self.failed_at.fetch_min(keys.generation, Ordering::AcqRel);
                [NOTE, reason.as_bytes()].concat().into()
            }
        };
    }

    /// Whether a value that was passed up as a note might be decrypted now.
    pub(super) fn deserves_retry(&self) -> bool {
        self.failed_at.load(Ordering::Acquire) < self.encryption.generation.load(Ordering::Acquire)
    }

    async fn decrypt_all(&self, entries: &mut [Entry]) {
        let keys = self.current();
        for Entry { key, value, .. } in entries {
            keys.providers.prepare(value).await;
            self.decrypt(&keys, key, value);
        }
    }
}

impl EncryptedStorage {
    /// The store of a resource, if that is encrypted or may come to be.
    pub(crate) fn of(environment: &Environment, resource: GroupResource) -> Option<Arc<Self>> {
        let encryption = Arc::clone(environment.encryption.get()?);
        let is_concerned = encryption.is_reloaded || encryption.rules().find(&resource).is_some();
        let keyring = Arc::new(Keyring { encryption, resource, failed_at: u64::MAX.into() });
        is_concerned.then(|| Arc::new(Self { store: Arc::clone(environment.storage()), keyring }))
    }

    /// Whether a write would encrypt the value at this key otherwise than it is.
    pub(crate) async fn is_stale(&self, key: &str) -> Result<bool> {
        let Some(Entry { value, .. }) = self.store.get(key).await? else { return Ok(false) };
        let providers = self.keyring.current().providers;
        providers.prepare(&value).await;
        // If its key was dropped too early, the cache's copy is the only one that can be read, and a write saves it.
        Ok(providers.decrypt(key, &value).map_or(true, |decrypted| decrypted.is_stale))
    }
}

#[async_trait]
impl Storage for EncryptedStorage {
    fn key_prefix(&self) -> &str {
        self.store.key_prefix()
    }

    async fn revision(&self) -> Result<Revision> {
        self.store.revision().await
    }

    async fn get(&self, key: &str) -> Result<Option<Entry>> {
        let mut entry = self.store.get(key).await?;
        self.keyring.decrypt_all(entry.as_mut_slice()).await;
        Ok(entry)
    }

    async fn range(&self, request: RangeRequest<'_>) -> Result<Range> {
        let mut range = self.store.range(request).await?;
        self.keyring.decrypt_all(&mut range.entries).await;
        Ok(range)
    }

    async fn put(
        &self,
        key: &str,
        expected: Option<Revision>,
        value: Bytes,
        ttl: Option<Duration>,
    ) -> Result<Revision> {
        let encrypted = self.keyring.current().providers.encrypt(key, value).await;
        let encrypted = encrypted.map_err(|why| StorageError::Unavailable(format!("cannot encrypt: {why}")))?;
        self.store.put(key, expected, encrypted, ttl).await
    }

    async fn delete(&self, key: &str, expected: Revision) -> Result<Revision> {
        self.store.delete(key, expected).await
    }

    async fn watch(&self, prefix: &str, after: Option<Revision>) -> Result<Box<dyn Feed>> {
        // A cache follows from now on when it loads, which is when every value is tried again.
        if after.is_none() {
            self.keyring.failed_at.store(u64::MAX, Ordering::Release);
        }
        Ok(Box::new(DecryptedFeed::new(self.store.watch(prefix, after).await?, Arc::clone(&self.keyring))))
    }

    async fn compact(&self, revision: Revision) -> Result<()> {
        self.store.compact(revision).await
    }

    async fn health(&self) -> Result<()> {
        self.store.health().await
    }

    async fn close(&self) {
        self.store.close().await;
    }
}

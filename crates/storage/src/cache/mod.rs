//! The watch cache: the objects of one resource in memory, with their recent history.

mod audience;
mod contents;
mod crowd;
mod event;
mod history;
mod index;
mod item;
mod marks;
mod packed;
mod replica;
mod request;
mod tallies;
mod watcher;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

pub use event::{Change, WatchEvent};
pub use item::{Filter, Indexed, Indexer, Item};
pub use marks::Mark;
pub use packed::Packed;
pub use request::{Freshness, ListRequest, Page, WatchRequest, WatchStart};
pub use watcher::Watcher;

use self::item::{Decoder, without_slack};
use self::replica::{Replica, STORE_PAGE};
use crate::snapshot::key_after;
use crate::{RangeRequest, Result, Revision, Storage, StorageError};

/// Serves the keys under one prefix from memory, and writes through to the store.
///
/// Clones share one cache. Dropping the last of them [closes](Self::close) it.
#[derive(Clone)]
pub struct Cache(Arc<Shared>);

/// The outcome of one attempt to load, which all requests of that time wait for.
type Load = Arc<SetOnce<Result<Arc<Replica>>>>;

struct Shared {
    storage: Arc<dyn Storage>,
    prefix: String,
    decoder: Arc<Decoder>,
    load: Mutex<Option<Load>>,
    closing: CancellationToken,
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

impl Cache {
    /// A cache of the keys that begin with `prefix`. It does nothing until its first use.
    pub fn new(storage: Arc<dyn Storage>, prefix: String, indexer: Arc<dyn Indexer>) -> Self {
        let decoder = Arc::new(Decoder::new(indexer));
        Self(Arc::new(Shared { storage, prefix, decoder, load: Mutex::new(None), closing: CancellationToken::new() }))
    }

    /// The item at a key. One that the [`Indexer`] rejects gives [`Corrupt`](StorageError::Corrupt).
    pub async fn get(&self, key: &str, freshness: Freshness) -> Result<Option<Arc<Item>>> {
        let replica = self.replica_at(freshness).await?;
        let revision = exact(freshness);
        let cached = replica.read().0.get(key, revision);
        if !matches!(cached, Err(StorageError::Compacted { .. })) {
            return cached;
        }
        let range = self.0.storage.range(RangeRequest { prefix: key, start: None, limit: Some(1), revision }).await?;
        range.entries.into_iter().find(|entry| *entry.key == *key).map(|entry| self.0.decoder.decode(entry)).transpose()
    }

    /// One page of items. Those that the [`Indexer`] rejects are left out, unless they are
    /// [`Undecryptable`](StorageError::Undecryptable).
    pub async fn list(&self, mut request: ListRequest) -> Result<Page> {
        if self.0.prefix.starts_with(&request.prefix) {
            request.prefix.clone_from(&self.0.prefix);
        }
        let replica = self.replica_at(request.freshness).await?;
        replica.prepare_search(request.mark, &request.prefix);
        let cached = {
            let (contents, current) = replica.read();
            contents.page(&request, exact(request.freshness).unwrap_or(current))
        };
        match cached {
            Err(StorageError::Compacted { requested, .. }) => self.list_from_store(&request, requested).await,
            cached => cached,
        }
    }

    /// The bytes of the first `limit` items under `prefix`, counted only until there are `enough`. It never waits, and
    /// gives `None` if the cache is not loaded.
    pub fn weigh(&self, prefix: &str, limit: usize, enough: usize) -> Option<usize> {
        let replica = Arc::clone(self.0.load.lock().as_ref()?.get()?.as_ref().ok()?);
        Some(replica.read().0.weigh(prefix, limit, enough))
    }

    /// Stores a new object. `indexed` must be what the [`Indexer`] would make of its bytes.
    pub async fn create(&self, key: &str, indexed: Indexed, ttl: Option<Duration>) -> Result<Arc<Item>> {
        self.put(key, None, indexed, ttl).await
    }

    /// Replaces the object that was written at `expected`, and its time to live.
    pub async fn update(
        &self,
        key: &str,
        expected: Revision,
        indexed: Indexed,
        ttl: Option<Duration>,
    ) -> Result<Arc<Item>> {
        self.put(key, Some(expected), indexed, ttl).await
    }

    /// Deletes the object that was written at `expected`. Returns the revision of the deletion.
    pub async fn delete(&self, key: &str, expected: Revision) -> Result<Revision> {
        let replica = self.replica().await?;
        let revision = self.0.storage.delete(key, expected).await?;
        replica.catch_up();
        Ok(revision)
    }

    /// Starts a watch. A start that the history no longer reaches gives [`Compacted`](StorageError::Compacted).
    pub async fn watch(&self, request: WatchRequest) -> Result<Watcher> {
        let (freshness, after) = match request.start {
            WatchStart::After(revision) => (Freshness::Any, Some(revision)),
            WatchStart::Now => (Freshness::Latest, None),
            WatchStart::WithInitial(freshness) => (freshness, exact(freshness)),
        };
        let replica = self.replica_at(freshness).await?;
        if let Some(after) = after {
            replica.backfill(&*self.0.storage, &self.0.prefix, after).await?;
        }
        if matches!(request.start, WatchStart::WithInitial(_)) && request.exact_key.is_none() {
            replica.prepare_search(request.mark, &request.prefix);
        }
        Watcher::new(replica, request)
    }

    /// Ends all watches, later ones too, once they have returned the changes committed so far. Requests that are
    /// still under way can go on reading and writing.
    pub fn close(&self) {
        self.0.closing.cancel();
    }

    async fn put(
        &self,
        key: &str,
        expected: Option<Revision>,
        mut indexed: Indexed,
        ttl: Option<Duration>,
    ) -> Result<Arc<Item>> {
        let replica = self.replica().await?;
        let key = Arc::from(key);
        indexed.bytes = without_slack(&indexed.bytes);
        let _announcement = self.0.decoder.expect(&key, &indexed);
        let revision = self.0.storage.put(&key, expected, indexed.bytes.clone(), ttl).await?;
        replica.catch_up();
        Ok(Arc::new(Item::new(Arc::clone(&key), revision, indexed)))
    }

    /// Serves a revision that is older than the cache's history.
    async fn list_from_store(&self, request: &ListRequest, revision: Revision) -> Result<Page> {
        let mut page = Page { items: Vec::new(), revision, next: request.start.clone(), remaining: None };
        loop {
            let (prefix, start) = (request.prefix.as_str(), page.next.as_deref());
            let wanted = RangeRequest { prefix, start, limit: Some(STORE_PAGE), revision: Some(revision) };
            let range = self.0.storage.range(wanted).await?;
            for entry in range.entries {
                if page.items.len() == request.page_size() {
                    return Ok(page);
                }
                page.next = Some(key_after(&entry.key));
                match self.0.decoder.decode(entry) {
                    Err(error) if error.is_undecryptable() => return Err(error),
                    decoded => page.items.extend(decoded.ok().filter(|item| request.selects(item))),
                }
            }
            if !range.more {
                return Ok(Page { next: None, ..page });
            }
        }
    }

    async fn replica_at(&self, freshness: Freshness) -> Result<Arc<Replica>> {
        let mut replica = self.replica().await?;
        match replica.reach(freshness).await {
            // This read was the first to find that the feed had failed. A new load may well succeed.
            Err(_) if replica.failure().is_some() => {
                replica = self.replica().await?;
                replica.reach(freshness).await?;
            }
            outcome => outcome?,
        }
        Ok(replica)
    }

    /// The working replica, which is loaded if there is none.
    async fn replica(&self) -> Result<Arc<Replica>> {
        let load = {
            let mut current = self.0.load.lock();
            match current.as_ref().map(|load| (load, load.get())) {
                Some((_, Some(Ok(replica)))) if replica.failure().is_none() => return Ok(Arc::clone(replica)),
                Some((under_way, None)) => Arc::clone(under_way),
                _ => Arc::clone(current.insert(self.start_load())),
            }
        };
        load.wait().await.clone()
    }

    /// Loads in a task of its own, so that a request that gives up does not make the next one start again.
    fn start_load(&self) -> Load {
        let Shared { storage, prefix, decoder, closing, .. } = &*self.0;
        let (storage, prefix, decoder, closing) = (storage.clone(), prefix.clone(), decoder.clone(), closing.clone());
        let load = Load::default();
        let outcome = Arc::clone(&load);
        tokio::spawn(async move {
            let loaded = Replica::load(&*storage, &prefix, decoder).await.map(Arc::new);
            drop(storage);
            if let (Ok(()), Ok(replica)) = (outcome.set(loaded.clone()), loaded) {
                replica.follow(&closing).await;
            }
        });
        load
    }
}

fn exact(freshness: Freshness) -> Option<Revision> {
    match freshness {
        Freshness::Exact(revision) => Some(revision),
        _ => None,
    }
}

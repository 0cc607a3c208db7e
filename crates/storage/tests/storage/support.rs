//! Shorthands for the tests.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use keelson_storage::{
    BoxError, Cache, Change, Feed, Indexed, Indexer, Mutation, Page, RangeRequest, Revision, Storage, StorageError,
    WatchEvent, Watcher,
};

/// Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn bytes(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Writes a key, whatever it holds.
pub(crate) async fn set(store: &dyn Storage, key: &str, value: &str) -> Revision {
    let current = store.get(key).await.unwrap().map(|entry| entry.revision);
    store.put(key, current, bytes(value), None).await.unwrap()
}

pub(crate) async fn remove(store: &dyn Storage, key: &str) -> Revision {
    store.delete(key, store.get(key).await.unwrap().unwrap().revision).await.unwrap()
}

/// The entries of a range, each as `key=value`.
pub(crate) async fn read(store: &dyn Storage, request: RangeRequest<'_>) -> Vec<String> {
    let range = store.range(request).await.unwrap();
    range.entries.iter().map(|entry| format!("{}={}", entry.key, text(&entry.value))).collect()
}

pub(crate) async fn read_all(store: &dyn Storage) -> Vec<String> {
    read(store, RangeRequest::default()).await
}

/// Waits until at least `count` changes have come.
pub(crate) async fn receive(feed: &dyn Feed, count: usize) -> Vec<Mutation> {
    let mut received = feed.drain().unwrap().mutations;
    while received.len() < count {
        tokio::time::timeout(PATIENCE, feed.ready()).await.unwrap();
        received.extend(feed.drain().unwrap().mutations);
    }
    received
}

/// Labels a value with itself, and rejects `garbage`.
struct TextIndexer;

impl Indexer for TextIndexer {
    fn index(&self, _key: &str, stored: Bytes) -> Result<Indexed, BoxError> {
        if stored == "garbage" { Err("not an object".into()) } else { Ok(indexed(&text(&stored))) }
    }
}

pub(crate) fn indexed(value: &str) -> Indexed {
    let label = value.get(..20).unwrap_or(value);
    Indexed { bytes: bytes(value), labels: [("value", label)].into_iter().collect(), ..Indexed::default() }
}

pub(crate) fn cache_of(store: &Arc<dyn Storage>, prefix: &str) -> Cache {
    Cache::new(Arc::clone(store), prefix.to_owned(), Arc::new(TextIndexer))
}

/// The items of a page, each as `key=value`.
pub(crate) fn contents(page: &Page) -> Vec<String> {
    page.items.iter().map(|item| format!("{}={}", item.key(), text(item.bytes()))).collect()
}

pub(crate) async fn next_event(watcher: &mut Watcher) -> Option<Result<WatchEvent, StorageError>> {
    tokio::time::timeout(PATIENCE, watcher.next()).await.unwrap()
}

/// The next events, each as `type key=value@revision`.
pub(crate) async fn events(watcher: &mut Watcher, count: usize) -> Vec<String> {
    let mut events = Vec::new();
    for _ in 0..count {
        let show = |kind, change: Change| {
            format!("{kind} {}={}@{}", change.item().key(), text(change.item().bytes()), change.revision())
        };
        events.push(match next_event(watcher).await.unwrap().unwrap() {
            WatchEvent::Added(change) => show("added", change),
            WatchEvent::Modified(change) => show("modified", change),
            WatchEvent::Deleted(change) => show("deleted", change),
            WatchEvent::InitialEventsEnd(revision) => format!("end@{revision}"),
        });
    }
    events
}

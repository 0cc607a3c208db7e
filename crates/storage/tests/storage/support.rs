//! Shorthands for the tests.

use std::time::Duration;

use bytes::Bytes;
use keelson_storage::{Feed, Mutation, RangeRequest, Revision, Storage};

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

//! What every backend must do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::future::join_all;
use keelson_storage::{Entry, Mutation, RangeRequest, Storage, StorageError};

use crate::support::{bytes, read, read_all, receive, remove, set};

pub(crate) trait Backend {
    /// The store, which is empty the first time. Later calls restart it, if it can outlast that.
    async fn open(&mut self) -> Arc<dyn Storage>;
}

/// Makes a test of each rule, for one backend.
macro_rules! suite {
    ($backend:expr $(, #[$attribute:meta])?) => {
        crate::contract::suite!(@each $backend, [$(#[$attribute])?],
            a_write_needs_the_expected_revision,
            one_of_many_racing_writes_wins,
            a_range_is_a_run_of_keys_in_byte_order,
            the_past_can_be_read_until_it_is_compacted,
            values_may_be_empty_or_large,
            a_feed_has_the_changes_of_its_prefix_in_order,
            a_key_expires_unless_it_is_written_again,
            a_closed_store_refuses_everything
        );

        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        $(#[$attribute])?
        async fn concurrent_histories_agree_with_the_model() {
            for seed in 0..3 {
                crate::history::check($backend, seed).await;
            }
        }
    };
    (@each $backend:expr, [$(#[$attribute:meta])?], $rule:ident $(, $rest:ident)*) => {
        #[tokio::test]
        $(#[$attribute])?
        async fn $rule() {
            let mut backend = $backend;
            crate::contract::$rule(&*crate::contract::Backend::open(&mut backend).await).await;
        }

        crate::contract::suite!(@each $backend, [$(#[$attribute])?] $(, $rest)*);
    };
    (@each $backend:expr, [$(#[$attribute:meta])?]) => {};
}
pub(crate) use suite;

pub(crate) async fn a_write_needs_the_expected_revision(store: &dyn Storage) {
    assert_eq!(store.revision().await, Ok(1));
    assert_eq!(store.put("/a", None, bytes("1"), None).await, Ok(2));
    for (key, expected, refusal) in [
        ("/a", None, StorageError::AlreadyExists),
        ("/a", Some(0), StorageError::Conflict),
        ("/a", Some(1), StorageError::Conflict),
        ("/a", Some(u64::MAX), StorageError::Conflict),
        ("/b", Some(0), StorageError::NotFound),
        ("/b", Some(2), StorageError::NotFound),
    ] {
        assert_eq!(store.put(key, expected, bytes("x"), None).await, Err(refusal.clone()), "{key} {expected:?}");
        if let Some(expected) = expected {
            assert_eq!(store.delete(key, expected).await, Err(refusal), "{key} {expected}");
        }
    }
    assert_eq!(store.put("/a", Some(2), bytes("2"), None).await, Ok(3));
    assert_eq!(store.get("/a").await, Ok(Some(Entry { key: "/a".into(), value: bytes("2"), revision: 3 })));
    assert_eq!(store.delete("/a", 3).await, Ok(4));
    assert_eq!((store.get("/a").await, store.revision().await, store.health().await), (Ok(None), Ok(4), Ok(())));
}

pub(crate) async fn one_of_many_racing_writes_wins(store: &dyn Storage) {
    let revision = set(store, "/a", "start").await;
    let racers = (0..20).map(|number| store.put("/a", Some(revision), bytes(&number.to_string()), None));
    let outcomes = join_all(racers).await;
    let winner = outcomes.iter().position(|outcome| *outcome == Ok(revision + 1)).unwrap();
    assert_eq!(outcomes.iter().filter(|outcome| **outcome == Err(StorageError::Conflict)).count(), 19);
    assert_eq!(read_all(store).await, [format!("/a={winner}")]);
}

pub(crate) async fn a_range_is_a_run_of_keys_in_byte_order(store: &dyn Storage) {
    for key in ["/a/é", "/a0", "/a/b", "/a", "/a/B", "/a-b/c"] {
        set(store, key, "").await;
    }
    for (prefix, start, limit, keys, more) in [
        ("", None, None, &["/a", "/a-b/c", "/a/B", "/a/b", "/a/é", "/a0"][..], false),
        ("/a/", None, None, &["/a/B", "/a/b", "/a/é"], false),
        ("/a/", None, Some(3), &["/a/B", "/a/b", "/a/é"], false),
        ("/a/", None, Some(2), &["/a/B", "/a/b"], true),
        ("/a/", None, Some(0), &[], true),
        ("/a/", Some("/a/b"), None, &["/a/b", "/a/é"], false),
        ("/a/", Some("/"), Some(1), &["/a/B"], true),
        ("/a/", Some("/z"), None, &[], false),
        ("/b", None, Some(0), &[], false),
    ] {
        let request = RangeRequest { prefix, start, limit, revision: None };
        let range = store.range(request).await.unwrap();
        let found: Vec<_> = range.entries.iter().map(|entry| &*entry.key).collect();
        assert_eq!((&found[..], range.more, range.revision), (keys, more, 7), "{request:?}");
    }
}

pub(crate) async fn the_past_can_be_read_until_it_is_compacted(store: &dyn Storage) {
    let at = |revision| RangeRequest { revision: Some(revision), ..RangeRequest::default() };
    set(store, "/a", "1").await;
    set(store, "/b", "1").await;
    set(store, "/a", "2").await;
    remove(store, "/b").await;
    for (revision, entries) in [(1, &[][..]), (2, &["/a=1"]), (3, &["/a=1", "/b=1"]), (5, &["/a=2"])] {
        assert_eq!(read(store, at(revision)).await, entries, "at {revision}");
    }
    let future = StorageError::FutureRevision { requested: 6, current: 5 };
    assert_eq!(store.range(at(6)).await, Err(future.clone()));
    assert_eq!(store.compact(6).await, Err(future.clone()));
    assert_eq!(store.watch("/", Some(6)).await.err(), Some(future));

    assert_eq!((store.compact(4).await, store.compact(3).await), (Ok(()), Ok(())));
    let compacted = StorageError::Compacted { requested: 3, oldest: 4 };
    assert_eq!(store.range(at(3)).await, Err(compacted.clone()));
    assert_eq!(store.watch("/", Some(3)).await.err(), Some(compacted));
    assert_eq!(read(store, at(4)).await, ["/a=2", "/b=1"]);
}

pub(crate) async fn values_may_be_empty_or_large(store: &dyn Storage) {
    let values: Vec<_> = (0..7).map(|number| Bytes::from(vec![number; usize::from(number) * 230_000])).collect();
    for (number, value) in values.iter().enumerate() {
        store.put(&format!("/{number}"), None, value.clone(), None).await.unwrap();
    }
    let entries = store.range(RangeRequest::default()).await.unwrap().entries;
    assert!(entries.iter().map(|entry| &entry.value).eq(&values));
}

pub(crate) async fn a_feed_has_the_changes_of_its_prefix_in_order(store: &dyn Storage) {
    set(store, "/a/1", "old").await;
    let live = store.watch("/a/", None).await.unwrap();
    set(store, "/a/1", "new").await;
    set(store, "/a0", "other").await;
    remove(store, "/a/1").await;
    set(store, "/b", "other").await;
    let replayed = store.watch("/a/", Some(2)).await.unwrap();

    let change = |revision, value: Option<&str>, before, written| {
        let previous = Some(Entry { key: "/a/1".into(), value: bytes(before), revision: written });
        Mutation { key: "/a/1".into(), revision, value: value.map(bytes), previous }
    };
    for feed in [live, replayed] {
        feed.sync().await.unwrap();
        let batch = feed.drain().unwrap();
        assert_eq!(batch.mutations, [change(3, Some("new"), "old", 2), change(5, None, "new", 3)]);
        assert_eq!(batch.revision, 6, "a feed moves past the writes to other keys");
    }
}

pub(crate) async fn a_key_expires_unless_it_is_written_again(store: &dyn Storage) {
    let (ttl, started) = (Duration::from_secs(1), Instant::now());
    let saved = store.put("/saved", None, bytes("1"), Some(ttl)).await.unwrap();
    store.put("/saved", Some(saved), bytes("2"), None).await.unwrap();
    store.put("/lasting", None, bytes("3"), Some(Duration::from_secs(3600))).await.unwrap();
    let written = store.put("/brief", None, bytes("4"), Some(ttl)).await.unwrap();

    let expiry = receive(&*store.watch("/", Some(written)).await.unwrap(), 1).await.remove(0);
    assert!(started.elapsed() >= ttl - Duration::from_millis(1));
    assert_eq!((&*expiry.key, expiry.value, expiry.revision), ("/brief", None, written + 1));
    assert_eq!(read_all(store).await, ["/lasting=3", "/saved=2"]);
}

pub(crate) async fn a_closed_store_refuses_everything(store: &dyn Storage) {
    let feed = store.watch("/", None).await.unwrap();
    store.close().await;
    feed.ready().await;
    for error in [
        feed.drain().err(),
        store.health().await.err(),
        store.get("/a").await.err(),
        store.range(RangeRequest::default()).await.err(),
        store.put("/a", None, bytes("1"), None).await.err(),
        store.watch("/", None).await.err(),
    ] {
        assert!(matches!(error, Some(StorageError::Unavailable(_))), "{error:?}");
    }
}

//! The watch cache, on the memory store.

use std::sync::Arc;
use std::time::Duration;

use keelson_storage::{
    Cache, Filter, Freshness, ListRequest, Mark, MemoryStorage, Storage, StorageError, WatchEvent, WatchRequest,
    WatchStart, Watcher,
};
use tokio::time::{Instant, advance};

use crate::support::{bytes, cache_of, contents, events, indexed, next_event, remove, set};

/// The entries get the revisions from 2 on. The cache has not loaded them yet.
async fn cache_with(entries: &[(&str, &str)]) -> (Arc<dyn Storage>, Cache) {
    let store: Arc<dyn Storage> = Arc::new(MemoryStorage::new());
    for (key, value) in entries {
        set(&*store, key, value).await;
    }
    let cache = cache_of(&store, "/r/");
    (store, cache)
}

fn red() -> Option<Filter> {
    Some(Arc::new(|item| item.labels().get("value").is_some_and(|value| value.starts_with("red"))))
}

async fn watch_from(cache: &Cache, start: WatchStart) -> Watcher {
    cache.watch(WatchRequest { start, ..WatchRequest::default() }).await.unwrap()
}

#[tokio::test]
async fn a_list_selects_by_prefix_and_filter_and_comes_in_pages() {
    let entries = [("/r/a/1", "red"), ("/r/a/2", "blue"), ("/r/b/1", "red"), ("/s/1", "red")];
    let (_store, cache) = cache_with(&entries).await;
    for (prefix, limit, filter, items, next, remaining) in [
        ("", None, None, &["/r/a/1=red", "/r/a/2=blue", "/r/b/1=red"][..], None, None),
        ("/r/a/", Some(0), None, &["/r/a/1=red", "/r/a/2=blue"], None, None),
        ("/r/a/", Some(2), None, &["/r/a/1=red", "/r/a/2=blue"], None, None),
        ("", Some(1), None, &["/r/a/1=red"], Some("/r/a/1\0"), Some(2)),
        ("", None, red(), &["/r/a/1=red", "/r/b/1=red"], None, None),
        ("", Some(1), red(), &["/r/a/1=red"], Some("/r/a/1\0"), None),
    ] {
        let page =
            cache.list(ListRequest { prefix: prefix.into(), limit, filter, ..Default::default() }).await.unwrap();
        assert_eq!(contents(&page), items);
        assert_eq!((page.next.as_deref(), page.remaining, page.revision), (next, remaining, 5), "{items:?}");
    }
}

#[tokio::test]
async fn later_pages_show_the_revision_of_the_first() {
    let (store, cache) = cache_with(&[("/r/1", "a"), ("/r/2", "a"), ("/r/3", "a"), ("/r/4", "a")]).await;
    let first = cache.list(ListRequest { limit: Some(1), ..Default::default() }).await.unwrap();
    remove(&*store, "/r/2").await;
    set(&*store, "/r/25", "b").await;
    set(&*store, "/r/3", "b").await;
    store.compact(set(&*store, "/r/5", "b").await).await.unwrap();

    let freshness = Freshness::Exact(first.revision);
    let second = cache.list(ListRequest { start: first.next, limit: Some(2), freshness, ..Default::default() }).await;
    let second = second.unwrap();
    assert_eq!((contents(&second), second.remaining), (vec!["/r/2=a".to_owned(), "/r/3=a".to_owned()], Some(1)));
}

#[tokio::test]
async fn each_of_several_paged_lists_is_told_what_it_has_left() {
    let (store, cache) = cache_with(&[]).await;
    cache.list(ListRequest::default()).await.unwrap(); // Only from its load on does the cache count.
    let mut lists = Vec::new();
    for number in 0..12 {
        let freshness = Freshness::Exact(set(&*store, &format!("/r/{number:02}"), "a").await);
        lists.push((number + 1, ListRequest { limit: Some(1 + number % 2), freshness, ..Default::default() }));
    }
    while let Some((left, request)) = lists.pop() {
        let page = cache.list(request.clone()).await.unwrap();
        let left = left - page.items.len();
        assert_eq!(page.remaining, (left > 0).then_some(left as u64));
        if left > 0 {
            lists.insert(0, (left, ListRequest { start: page.next, ..request }));
        }
    }
}

#[tokio::test]
async fn a_revision_from_before_the_load_is_read_from_the_store() {
    let (store, cache) = cache_with(&[("/r/1", "red"), ("/r/10", "blue"), ("/r/1", "new")]).await;
    let freshness = Freshness::Exact(3);
    let request = ListRequest { freshness, filter: red(), ..Default::default() };
    assert_eq!(contents(&cache.list(request.clone()).await.unwrap()), ["/r/1=red"]);
    assert_eq!(cache.get("/r/1", freshness).await.unwrap().unwrap().revision(), 2);
    assert!(cache.get("/r/", freshness).await.unwrap().is_none());

    store.compact(4).await.unwrap();
    assert_eq!(cache.list(request).await.err(), Some(StorageError::Compacted { requested: 3, oldest: 4 }));
}

#[tokio::test]
async fn a_load_of_many_pages_misses_no_write_made_meanwhile() {
    let (store, cache) = cache_with(&[]).await;
    for number in 0..1200 {
        set(&*store, &format!("/r/{number:04}"), "old").await;
    }
    let writes = async {
        for number in 0..1200 {
            set(&*store, &format!("/r/{:04}", number * 7 % 1200), "new").await;
        }
    };
    let (during, ()) = tokio::join!(cache.list(ListRequest::default()), writes);
    for page in [during.unwrap(), cache.list(ListRequest::default()).await.unwrap()] {
        let written = page.items.iter().filter(|item| *item.bytes() == "new").count();
        assert_eq!((page.items.len(), written as u64), (1200, page.revision - 1201));
    }
}

#[tokio::test(start_paused = true)]
async fn a_read_waits_three_seconds_for_a_future_revision() {
    let (store, cache) = cache_with(&[("/r/1", "a")]).await;
    let read = || cache.get("/r/1", Freshness::NotOlderThan(3));
    let started = Instant::now();
    assert_eq!(read().await.err(), Some(StorageError::FutureRevision { requested: 3, current: 2 }));
    assert_eq!(started.elapsed().as_secs(), 3);
    assert!(tokio::join!(read(), set(&*store, "/other", "b")).0.unwrap().is_some());
}

#[tokio::test]
async fn an_unreadable_object_is_left_out_until_it_is_replaced() {
    let (_store, cache) = cache_with(&[("/r/1", "garbage"), ("/r/2", "a")]).await;
    assert_eq!(contents(&cache.list(ListRequest::default()).await.unwrap()), ["/r/2=a"]);
    let corrupt = StorageError::Corrupt { key: "/r/1".into(), revision: 2, reason: "not an object".into() };
    assert_eq!(cache.get("/r/1", Freshness::Latest).await.err(), Some(corrupt));

    cache.update("/r/1", 2, indexed("b"), None).await.unwrap();
    assert_eq!(cache.get("/r/1", Freshness::Any).await.unwrap().unwrap().bytes(), "b");
}

#[tokio::test]
async fn a_watch_begins_where_it_is_told_to() {
    for (start, wanted) in [
        (WatchStart::Now, &["added /r/3=c@5"][..]),
        (WatchStart::After(2), &["modified /r/1=b@3", "added /r/2=a@4", "added /r/3=c@5"]),
        (WatchStart::After(5), &["deleted /r/1=b@6"]),
        (WatchStart::WithInitial(Freshness::Latest), &["added /r/1=b@3", "added /r/2=a@4", "end@4", "added /r/3=c@5"]),
        (WatchStart::WithInitial(Freshness::Exact(2)), &["added /r/1=a@2", "end@2", "modified /r/1=b@3"]),
    ] {
        let (store, cache) = cache_with(&[("/r/1", "a"), ("/r/1", "b"), ("/r/2", "a")]).await;
        let mut watcher = watch_from(&cache, start).await;
        set(&*store, "/r/3", "c").await;
        remove(&*store, "/r/1").await;
        assert_eq!(events(&mut watcher, wanted.len()).await, wanted, "{start:?}");
    }
}

#[tokio::test]
async fn an_item_comes_and_goes_as_it_passes_the_filter() {
    let (store, cache) = cache_with(&[]).await;
    let request = WatchRequest { exact_key: Some("/r/1".into()), filter: red(), ..WatchRequest::default() };
    let mut watcher = cache.watch(request).await.unwrap();
    for (key, value) in [("/r/1", "blue"), ("/r/10", "red"), ("/r/1", "red"), ("/r/1", "redder"), ("/r/1", "blue")] {
        set(&*store, key, value).await;
    }
    assert_eq!(events(&mut watcher, 3).await, ["added /r/1=red@4", "modified /r/1=redder@5", "deleted /r/1=redder@6"]);
}

#[tokio::test]
async fn a_mark_changes_no_answer() {
    let (store, cache) = cache_with(&[]).await;
    let filter: Option<Filter> = Some(Arc::new(|item| item.labels().get("value") == Some("red")));
    let mark = Some(Mark::new("value", "red"));
    let watch = |prefix: &str, mark| {
        cache.watch(WatchRequest { prefix: prefix.into(), filter: filter.clone(), mark, ..WatchRequest::default() })
    };
    let list = |freshness, mark| {
        cache.list(ListRequest { freshness, filter: filter.clone(), mark, limit: Some(2), ..ListRequest::default() })
    };
    let drain =
        |watcher: &mut Watcher| Vec::from_iter(std::iter::from_fn(|| watcher.try_next()).map(|e| format!("{e:?}")));
    // The first has no mark at all, the second that of its folder, and the third that of the label.
    let mut watchers =
        [watch("/r/a", None).await, watch("/r/a/", None).await, watch("/r/a", mark).await].map(Result::unwrap);
    let (mut random, mut seen) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..300 {
        let key = format!("/r/{}/{}", random.choice(["a", "b"]).unwrap(), random.u8(..4));
        let revision = set(&*store, &key, random.choice(["red", "blue", "green"]).unwrap()).await;
        let past = Freshness::Exact(revision.saturating_sub(random.u64(..5)).max(1));
        let (plain, marked) = (list(past, None).await.unwrap(), list(past, mark).await.unwrap());
        assert_eq!((contents(&marked), &marked.next), (contents(&plain), &plain.next));
        if random.bool() {
            let [all, by_folder, by_label] = watchers.each_mut().map(drain);
            assert_eq!((&by_folder, &by_label), (&all, &all));
            assert_eq!(watchers.each_ref().map(Watcher::progress), [revision; 3]);
            seen += all.len();
        }
    }
    assert!(seen > 50, "{seen}");
}

#[tokio::test]
async fn an_index_changes_no_answer() {
    let (store, cache) = cache_with(&[]).await;
    let mut random = fastrand::Rng::with_seed(1);
    let place = |random: &mut fastrand::Rng| format!("/r/{}/{}", random.choice(["a", "b"]).unwrap(), random.u16(..400));
    for _ in 0..1500 {
        set(&*store, &place(&mut random), &random.u8(..40).to_string()).await;
    }
    for round in 0..400 {
        let (key, value) = (place(&mut random), random.u8(..40).to_string());
        let mut revision = set(&*store, &key, &value).await;
        if random.u8(..8) == 0 {
            revision = remove(&*store, &key).await;
        }
        // In the third quarter, other names push this one out of the index.
        for _ in 0..if (200..300).contains(&round) { 4 } else { 0 } {
            let mark = Some(Mark::new(&(round / 8).to_string(), ""));
            assert_eq!(cache.list(ListRequest { mark, ..ListRequest::default() }).await.unwrap().revision, revision);
        }
        let mark = Some(Mark::new("value", &value));
        let request = ListRequest {
            prefix: random.choice(["", "/r/a/", "/r/b/"]).unwrap().into(),
            start: random.bool().then(|| place(&mut random)),
            limit: Some(random.usize(..4)),
            freshness: Freshness::Exact(revision - random.u64(..5)),
            filter: Some(Arc::new(move |item| item.labels().get("value") == Some(&value))),
            mark: None,
        };
        let plain = cache.list(request.clone()).await.unwrap();
        let marked = cache.list(ListRequest { mark, ..request }).await.unwrap();
        assert_eq!((contents(&marked), &marked.next), (contents(&plain), &plain.next), "round {round}");
    }
}

#[tokio::test]
async fn a_watcher_outlasts_any_number_of_changes_that_cannot_concern_it() {
    let (store, cache) = cache_with(&[]).await;
    let mut watcher =
        cache.watch(WatchRequest { prefix: "/r/quiet/".into(), ..WatchRequest::default() }).await.unwrap();
    assert!(watcher.try_next().is_none());
    let large = "x".repeat(1 << 20);
    for _ in 0..40 {
        set(&*store, "/r/busy/1", &large).await;
        cache.get("/r/busy/1", Freshness::Latest).await.unwrap();
    }
    set(&*store, "/r/quiet/1", "a").await;
    assert_eq!(events(&mut watcher, 1).await, ["added /r/quiet/1=a@42"]);
}

#[tokio::test]
async fn a_bookmark_never_passes_an_event_that_is_still_to_come() {
    let (store, cache) = cache_with(&[("/r/1", "a")]).await;
    let mut watcher = watch_from(&cache, WatchStart::WithInitial(Freshness::Latest)).await;
    for key in ["/other", "/r/2", "/other"] {
        set(&*store, key, "b").await;
    }
    assert_eq!(watcher.progress(), 0);
    events(&mut watcher, 2).await;
    assert_eq!(watcher.progress(), 3);
    events(&mut watcher, 1).await;
    assert_eq!(watcher.progress(), 5);
}

#[tokio::test]
async fn watchers_of_the_same_event_share_its_encoding() {
    let (store, cache) = cache_with(&[("/r/1", "blue")]).await;
    let mut watchers = Vec::new();
    for filter in [None, None, red()] {
        watchers.push(cache.watch(WatchRequest { filter, ..WatchRequest::default() }).await.unwrap());
    }
    set(&*store, "/r/1", "red").await;
    let mut found = Vec::new();
    for watcher in &mut watchers {
        let (WatchEvent::Added(change) | WatchEvent::Modified(change)) = next_event(watcher).await.unwrap().unwrap()
        else {
            panic!("neither added nor modified")
        };
        found.push((change.cached(1), change.cached(2)));
        change.remember(1, bytes("encoded"));
    }
    assert_eq!(found, [(None, None), (Some(bytes("encoded")), None), (None, None)]);
}

#[tokio::test]
async fn a_watcher_that_falls_too_far_behind_is_ended_and_holds_up_nobody() {
    let (_store, cache) = cache_with(&[("/r/1", "")]).await;
    let (mut stalled, mut healthy) =
        (watch_from(&cache, WatchStart::Now).await, watch_from(&cache, WatchStart::Now).await);
    let large = indexed(&"x".repeat(1 << 20));
    for revision in 2..40 {
        cache.update("/r/1", revision, large.clone(), None).await.unwrap();
        assert!(matches!(next_event(&mut healthy).await, Some(Ok(WatchEvent::Modified(_)))));
    }
    assert!(matches!(next_event(&mut stalled).await, Some(Err(StorageError::Compacted { requested: 2, .. }))));
    assert!(next_event(&mut stalled).await.is_none());
}

#[tokio::test(start_paused = true)]
async fn a_large_history_is_forgotten_after_five_minutes() {
    let (_store, cache) = cache_with(&[("/r/1", &"x".repeat(1 << 20))]).await;
    let from_the_start = || cache.watch(WatchRequest { start: WatchStart::After(2), ..WatchRequest::default() });
    cache.update("/r/1", 2, indexed("a"), None).await.unwrap();
    advance(Duration::from_secs(299)).await;
    cache.update("/r/1", 3, indexed("b"), None).await.unwrap();
    assert!(from_the_start().await.is_ok());
    advance(Duration::from_secs(2)).await;
    cache.update("/r/1", 4, indexed("c"), None).await.unwrap();
    assert_eq!(from_the_start().await.err(), Some(StorageError::Compacted { requested: 2, oldest: 3 }));
}

#[tokio::test]
async fn closing_ends_watches_after_what_was_committed() {
    let (store, cache) = cache_with(&[]).await;
    let mut watcher = watch_from(&cache, WatchStart::Now).await;
    set(&*store, "/r/1", "a").await;
    cache.close();
    assert_eq!(events(&mut watcher, 1).await, ["added /r/1=a@2"]);
    assert!(next_event(&mut watcher).await.is_none());
    assert_eq!(cache.create("/r/2", indexed("b"), None).await.unwrap().revision(), 3);
}

#[tokio::test]
async fn the_end_of_the_store_reaches_watchers_and_readers() {
    let (store, cache) = cache_with(&[]).await;
    let mut watcher = watch_from(&cache, WatchStart::Now).await;
    store.close().await;
    assert!(matches!(next_event(&mut watcher).await, Some(Err(StorageError::Unavailable(_)))));
    assert!(matches!(cache.get("/r/1", Freshness::Any).await, Err(StorageError::Unavailable(_))));
}

//! An etcd that dies, hangs, fills up, forgets or loses its leader.

use std::fs;

use bytes::Bytes;
use keelson_storage::{Freshness, ListRequest, Revision, Storage, StorageError, WatchRequest};
use tempfile::tempdir;
use tokio::time::timeout;

use super::cluster::Cluster;
use crate::support::{PATIENCE, bytes, cache_of, contents, events, next_event, set};

/// Creates a key although etcd may fail meanwhile. A write without an answer may have taken effect.
async fn insist(store: &dyn Storage, key: &str) -> Revision {
    let attempts = async {
        loop {
            match store.put(key, None, bytes(""), None).await {
                Ok(revision) => return revision,
                Err(StorageError::AlreadyExists) => return store.get(key).await.unwrap().unwrap().revision,
                Err(error) => assert!(matches!(error, StorageError::Unavailable(_)), "{error}"),
            }
        }
    };
    timeout(PATIENCE, attempts).await.unwrap()
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn a_watch_outlasts_a_restart_during_which_health_fails() {
    let mut cluster = Cluster::start(1);
    let store = cluster.connect().await;
    let cache = cache_of(&store, "/");
    let mut watcher = cache.watch(WatchRequest::default()).await.unwrap();
    set(&*store, "/a", "1").await;

    cluster.kill(0);
    assert!(store.health().await.is_err());
    assert!(matches!(cache.get("/a", Freshness::Latest).await, Err(StorageError::Unavailable(_))));
    assert!(cache.get("/a", Freshness::Any).await.unwrap().is_some());
    cluster.revive(0);
    insist(&*store, "/b").await;
    assert_eq!(events(&mut watcher, 2).await, ["added /a=1@2", "added /b=@3"]);
    assert_eq!(store.health().await, Ok(()));
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn nothing_is_lost_when_the_leader_dies_or_hangs() {
    for signal in ["-KILL", "-STOP"] {
        let mut cluster = Cluster::start(3);
        let leader = cluster.leader().await;
        cluster.config.endpoints.rotate_left(leader);
        let store = cluster.connect().await;
        let cache = cache_of(&store, "/");
        let mut watcher = cache.watch(WatchRequest::default()).await.unwrap();

        let mut acknowledged = Vec::new();
        for number in 0..20 {
            if number == 10 {
                cluster.signal(leader, signal);
            }
            acknowledged.push(format!("added /{number}=@{}", insist(&*store, &format!("/{number}")).await));
        }
        assert_eq!(events(&mut watcher, 20).await, acknowledged, "{signal}");
        assert_eq!(cache.list(ListRequest::default()).await.unwrap().items.len(), 20);
    }
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn a_member_without_a_quorum_is_unhealthy_and_serves_no_consistent_read() {
    let mut cluster = Cluster::start(3);
    let store = cluster.connect_to(0).await;
    let cache = cache_of(&store, "/");
    cache.list(ListRequest::default()).await.unwrap();
    cluster.kill(1);
    cluster.kill(2);
    assert!(store.health().await.is_err());
    assert!(matches!(cache.list(ListRequest::default()).await, Err(StorageError::Unavailable(_))));
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn changes_that_were_compacted_unseen_end_watches_and_load_the_cache_again() {
    let mut cluster = Cluster::start(3);
    let store = cluster.connect_to(0).await;
    let cache = cache_of(&store, "/");
    let mut watcher = cache.watch(WatchRequest::default()).await.unwrap();

    cluster.kill(0);
    // The store does not run while this thread is blocked, so it cannot resume before the compaction has reached it.
    std::thread::scope(|scope| {
        scope.spawn(|| {
            tokio::runtime::Runtime::new().unwrap().block_on(async {
                let other = cluster.connect_to(1).await;
                insist(&*other, "/a").await;
                other.compact(insist(&*other, "/b").await).await.unwrap();
                cluster.revive(0);
                cluster.connect_to(0).await;
            });
        });
    });
    assert!(matches!(next_event(&mut watcher).await, Some(Err(StorageError::Compacted { .. }))));
    assert_eq!(contents(&cache.list(ListRequest::default()).await.unwrap()), ["/a=", "/b="]);
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn an_etcd_that_has_gone_back_is_not_served_from_the_old_cache() {
    let mut cluster = Cluster::start(1);
    let store = cluster.connect().await;
    let cache = cache_of(&store, "/");
    set(&*store, "/forgotten", "").await;
    assert_eq!(cache.list(ListRequest::default()).await.unwrap().items.len(), 1);

    cluster.kill(0);
    fs::remove_dir_all(cluster.dir.path().join("0")).unwrap();
    cluster.revive(0);
    cluster.connect().await;
    assert_eq!(contents(&cache.list(ListRequest::default()).await.unwrap()), [""; 0]);
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn an_etcd_over_its_quota_is_unhealthy() {
    let cluster = Cluster::start_with(tempdir().unwrap(), 1, "http", &["--quota-backend-bytes=200000"]);
    let store = cluster.connect().await;
    let refusal = store.put("/a", None, Bytes::from(vec![0; 300_000]), None).await.unwrap_err();
    assert!(refusal.to_string().contains("database space exceeded"), "{refusal}");
    assert!(store.health().await.unwrap_err().to_string().contains("NOSPACE"));
}

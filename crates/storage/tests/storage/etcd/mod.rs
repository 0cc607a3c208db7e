//! The etcd store. Tests that need an etcd are run by `make test-etcd`, on each supported version.

mod cluster;
mod failures;

use std::time::Duration;

use bytes::Bytes;
use etcd_client::{DeleteOptions, Txn, TxnOp};
use keelson_storage::backup::{BackupError, Location};
use keelson_storage::{
    ConnectError, EmbeddedStorage, EtcdConfig, EtcdStorage, ListRequest, RangeRequest, StorageError,
};

use self::cluster::Cluster;
use crate::backup::{assert_restored, fill, restore, save};
use crate::support::{PATIENCE, bytes, cache_of, contents, receive, set};

crate::contract::suite!(Cluster::start(1), #[ignore = "needs etcd: make test-etcd"]);

#[tokio::test]
async fn a_configuration_that_cannot_work_is_refused_with_its_cause() {
    for (endpoint, ca_file, complaint) in [
        ("unix:///etcd.sock", None, "only http:// and https:// are supported"),
        ("http://127.0.0.1 :1", None, "invalid uri"),
        ("https://127.0.0.1:1", None, "TLS needs the file of its certificate authority"),
        ("https://127.0.0.1:1", Some("missing.pem"), "cannot read missing.pem"),
    ] {
        let mut config = EtcdConfig::new(vec![endpoint.to_owned()]);
        config.ca_file = ca_file.map(Into::into);
        let message = EtcdStorage::connect(&config).await.err().unwrap().to_string();
        assert!(message.contains(complaint), "{endpoint}: {message}");
    }
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn tls_needs_the_client_certificate() {
    let mut cluster = Cluster::start_with_tls();
    assert_eq!(set(&*cluster.connect().await, "/a", "1").await, 2);
    (cluster.config.client_certificate, cluster.config.connect_timeout) = (None, Duration::ZERO);
    assert!(matches!(EtcdStorage::connect(&cluster.config).await, Err(ConnectError::Unreachable { .. })));
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn a_consistent_read_has_what_others_wrote_under_any_prefix() {
    let mut cluster = Cluster::start(1);
    cluster.config.prefix = "/ours".into();
    let cache = cache_of(&cluster.connect().await, "/ours/");
    let mut other = cluster.client(0).await;
    for round in 0..100 {
        other.put("/ours/a", round.to_string(), None).await.unwrap();
        other.put(&b"/ours/\xff"[..], "not text", None).await.unwrap();
        let last = other.put("/ours-not/a", "", None).await.unwrap().header().unwrap().revision();
        let page = cache.list(ListRequest::default()).await.unwrap();
        assert_eq!((contents(&page), page.revision as i64), (vec![format!("/ours/a={round}")], last));
    }
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn a_revision_of_several_keys_arrives_whole() {
    let cluster = Cluster::start(1);
    let store = cluster.connect().await;
    let feed = store.watch("/", None).await.unwrap();
    let mut other = cluster.client(0).await;
    other.txn(Txn::new().and_then(["/a", "/b", "/c"].map(|key| TxnOp::put(key, "", None)))).await.unwrap();
    let revisions: Vec<_> = receive(&*feed, 1).await.iter().map(|mutation| mutation.revision).collect();
    assert_eq!(revisions, [2, 2, 2]);
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn keys_share_a_lease_and_a_revoked_one_is_replaced() {
    let cluster = Cluster::start(1);
    let (store, mut other) = (cluster.connect().await, cluster.client(0).await);
    let put = |key| store.put(key, None, bytes(""), Some(Duration::from_secs(3600)));
    assert_eq!((put("/a").await, put("/b").await), (Ok(2), Ok(3)));
    let leases = other.leases().await.unwrap();
    let [lease] = leases.leases() else { panic!("{leases:?}") };
    assert_eq!(other.lease_time_to_live(lease.id(), None).await.unwrap().granted_ttl(), 3660);
    other.lease_revoke(lease.id()).await.unwrap();
    assert_eq!(put("/c").await, Ok(5));
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn compaction_goes_on_from_another_servers_turn() {
    let mut cluster = Cluster::start(1);
    cluster.connect().await;
    let mut other = cluster.client(0).await;
    other.put("compact_rev_key", "0", None).await.unwrap();
    let mut turns = other.watch("compact_rev_key", None).await.unwrap();
    cluster.config.compaction_interval = Duration::from_millis(100);
    let store = cluster.connect().await;

    // Its first round finds the other's turn, and writes nothing. Once the third has written, the second has compacted.
    let mut written = Vec::new();
    while written.len() < 2 {
        let answer = tokio::time::timeout(PATIENCE, turns.message()).await.unwrap().unwrap().unwrap();
        written.extend(answer.events().iter().map(|event| event.kv().unwrap().value_str().unwrap().to_owned()));
    }
    assert_eq!(written[..2], ["2", "3"]);
    let old = store.range(RangeRequest { revision: Some(1), ..RangeRequest::default() }).await;
    assert!(matches!(old, Err(StorageError::Compacted { .. })));
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn a_value_over_etcds_limit_is_too_large() {
    let cluster = Cluster::start(1);
    let store = cluster.connect().await;
    for size in [1_600_000, 3_000_000] {
        assert_eq!(store.put("/a", None, Bytes::from(vec![0; size]), None).await, Err(StorageError::TooLarge));
    }
}

#[tokio::test]
#[ignore = "needs etcd: make test-etcd"]
async fn a_snapshot_moves_between_the_backends() {
    let (source, mut target) = (Cluster::start(1), Cluster::start(1));
    target.config.prefix = "another//prefix".into();
    let path = |name| source.dir.path().join(name);
    let (folder, etcd) = (Location::Folder(path("folder")), Location::Etcd(target.config.clone()));
    let store = source.connect().await;
    for number in 0..250 {
        set(&*store, &format!("/many/{number}"), "").await;
    }
    fill(&*store).await;
    assert_eq!(save(&Location::Etcd(source.config.clone()), &path("first")).await.unwrap().keys, 253);

    restore(&path("first"), &folder).await.unwrap();
    let moved = save(&folder, &path("second")).await.unwrap();
    assert_restored(&EmbeddedStorage::open(&path("folder")).unwrap(), 252).await;
    restore(&path("second"), &etcd).await.unwrap();
    assert_restored(&*target.connect().await, moved.revision).await;
    assert_eq!(save(&etcd, &path("third")).await.unwrap().keys, 252);
    assert!(matches!(restore(&path("second"), &etcd).await, Err(BackupError::Occupied(_))));

    let mut other = target.client(0).await;
    other.put("/another/prefix/keelson/revision-offset", "restoring", None).await.unwrap();
    assert!(matches!(EtcdStorage::connect(&target.config).await, Err(ConnectError::UnfinishedRestore { .. })));
    other.delete("/", Some(DeleteOptions::new().with_prefix())).await.unwrap();
    assert_eq!(restore(&path("third"), &etcd).await.unwrap().keys, 252);
}

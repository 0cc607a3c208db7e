//! Snapshots of data folders. Those of etcd are in its own module.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use keelson_storage::backup::{self, BackupError, Location, Summary};
use keelson_storage::{EmbeddedStorage, RangeRequest, Storage, StorageError};
use tempfile::{TempDir, tempdir};

use crate::support::{bytes, read_all, receive, set};

pub(crate) async fn save(source: &Location, file: &Path) -> Result<Summary, BackupError> {
    backup::save(source, file, &mut |_| ()).await
}

pub(crate) async fn restore(file: &Path, target: &Location) -> Result<Summary, BackupError> {
    backup::restore(file, target, &mut |_| ()).await
}

/// Fills a store with what [`assert_restored`] expects.
pub(crate) async fn fill(store: &dyn Storage) {
    let key = |name| format!("{}{name}", store.key_prefix());
    set(store, &key("a"), "1").await;
    set(store, &key("empty"), "").await;
    store.put(&key("event"), None, bytes("2"), Some(Duration::from_secs(2))).await.unwrap();
}

pub(crate) async fn assert_restored(store: &dyn Storage, old_revision: u64) {
    let key = |name| format!("{}{name}", store.key_prefix());
    let feed = store.watch(&key("event"), None).await.unwrap();
    assert_eq!(store.get(&key("empty")).await.unwrap().unwrap().value, "");
    let entry = store.get(&key("a")).await.unwrap().unwrap();
    assert!(entry.value == "1" && entry.revision > old_revision);
    assert_eq!(store.put(&key("a"), Some(old_revision), bytes("x"), None).await, Err(StorageError::Conflict));
    assert!(matches!(store.watch("/", Some(old_revision)).await, Err(StorageError::Compacted { .. })));
    let old = store.range(RangeRequest { revision: Some(old_revision), ..RangeRequest::default() }).await;
    assert!(matches!(old, Err(StorageError::Compacted { .. })));
    if store.get(&key("event")).await.unwrap().is_some() {
        assert_eq!(receive(&*feed, 1).await[0].value, None);
    }
    assert!(store.put(&key("a"), Some(entry.revision), bytes("3"), None).await.unwrap() > entry.revision);
}

async fn saved() -> (TempDir, PathBuf) {
    let dir = tempdir().unwrap();
    let (data, file) = (dir.path().join("data"), dir.path().join("snapshot"));
    fill(&EmbeddedStorage::open(&data).unwrap()).await;
    let summary = save(&Location::Folder(data), &file).await.unwrap();
    assert_eq!((summary.revision, summary.keys, summary.bytes), (4, 3, fs::metadata(&file).unwrap().len()));
    assert_eq!(backup::status(&file).unwrap(), summary);
    (dir, file)
}

#[tokio::test]
async fn each_restore_has_the_keys_and_none_of_the_revisions_that_clients_know() {
    let (dir, file) = saved().await;
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let mut known = 2;
    for name in ["first", "second"] {
        restore(&file, &Location::Folder(dir.path().join(name))).await.unwrap();
        let store = EmbeddedStorage::open(&dir.path().join(name)).unwrap();
        assert_restored(&store, known).await;
        known = store.revision().await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_store_in_use_is_saved_at_one_revision() {
    let dir = tempdir().unwrap();
    let store = Arc::new(EmbeddedStorage::open(&dir.path().join("data")).unwrap());
    let busy = Arc::clone(&store);
    let writing = tokio::spawn(async move {
        let mut number = 0;
        while busy.put(&format!("/{number}"), None, bytes("value"), None).await.is_ok() {
            number += 1;
        }
    });
    for round in 0..5 {
        let floor = set(&*store, &format!("/round/{round}"), "").await;
        let summary = save(&Location::Folder(dir.path().join("data")), &dir.path().join(round.to_string())).await;
        let Summary { revision, keys, .. } = summary.unwrap();
        assert!(revision >= floor && keys == revision - 1, "{keys} keys at {revision}");
    }
    store.close().await;
    writing.await.unwrap();
}

#[tokio::test]
async fn nothing_is_overwritten() {
    let (dir, file) = saved().await;
    let data = dir.path().join("data");
    set(&EmbeddedStorage::open(&data).unwrap(), "/registry/a", "later").await;
    let refusal = save(&Location::Folder(data.clone()), &file).await.unwrap_err();
    assert!(refusal.to_string().ends_with("it already exists"), "{refusal}");
    assert!(matches!(restore(&file, &Location::Folder(data.clone())).await, Err(BackupError::Occupied(_))));
    assert_eq!(read_all(&EmbeddedStorage::open(&data).unwrap()).await[0], "/registry/a=later");
}

#[tokio::test]
async fn a_folder_without_a_store_gives_no_snapshot() {
    let dir = tempdir().unwrap();
    assert!(save(&Location::Folder(dir.path().join("typo")), &dir.path().join("snapshot")).await.is_err());
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn any_change_to_a_snapshot_is_noticed_before_a_restore_begins() {
    let (dir, file) = saved().await;
    let whole = fs::read(&file).unwrap();
    let cut = (0..whole.len()).map(|length| whole[..length].to_vec());
    let altered = (0..whole.len()).map(|at| [&whole[..at], &[whole[at] ^ 0x10], &whole[at + 1..]].concat());
    let target = dir.path().join("restored");
    for contents in cut.chain(altered).chain([[&whole[..], b"\n"].concat()]) {
        fs::write(&file, &contents).unwrap();
        let outcome = restore(&file, &Location::Folder(target.clone())).await;
        assert!(matches!(outcome, Err(BackupError::Unreadable { .. })) && !target.exists(), "{contents:?}");
    }
}

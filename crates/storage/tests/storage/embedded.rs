//! What only the embedded store does: its folder, restarts, and damage.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use flate2::read::GzDecoder;
use keelson_storage::{EmbeddedStorage, OpenError, Storage, backup};
use tempfile::{TempDir, tempdir};

use crate::contract::Backend;
use crate::support::{bytes, read_all, receive, remove, set};

const STORE: &str = "store.redb";

struct OnDisk(Option<Arc<dyn Storage>>, TempDir);

impl Backend for OnDisk {
    async fn open(&mut self) -> Arc<dyn Storage> {
        if let Some(store) = &self.0 {
            store.close().await;
        }
        self.0.insert(Arc::new(EmbeddedStorage::open(self.1.path()).unwrap())).clone()
    }
}

crate::contract::suite!(OnDisk(None, tempdir().unwrap()));

/// The folder as kill -9 would leave it now.
fn as_if_killed(dir: &Path) -> TempDir {
    let copy = tempdir().unwrap();
    for file in fs::read_dir(dir).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
    }
    copy
}

/// A cleanly closed folder, and what it holds.
async fn filled() -> (TempDir, Vec<String>) {
    let dir = tempdir().unwrap();
    let store = EmbeddedStorage::open(dir.path()).unwrap();
    for number in 0..12 {
        set(&store, &format!("/key/{number}"), &number.to_string().repeat(900)).await;
    }
    (dir, read_all(&store).await)
}

#[tokio::test]
async fn a_crash_loses_no_write_and_no_revision() {
    let dir = tempdir().unwrap();
    let store = EmbeddedStorage::open(dir.path()).unwrap();
    let kept = set(&store, "/kept", "1").await;
    set(&store, "/brief", "2").await;
    let last = remove(&store, "/brief").await;

    let killed = as_if_killed(dir.path());
    store.close().await;
    for dir in [&killed, &dir] {
        let store = EmbeddedStorage::open(dir.path()).unwrap();
        assert_eq!(read_all(&store).await, ["/kept=1"]);
        assert_eq!(store.get("/kept").await.unwrap().unwrap().revision, kept);
        assert_eq!(set(&store, "/next", "3").await, last + 1);
    }
}

/// Every later release must pass this. The files in testdata are never written again.
#[tokio::test]
async fn a_folder_and_a_snapshot_of_format_1_can_be_read() {
    let (testdata, dir) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/storage/testdata/format-1"), tempdir().unwrap());
    let mut packed = GzDecoder::new(File::open(testdata.join("store.redb.gz")).unwrap());
    io::copy(&mut packed, &mut File::create(dir.path().join(STORE)).unwrap()).unwrap();
    fs::copy(testdata.join("format"), dir.path().join("format")).unwrap();

    let store = EmbeddedStorage::open(dir.path()).unwrap();
    assert_eq!(&*receive(&*store.watch("/", Some(7)).await.unwrap(), 1).await[0].key, "/registry/expired");
    assert_eq!(read_all(&store).await, ["/registry/lasting=for ages", "/registry/plain=second"]);
    assert_eq!(store.get("/registry/plain").await.unwrap().unwrap().revision, 3);

    let snapshot = backup::status(&testdata.join("snapshot")).unwrap();
    assert_eq!((snapshot.revision, snapshot.keys), (7, 3));
}

#[tokio::test]
async fn a_time_to_live_outlasts_a_restart() {
    let dir = tempdir().unwrap();
    let store = EmbeddedStorage::open(dir.path()).unwrap();
    store.put("/long", None, bytes("1"), Some(Duration::MAX)).await.unwrap();
    store.put("/short", None, bytes("2"), Some(Duration::from_millis(300))).await.unwrap();
    drop(store);

    let store = EmbeddedStorage::open(dir.path()).unwrap();
    let feed = store.watch("/", None).await.unwrap();
    if store.get("/short").await.unwrap().is_some() {
        receive(&*feed, 1).await;
    }
    assert_eq!(read_all(&store).await, ["/long=1"]);
}

#[tokio::test]
async fn a_folder_has_one_user_at_a_time() {
    let dir = tempdir().unwrap();
    let first = EmbeddedStorage::open(dir.path()).unwrap();
    assert!(matches!(EmbeddedStorage::open(dir.path()), Err(OpenError::Locked { .. })));
    set(&first, "/a", "1").await;
    first.close().await;
    assert_eq!(read_all(&EmbeddedStorage::open(dir.path()).unwrap()).await, ["/a=1"]);
}

#[test]
fn only_the_owner_can_read_the_folder() {
    let parent = tempdir().unwrap();
    let dir = parent.path().join("new/data");
    let _store = EmbeddedStorage::open(&dir).unwrap();
    let mode = |name| fs::metadata(dir.join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([".", "format", "lock", STORE].map(mode), [0o700, 0o600, 0o600, 0o600]);
}

#[tokio::test]
async fn a_folder_that_cannot_be_used_is_named_and_left_alone() {
    let (original, _) = filled().await;
    let whole = fs::read(original.path().join(STORE)).unwrap();
    for (name, contents, complaint) in [
        ("format", Some(&b"2\n"[..]), "has format 2, and this release reads only format 1"),
        ("format", Some(b"one"), "holds no format version"),
        (STORE, None, "store.redb is missing"),
        (STORE, Some(b""), "truncated"),
        (STORE, Some(&whole[..100]), "truncated"),
        (STORE, Some(&whole[..whole.len() - 1]), "truncated"),
        (STORE, Some(&whole[..whole.len() - 4096]), "truncated"),
        (STORE, Some(&[7; 8192]), "no valid header"),
    ] {
        let dir = as_if_killed(original.path());
        let path = dir.path().join(name);
        contents.map_or_else(|| fs::remove_file(&path), |contents| fs::write(&path, contents)).unwrap();
        let message = EmbeddedStorage::open(dir.path()).err().unwrap().to_string();
        assert!(message.contains(complaint) && message.contains(dir.path().to_str().unwrap()), "{message}");
        assert_eq!(message.lines().count(), 1);
        assert!(fs::read(&path).ok().as_deref() == contents, "{complaint}");
    }
}

#[tokio::test]
async fn an_altered_byte_is_noticed_or_harmless() {
    let (original, contents) = filled().await;
    let whole = fs::read(original.path().join(STORE)).unwrap();
    let pages_in_use = whole.chunks(4096).enumerate().filter(|(_, page)| page.iter().any(|byte| *byte != 0));
    let in_pages = pages_in_use.flat_map(|(number, _)| [number * 4096, number * 4096 + 3, number * 4096 + 90]);
    let mut refused = 0;
    for offset in (10..320).step_by(13).chain(in_pages) {
        let dir = as_if_killed(original.path());
        let mut altered = whole.clone();
        altered[offset] ^= 0x55;
        fs::write(dir.path().join(STORE), altered).unwrap();
        match EmbeddedStorage::open(dir.path()) {
            Ok(store) => assert!(read_all(&store).await == contents, "byte {offset}"),
            Err(OpenError::Damaged { .. }) => refused += 1,
            Err(error) => panic!("byte {offset}: {error}"),
        }
    }
    assert!(refused > 12, "only {refused} were refused");
}

#[tokio::test]
async fn the_file_levels_off_when_one_large_value_is_rewritten() {
    const SIZE: usize = 200 << 10;
    let dir = tempdir().unwrap();
    let store = EmbeddedStorage::open(dir.path()).unwrap();
    let mut revision = None;
    for round in 0..100 {
        revision = Some(store.put("/large", revision, Bytes::from(vec![round; SIZE]), None).await.unwrap());
        assert!(fs::metadata(dir.path().join(STORE)).unwrap().len() < 16 * SIZE as u64, "round {round}");
    }
}

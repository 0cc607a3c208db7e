//! `keelson snapshot`, as a user runs it.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail the test by panicking")]

use std::path::Path;
use std::process::Command;

use keelson_storage::{EmbeddedStorage, Storage};

/// Whether it succeeded, and all that it printed.
fn snapshot(folder: &Path, arguments: &str) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_keelson"));
    let output = command.current_dir(folder).arg("snapshot").args(arguments.split(' ')).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn a_store_in_use_is_saved_and_restored_and_each_outcome_is_one_line() {
    let folder = tempfile::tempdir().unwrap();
    let running = EmbeddedStorage::open(&folder.path().join(".keelson")).unwrap();
    running.put("/registry/a", None, "kept".into(), None).await.unwrap();

    for (arguments, succeeds, says) in [
        ("save backup", true, "Saved: 1 keys at revision 2"),
        ("save backup", false, "already exists"),
        ("save other --data-dir missing", false, "cannot use the data folder missing"),
        ("save other --in-memory", false, "needs a store that lasts"),
        ("status backup", true, "Intact: 1 keys at revision 2"),
        ("status .keelson/store.redb", false, "not a Keelson snapshot"),
        ("restore backup", false, "locked"),
        ("restore backup --data-dir new", true, "Restored: 1 keys"),
        ("restore backup --data-dir new", false, "already holds data"),
    ] {
        let (succeeded, printed) = snapshot(folder.path(), arguments);
        assert!(
            succeeded == succeeds && printed.contains(says) && printed.lines().count() == 1,
            "{arguments}: {printed}"
        );
    }
    let restored = EmbeddedStorage::open(&folder.path().join("new")).unwrap();
    assert_eq!(restored.get("/registry/a").await.unwrap().unwrap().value, "kept");
}

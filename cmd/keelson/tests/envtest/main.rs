//! The folder of `keelson envtest`, as envtest meets it. test-e2e/envtest runs a whole suite on it.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail the test by panicking")]

use std::fs;
use std::process::Command;

#[test]
fn each_program_answers_under_its_name_and_refuses_what_it_cannot_do() {
    let root = tempfile::tempdir().unwrap();
    let filled = Command::new(env!("CARGO_BIN_EXE_keelson")).current_dir(&root).args(["envtest", "bin"]).output();
    let folder = root.path().canonicalize().unwrap().join("bin");
    assert_eq!(String::from_utf8(filled.unwrap().stdout).unwrap(), format!("{}\n", folder.display()));
    fs::create_dir_all(root.path().join("real/member")).unwrap();

    for (line, succeeds, says) in [
        ("etcd --help", true, "  --unsafe-no-fsync"),
        ("kube-apiserver --help", true, "  --controllers"),
        ("kube-apiserver --controllers=scheduler", false, "there is no controller \"scheduler\""),
        ("etcd --listen-client-urls=https://127.0.0.1:0", false, "only http:// is supported"),
        ("etcd --initial-cluster=a=http://127.0.0.1:1,b=http://127.0.0.1:2", false, "only one member"),
        ("etcd --listen-client-urls=http://127.0.0.1:0 --data-dir=real", false, "the data of a real etcd"),
    ] {
        let (program, arguments) = line.split_once(' ').unwrap();
        let output = Command::new(folder.join(program)).current_dir(&root).args(arguments.split(' ')).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() == succeeds && printed.contains(says), "{line}: {printed}");
    }
}

//! `delete`, `replace`, `edit`, `label` and `annotate`.

use serde_json::json;

use crate::harness::{Keelctl, config_map};

#[test]
fn delete_waits_for_finalizers() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given("{apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [shop.example/hold]}}");
    keelctl.fails("delete cm a --timeout=200ms", "timed out");
    let waiting = keelctl.start("delete cm a --timeout=60s");
    assert_eq!(waiting.line(), "configmap \"a\" deleted from default namespace");
    keelctl.ok("patch cm a --type=merge -p 'metadata: {finalizers: null}'");
    assert!(waiting.succeeds());
}

#[test]
fn nothing_is_deleted_unless_it_is_meant() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&config_map("a", ""));
    keelctl.write("no", "n\n");
    keelctl.write("broken.yaml", config_map("a", "") + "---\n[");
    keelctl.fails("delete cm", "no name was specified");
    keelctl.fails("delete cm -l ''", "no name was specified");
    keelctl.fails("delete cm b --all", "name cannot be provided");
    keelctl.fails("delete --raw /api/v1/namespaces/default/configmaps/a --dry-run=server", "mutually exclusive");
    keelctl.fails("replace --force -f broken.yaml", "broken.yaml");
    for flags in ["--dry-run=client", "--dry-run=server", "-i < no"] {
        keelctl.ok(&format!("delete cm a {flags}"));
    }
    assert_eq!(keelctl.ok("delete cm -l app=shop -o name"), "configmap/a\n");
    assert_eq!(keelctl.ok("delete cm -l app=shop"), "No resources found\n");
}

#[test]
fn a_saved_object_can_be_created_again_and_replaced() {
    let keelctl = Keelctl::with_cluster();
    keelctl.write("a.yaml", config_map("a", "old: x"));
    keelctl.write("saved.yaml", keelctl.ok("apply -f a.yaml -o yaml").replace("  old: x", "  saved: x"));
    keelctl.ok("delete cm a");
    keelctl.ok("create -f saved.yaml");
    assert_eq!(keelctl.json("apply view-last-applied cm a")["data"], json!({"saved": "x"}));
    assert_eq!(keelctl.json("replace -f a.yaml")["data"], json!({"old": "x"}));
}

#[test]
fn an_edit_is_sent_or_else_kept_in_a_file() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&config_map("a", "colour: red"));
    let edit = |script: &str| {
        keelctl.write("editor.sh", format!("sed '{script}' \"$1\" > edited && cp edited \"$1\""));
        "KUBE_EDITOR='sh editor.sh' edit cm a"
    };
    assert_eq!(keelctl.ok(edit("s/: red/: blue/")), "configmap/a edited\n");
    assert_eq!(keelctl.exits(0, edit("s/: red/: blue/")).1, "Edit cancelled, no changes made.\n");
    keelctl.fails(edit("s/name: a/name: b/"), "name was changed");

    let stderr = keelctl.exits(1, edit("s/^  colour:/  bad key:/")).1;
    let copy = stderr.split_once("stored to \"").unwrap().1.split('"').next().unwrap();
    assert!(std::fs::read_to_string(copy).unwrap().contains("bad key: blue"), "{stderr}");
    assert_eq!(keelctl.json("get cm a")["data"], json!({"colour": "blue"}));
}

#[test]
fn labels_and_annotations_change_only_with_overwrite() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&config_map("a", ""));
    assert_eq!(keelctl.ok("label cm a stage=live"), "configmap/a labeled\n");
    assert_eq!(keelctl.ok("label cm a stage=live"), "configmap/a not labeled\n");
    keelctl.fails("label cm a stage=test", "already has a value (live)");
    keelctl.fails("label cm a stage=test --overwrite --resource-version=1", "Conflict");
    assert_eq!(keelctl.ok("label cm a app-"), "configmap/a unlabeled\n");
    assert_eq!(keelctl.ok("label cm a --list"), "stage=live\n");
    keelctl.ok("annotate cm a 'note=a=b c-'");
    assert_eq!(keelctl.json("get cm a")["metadata"]["annotations"], json!({"note": "a=b c-"}));
}

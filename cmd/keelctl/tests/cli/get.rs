//! `get`.

use serde_json::json;

use crate::harness::{Keelctl, config_map};

#[test]
fn each_format_shows_the_objects() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&(config_map("a", "size: 1Gi") + &config_map("b", "size: 900Mi, note: \"\\e[2J\"")));
    for (flags, expected) in [
        ("-o name --chunk-size=1", "configmap/a\nconfigmap/b\n"),
        ("-o name --sort-by=.data.size", "configmap/b\nconfigmap/a\n"),
        ("-o jsonpath={.items[*].data.size}", "1Gi 900Mi"),
        ("--template='{{range .items}}{{len .data}}{{end}}'", "12"),
        ("-o custom-columns=NAME:metadata.name,NOTE:.data.note", "NAME   NOTE\na      <none>\nb      ^[[2J\n"),
    ] {
        assert_eq!(keelctl.ok(&format!("get cm -l app=shop {flags}")), expected, "{flags}");
    }
    let table = keelctl.ok("get cm -A -l app=shop -L app --show-kind");
    let row = table.lines().nth(2).unwrap();
    assert!(table.starts_with("NAMESPACE   NAME          DATA   AGE   APP\n"), "{table}");
    assert!(row.starts_with("default     configmap/b   2 ") && row.ends_with("   shop"), "{table}");
    assert_eq!(keelctl.ok("get --raw /healthz"), "ok");
}

#[test]
fn what_is_missing_goes_to_the_standard_error() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&config_map("a", ""));
    assert_eq!(keelctl.exits(0, "get pods"), (String::new(), "No resources found in default namespace.\n".into()));
    let not_found = "Error from server (NotFound): configmaps \"b\" not found\n";
    assert_eq!(keelctl.exits(1, "get cm b a -o name"), ("configmap/a\n".into(), not_found.into()));
    assert_eq!(keelctl.exits(0, "get cm b --ignore-not-found"), (String::new(), String::new()));
    keelctl.fails("get all a", "doesn't have a resource type");
}

#[test]
fn one_file_gives_an_object_and_the_standard_input_a_list() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&config_map("a", ""));
    assert_eq!(keelctl.ok("get -o jsonpath={.kind} -f given.yaml"), "ConfigMap");
    assert_eq!(keelctl.ok("get -o jsonpath={.kind} -f - < given.yaml"), "List");
}

#[test]
fn a_clean_manifest_can_be_created_again() {
    let keelctl = Keelctl::with_cluster();
    let service = "---\n{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}\n";
    let job = "---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\n\
        spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}\n";
    keelctl.write("all.yaml", config_map("a", "a: b") + service + job);
    keelctl.ok("apply -f all.yaml");
    assert_eq!(
        keelctl.json("get cm a --clean")["metadata"],
        json!({"name": "a", "namespace": "default", "labels": {"app": "shop"}})
    );
    let clean = keelctl.ok("get cm/a svc/a job/a -o yaml --clean");
    keelctl.write("copy.yaml", clean.replace("name: a\n", "name: copy\n"));
    assert_eq!(keelctl.ok("create -f copy.yaml -o name"), "configmap/copy\nservice/copy\njob.batch/copy\n");
}

#[test]
fn a_watch_prints_the_present_state_once_and_then_each_change() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&config_map("a", ""));
    let watch = keelctl.start("get cm -l app=shop -w --output-watch-events");
    assert_eq!(watch.line(), "EVENT      NAME   DATA   AGE");
    assert!(watch.line().starts_with("ADDED      a      0 "));
    let named = keelctl.start("get cm a -w --no-headers");
    assert!(named.line().starts_with("a     0 "));
    keelctl.ok("patch cm a -p 'data: {a: b}'");
    assert!(watch.line().starts_with("MODIFIED   a      1 "));
    assert!(named.line().starts_with("a     1 "));
}

//! `apply` and `diff`.

use serde_json::json;

use crate::harness::{Keelctl, config_map, deployment};

const DEFINITION: &str = "---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.shop.example}
spec:
  group: shop.example
  scope: Namespaced
  names: {kind: Queue, plural: queues}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
";

#[test]
fn what_left_the_manifest_goes_and_what_others_added_stays() {
    let keelctl = Keelctl::with_cluster();
    keelctl.write("web.yaml", deployment("{name: main, image: 'a:1'}, {name: old, image: b}"));
    assert_eq!(keelctl.ok("apply -f web.yaml"), "deployment.apps/web created\n");
    assert_eq!(keelctl.ok("apply -f web.yaml"), "deployment.apps/web unchanged\n");
    keelctl.ok("patch deploy web -p 'spec: {template: {spec: {containers: [{name: added, image: c}]}}}'");
    keelctl.write("web.yaml", deployment("{name: main, image: 'a:2'}"));
    assert_eq!(keelctl.ok("apply -f web.yaml"), "deployment.apps/web configured\n");
    assert_eq!(keelctl.ok("get deploy web -o jsonpath={..image}"), "c a:2");
    assert!(keelctl.ok("apply view-last-applied deploy/web").contains("image: a:2"));
}

#[test]
fn an_object_waits_for_its_namespace_and_its_definition_only_while_they_are_missing() {
    let keelctl = Keelctl::with_cluster();
    keelctl.write("all/a.yaml", "{apiVersion: shop.example/v1, kind: Queue, metadata: {name: early, namespace: team}}");
    keelctl.write("all/b.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: team}}");
    keelctl.write("all/c.yaml", config_map("free", "") + DEFINITION);
    keelctl.write("all/d.yaml", "{apiVersion: shop.example/v1, kind: Queue, metadata: {name: late}}");
    keelctl.write("all/e.yaml", "{apiVersion: v1, kind: Namespace, metadata: {name: team}}");
    let order = || {
        let names = keelctl.ok("apply -f all -o name");
        names.lines().map(|line| line.split_once('/').unwrap().1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(order(), "free queues.shop.example late team early s");
    assert_eq!(order(), "early s free queues.shop.example late team");

    // The cache of discovery still has the kind.
    keelctl.ok("delete -f all/c.yaml");
    assert_eq!(order(), "s free queues.shop.example late team early");
}

#[test]
fn an_object_too_large_for_the_annotation_is_applied_on_the_server() {
    let keelctl = Keelctl::with_cluster();
    keelctl.write("a.yaml", config_map("a", "old: x"));
    keelctl.ok("apply -f a.yaml");
    for letter in ["a", "b"] {
        let text = letter.repeat(300_000);
        keelctl.write("a.yaml", config_map("a", &format!("text: {text}")));
        let (stdout, stderr) = keelctl.exits(0, "apply -f a.yaml");
        assert_eq!(stdout, "configmap/a serverside-applied\n");
        assert!(stderr.contains("too large"), "{stderr}");
        assert!(keelctl.json("get cm a")["data"] == json!({"text": text}));
    }
}

#[test]
fn the_server_side_takes_over_from_the_client_side_and_reports_conflicts() {
    let keelctl = Keelctl::with_cluster();
    keelctl.write("both.yaml", config_map("a", "colour: red, size: large"));
    keelctl.write("one.yaml", config_map("a", "colour: blue"));
    keelctl.ok("apply -f both.yaml");
    assert_eq!(keelctl.json("apply --server-side -f one.yaml")["data"], json!({"colour": "blue"}));
    keelctl.fails("apply --server-side --field-manager=other -f both.yaml", "--force-conflicts");
    keelctl.ok("apply --server-side --field-manager=other --force-conflicts -f both.yaml");
}

#[test]
fn force_creates_again_and_puts_back_what_it_cannot_replace() {
    let keelctl = Keelctl::with_cluster();
    let write = |data| keelctl.write("a.yaml", config_map("a", data) + "immutable: true");
    write("a: old");
    keelctl.ok("apply -f a.yaml");
    write("a: new");
    keelctl.fails("apply -f a.yaml", "immutable");
    keelctl.ok("apply -f a.yaml --force");
    write("bad key: x");
    keelctl.fails("apply -f a.yaml --force", "bad key");
    assert_eq!(keelctl.json("get cm a")["data"], json!({"a": "new"}));
}

#[test]
fn only_what_was_applied_is_pruned_and_nothing_after_an_error() {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&config_map("by-hand", ""));
    keelctl.write("a.yaml", config_map("kept", "a: b") + &config_map("stray", ""));
    keelctl.ok("apply -f a.yaml");
    let prune = "apply -f a.yaml --prune -l app=shop --prune-allowlist=core/v1/ConfigMap";
    keelctl.write("a.yaml", config_map("kept", "a: b") + &config_map("stray", "a: ["));
    assert_eq!(keelctl.exits(1, prune).0, "configmap/kept unchanged\n");
    keelctl.write("a.yaml", config_map("kept", "a: b"));
    assert!(keelctl.ok(&format!("{prune} --dry-run=server")).ends_with("stray pruned (server dry run)\n"));
    assert_eq!(keelctl.ok(prune), "configmap/kept unchanged\nconfigmap/stray pruned\n");
    assert_eq!(keelctl.ok("get cm -l app -o name"), "configmap/by-hand\nconfigmap/kept\n");
}

#[test]
fn diff_has_three_exit_codes_and_hides_the_values_of_secrets() {
    let keelctl = Keelctl::with_cluster();
    let secret = |pin| format!("{{apiVersion: v1, kind: Secret, metadata: {{name: s}}, data: {{pin: {pin}}}}}");
    keelctl.given(&secret("MTIz"));
    assert_eq!(keelctl.ok("diff -f given.yaml"), "");
    keelctl.write("new.yaml", secret("NDU2"));
    let changes = keelctl.exits(1, "diff -f new.yaml").0;
    assert!(changes.contains("-  pin: '*** (before)'\n+  pin: '*** (after)'\n"), "{changes}");
    keelctl.exits(0, "KUBECTL_EXTERNAL_DIFF=true diff -f new.yaml");
    keelctl.exits(2, "diff -f missing.yaml");
    keelctl.exits(2, "diff --no-such-flag");
}

#[test]
fn diff_hides_the_configuration_that_was_applied_to_a_secret() {
    let keelctl = Keelctl::with_cluster();
    keelctl.write("old.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {pin: sesame}}");
    keelctl.ok("apply -f old.yaml");
    keelctl.write("new.yaml", config_map("a", ""));
    let changes = keelctl.exits(1, "diff -f new.yaml --prune --prune-allowlist=core/v1/Secret").0;
    assert!(changes.contains("last-applied-configuration: '***'\n") && !changes.contains("sesame"), "{changes}");
}

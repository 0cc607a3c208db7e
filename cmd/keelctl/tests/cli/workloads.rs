//! `set`, `scale`, `rollout` and `wait`.

use serde_json::json;

use crate::harness::{Keelctl, config_map, deployment};

fn with_web() -> Keelctl {
    let keelctl = Keelctl::with_cluster();
    keelctl.given(&deployment("{name: main, image: 'web:2', env: [{name: OLD, value: x}]}, {name: proxy, image: p}"));
    keelctl
}

#[test]
fn set_changes_only_the_containers_that_are_meant() {
    let keelctl = with_web();
    keelctl.given(&config_map("settings", "log-level: high"));
    assert_eq!(keelctl.ok("set image deploy/web main=web:3"), "deployment.apps/web image updated\n");
    assert_eq!(keelctl.ok("set image deploy/web main=web:3"), "");
    keelctl.fails("set image deploy/web other=a", "unable to find container named \"other\"");
    keelctl.fails("set env deploy/web OLD=y --overwrite=false", "already has a value");
    keelctl.ok("set env deploy/web -c 'm*' --from=cm/settings A=b=c OLD-");
    assert_eq!(
        keelctl.ok("set env deploy/web --list --resolve"),
        "# Deployment web, container main\nA=b=c\nLOG_LEVEL=high\n# Deployment web, container proxy\n"
    );
    let web = keelctl.json("set resources deploy web -c proxy --limits=cpu=0.5");
    let containers = &web["spec"]["template"]["spec"]["containers"];
    assert_eq!(
        [&containers[0]["resources"], &containers[1]["resources"]],
        [&json!({}), &json!({"limits": {"cpu": "500m"}})]
    );
}

#[test]
fn a_recorded_command_line_holds_no_secret() {
    let keelctl = Keelctl::offline();
    keelctl.write("web.yaml", deployment("{name: main, image: a}"));
    let web = keelctl.json("set image -f web.yaml --local --token=secret main=b --record");
    assert_eq!(
        web["metadata"]["annotations"]["kubernetes.io/change-cause"],
        "keelctl set image main=b --filename=web.yaml --local=true --token=CLASSIFIED --record=true --output=json"
    );
}

#[test]
fn scale_honours_its_preconditions() {
    let keelctl = with_web();
    keelctl.fails("scale deploy web --current-replicas=2 --replicas=5", "Expected replicas to be 2, was 1");
    keelctl.ok("scale deploy web --current-replicas=1 --replicas=0 --timeout=1m");
    keelctl.ok("scale deploy web --replicas=7 --dry-run=server");
    assert_eq!(keelctl.json("get deploy web")["spec"]["replicas"], 0);
    keelctl.fails("scale deploy web --replicas=2 --timeout=100ms", "timed out");
}

#[test]
fn a_rollout_is_followed_and_undone() {
    let keelctl = with_web();
    let status = keelctl.start("rollout status deploy/web");
    assert_eq!(status.line(), "Waiting for deployment spec update to be observed...");
    let counts = "observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1";
    keelctl.ok(&format!("patch deploy web --subresource=status -p 'status: {{{counts}}}'"));
    assert_eq!(status.line(), "deployment \"web\" successfully rolled out");
    assert!(status.succeeds());

    let uid = keelctl.json("get deploy web")["metadata"]["uid"].take();
    for revision in ["1", "2"] {
        let labels = json!({"app": "web", "pod-template-hash": revision});
        let owner =
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": uid, "controller": true});
        let annotations = json!({"deployment.kubernetes.io/revision": revision});
        let pod = json!({"containers": [{"name": "main", "image": format!("web:{revision}")}]});
        let replica_set = json!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": {"generateName": "web-", "labels": labels, "annotations": annotations, "ownerReferences": [owner]},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        });
        keelctl.given(&replica_set.to_string());
    }
    assert!(keelctl.ok("rollout history deploy/web").contains("1         <none>\n2         <none>\n"));
    assert!(keelctl.ok("rollout history deploy/web --revision=1").contains("Image:\tweb:1\n"));
    keelctl.ok("rollout pause deploy/web");
    keelctl.fails("rollout undo deploy/web", "paused");
    keelctl.fails("rollout restart deploy/web", "paused");
    keelctl.ok("rollout resume deploy/web");
    assert_eq!(keelctl.ok("rollout undo deploy/web"), "deployment.apps/web rolled back\n");
    let template = keelctl.json("get deploy web")["spec"]["template"].take();
    assert_eq!(template["metadata"]["labels"], json!({"app": "web"}));
    assert_eq!(template["spec"]["containers"][0]["image"], "web:1");
    assert!(keelctl.ok("rollout undo deploy/web --to-revision=1").contains("skipped rollback"));
}

#[test]
fn wait_ends_when_an_object_comes_changes_or_goes() {
    let keelctl = Keelctl::with_cluster();
    keelctl.fails("wait cm a --for=create --timeout=100ms", "timed out");
    keelctl.fails("wait cm a --for=condition=Ready", "not found");
    keelctl.write("a.yaml", config_map("a", "state: new"));
    for (condition, change) in [
        ("create", "create -f a.yaml"),
        ("jsonpath={.data.state}=done", "patch cm a -p 'data: {state: done}'"),
        ("delete", "delete cm a"),
    ] {
        keelctl.exits(1, &format!("wait cm a --for={condition} --timeout=0"));
        let waiting = keelctl.start(&format!("wait cm a --for={condition} --timeout=1m"));
        keelctl.ok(change);
        assert!(waiting.succeeds(), "{condition}");
    }
}

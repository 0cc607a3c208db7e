//! What a node may write.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{CertificateParams, DnType, KeyPair};
use serde_json::{Value, json};

use super::{DEFAULT, create_pod, grant};
use crate::support::{MERGE, TestServer};

/// A server with the nodes `node-1` and `node-2`, and the uid of the first.
async fn start() -> (TestServer, Value) {
    let server = TestServer::with_flags(&["--enable-admission-plugins=NodeRestriction"]).await;
    server.post("/api/v1/nodes", &json!({"metadata": {"name": "node-2"}})).await.ok();
    let mut own = server
        .call("POST", "/api/v1/nodes")
        .token("node")
        .json(&json!({"metadata": {"name": "node-1"}}))
        .send()
        .await
        .ok();
    (server, own["metadata"]["uid"].take())
}

/// Makes each write as `node-1`, as a dry run. It must be refused with the text, or succeed if that is empty.
async fn check(server: &TestServer, cases: &[(&str, &str, Value, &str)]) {
    for (method, path, body, refusal) in cases {
        let path =
            if path.starts_with('/') { format!("{path}?dryRun=All") } else { format!("{DEFAULT}/{path}?dryRun=All") };
        let content_type = if *method == "PATCH" { MERGE } else { "application/json" };
        let reply = server.call(method, &path).token("node").body(content_type, body.to_string()).send().await;
        let is_expected =
            if refusal.is_empty() { reply.code < 300 } else { reply.code == 403 && reply.message().contains(refusal) };
        assert!(is_expected, "{method} {path} {body}: {} {}", reply.code, reply.message());
    }
}

#[tokio::test]
async fn a_node_changes_only_its_own_objects_and_not_what_steers_pods() {
    let (server, _) = start().await;
    let (own, leases) = ("/api/v1/nodes/node-1", "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases");
    let (slices, requests) =
        ("/apis/resource.k8s.io/v1/resourceslices", "/apis/certificates.k8s.io/v1/certificatesigningrequests");
    let label = |key: &str| json!({"metadata": {"labels": {key: "a"}}});
    let slice = |node| {
        let spec = json!({"driver": "d.test", "nodeName": node, "pool": {"name": "p", "generation": 1, "resourceSliceCount": 1}});
        json!({"metadata": {"name": "s"}, "spec": spec})
    };
    let request = |name: &str| {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        let pem = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
        let spec = json!({"request": BASE64_STANDARD.encode(pem), "signerName": "kubernetes.io/kubelet-serving", "usages": ["server auth"]});
        json!({"metadata": {"name": "r"}, "spec": spec})
    };
    check(
        &server,
        &[
            ("PATCH", own, label("kubernetes.io/hostname"), ""),
            ("PATCH", own, label("a.node.kubernetes.io/b"), ""),
            ("PATCH", own, label("notkubernetes.io/b"), ""),
            ("PATCH", own, label("node-restriction.kubernetes.io/b"), "not allowed to modify labels"),
            (
                "PATCH",
                "/api/v1/nodes/node-1/status",
                label("node-role.kubernetes.io/b"),
                "not allowed to modify labels",
            ),
            ("PATCH", own, json!({"spec": {"taints": []}}), "not allowed to modify taints"),
            ("PATCH", "/api/v1/nodes/node-2", label("a"), "not allowed to modify node \"node-2\""),
            ("POST", "/api/v1/nodes", json!({"metadata": {"generateName": "node-1"}}), "not allowed to modify node"),
            ("POST", leases, json!({"metadata": {"name": "node-1"}}), ""),
            ("POST", leases, json!({"metadata": {"name": "node-2"}}), "same name as the requesting node"),
            (
                "POST",
                "/apis/storage.k8s.io/v1/csinodes",
                json!({"metadata": {"name": "node-2"}}),
                "same name as the requesting node",
            ),
            ("POST", slices, slice("node-1"), ""),
            ("POST", slices, slice("node-2"), "same NodeName"),
            ("POST", requests, request("system:node:node-1"), ""),
            ("POST", requests, request("system:node:node-2"), "CN=system:node:node-1"),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_node_touches_only_its_own_pods_and_creates_only_harmless_mirrors() {
    let (server, uid) = start().await;
    server.post(&format!("{DEFAULT}/serviceaccounts"), &json!({"metadata": {"name": "default"}})).await.ok();
    let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]);
    create_pod(&server, "own", json!({"nodeName": "node-1", "volumes": volumes})).await;
    create_pod(&server, "other", json!({"nodeName": "node-2"})).await;
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}});
    server
        .post(&format!("{DEFAULT}/persistentvolumeclaims"), &json!({"metadata": {"name": "data"}, "spec": spec}))
        .await
        .ok();
    let mirror = |pointer: &str, value: Value| {
        let owner = json!({"apiVersion": "v1", "kind": "Node", "name": "node-1", "uid": uid, "controller": true});
        let mut pod = json!({
            "metadata": {"name": "m", "annotations": {"kubernetes.io/config.mirror": "a"}, "ownerReferences": [owner]},
            "spec": {"nodeName": "node-1", "containers": [{"name": "c", "image": "i"}], "volumes": []},
        });
        *pod.pointer_mut(pointer).unwrap() = value;
        pod
    };
    let (running, eviction) = (json!({"status": {"phase": "Running"}}), |name| json!({"metadata": {"name": name}}));
    check(
        &server,
        &[
            ("POST", "pods", mirror("/spec/volumes", json!([{"name": "v", "emptyDir": {}}])), ""),
            ("POST", "pods", mirror("/spec/nodeName", json!("node-2")), "spec.nodeName set to itself"),
            ("POST", "pods", mirror("/metadata/annotations", json!({})), "can only create mirror pods"),
            ("POST", "pods", mirror("/metadata/ownerReferences", json!([])), "owner reference set to itself"),
            ("POST", "pods", mirror("/metadata/ownerReferences/0/uid", json!("other")), "UID mismatch"),
            (
                "POST",
                "pods",
                mirror("/spec/volumes", json!([{"name": "v", "configMap": {"name": "a"}}])),
                "reference configmaps",
            ),
            (
                "POST",
                "pods",
                mirror("/spec/volumes", json!([{"name": "v", "csi": {"driver": "d"}}])),
                "reference csidrivers",
            ),
            ("PATCH", "pods/own/status", running.clone(), ""),
            ("PATCH", "pods/other/status", running, "spec.nodeName set to itself"),
            ("PATCH", "pods/own/status", json!({"metadata": {"labels": {"a": "b"}}}), "cannot update labels"),
            ("POST", "pods/own/eviction", eviction("own"), ""),
            ("POST", "pods/other/eviction", eviction("other"), "spec.nodeName set to itself"),
            ("DELETE", "pods/own", json!({"dryRun": ["All"]}), ""),
            ("DELETE", "pods/other", json!({}), "spec.nodeName set to itself"),
            ("PATCH", "persistentvolumeclaims/data/status", json!({"status": {"capacity": {"storage": "2"}}}), ""),
            (
                "PATCH",
                "persistentvolumeclaims/data/status",
                json!({"status": {"phase": "Lost"}}),
                "not allowed to update fields",
            ),
        ],
    )
    .await;
}

#[tokio::test]
async fn a_node_gets_only_the_tokens_that_its_pods_ask_for() {
    let (server, _) = start().await;
    let driver = json!({"metadata": {"name": "d"}, "spec": {"tokenRequests": [{"audience": "storage"}]}});
    server.post("/apis/storage.k8s.io/v1/csidrivers", &driver).await.ok();
    let right =
        json!({"verbs": ["request-serviceaccounts-token-audience"], "apiGroups": [""], "resources": ["registry"]});
    grant(&server, "pull", "system:node:node-1", json!([right])).await;
    let own =
        create_pod(&server, "own", json!({"nodeName": "node-1", "volumes": [{"name": "v", "csi": {"driver": "d"}}]}))
            .await;
    let other = create_pod(&server, "other", json!({"nodeName": "node-2"})).await;
    let bound = |pod: &Value, audiences: &[&str]| {
        let object =
            json!({"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
        json!({"spec": {"boundObjectRef": object, "audiences": audiences}})
    };
    let path = "serviceaccounts/robot/token";
    check(
        &server,
        &[
            ("POST", path, bound(&own, &[]), ""),
            ("POST", path, bound(&own, &["storage"]), ""),
            ("POST", path, bound(&own, &["registry"]), ""),
            ("POST", path, bound(&own, &["vault"]), "not authorized to request tokens for audience"),
            ("POST", path, bound(&own, &["storage", "vault"]), "0 or 1 audiences"),
            ("POST", path, bound(&other, &[]), "on a different node"),
            ("POST", path, bound(&json!({"metadata": {"name": "own"}}), &[]), "without a uid"),
            ("POST", path, json!({"spec": {}}), "not bound to a pod"),
        ],
    )
    .await;
}

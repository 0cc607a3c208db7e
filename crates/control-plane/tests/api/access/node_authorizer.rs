//! What a node may read.

use serde_json::json;

use super::{DEFAULT, create_pod};
use crate::support::TestServer;

async fn is_allowed(server: &TestServer, path: &str) -> bool {
    let path = if path.starts_with('/') { path.to_owned() } else { format!("{DEFAULT}/{path}") };
    server.call("GET", &path).token("node").send().await.code != 403
}

#[tokio::test]
async fn a_node_reads_only_what_its_pods_need() {
    let server = TestServer::start().await;
    let volumes = json!([
        {"name": "claimed", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "projected", "projected": {"sources": [{"configMap": {"name": "settings"}}]}},
    ]);
    let containers = json!([{"name": "c", "image": "i", "envFrom": [{"secretRef": {"name": "env"}}]}]);
    let claims = json!([{"name": "c", "resourceClaimName": "gpu"}]);
    create_pod(
        &server,
        "own",
        json!({"nodeName": "node-1", "volumes": volumes, "containers": containers, "resourceClaims": claims}),
    )
    .await;
    create_pod(&server, "other", json!({"nodeName": "node-2", "imagePullSecrets": [{"name": "foreign"}]})).await;
    let secret = |name| json!({"namespace": "kube-system", "name": name});
    let csi = json!({"driver": "d", "volumeHandle": "h", "nodeStageSecretRef": secret("stage"), "controllerPublishSecretRef": secret("control")});
    let spec = json!({"capacity": {"storage": "1"}, "accessModes": ["ReadWriteOnce"], "csi": csi, "claimRef": {"namespace": "default", "name": "data"}});
    server.post("/api/v1/persistentvolumes", &json!({"metadata": {"name": "disk"}, "spec": spec})).await.ok();
    for node in ["node-1", "node-2"] {
        let spec = json!({"attacher": "d", "nodeName": node, "source": {"persistentVolumeName": "disk"}});
        server
            .post("/apis/storage.k8s.io/v1/volumeattachments", &json!({"metadata": {"name": node}, "spec": spec}))
            .await
            .ok();
    }
    let through_pod = [
        "pods/own",
        "secrets/env",
        "secrets?fieldSelector=metadata.name%3Denv",
        "configmaps/settings",
        "serviceaccounts/robot",
        "persistentvolumeclaims/data",
        "/apis/resource.k8s.io/v1/namespaces/default/resourceclaims/gpu",
        "/api/v1/persistentvolumes/disk",
        "/api/v1/namespaces/kube-system/secrets/stage",
    ];
    let always = [
        "/api/v1/nodes/node-1",
        "/api/v1/pods?fieldSelector=spec.nodeName%3Dnode-1",
        "/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName%3Dnode-1",
        "/apis/storage.k8s.io/v1/volumeattachments/node-1",
    ];
    let never = [
        "pods/other",
        "pods/own/log",
        "secrets",
        "secrets/foreign",
        "secrets/settings",
        "/api/v1/namespaces/kube-system/secrets/env",
        "/api/v1/namespaces/kube-system/secrets/control",
        "/api/v1/secrets?fieldSelector=metadata.name%3Denv",
        "/api/v1/nodes/node-2",
        "/api/v1/pods?fieldSelector=spec.nodeName!%3Dnode-1",
        "/apis/resource.k8s.io/v1/resourceslices",
        "/apis/storage.k8s.io/v1/volumeattachments/node-2",
    ];
    for has_pod in [true, false] {
        for (paths, expected) in [(&through_pod[..], has_pod), (&always, true), (&never, false)] {
            for path in paths {
                assert_eq!(is_allowed(&server, path).await, expected, "{path}, with the pod: {has_pod}");
            }
        }
        server.delete(&format!("{DEFAULT}/pods/own?gracePeriodSeconds=0")).await;
    }
}

#[tokio::test]
async fn a_shared_secret_is_readable_until_its_last_pod_is_gone() {
    let server = TestServer::start().await;
    for name in ["a", "b"] {
        create_pod(&server, name, json!({"nodeName": "node-1", "imagePullSecrets": [{"name": "shared"}]})).await;
    }
    for name in ["a", "b"] {
        assert!(is_allowed(&server, "secrets/shared").await, "before {name} is deleted");
        server.delete(&format!("{DEFAULT}/pods/{name}?gracePeriodSeconds=0")).await.ok();
    }
    assert!(!is_allowed(&server, "secrets/shared").await);
}

//! Server-side apply and `managedFields`, where they depend on the server's endpoints.

use serde_json::{Value, json};

use crate::discovery::texts;
use crate::support::{APPLY, Reply, TestServer};

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/default/deployments/web";

fn deployment(replicas: i32) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {
        "replicas": replicas,
        "selector": {"matchLabels": {"app": "web"}},
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [
            {"name": "web", "image": "web:1", "resources": {"limits": {"cpu": "1000m"}}},
        ]}},
    }})
}

async fn apply(server: &TestServer, path: &str, manager: &str, config: &Value) -> Reply {
    server.call("PATCH", &format!("{path}?fieldManager={manager}")).body(APPLY, config.to_string()).send().await
}

#[tokio::test]
async fn a_repeated_apply_writes_nothing_even_if_the_server_respells_a_value() {
    let server = TestServer::start().await;
    let first = apply(&server, DEPLOYMENT, "a", &deployment(1)).await.ok();
    assert_eq!(apply(&server, DEPLOYMENT, "a", &deployment(1)).await.ok(), first);
}

#[tokio::test]
async fn scaling_takes_the_replicas_from_the_applier() {
    let server = TestServer::start().await;
    apply(&server, DEPLOYMENT, "a", &deployment(1)).await.ok();
    server.merge(&format!("{DEPLOYMENT}/scale"), &json!({"spec": {"replicas": 5}})).await.ok();
    assert_eq!(
        apply(&server, DEPLOYMENT, "a", &deployment(1)).await.message(),
        r#"Apply failed with 1 conflict: conflict with "test" with subresource "scale" using apps/v1: .spec.replicas"#
    );
}

#[tokio::test]
async fn an_empty_list_clears_the_owners_and_null_keeps_them() {
    for (method, sent, kept) in [("PATCH", json!([]), false), ("PUT", json!([]), false), ("PUT", Value::Null, true)] {
        let server = TestServer::start().await;
        let mut object = apply(&server, DEPLOYMENT, "a", &deployment(1)).await.ok();
        object["metadata"]["managedFields"] = sent.clone();
        let reply = if method == "PUT" {
            server.put(DEPLOYMENT, &object).await
        } else {
            server.merge(DEPLOYMENT, &object).await
        };
        assert_eq!(reply.ok()["metadata"]["managedFields"].is_array(), kept, "{method} {sent}");
    }
}

#[tokio::test]
async fn owners_at_two_versions_conflict_over_the_same_field() {
    let server = TestServer::start().await;
    let apply_at = async |version: &str, max: i32| {
        let config = json!({
            "apiVersion": format!("autoscaling/{version}"), "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"},
            "spec": {"maxReplicas": max, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}},
        });
        let path = format!("/apis/autoscaling/{version}/namespaces/default/horizontalpodautoscalers/web");
        apply(&server, &path, version, &config).await
    };
    apply_at("v1", 3).await.ok();
    assert_eq!(apply_at("v2", 4).await.causes(), [(".spec.maxReplicas", "FieldManagerConflict")]);
    let shared = apply_at("v2", 3).await.ok();
    let mut versions = texts(&shared["metadata"]["managedFields"], "/apiVersion");
    versions.sort_unstable();
    assert_eq!(versions, ["autoscaling/v1", "autoscaling/v2"]);
}

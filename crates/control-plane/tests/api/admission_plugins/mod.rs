//! The built-in admission plugins.

mod defaults;
mod limits;
mod options;
mod pod_security;

use serde_json::json;

use crate::support::{Reply, TestServer, yaml};

const NAMESPACE: &str = "/api/v1/namespaces/default";

/// A server whose namespace `default` can hold pods.
async fn server(flags: &[&str]) -> TestServer {
    let server = TestServer::with_flags(flags).await;
    server.post(&format!("{NAMESPACE}/serviceaccounts"), &yaml("metadata: {name: default}")).await;
    server
}

/// Creates what a test needs.
async fn given(server: &TestServer, collection: &str, manifest: &str) {
    server.post(collection, &yaml(manifest)).await.ok();
}

/// A dry run of a pod with these fields in its spec and in its one container.
async fn try_pod(server: &TestServer, spec: &str, container: &str) -> Reply {
    let mut spec = yaml(&format!("{{{spec}}}"));
    spec["containers"] = yaml(&format!("[{{name: c, image: i:1, {container}}}]"));
    server.post(&format!("{NAMESPACE}/pods?dryRun=All"), &json!({"metadata": {"name": "a"}, "spec": spec})).await
}

/// Why a request was forbidden, or nothing if it succeeded.
#[track_caller]
fn refusal(reply: &Reply) -> &str {
    assert!(matches!(reply.code, 200 | 201 | 403), "{}", reply.body);
    reply.message().split_once("is forbidden: ").map_or("", |(_, why)| why)
}

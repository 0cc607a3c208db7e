//! Authentication and authorization. Identity providers and webhooks are mocks on loopback.

mod certificates;
mod credentials;
mod node_authorizer;
mod node_restriction;
mod oidc;
mod options;
mod rbac;
mod service_accounts;
mod webhooks;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::support::{Call, Files, Reply, TestServer, skip};

const DEFAULT: &str = "/api/v1/namespaces/default";
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

/// A request without credentials that asks who is asking.
fn who_am_i(server: &TestServer) -> Call<'_> {
    anonymous(server.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews").json(&json!({})))
}

fn anonymous(mut call: Call<'_>) -> Call<'_> {
    call.request.headers_mut().remove("authorization");
    call
}

/// The user in the answer to [`who_am_i`], or the status code of a refusal.
fn user(reply: Reply) -> Value {
    if reply.code == 201 { reply.body["status"]["userInfo"].clone() } else { reply.code.into() }
}

/// Like [`user`], with only the name.
fn name(reply: Reply) -> Value {
    let user = user(reply);
    user.get("username").cloned().unwrap_or(user)
}

async fn name_of(server: &TestServer, token: &str) -> Value {
    name(who_am_i(server).token(token).send().await)
}

/// Gives `subject` a ClusterRole with these rules, through a binding. Both are called `name`.
async fn grant(server: &TestServer, name: &str, subject: &str, rules: Value) {
    server.post(&format!("{RBAC}/clusterroles"), &json!({"metadata": {"name": name}, "rules": rules})).await.ok();
    let (role, subjects) = (json!({"kind": "ClusterRole", "name": name}), json!([{"kind": "User", "name": subject}]));
    let binding = json!({"metadata": {"name": name}, "roleRef": role, "subjects": subjects});
    server.post(&format!("{RBAC}/clusterrolebindings"), &binding).await.ok();
}

/// Creates a pod in `default`, with the service account `robot` and more of a spec.
async fn create_pod(server: &TestServer, name: &str, mut spec: Value) -> Value {
    server.post(&format!("{DEFAULT}/serviceaccounts"), &json!({"metadata": {"name": "robot"}})).await;
    spec["serviceAccountName"] = "robot".into();
    spec.as_object_mut().unwrap().entry("containers").or_insert(json!([{"name": "c", "image": "i"}]));
    server.post(&format!("{DEFAULT}/pods"), &json!({"metadata": {"name": name}, "spec": spec})).await.ok()
}

/// The token with another header, and no signature.
fn unsigned(token: &str, algorithm: &str) -> String {
    let header = BASE64_URL_SAFE_NO_PAD.encode(json!({"alg": algorithm}).to_string());
    format!("{header}.{}.", token.split('.').nth(1).unwrap())
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

//! The versions and kinds that Kubernetes has removed.

mod guards;
mod initializers;
mod kinds;
mod pod_security_policy;
mod switches;
mod versions;

use keelson_control_plane::ControlPlane;
use serde_json::{Value, json};

use crate::support::{TestServer, yaml};

const ON: &str = "--runtime-config=api/removed=true";
const OLD: &str = "/apis/extensions/v1beta1/namespaces/default/deployments";
const NEW: &str = "/apis/apps/v1/namespaces/default/deployments";
const PODS: &str = "/api/v1/namespaces/default/pods";

async fn start(flags: &[&str]) -> TestServer {
    TestServer::with_flags(&[&[ON, "--disable-admission-plugins=ServiceAccount"], flags].concat()).await
}

async fn with_controllers() -> TestServer {
    TestServer::of_plane(ControlPlane::builder().flag(ON)).await
}

fn template(image: &str) -> Value {
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": image}]}})
}

/// A workload as it was written for 1.7, without a selector.
fn workload(name: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"template": template("web:1")}})
}

fn pod(name: &str) -> Value {
    json!({"metadata": {"name": name, "labels": {"app": "web"}}, "spec": template("web:1")["spec"]})
}

/// Gives `alice` these rules, everywhere.
async fn grant(server: &TestServer, name: &str, rules: &str) {
    const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1alpha1";
    server.post(&format!("{RBAC}/clusterroles"), &json!({"metadata": {"name": name}, "rules": yaml(rules)})).await.ok();
    let (role, alice) = (json!({"kind": "ClusterRole", "name": name}), json!({"kind": "User", "name": "alice"}));
    let binding = json!({"metadata": {"name": name}, "roleRef": role, "subjects": [alice]});
    server.post(&format!("{RBAC}/clusterrolebindings"), &binding).await.ok();
}

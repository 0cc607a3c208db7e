//! Roles and bindings.

use serde_json::{Value, json};

use super::{DEFAULT, RBAC, grant};
use crate::support::TestServer;

fn rule(verbs: &[&str], group: &str, resources: &[&str]) -> Value {
    json!({"verbs": verbs, "apiGroups": [group], "resources": resources})
}

async fn bind_in_default(server: &TestServer, rules: Value, subject: Value) {
    server
        .post(&format!("{RBAC}/namespaces/default/roles"), &json!({"metadata": {"name": "r"}, "rules": rules}))
        .await
        .ok();
    let binding = json!({"metadata": {"name": "b"}, "roleRef": {"kind": "Role", "name": "r"}, "subjects": [subject]});
    server.post(&format!("{RBAC}/namespaces/default/rolebindings"), &binding).await.ok();
}

#[tokio::test]
async fn a_change_to_a_role_or_a_binding_holds_from_the_next_request() {
    let server = TestServer::start().await;
    let reading = json!([rule(&["list"], "", &["secrets"])]);
    bind_in_default(&server, reading.clone(), json!({"kind": "User", "name": "alice"})).await;
    let (role, binding) =
        (format!("{RBAC}/namespaces/default/roles/r"), format!("{RBAC}/namespaces/default/rolebindings/b"));
    let codes = async || {
        let list = async |token| server.call("GET", &format!("{DEFAULT}/secrets")).token(token).send().await.code;
        [list("alice").await, list("bob").await]
    };
    assert_eq!(codes().await, [200, 403]);
    for (path, patch, expected) in [
        (&role, json!({"rules": []}), [403, 403]),
        (&role, json!({"rules": reading}), [200, 403]),
        (
            &binding,
            json!({"subjects": [{"kind": "Group", "name": "viewers"}, {"kind": "Group", "name": "alice"}]}),
            [403, 200],
        ),
    ] {
        server.merge(path, &patch).await.ok();
        assert_eq!(codes().await, expected, "{patch}");
    }
    server.delete(&binding).await.ok();
    assert_eq!(codes().await, [403, 403]);
}

#[tokio::test]
async fn no_spelling_of_a_url_leads_out_of_a_namespace() {
    let server = TestServer::start().await;
    bind_in_default(&server, json!([rule(&["*"], "*", &["*"])]), json!({"kind": "User", "name": "alice"})).await;
    server.post("/api/v1/namespaces/kube-system/secrets", &json!({"metadata": {"name": "s"}})).await.ok();
    server.post("/api/v1/nodes", &json!({"metadata": {"name": "n"}})).await.ok();
    for (path, expected) in [
        ("/api/v1/namespaces/default/secrets", 200),
        ("/api/v1/namespaces/kube-system/secrets/s", 403),
        ("/api/v1/namespaces/default/secrets/..", 400),
        ("/api/v1/namespaces/default/secrets/%2E%2E", 400),
        ("/api/v1/namespaces/default/secrets/..%2Fkube-system%2Fs", 404),
        ("/api/v1/namespaces/default/secrets/..%252Fkube-system%252Fs", 400),
        ("/api/v1/namespaces/default/../kube-system/secrets/s", 404),
        ("/api/v1/namespaces/default%2F..%2Fkube-system/secrets/s", 404),
        ("/api/v1/namespaces//secrets", 403),
        ("/api/v1/namespaces/default/nodes", 404),
        ("/api/v1/namespaces/default/nodes/n", 404),
        ("/api/v1/namespaces/default/namespaces/kube-system", 404),
        ("/api/v1/watch/namespaces/default/nodes", 404),
        ("/apis/rbac.authorization.k8s.io/v1/namespaces/default/clusterroles/admin", 404),
    ] {
        assert_eq!(server.call("GET", path).token("alice").open().await.status(), expected, "{path}");
    }
}

#[tokio::test]
async fn nobody_grants_more_than_they_hold() {
    let server = TestServer::start().await;
    let held = [
        rule(&["create", "patch"], "rbac.authorization.k8s.io", &["clusterroles", "clusterrolebindings"]),
        json!({"verbs": ["bind"], "apiGroups": ["*"], "resources": ["clusterroles"], "resourceNames": ["view"]}),
        json!({"verbs": ["escalate"], "apiGroups": ["*"], "resources": ["clusterroles"], "resourceNames": ["edit"]}),
        rule(&["get"], "", &["pods", "*/status"]),
        rule(&["list"], "", &["pods"]),
        json!({"verbs": ["get"], "nonResourceURLs": ["/logs/*"]}),
    ];
    grant(&server, "held", "alice", json!(held)).await;
    let many: Vec<_> = (0..3000).map(|number| number.to_string()).collect();
    let role = |name| json!({"roleRef": {"kind": "ClusterRole", "name": name}});
    for (resource, mut object, expected) in [
        (
            "clusterroles",
            json!({"rules": [rule(&["get", "list"], "", &["pods"]), rule(&["get"], "", &["nodes/status"])]}),
            201,
        ),
        ("clusterroles", json!({"rules": [{"verbs": ["get"], "nonResourceURLs": ["/logs/a"]}]}), 201),
        ("clusterroles", json!({"rules": [{"verbs": ["get"], "nonResourceURLs": ["/*"]}]}), 403),
        ("clusterroles", json!({"rules": [rule(&["*"], "", &["pods"])]}), 403),
        ("clusterroles", json!({"rules": [rule(&["get"], "*", &["pods"])]}), 403),
        ("clusterroles", json!({"rules": [rule(&["get"], "", &["pods/log"])]}), 403),
        ("clusterroles", json!({"rules": [rule(&["bind"], "*", &["clusterroles"])]}), 403),
        ("clusterroles", json!({"rules": [{"verbs": many, "apiGroups": many, "resources": many}]}), 403),
        ("clusterroles", json!({"rules": [{"apiGroups": many, "resources": many}]}), 403),
        ("clusterroles", json!({"aggregationRule": {"clusterRoleSelectors": [{}]}}), 403),
        ("clusterrolebindings", role("held"), 201),
        ("clusterrolebindings", role("view"), 201),
        ("clusterrolebindings", role("cluster-admin"), 403),
        ("clusterrolebindings", role("not-yet-there"), 404),
    ] {
        object["metadata"] = json!({"name": "new"});
        let reply =
            server.call("POST", &format!("{RBAC}/{resource}?dryRun=All")).token("alice").json(&object).send().await;
        assert_eq!(reply.code, expected, "{object}: {}", reply.message());
    }
    for (name, patch, expected) in [
        ("held", json!({"rules": [rule(&["*"], "*", &["*"])]}), 403),
        ("edit", json!({"rules": [rule(&["*"], "*", &["*"])]}), 200),
        ("cluster-admin", json!({"metadata": {"labels": {"a": "b"}}}), 403),
        ("cluster-admin", json!({"metadata": {"finalizers": ["a.test/b"]}}), 200),
    ] {
        let call = server.call("PATCH", &format!("{RBAC}/clusterroles/{name}")).token("alice");
        assert_eq!(call.body(crate::support::MERGE, patch.to_string()).send().await.code, expected, "{name}: {patch}");
    }
}

#[tokio::test]
async fn a_restart_gives_the_default_policy_back_what_it_lacks() {
    let storage = std::sync::Arc::new(keelson_storage::MemoryStorage::new());
    let path = |name: &str| format!("{RBAC}/{name}");
    let server = TestServer::on(storage.clone(), &[]).await;
    let own_rule = rule(&["get"], "", &["pods"]);
    let opt_out = json!({"annotations": {"rbac.authorization.kubernetes.io/autoupdate": "false"}});
    let basic_user = server.get(&path("clusterroles/system:basic-user")).await.ok();
    let untouched = server.get(&path("clusterroles/system:node")).await.ok();
    let emptied = json!({"metadata": {"labels": null}, "rules": [own_rule]});
    server.merge(&path("clusterroles/cluster-admin"), &emptied).await.ok();
    server.merge(&path("clusterrolebindings/system:discovery"), &json!({"subjects": []})).await.ok();
    server
        .merge(&path("clusterrolebindings/system:monitoring"), &json!({"metadata": opt_out, "subjects": []}))
        .await
        .ok();
    server.delete(&path("clusterroles/system:basic-user")).await.ok();
    server.delete(&path("clusterrolebindings/system:basic-user")).await.ok();
    let other_role =
        json!({"metadata": {"name": "system:basic-user"}, "roleRef": {"kind": "ClusterRole", "name": "view"}});
    server.post(&path("clusterrolebindings"), &other_role).await.ok();
    server.service.stop();

    let server = TestServer::on(storage.clone(), &[]).await;
    let everything = [own_rule, rule(&["*"], "*", &["*"]), json!({"verbs": ["*"], "nonResourceURLs": ["*"]})];
    for (name, pointer, expected) in [
        ("clusterroles/cluster-admin", "/rules", Some(&json!(everything))),
        ("clusterroles/cluster-admin", "/metadata/labels", basic_user.pointer("/metadata/labels")),
        ("clusterroles/system:basic-user", "/rules", basic_user.pointer("/rules")),
        ("clusterroles/system:node", "", Some(&untouched)),
        ("clusterrolebindings/system:discovery", "/subjects/0/name", Some(&json!("system:authenticated"))),
        ("clusterrolebindings/system:monitoring", "/subjects", None),
        ("clusterrolebindings/system:basic-user", "/roleRef/name", Some(&json!("system:basic-user"))),
    ] {
        assert_eq!(server.get(&path(name)).await.ok().pointer(pointer), expected, "{name} {pointer}");
    }
}

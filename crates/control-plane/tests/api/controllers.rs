//! The controllers of the combined control plane.

use serde_json::{Value, json};

use crate::support::{Reply, TestServer};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const HOLD: &str = "example.com/hold";

fn is_gone(reply: &Reply) -> bool {
    reply.code == 404
}

fn link(owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid, "blockOwnerDeletion": true})
}

async fn map(server: &TestServer, name: &str, owners: &[&Value], finalizers: &[&str]) -> Value {
    let owners: Vec<_> = owners.iter().map(|owner| link(owner)).collect();
    server
        .post(MAPS, &json!({"metadata": {"name": name, "ownerReferences": owners, "finalizers": finalizers}}))
        .await
        .ok()
}

#[tokio::test]
async fn dependents_go_with_their_last_owner() {
    let server = TestServer::with_controllers().await;
    let (parent, other) = (map(&server, "parent", &[], &[]).await, map(&server, "other", &[], &[]).await);
    let child = map(&server, "child", &[&parent], &[]).await;
    map(&server, "grandchild", &[&child], &[]).await;
    map(&server, "shared", &[&parent, &other], &[]).await;
    let unknown = json!({"apiVersion": "example.com/v1", "kind": "Unknown", "name": "a", "uid": "1"});
    server.post(MAPS, &json!({"metadata": {"name": "of-unknown-kind", "ownerReferences": [unknown]}})).await.ok();

    server.delete(&format!("{MAPS}/parent")).await.ok();
    server.eventually(&format!("{MAPS}/grandchild"), is_gone).await;
    server
        .eventually(&format!("{MAPS}/shared"), |reply| {
            reply.body["metadata"]["ownerReferences"] == json!([link(&other)])
        })
        .await;
    assert_eq!(server.get(&format!("{MAPS}/of-unknown-kind")).await.code, 200);
}

#[tokio::test]
async fn an_owner_deleted_in_the_foreground_waits_for_its_dependents() {
    let server = TestServer::with_controllers().await;
    let parent = map(&server, "parent", &[], &[]).await;
    map(&server, "grandchild", &[&map(&server, "child", &[&parent], &[]).await], &[HOLD]).await;
    server.delete(&format!("{MAPS}/parent?propagationPolicy=Foreground")).await.ok();
    server
        .eventually(&format!("{MAPS}/grandchild"), |reply| reply.body["metadata"]["deletionTimestamp"].is_string())
        .await;
    assert_eq!(server.get(&format!("{MAPS}/parent")).await.code, 200);
    server.merge(&format!("{MAPS}/grandchild"), &json!({"metadata": {"finalizers": null}})).await.ok();
    server.eventually(&format!("{MAPS}/parent"), is_gone).await;
}

#[tokio::test]
async fn objects_that_own_each_other_are_both_deleted() {
    let server = TestServer::with_controllers().await;
    let second = map(&server, "second", &[&map(&server, "first", &[], &[]).await], &[]).await;
    server.merge(&format!("{MAPS}/first"), &json!({"metadata": {"ownerReferences": [link(&second)]}})).await.ok();
    server.delete(&format!("{MAPS}/first?propagationPolicy=Foreground")).await.ok();
    for name in ["first", "second"] {
        server.eventually(&format!("{MAPS}/{name}"), is_gone).await;
    }
}

#[tokio::test]
async fn an_orphaned_dependent_stays_without_its_link() {
    let server = TestServer::with_controllers().await;
    map(&server, "child", &[&map(&server, "parent", &[], &[]).await], &[]).await;
    server.delete(&format!("{MAPS}/parent?propagationPolicy=Orphan")).await.ok();
    server.eventually(&format!("{MAPS}/parent"), is_gone).await;
    assert_eq!(server.get(&format!("{MAPS}/child")).await.ok()["metadata"].get("ownerReferences"), None);
}

#[tokio::test]
async fn a_namespace_gets_its_defaults_and_says_what_holds_its_deletion() {
    let server = TestServer::with_controllers().await;
    let team = "/api/v1/namespaces/team";
    server.post("/api/v1/namespaces", &json!({"metadata": {"name": "team"}})).await.ok();
    server.eventually(&format!("{team}/serviceaccounts/default"), |reply| reply.code == 200).await;
    let authority = server.eventually(&format!("{team}/configmaps/kube-root-ca.crt"), |reply| reply.code == 200).await;
    assert!(authority.body["data"]["ca.crt"].as_str().unwrap().starts_with("-----BEGIN CERTIFICATE-----"));
    let pod = json!({"metadata": {"name": "a"}, "spec": {"nodeName": "missing", "containers": [{"name": "c", "image": "i"}]}});
    server.post(&format!("{team}/pods"), &pod).await.ok();
    server.post(&format!("{team}/secrets"), &json!({"metadata": {"name": "a", "finalizers": [HOLD]}})).await.ok();

    server.delete(team).await.ok();
    server.eventually(team, |reply| reply.body["status"]["conditions"].to_string().contains(HOLD)).await;
    server.merge(&format!("{team}/secrets/a"), &json!({"metadata": {"finalizers": null}})).await.ok();
    server.eventually(team, is_gone).await;
    assert_eq!(server.get(&format!("{team}/pods")).await.ok()["items"], json!([]));
}

#[tokio::test]
async fn an_aggregated_role_follows_the_roles_that_it_selects() {
    let server = TestServer::with_controllers().await;
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let rule = json!({"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["get"]});
    let has_rule = |reply: &Reply| reply.body["rules"].as_array().is_some_and(|rules| rules.contains(&rule));
    server.post(roles, &json!({"metadata": {"name": "widgets", "labels": labels}, "rules": [rule]})).await.ok();
    server.eventually(&format!("{roles}/admin"), has_rule).await;
    server.delete(&format!("{roles}/widgets")).await.ok();
    server.eventually(&format!("{roles}/admin"), |reply| !has_rule(reply)).await;
}

#[tokio::test]
async fn a_claim_is_released_when_no_pod_uses_it() {
    let server = TestServer::with_controllers().await;
    let (claims, pods) = ("/api/v1/namespaces/default/persistentvolumeclaims", "/api/v1/namespaces/default/pods");
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "used"}}]);
    let pod_spec = json!({"nodeName": "n", "volumes": volumes, "containers": [{"name": "c", "image": "i"}]});
    server.post(pods, &json!({"metadata": {"name": "user"}, "spec": pod_spec})).await.ok();
    for name in ["used", "unused"] {
        server.post(claims, &json!({"metadata": {"name": name}, "spec": spec})).await.ok();
        server.delete(&format!("{claims}/{name}")).await.ok();
    }
    server.eventually(&format!("{claims}/unused"), is_gone).await;
    assert_eq!(server.get(&format!("{claims}/used")).await.code, 200);
    server.delete(&format!("{pods}/user?gracePeriodSeconds=0")).await.ok();
    server.eventually(&format!("{claims}/used"), is_gone).await;
}

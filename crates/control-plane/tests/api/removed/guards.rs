//! A second name for the same objects gets round no rule, and confuses no collector.

use serde_json::{Value, json};

use super::{NEW, OLD, grant, start, with_controllers, workload};
use crate::support::{APPLY, TestServer, yaml};

async fn refuse(server: &TestServer, match_policy: &str, rule: &str, expression: &str) {
    let root = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic";
    let mut rule = yaml(rule);
    rule["operations"] = json!(["*"]);
    let constraints = json!({"matchPolicy": match_policy, "resourceRules": [rule]});
    let spec =
        json!({"matchConstraints": constraints, "validations": [{"expression": expression, "message": "refused"}]});
    server.post(&format!("{root}ies"), &json!({"metadata": {"name": "a"}, "spec": spec})).await.ok();
    let binding = yaml("{metadata: {name: a}, spec: {policyName: a, validationActions: [Deny]}}");
    server.post(&format!("{root}ybindings"), &binding).await.ok();
}

fn with_selector(name: &str) -> Value {
    let mut object = workload(name);
    object["spec"]["selector"] = json!({"matchLabels": {"app": "web"}});
    object
}

#[tokio::test]
async fn a_rule_for_one_group_holds_for_the_other() {
    for (match_policy, rule, path, shown) in [
        (
            "Exact",
            "{apiGroups: [apps], apiVersions: [v1], resources: [deployments]}",
            "extensions/v1beta1/deployments",
            "apps/v1",
        ),
        (
            "Equivalent",
            "{apiGroups: [apps], apiVersions: ['*'], resources: ['*']}",
            "extensions/v1beta1/daemonsets",
            "apps/v1",
        ),
        (
            "Exact",
            "{apiGroups: ['*'], apiVersions: [v1], resources: [deployments]}",
            "apps/v1beta1/deployments",
            "apps/v1",
        ),
        (
            "Exact",
            "{apiGroups: [extensions], apiVersions: ['*'], resources: ['*']}",
            "apps/v1/deployments",
            "extensions/v1beta1",
        ),
    ] {
        let server = start(&[]).await;
        refuse(&server, match_policy, rule, &format!("object.apiVersion != '{shown}'")).await;
        let (version, plural) = path.rsplit_once('/').unwrap();
        let reply = server.post(&format!("/apis/{version}/namespaces/default/{plural}"), &with_selector("web")).await;
        assert!(reply.message().ends_with("refused"), "{rule} {path}: {}", reply.body);
    }
}

#[tokio::test]
async fn rules_see_a_removed_scale_and_what_a_rollback_writes() {
    let server = start(&[]).await;
    server.post(OLD, &workload("web")).await.ok();
    let rule = "{apiGroups: [apps], apiVersions: [v1], resources: [deployments, deployments/scale]}";
    refuse(&server, "Exact", rule, "request.userInfo.username != 'admin'").await;
    assert!(
        server
            .merge(&format!("{OLD}/web/scale"), &json!({"spec": {"replicas": 9}}))
            .await
            .message()
            .ends_with("refused")
    );
    let rollback = json!({"name": "web", "updatedAnnotations": {"a": "b"}});
    assert!(server.post(&format!("{OLD}/web/rollback"), &rollback).await.message().ends_with("refused"));
}

#[tokio::test]
async fn a_quota_counts_both_names() {
    for counted in ["count/deployments.apps", "count/deployments.extensions"] {
        let server = start(&[]).await;
        let quotas = "/api/v1/namespaces/default/resourcequotas";
        server.post(quotas, &json!({"metadata": {"name": "a"}, "spec": {"hard": {counted: "2"}}})).await.ok();
        let status = json!({"status": {"hard": {counted: "2"}, "used": {counted: "0"}}});
        server.merge(&format!("{quotas}/a/status"), &status).await.ok();
        for (path, name, code) in [(OLD, "a", 201), (NEW, "b", 201), (OLD, "c", 403), (NEW, "d", 403)] {
            assert_eq!(server.post(path, &with_selector(name)).await.code, code, "{counted} {name}");
        }
    }
}

#[tokio::test]
async fn built_in_plugins_and_rbac_apply() {
    let server = start(&[]).await;
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}});
    server.merge("/api/v1/namespaces/default", &labels).await.ok();
    assert!(server.post(OLD, &workload("web")).await.warnings().iter().any(|it| it.contains("PodSecurity")));

    grant(&server, "old", "[{apiGroups: [extensions], resources: [deployments], verbs: [create, patch]}]").await;
    let mut object = with_selector("mine");
    (object["apiVersion"], object["kind"]) = ("extensions/v1beta1".into(), "Deployment".into());
    let apply =
        server.call("PATCH", &format!("{OLD}/mine?fieldManager=a")).token("alice").body(APPLY, object.to_string());
    assert_eq!(apply.send().await.code, 201);
    assert_eq!(server.call("POST", NEW).token("alice").json(&with_selector("b")).send().await.code, 403);
}

#[tokio::test]
async fn the_collector_sees_one_object_under_both_names() {
    let server = with_controllers().await;
    let sets = "/apis/extensions/v1beta1/namespaces/default/replicasets";
    for (name, deleted_at, is_orphaned) in [("cascades", NEW, false), ("orphans", OLD, true)] {
        let uid = server.post(OLD, &workload(name)).await.ok()["metadata"]["uid"].take();
        let mut set = workload(name);
        set["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "extensions/v1beta1", "kind": "Deployment", "name": name, "uid": uid}]);
        server.post(sets, &set).await.ok();
        server.delete(&format!("{deleted_at}/{name}")).await.ok();
        server.eventually(&format!("{NEW}/{name}"), |reply| reply.code == 404).await;
        let code = if is_orphaned { 200 } else { 404 };
        let left = server.eventually(&format!("{sets}/{name}"), |reply| reply.code == code).await;
        assert_eq!(left.body["metadata"].get("ownerReferences"), None);
    }
}

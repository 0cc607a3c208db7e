//! Today's objects through removed versions.

use keelson_api::apps::v1::Deployment;
use keelson_apimachinery::codec::protobuf::{self, Envelope};
use serde_json::{Value, json};

use super::{NEW, OLD, start, template, workload};
use crate::support::{APPLY, text, yaml};

#[tokio::test]
async fn each_version_has_its_own_defaults() {
    let server = start(&[]).await;
    for (version, plural, pointer, expected) in [
        ("extensions/v1beta1", "deployments", "/spec/strategy/rollingUpdate/maxSurge", json!(1)),
        ("apps/v1beta1", "deployments", "/spec/revisionHistoryLimit", json!(2)),
        ("extensions/v1beta1", "daemonsets", "/spec/updateStrategy", json!({"type": "OnDelete"})),
        ("extensions/v1beta1", "replicasets", "/metadata/labels", json!({"app": "web"})),
        ("apps/v1beta1", "statefulsets", "/spec/updateStrategy", json!({"type": "OnDelete"})),
    ] {
        let name = version.replace('/', "-");
        server.post(&format!("/apis/{version}/namespaces/default/{plural}"), &workload(&name)).await.ok();
        let today = server.get(&format!("/apis/apps/v1/namespaces/default/{plural}/{name}")).await.ok();
        assert_eq!(today.pointer(pointer), Some(&expected), "{version} {plural}");
        assert_eq!(today["spec"]["selector"], json!({"matchLabels": {"app": "web"}}));
    }
    let refused = server.post("/apis/apps/v1beta2/namespaces/default/deployments", &workload("late")).await;
    assert!(refused.causes().contains(&("spec.selector", "Required")));
}

#[tokio::test]
async fn every_answer_names_the_successor() {
    let server = start(&[]).await;
    let warning = "extensions/v1beta1 Deployment is deprecated, unavailable in v1.16+; use apps/v1 Deployment";
    assert_eq!(server.post(OLD, &workload("web")).await.warnings(), [warning]);
    assert_eq!(server.get(&format!("{OLD}/web/scale")).await.warnings(), [warning]);
    let missing = server.get(&format!("{OLD}/none")).await;
    assert_eq!(missing.message(), r#"deployments.extensions "none" not found"#);
    assert_eq!(missing.warnings(), [warning]);
    assert_eq!(server.get(&format!("{NEW}/web")).await.warnings(), [""; 0]);

    for group in server.get("/apis").await.ok()["groups"].as_array().unwrap() {
        let versions = group["versions"].as_array().unwrap().iter().map(|version| text(&version["groupVersion"]));
        for version in versions.filter(|version| version.contains("alpha") || version.contains("beta")) {
            for resource in server.get(&format!("/apis/{version}")).await.ok()["resources"].as_array().unwrap() {
                if resource["verbs"].as_array().is_some_and(|verbs| verbs.contains(&json!("list"))) {
                    let listed = server.get(&format!("/apis/{version}/{}", text(&resource["name"]))).await;
                    assert!(listed.warnings()[0].starts_with(version), "{version} {resource}");
                    assert_eq!(listed.ok()["apiVersion"], version);
                }
            }
        }
    }
}

#[tokio::test]
async fn removed_versions_rank_last_and_claim_no_abbreviation() {
    let server = start(&[]).await;
    let groups = server.get("/apis").await.ok()["groups"].take();
    let groups = groups.as_array().unwrap();
    let (today, gone) = groups.split_at(groups.len() - 2);
    assert_eq!(Vec::from_iter(gone.iter().map(|group| text(&group["name"]))), ["extensions", "settings.k8s.io"]);
    assert!(today.iter().all(|group| text(&group["preferredVersion"]["version"]).len() == 2));
    for resource in server.get("/apis/extensions/v1beta1").await.ok()["resources"].as_array().unwrap() {
        assert_eq!((resource.get("shortNames"), resource.get("categories")), (None, None), "{resource}");
    }
    let schemas = server.get("/openapi/v3/apis/apps/v1beta1").await.ok()["components"]["schemas"].take();
    let kinds = &schemas["io.k8s.api.apps.v1beta1.Deployment"]["x-kubernetes-group-version-kind"];
    assert_eq!(kinds, &json!([{"group": "apps", "version": "v1beta1", "kind": "Deployment"}]));
}

#[tokio::test]
async fn fields_keep_their_owners_across_groups() {
    let server = start(&[]).await;
    let apply = async |version: &str, manager: &str, spec: Value| {
        let path = format!("/apis/{version}/namespaces/default/deployments/web?fieldManager={manager}");
        let body = json!({"apiVersion": version, "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec});
        server.call("PATCH", &path).body(APPLY, body.to_string()).send().await
    };
    apply("extensions/v1beta1", "old", json!({"replicas": 2, "paused": true, "template": template("web:1")}))
        .await
        .ok();
    assert_eq!(apply("apps/v1", "other", json!({"replicas": 3})).await.code, 409);

    let moved = apply("apps/v1", "old", json!({"replicas": 2, "template": template("web:2")})).await.ok();
    assert_eq!(moved["spec"].get("paused"), None);
    server.merge(&format!("{OLD}/web/scale"), &json!({"spec": {"replicas": 5}})).await.ok();
    let conflict = apply("apps/v1beta2", "old", json!({"replicas": 2, "template": template("web:2")})).await;
    assert_eq!(conflict.causes(), [(".spec.replicas", "FieldManagerConflict")]);
}

#[tokio::test]
async fn watches_and_protobuf_work_at_either_version() {
    let server = start(&[]).await;
    let (mut old, mut new) =
        (server.watch(&format!("{OLD}?watch=true")).await, server.watch(&format!("{NEW}?watch=true")).await);
    let mut web = workload("web");
    web["spec"]["rollbackTo"] = json!({"revision": 4});
    server.post(OLD, &web).await.ok();
    assert_eq!(old.next().await.unwrap().1["spec"]["rollbackTo"]["revision"], 4);
    assert_eq!(new.next().await.unwrap().1["metadata"]["annotations"]["deprecated.deployment.rollback.to"], "4");

    let reply =
        server.call("GET", &format!("{OLD}/web")).header("accept", "application/vnd.kubernetes.protobuf").send().await;
    let (envelope, mut read) = (Envelope::open(&reply.bytes).unwrap(), Deployment::default());
    protobuf::read(envelope.message, &mut read).unwrap();
    assert_eq!((envelope.api_version, read.spec.replicas), ("extensions/v1beta1", Some(1)));
}

#[tokio::test]
async fn a_selector_may_change_only_where_it_once_could() {
    let server = start(&[]).await;
    server.post(OLD, &workload("web")).await.ok();
    let patch = yaml("spec: {selector: {matchLabels: {app: site}}, template: {metadata: {labels: {app: site}}}}");
    for (version, code) in [("apps/v1", 422), ("apps/v1beta2", 422), ("apps/v1beta1", 200)] {
        let path = format!("/apis/{version}/namespaces/default/deployments/web");
        assert_eq!(server.merge(&path, &patch).await.code, code, "{version}");
    }
}

#[tokio::test]
async fn what_was_valid_is_taken_and_a_fault_has_its_old_name() {
    let server = start(&[]).await;
    let definitions = "/apis/apiextensions.k8s.io/v1beta1/customresourcedefinitions";
    let names =
        "metadata: {name: nets.samplecrd.k8s.io}, spec: {group: samplecrd.k8s.io, names: {kind: Net, plural: nets}";
    for (path, object, causes) in [
        (
            "/apis/extensions/v1beta1/namespaces/default/ingresses",
            "{metadata: {name: a}, spec: {backend: {serviceName: A, servicePort: 80}}}".to_owned(),
            vec![("spec.backend.serviceName", "Invalid")],
        ),
        (
            "/apis/admissionregistration.k8s.io/v1beta1/validatingwebhookconfigurations",
            "{metadata: {name: a}, webhooks: [{name: a.b.example, clientConfig: {service: {namespace: a, name: a}}}]}"
                .into(),
            vec![],
        ),
        (
            definitions,
            format!("{{{names}, version: v2, versions: [{{name: v1, storage: true}}]}}}}"),
            vec![("spec.version", "Invalid")],
        ),
        (
            definitions,
            format!("{{{names}, version: v1, preserveUnknownFields: false}}}}"),
            vec![("spec.versions[0].schema.openAPIV3Schema", "Required")],
        ),
        (definitions, format!("{{{names}, version: v1}}}}"), vec![]),
    ] {
        let reply = server.post(path, &yaml(&object)).await;
        assert_eq!((reply.code, reply.causes()), (if causes.is_empty() { 201 } else { 422 }, causes), "{}", reply.body);
    }
    let nets = "/apis/samplecrd.k8s.io/v1/namespaces/default/nets";
    server.eventually(nets, |reply| reply.code == 200).await;
    let net = yaml("{apiVersion: samplecrd.k8s.io/v1, kind: Net, metadata: {name: a}, anything: 1}");
    assert_eq!(server.post(nets, &net).await.ok()["anything"], 1);
}

#[tokio::test]
async fn an_empty_selector_of_a_beta_budget_selects_nothing() {
    let server = start(&[]).await;
    let budgets = "namespaces/default/poddisruptionbudgets";
    let budget = yaml("{metadata: {name: a}, spec: {selector: {}}}");
    assert_eq!(
        server.post(&format!("/apis/policy/v1beta1/{budgets}"), &budget).await.ok()["spec"]["selector"],
        json!({})
    );
    let today = server.get(&format!("/apis/policy/v1/{budgets}/a")).await.ok();
    assert_eq!(today["spec"]["selector"]["matchExpressions"][0]["operator"], "Exists");
}

//! PodPreset, ThirdPartyResource and DeploymentRollback.

use serde_json::json;

use super::{NEW, OLD, PODS, pod, start, template, with_controllers, workload};
use crate::support::yaml;

const PRESETS: &str = "/apis/settings.k8s.io/v1alpha1/namespaces/default/podpresets";
const THIRD_PARTY: &str = "/apis/extensions/v1beta1/thirdpartyresources";

#[tokio::test]
async fn a_preset_is_added_to_the_pods_that_it_selects() {
    let server = start(&[]).await;
    let faulty = yaml("{metadata: {name: db}, spec: {volumeMounts: [{name: key, mountPath: /key}]}}");
    assert_eq!(server.post(PRESETS, &faulty).await.causes(), [("spec.volumeMounts[0].name", "NotFound")]);
    let preset = yaml(
        "{metadata: {name: db}, spec: {selector: {matchLabels: {app: web}}, env: [{name: PORT, value: '1'}],
          volumes: [{name: key, secret: {secretName: key}}], volumeMounts: [{name: key, mountPath: /key}]}}",
    );
    let version = server.post(PRESETS, &preset).await.ok()["metadata"]["resourceVersion"].take();

    let selected = server.post(PODS, &pod("selected")).await.ok();
    assert_eq!(selected["metadata"]["annotations"], json!({"podpreset.admission.kubernetes.io/podpreset-db": version}));
    assert_eq!(selected["spec"]["containers"][0]["env"], preset["spec"]["env"]);
    assert_eq!(selected["spec"]["volumes"][0]["secret"]["defaultMode"], 0o644);

    let (mut other, mut conflicting) = (pod("other"), pod("conflicting"));
    other["metadata"]["labels"] = json!({});
    assert_eq!(server.post(PODS, &other).await.ok()["spec"].get("volumes"), None);
    conflicting["spec"]["containers"][0]["env"] = json!([{"name": "PORT", "value": "2"}]);
    let reply = server.post(PODS, &conflicting).await;
    assert_eq!(reply.warnings(), ["no PodPreset was applied, because db has a conflict on PORT"]);
    assert_eq!(reply.ok()["spec"].get("volumes"), None);
}

#[tokio::test]
async fn a_third_party_resource_declares_a_kind_until_it_is_deleted() {
    let server = start(&[]).await;
    let resource = |name| json!({"metadata": {"name": name}, "versions": [{"name": "v1"}]});
    let cards = |version| format!("/apis/shop.example/{version}/namespaces/default/giftcards");
    assert_eq!(server.post(THIRD_PARTY, &resource("card.shop")).await.causes(), [("metadata.name", "Invalid")]);
    server.post(THIRD_PARTY, &resource("gift-card.shop.example")).await.ok();
    server.eventually(&cards("v1"), |reply| reply.code == 200).await;
    let card = yaml("{apiVersion: shop.example/v1, kind: GiftCard, metadata: {name: one}, amount: 20}");
    server.post(&cards("v1"), &card).await.ok();
    assert!(server.post(THIRD_PARTY, &resource("giftcard.shop.example")).await.message().contains("already exists"));

    let own = format!("{THIRD_PARTY}/gift-card.shop.example");
    server.merge(&own, &json!({"versions": [{"name": "v2"}]})).await.ok();
    server.eventually(&cards("v2"), |reply| reply.body["items"][0]["amount"] == 20).await;
    server.delete(&own).await.ok();
    server.eventually(&cards("v2"), |reply| reply.code == 404).await;
}

#[tokio::test]
async fn a_rollback_is_recorded() {
    let server = start(&[]).await;
    server.post(OLD, &workload("web")).await.ok();
    let rollback = async |query: &str, name: &str, revision: i64| {
        let body = json!({"name": name, "updatedAnnotations": {"why": "bad"}, "rollbackTo": {"revision": revision}});
        server.post(&format!("{OLD}/web/rollback{query}"), &body).await
    };
    assert_eq!(rollback("", "other", 2).await.code, 400);
    assert_eq!(rollback("", "web", -1).await.causes(), [("rollbackTo.revision", "Invalid")]);
    let accepted = rollback("", "web", 2).await;
    assert_eq!((accepted.code, &accepted.body["code"]), (201, &json!(200)));
    rollback("?dryRun=All", "web", 3).await.ok();
    let annotations = server.get(&format!("{NEW}/web")).await.ok()["metadata"]["annotations"].take();
    assert_eq!(annotations, json!({"deprecated.deployment.rollback.to": "2", "why": "bad"}));
}

#[tokio::test]
async fn the_controller_restores_an_earlier_template() {
    let server = with_controllers().await;
    let uid = server.post(OLD, &workload("web")).await.ok()["metadata"]["uid"].take();
    for revision in ["8", "9", "10"] {
        let mut template = template(&format!("web:{revision}"));
        template["metadata"]["labels"]["pod-template-hash"] = revision.into();
        let metadata = json!({
            "name": format!("web-{revision}"),
            "annotations": {"deployment.kubernetes.io/revision": revision, "cause": revision},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": uid, "controller": true}],
        });
        let set = json!({"metadata": metadata, "spec": {"template": template}});
        server.post("/apis/extensions/v1beta1/namespaces/default/replicasets", &set).await.ok();
    }
    for (revision, restored) in [(0, "9"), (8, "8"), (5, "8")] {
        server
            .post(&format!("{OLD}/web/rollback"), &json!({"name": "web", "rollbackTo": {"revision": revision}}))
            .await
            .ok();
        let web =
            server.eventually(&format!("{OLD}/web"), |reply| reply.body["spec"]["rollbackTo"].is_null()).await.ok();
        assert_eq!(web["spec"]["template"]["spec"]["containers"][0]["image"], format!("web:{restored}"));
        assert_eq!(web["spec"]["template"]["metadata"]["labels"], json!({"app": "web"}));
        assert_eq!(web["metadata"]["annotations"], json!({"cause": restored}));
    }
    let events = "/api/v1/namespaces/default/events?fieldSelector=reason%3DRollbackRevisionNotFound";
    server.eventually(events, |reply| reply.body["items"][0]["involvedObject"]["uid"] == uid).await;
}

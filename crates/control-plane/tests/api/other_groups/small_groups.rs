use serde_json::json;

use super::Sample;
use crate::support::yaml;

#[tokio::test]
async fn a_lease_is_created_by_an_update() {
    let sample =
        Sample::new("coordination.k8s.io/v1/namespaces/default/leases", "spec: {holderIdentity: me, strategy: a}")
            .await;
    assert_eq!(sample.stored().await["spec"], json!({"holderIdentity": "me"}));
    sample
        .refuses_creates(&[
            ("spec: {leaseDurationSeconds: 0}", "spec.leaseDurationSeconds", "Invalid"),
            ("spec: {leaseTransitions: -1}", "spec.leaseTransitions", "Invalid"),
        ])
        .await;
    for code in [201, 422] {
        assert_eq!(
            sample.server.put(&format!("{}/b", sample.collection), &yaml("metadata: {name: b}")).await.code,
            code
        );
    }
}

#[tokio::test]
async fn an_invalid_runtime_class_names_the_field() {
    let sample = Sample::new("node.k8s.io/v1/runtimeclasses", "handler: runc").await;
    sample
        .refuses_creates(&[
            ("handler: a.b", "handler", "Invalid"),
            ("overhead: {podFixed: {cpu: -1}}", "overhead.limits[cpu]", "Invalid"),
            ("scheduling: {tolerations: [{key: a}, {key: a}]}", "scheduling.tolerations[1]", "Duplicate"),
        ])
        .await;
    sample.refuses_updates("", &[("handler: crun", "handler", "Invalid")]).await;
}

#[tokio::test]
async fn an_invalid_disruption_budget_names_the_field() {
    let sample = Sample::new("policy/v1/namespaces/default/poddisruptionbudgets", "spec: {minAvailable: 50%}").await;
    assert_eq!(sample.cells().await, json!(["50%", "N/A", 0]));
    sample
        .refuses_creates(&[
            ("spec: {maxUnavailable: 1}", "spec", "Invalid"),
            ("spec: {minAvailable: 101%}", "spec.minAvailable", "Invalid"),
            ("spec: {unhealthyPodEvictionPolicy: Never}", "spec.unhealthyPodEvictionPolicy", "NotSupported"),
        ])
        .await;
    sample.refuses_updates("/status", &[("status: {expectedPods: -1}", "status.expectedPods", "Invalid")]).await;
    assert_eq!(sample.patch("", "spec: {minAvailable: 1}").await["metadata"]["generation"], 2);
}

#[tokio::test]
async fn the_highest_priorities_belong_to_the_system() {
    let sample = Sample::new("scheduling.k8s.io/v1/priorityclasses", "value: 1000000000").await;
    sample
        .refuses_creates(&[
            ("value: 1000000001", "value", "Forbidden"),
            ("metadata: {name: system-a}", "metadata.name", "Forbidden"),
        ])
        .await;
    sample
        .refuses_updates(
            "",
            &[("value: 1", "value", "Forbidden"), ("preemptionPolicy: Never", "preemptionPolicy", "Invalid")],
        )
        .await;
    assert_eq!(sample.server.delete(&format!("{}/system-node-critical", sample.collection)).await.code, 403);
}

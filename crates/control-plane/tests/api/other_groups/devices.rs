use serde_json::json;

use super::Sample;
use crate::support::yaml;

const CLAIM: &str = "{devices: {requests: [{name: gpu, exactly: {deviceClassName: gpus}}]}}";

async fn claim() -> Sample {
    Sample::new("resource.k8s.io/v1/namespaces/default/resourceclaims", &format!("spec: {CLAIM}")).await
}

#[tokio::test]
async fn an_invalid_claim_names_the_field() {
    let sample = claim().await;
    sample.refuses_creates(&[
        ("spec: {devices: {requests: [{name: a}]}}", "spec.devices.requests[0]", "Required"),
        ("spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, allocationMode: All, count: 1}}]}}", "spec.devices.requests[0].exactly.count", "Invalid"),
        ("spec: {devices: {constraints: [{requests: [gpu/big], matchAttribute: a/b}]}}", "spec.devices.constraints[0].requests[0]", "Invalid"),
        ("spec: {devices: {constraints: [{matchAttribute: model}]}}", "spec.devices.constraints[0].matchAttribute", "Invalid"),
        ("spec: {devices: {config: [{opaque: {driver: a, parameters: 1}}]}}", "spec.devices.config[0].opaque.parameters", "Invalid"),
    ]).await;
    sample.refuses_updates("", &[("spec: {devices: {requests: []}}", "spec", "Invalid")]).await;
    sample
        .refuses_updates(
            "/status",
            &[
                ("status: {reservedFor: [{resource: pods, name: a, uid: a}]}", "status.reservedFor", "Forbidden"),
                ("status: {devices: [{driver: a, pool: a, device: a}]}", "status.devices[0]", "Invalid"),
            ],
        )
        .await;
}

#[tokio::test]
async fn an_allocation_is_fixed_and_takes_its_device_status_with_it() {
    let sample = claim().await;
    let status = "status:
      allocation: {devices: {results: [{request: gpu, driver: a, pool: a, device: a}]}}
      devices: [{driver: a, pool: a, device: a}]";
    sample.patch("/status", status).await;
    assert_eq!(sample.cells().await, json!(["allocated"]));
    sample
        .refuses_updates("/status", &[("status: {allocation: {devices: null}}", "status.allocation", "Invalid")])
        .await;
    assert_eq!(sample.patch("/status", "status: {allocation: null}").await["status"], json!({}));
}

#[tokio::test]
async fn administrative_access_needs_the_label_on_the_namespace() {
    let sample = claim().await;
    let spec = "spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, adminAccess: true}}]}}";
    sample.refuses_creates(&[(spec, "spec.devices.requests[0].adminAccess", "Forbidden")]).await;
    let label = yaml("metadata: {labels: {resource.kubernetes.io/admin-access: 'true'}}");
    sample.server.merge("/api/v1/namespaces/default", &label).await.ok();
    assert_eq!(
        sample.server.post(&sample.collection, &yaml(&format!("metadata: {{name: b}}\n{spec}"))).await.code,
        201
    );
}

#[tokio::test]
async fn a_template_is_fixed_and_names_nothing() {
    let collection = "resource.k8s.io/v1/namespaces/default/resourceclaimtemplates";
    let sample = Sample::new(collection, &format!("spec: {{spec: {CLAIM}}}")).await;
    sample.refuses_creates(&[("spec: {metadata: {name: b}}", "spec.metadata.name", "Forbidden")]).await;
    sample.refuses_updates("", &[("spec: {metadata: {labels: {a: b}}}", "spec", "Invalid")]).await;
}

#[tokio::test]
async fn the_selectors_of_a_class_are_compiled() {
    let sample = Sample::new(
        "resource.k8s.io/v1/deviceclasses",
        "spec: {selectors: [{cel: {expression: device.driver == 'a'}}]}",
    )
    .await;
    sample
        .refuses_creates(&[
            ("spec: {selectors: [{}]}", "spec.selectors[0].cel", "Required"),
            ("spec: {selectors: [{cel: {expression: device.driver}}]}", "spec.selectors[0].cel.expression", "Invalid"),
            (
                "spec: {selectors: [{cel: {expression: device.colour == 1}}]}",
                "spec.selectors[0].cel.expression",
                "Invalid",
            ),
        ])
        .await;
}

#[tokio::test]
async fn an_invalid_slice_names_the_field() {
    let manifest =
        "spec: {driver: a, nodeName: a, pool: {name: a/b, resourceSliceCount: 1}, devices: [{name: a, taints: [{}]}]}";
    let sample = Sample::new("resource.k8s.io/v1/resourceslices", manifest).await;
    assert_eq!(sample.stored().await["spec"]["devices"], json!([{"name": "a"}]));
    sample
        .refuses_creates(&[
            ("spec: {allNodes: true}", "spec", "Invalid"),
            ("spec: {nodeName: null}", "spec", "Required"),
            ("spec: {devices: [{name: a}, {name: a}]}", "spec.devices[1].name", "Duplicate"),
            (
                "spec: {devices: [{name: a, attributes: {v: {version: '1.0'}}}]}",
                "spec.devices[0].attributes[v].version",
                "Invalid",
            ),
        ])
        .await;
    sample.refuses_updates("", &[("spec: {driver: b}", "spec.driver", "Invalid")]).await;
}

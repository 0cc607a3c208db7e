use serde_json::json;

use super::Sample;

#[tokio::test]
async fn an_invalid_storage_class_names_the_field() {
    let sample = Sample::new("storage.k8s.io/v1/storageclasses", "provisioner: example.test/Disks").await;
    assert_eq!(sample.cells().await, json!(["example.test/Disks", "Delete", "Immediate", false]));
    let term = "{matchLabelExpressions: [{key: zone, values: [a]}]}";
    sample
        .refuses_creates(&[
            ("provisioner: ''", "provisioner", "Required"),
            ("reclaimPolicy: Recycle", "reclaimPolicy", "NotSupported"),
            (
                &format!("allowedTopologies: [{term}, {term}]"),
                "allowedTopologies[1].matchLabelExpressions",
                "Duplicate",
            ),
        ])
        .await;
    sample
        .refuses_updates(
            "",
            &[
                ("parameters: {a: b}", "parameters", "Forbidden"),
                ("metadata: {generateName: _}", "metadata.generateName", "Invalid"),
                ("volumeBindingMode: WaitForFirstConsumer", "volumeBindingMode", "Invalid"),
            ],
        )
        .await;
}

#[tokio::test]
async fn an_attributes_class_needs_parameters_and_keeps_them() {
    let sample =
        Sample::new("storage.k8s.io/v1/volumeattributesclasses", "{driverName: a, parameters: {iops: '1'}}").await;
    sample.refuses_creates(&[("parameters: null", "parameters", "Required")]).await;
    sample.refuses_updates("", &[("parameters: {iops: '2'}", "parameters", "Forbidden")]).await;
}

#[tokio::test]
async fn an_invalid_driver_names_the_field() {
    let sample = Sample::new("storage.k8s.io/v1/csidrivers", "spec: {}").await;
    assert_eq!(sample.cells().await, json!([true, false, false, "<unset>", false, "Persistent"]));
    sample
        .refuses_creates(&[
            ("spec: {tokenRequests: [{}, {}]}", "spec.tokenRequests[1].audience", "Duplicate"),
            ("spec: {tokenRequests: [{expirationSeconds: 599}]}", "spec.tokenRequests[0].expirationSeconds", "Invalid"),
        ])
        .await;
    sample.refuses_updates("", &[("spec: {attachRequired: false}", "spec.attachedRequired", "Invalid")]).await;
}

#[tokio::test]
async fn the_drivers_of_a_node_come_and_go_but_do_not_change() {
    let sample = Sample::new("storage.k8s.io/v1/csinodes", "spec: {drivers: [{name: a, nodeID: a}]}").await;
    sample
        .refuses_updates(
            "",
            &[
                ("spec: {drivers: [{name: a, nodeID: b}]}", "spec.drivers", "Invalid"),
                ("spec: {drivers: [{name: b}]}", "spec.drivers[0].nodeID", "Required"),
            ],
        )
        .await;
    sample.patch("", "spec: {drivers: [{name: b, nodeID: b}]}").await;
}

#[tokio::test]
async fn a_capacity_keeps_its_class_and_topology() {
    let sample = Sample::new("storage.k8s.io/v1/namespaces/default/csistoragecapacities", "storageClassName: a").await;
    sample
        .refuses_updates(
            "",
            &[
                ("capacity: -1", "capacity", "Invalid"),
                ("storageClassName: b", "storageClassName", "Invalid"),
                ("nodeTopology: {}", "nodeTopology", "Invalid"),
            ],
        )
        .await;
}

#[tokio::test]
async fn an_invalid_attachment_names_the_field() {
    let manifest = "spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}";
    let sample = Sample::new("storage.k8s.io/v1/volumeattachments", manifest).await;
    sample
        .refuses_creates(&[
            ("spec: {source: null}", "spec.source", "Required"),
            ("spec: {source: {inlineVolumeSpec: {}}}", "spec.source", "Forbidden"),
        ])
        .await;
    sample.refuses_updates("", &[("spec: {nodeName: b}", "spec", "Invalid")]).await;
    let written = sample.patch("/status", "{metadata: {labels: {a: b}}, status: {attached: true}}").await;
    assert_eq!((&written["metadata"]["labels"], &written["status"]["attached"]), (&json!(null), &json!(true)));
}

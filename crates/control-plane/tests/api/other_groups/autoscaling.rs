use serde_json::json;

use super::Sample;
use crate::support::yaml;

const V1: &str = "/apis/autoscaling/v1/namespaces/default/horizontalpodautoscalers/a";

async fn autoscaler() -> Sample {
    let manifest = "spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}";
    Sample::new("autoscaling/v2/namespaces/default/horizontalpodautoscalers", manifest).await
}

#[tokio::test]
async fn an_invalid_autoscaler_names_the_field() {
    let sample = autoscaler().await;
    assert_eq!(sample.cells().await, json!(["Deployment/web", "cpu: <unknown>/80%", "1", 3, 0]));
    sample
        .refuses_creates(&[
            ("spec: {behavior: {scaleUp: {policies: []}}}", "spec.behavior.scaleUp.policies", "Required"),
            ("spec: {minReplicas: 4}", "spec.maxReplicas", "Invalid"),
            ("spec: {scaleTargetRef: {apiVersion: v1}}", "spec.scaleTargetRef.apiVersion", "Invalid"),
            ("spec: {metrics: [{type: Pods}]}", "spec.metrics[0].pods", "Required"),
            (
                "spec: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Value}}}]}",
                "spec.metrics[0].resource.target.averageUtilization",
                "Required",
            ),
            ("spec: {behavior: {scaleUp: {selectPolicy: Any}}}", "spec.behavior.scaleUp.selectPolicy", "NotSupported"),
        ])
        .await;
    sample.refuses_updates("/status", &[("status: {desiredReplicas: -1}", "status.desiredReplicas", "Invalid")]).await;
}

#[tokio::test]
async fn an_update_through_v1_loses_nothing() {
    let sample = autoscaler().await;
    let spec = "spec:
      behavior: {scaleDown: {selectPolicy: Disabled}}
      metrics:
        - {type: Pods, pods: {metric: {name: queue}, target: {type: AverageValue, averageValue: '3'}}}
        - {type: External, external: {metric: {name: jobs}, target: {type: Value, value: 2k}}}
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}";
    sample.patch("", spec).await;
    let mut expected = sample.patch("/status", "status: {conditions: [{type: AbleToScale, status: 'True'}]}").await;

    let old = sample.server.merge(V1, &yaml("spec: {targetCPUUtilizationPercentage: 40}")).await.ok();
    assert_eq!(
        old["metadata"]["annotations"]["autoscaling.alpha.kubernetes.io/metrics"],
        r#"[{"type":"Pods","pods":{"metricName":"queue","targetAverageValue":"3"}},{"type":"External","external":{"metricName":"jobs","targetValue":"2k"}}]"#
    );
    expected["spec"]["metrics"][2]["resource"]["target"]["averageUtilization"] = 40.into();
    let stored = sample.stored().await;
    assert_eq!((&stored["spec"], &stored["status"]), (&expected["spec"], &expected["status"]));
    assert!(stored["metadata"]["annotations"].is_null());
}

use serde_json::{Value, json};

use super::{NAMESPACE, given, refusal, server, try_pod};
use crate::support::{TestServer, yaml};

/// Creates the quota `q`, with the status that its controller would give it.
async fn given_quota(server: &TestServer, spec: &str) {
    let spec = yaml(spec);
    let used: Value = spec["hard"].as_object().unwrap().keys().map(|name| (name.clone(), "0")).collect();
    let status = json!({"status": {"hard": spec["hard"], "used": used}});
    server.post(&format!("{NAMESPACE}/resourcequotas"), &json!({"metadata": {"name": "q"}, "spec": spec})).await.ok();
    server.merge(&format!("{NAMESPACE}/resourcequotas/q/status"), &status).await.ok();
}

async fn used(server: &TestServer) -> Value {
    server.get(&format!("{NAMESPACE}/resourcequotas/q")).await.ok()["status"]["used"].take()
}

#[tokio::test]
async fn a_limit_range_gives_defaults_and_bounds() {
    let server = server(&[]).await;
    let range = "metadata: {name: a}
spec: {limits: [{type: Container, min: {cpu: 100m}, max: {cpu: 1}, default: {cpu: 400m}, maxLimitRequestRatio: {cpu: 3}}]}";
    given(&server, &format!("{NAMESPACE}/limitranges"), range).await;
    let pod = try_pod(&server, "", "").await.ok();
    assert_eq!(pod["spec"]["containers"][0]["resources"], yaml("{limits: {cpu: 400m}, requests: {cpu: 400m}}"));
    let note = "LimitRanger plugin set: cpu request for container c; cpu limit for container c";
    assert_eq!(pod["metadata"]["annotations"]["kubernetes.io/limit-ranger"], note);
    for (resources, why) in [
        ("limits: {cpu: 2}", "maximum cpu usage per Container is 1, but limit is 2"),
        ("limits: {cpu: 50m}", "minimum cpu usage per Container is 100m, but request is 50m"),
        ("requests: {cpu: 100m}", "cpu max limit to request ratio per Container is 3, but provided ratio is 4.000000"),
    ] {
        assert_eq!(refusal(&try_pod(&server, "", &format!("resources: {{{resources}}}")).await), why);
    }
}

#[tokio::test]
async fn a_pod_is_charged_its_peak_and_a_dry_run_nothing() {
    let server = server(&[]).await;
    given_quota(&server, "hard: {requests.cpu: 1}").await;
    let starting = "initContainers:
      [{name: a, image: i, restartPolicy: Always, resources: {requests: {cpu: 500m}}}, {name: b, image: i, resources: {requests: {cpu: 600m}}}]";
    for (spec, container, why) in [
        ("", "", "failed quota: q: must specify requests.cpu for: c"),
        ("", "resources: {requests: {cpu: 1}}", ""),
        (
            starting,
            "resources: {requests: {cpu: 1m}}",
            "exceeded quota: q, requested: requests.cpu=1100m, used: requests.cpu=0, limited: requests.cpu=1",
        ),
    ] {
        assert_eq!(refusal(&try_pod(&server, spec, container).await), why);
    }
    assert_eq!(used(&server).await, json!({"requests.cpu": "0"}));
}

#[tokio::test]
async fn a_quota_covers_only_the_pods_in_its_scope() {
    let affinity = "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, namespaces: [b]}]}}";
    for (scope, inside, outside) in [
        ("scopeName: Terminating, operator: Exists", "activeDeadlineSeconds: 1", ""),
        ("scopeName: BestEffort, operator: Exists", "", "resources: {requests: {cpu: 1}}"),
        (
            "scopeName: PriorityClass, operator: NotIn, values: [system-node-critical]",
            "",
            "priorityClassName: system-node-critical",
        ),
        ("scopeName: CrossNamespacePodAffinity, operator: Exists", affinity, ""),
    ] {
        let server = server(&[]).await;
        given_quota(&server, &format!("{{hard: {{pods: 0}}, scopeSelector: {{matchExpressions: [{{{scope}}}]}}}}"))
            .await;
        assert_eq!(
            (try_pod(&server, inside, "").await.code, try_pod(&server, outside, "").await.code),
            (403, 201),
            "{scope}"
        );
    }
}

#[tokio::test]
async fn an_update_is_charged_only_its_growth() {
    let (server, services) = (server(&[]).await, format!("{NAMESPACE}/services"));
    given_quota(&server, "hard: {services: 1, services.nodeports: 1}").await;
    given(&server, &services, "{metadata: {name: a}, spec: {ports: [{name: a, port: 1}]}}").await;
    for (spec, code) in [("{type: NodePort}", 200), ("{ports: [{name: a, port: 1}, {name: b, port: 2}]}", 403)] {
        assert_eq!(server.merge(&format!("{services}/a"), &json!({"spec": yaml(spec)})).await.code, code, "{spec}");
    }
    assert_eq!(used(&server).await, json!({"services": "1", "services.nodeports": "1"}));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_quota_holds_under_concurrent_creates() {
    let server = std::sync::Arc::new(server(&[]).await);
    given_quota(&server, "hard: {count/configmaps: 10}").await;
    let creates = (0..50).map(|_| server.clone()).map(|server| async move {
        server.post(&format!("{NAMESPACE}/configmaps"), &json!({"metadata": {"generateName": "a"}})).await.code
    });
    let codes = creates.collect::<tokio::task::JoinSet<_>>().join_all().await;
    assert_eq!([201, 403].map(|wanted| codes.iter().filter(|code| **code == wanted).count()), [10, 40]);
    assert_eq!(used(&server).await, json!({"count/configmaps": "10"}));
}

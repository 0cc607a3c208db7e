//! The kinds that run pods from a template. The expectations are those of kube-apiserver 1.34.

use serde_json::{Value, json};

use crate::support::{APPLY, TestServer};

/// Creates a valid object named `web`, and returns its path.
async fn create(server: &TestServer, resource: &str) -> String {
    let template = |restart_policy: &str| {
        let containers = json!([{"name": "main", "image": "web:1"}]);
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"restartPolicy": restart_policy, "containers": containers}})
    };
    let job = json!({"completionMode": "Indexed", "completions": 4, "template": template("Never")});
    let (prefix, mut object) = match resource {
        "podtemplates" => ("api", json!({"template": template("Always")})),
        "replicationcontrollers" => ("api", json!({"spec": {"template": template("Always")}})),
        "jobs" => ("apis/batch", json!({"spec": job})),
        "cronjobs" => ("apis/batch", json!({"spec": {"schedule": "@daily", "jobTemplate": {"spec": job}}})),
        "controllerrevisions" => ("apis/apps", json!({"data": {}})),
        _ => (
            "apis/apps",
            json!({"spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template("Always")}}),
        ),
    };
    object["metadata"] = json!({"name": "web"});
    let collection = format!("/{prefix}/v1/namespaces/default/{resource}");
    server.post(&collection, &object).await.ok();
    format!("{collection}/web")
}

/// An object with just `value`, at a dotted path.
fn with(path: &str, value: Value) -> Value {
    path.rsplit('.').fold(value, |value, key| json!({key: value}))
}

/// A field, the value to give it, and the one cause of the refusal.
type Refusal = (&'static str, Value, &'static str, &'static str);

async fn assert_refused(resource: &str, refusals: &[Refusal]) {
    let server = TestServer::start().await;
    let path = create(&server, resource).await;
    for (changed, value, field, reason) in refusals {
        let subresource = if changed.starts_with("status") { "/status" } else { "" };
        let reply = server.merge(&format!("{path}{subresource}"), &with(changed, value.clone())).await;
        assert_eq!((reply.code, reply.causes()), (422, vec![(*field, *reason)]), "{changed} = {value}");
    }
}

#[tokio::test]
async fn defaults_are_filled_in() {
    let server = TestServer::start().await;
    for (resource, pointer, value) in [
        ("podtemplates", "/template/spec/dnsPolicy", json!("ClusterFirst")),
        ("replicationcontrollers", "/spec/selector", json!({"app": "web"})),
        ("replicasets", "/spec/replicas", json!(1)),
        ("deployments", "/spec/strategy/rollingUpdate", json!({"maxSurge": "25%", "maxUnavailable": "25%"})),
        ("daemonsets", "/metadata/annotations/deprecated.daemonset.template.generation", json!("1")),
        ("statefulsets", "/spec/updateStrategy/rollingUpdate/partition", json!(0)),
        ("jobs", "/metadata/labels/job-name", json!("web")),
        ("cronjobs", "/spec/concurrencyPolicy", json!("Allow")),
    ] {
        let object = server.get(&create(&server, resource).await).await.ok();
        assert_eq!(object.pointer(pointer), Some(&value), "{resource}");
    }
}

#[tokio::test]
async fn a_stateful_set_with_claims_can_be_written_back() {
    let server = TestServer::start().await;
    let path = create(&server, "statefulsets").await;
    let claim = json!({
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    });
    let mut spec = server.get(&path).await.ok()["spec"].take();
    spec["volumeClaimTemplates"] = json!([claim]);
    let created =
        server.post(path.trim_end_matches("/web"), &json!({"metadata": {"name": "db"}, "spec": spec})).await.ok();
    assert_eq!(created["spec"]["volumeClaimTemplates"][0]["kind"], "PersistentVolumeClaim");
    assert_eq!(server.put(&path.replace("/web", "/db"), &created).await.ok(), created);
}

#[tokio::test]
async fn scaling_changes_the_replicas_and_the_generation() {
    let server = TestServer::start().await;
    for resource in ["replicationcontrollers", "replicasets", "deployments", "statefulsets"] {
        let path = create(&server, resource).await;
        let scale = server.merge(&format!("{path}/scale"), &with("spec.replicas", json!(3))).await.ok();
        assert_eq!(scale["status"]["selector"], "app=web", "{resource}");
        let object = server.get(&path).await.ok();
        assert_eq!([&object["spec"]["replicas"], &object["metadata"]["generation"]], [3, 2], "{resource}");
    }
}

#[tokio::test]
async fn only_jobs_and_controllers_orphan_their_pods_by_default() {
    let server = TestServer::start().await;
    for (resource, orphans) in
        [("jobs", true), ("replicationcontrollers", true), ("cronjobs", false), ("deployments", false)]
    {
        let reply = server.delete(&create(&server, resource).await).await;
        assert_eq!(reply.warnings().len(), usize::from(resource == "jobs"), "{resource}");
        assert_eq!(reply.ok()["metadata"]["finalizers"] == json!(["orphan"]), orphans, "{resource}");
    }
}

#[tokio::test]
async fn templates_and_revisions_are_checked() {
    assert_refused("podtemplates", &[("template.spec.containers", json!([]), "template.spec.containers", "Required")])
        .await;
    let refusals = [("data.a", json!(1), "data", "Invalid"), ("revision", json!(-1), "revision", "Invalid")];
    assert_refused("controllerrevisions", &refusals).await;
}

#[tokio::test]
async fn the_kinds_that_keep_pods_running_share_their_rules() {
    let refusals = [
        ("spec.minReadySeconds", json!(-1), "spec.minReadySeconds", "Invalid"),
        ("spec.template.metadata.labels.app", json!("other"), "spec.template.metadata.labels", "Invalid"),
        ("spec.template.spec.restartPolicy", json!("Never"), "spec.template.spec.restartPolicy", "NotSupported"),
        ("spec.template.spec.activeDeadlineSeconds", json!(1), "spec.template.spec.activeDeadlineSeconds", "Forbidden"),
        ("status.observedGeneration", json!(-1), "status.observedGeneration", "Invalid"),
    ];
    for resource in ["replicationcontrollers", "replicasets", "deployments", "daemonsets", "statefulsets"] {
        assert_refused(resource, &refusals).await;
    }
}

#[tokio::test]
async fn rollouts_are_checked() {
    let narrower = json!([{"key": "app", "operator": "Exists"}]);
    let of_deployments = [
        ("spec.selector.matchExpressions", narrower, "spec.selector", "Invalid"),
        ("spec.strategy.type", json!("Recreate"), "spec.strategy.rollingUpdate", "Forbidden"),
        (
            "spec.strategy.rollingUpdate.maxUnavailable",
            json!("101%"),
            "spec.strategy.rollingUpdate.maxUnavailable",
            "Invalid",
        ),
        ("spec.minReadySeconds", json!(600), "spec.progressDeadlineSeconds", "Invalid"),
        ("status.readyReplicas", json!(1), "status.readyReplicas", "Invalid"),
    ];
    assert_refused("deployments", &of_deployments).await;
    let surge = "spec.updateStrategy.rollingUpdate.maxSurge";
    assert_refused("daemonsets", &[(surge, json!(1), surge, "Invalid")]).await;
    let of_stateful_sets = [
        ("spec.serviceName", json!("other"), "spec", "Forbidden"),
        ("spec.updateStrategy.type", json!("OnDelete"), "spec.updateStrategy.rollingUpdate", "Invalid"),
    ];
    assert_refused("statefulsets", &of_stateful_sets).await;
}

#[tokio::test]
async fn jobs_are_checked() {
    let refusals = [
        ("spec.completions", json!(5), "spec.completions", "Invalid"),
        ("spec.maxFailedIndexes", json!(1), "spec.backoffLimitPerIndex", "Required"),
        ("spec.template.spec.nodeSelector.zone", json!("a"), "spec.template", "Invalid"),
        ("status.completedIndexes", json!("0-4"), "status.completedIndexes", "Invalid"),
        ("status.ready", json!(1), "status.ready", "Invalid"),
        ("status.completionTime", json!("2020-01-01T00:00:00Z"), "status.completionTime", "Invalid"),
    ];
    assert_refused("jobs", &refusals).await;
}

#[tokio::test]
async fn a_job_that_has_never_run_can_be_steered() {
    let server = TestServer::start().await;
    let path = create(&server, "jobs").await;
    for (subresource, field, value, code) in [
        ("", "spec.suspend", json!(true), 200),
        ("", "spec.template.spec.nodeSelector.zone", json!("a"), 200),
        ("", "spec.template.spec.hostname", json!("a"), 422),
        ("/status", "status.startTime", json!("2020-01-01T00:00:00Z"), 200),
        ("", "spec.template.spec.nodeSelector.zone", json!("b"), 422),
    ] {
        assert_eq!(server.merge(&format!("{path}{subresource}"), &with(field, value)).await.code, code, "{field}");
    }
}

#[tokio::test]
async fn cron_jobs_are_checked() {
    let refusals = [
        ("spec.schedule", json!("61 * * * *"), "spec.schedule", "Invalid"),
        ("spec.schedule", json!("TZ=UTC @daily"), "spec.schedule", "Invalid"),
        ("spec.timeZone", json!("europe/paris"), "spec.timeZone", "Invalid"),
        ("spec.jobTemplate.spec.manualSelector", json!(true), "spec.jobTemplate.spec.manualSelector", "NotSupported"),
    ];
    assert_refused("cronjobs", &refusals).await;
}

#[tokio::test]
async fn a_job_starts_anew_when_it_is_resumed() {
    let server = TestServer::start().await;
    let status = create(&server, "jobs").await + "/status";
    let report = |day: u8, suspended: &str| {
        let conditions = json!([{"type": "Suspended", "status": suspended}]);
        json!({"status": {"startTime": format!("2020-01-0{day}T00:00:00Z"), "conditions": conditions}})
    };
    server.merge(&status, &report(1, "True")).await.ok();
    assert_eq!(server.merge(&status, &report(2, "True")).await.causes(), [("status.startTime", "Required")]);
    server.merge(&status, &report(2, "False")).await.ok();
    assert_eq!(server.merge(&status, &report(3, "False")).await.causes(), [("status.startTime", "Required")]);
}

#[tokio::test]
async fn only_a_job_without_labels_gets_the_generated_ones() {
    let server = TestServer::start().await;
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "web:1"}]});
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod});
    for (labels, count) in [(json!({}), 5), (json!({"app": "web"}), 1)] {
        let job = json!({"metadata": {"name": "web", "labels": labels}, "spec": {"template": template}});
        let created = server.post("/apis/batch/v1/namespaces/default/jobs?dryRun=All", &job).await.ok();
        assert_eq!(created["metadata"]["labels"].as_object().unwrap().len(), count, "{labels}");
    }
}

#[tokio::test]
async fn an_apply_takes_a_whole_float_for_an_integer() {
    let server = TestServer::start().await;
    let path = create(&server, "deployments").await + "?fieldManager=m&force=true";
    let configuration = r#"{"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 3.0}}"#;
    let applied = server.call("PATCH", &path).body(APPLY, configuration).send().await.ok();
    assert_eq!(applied["spec"]["replicas"], 3);
}

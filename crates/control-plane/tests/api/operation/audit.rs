//! The audit trail, in a file and at a webhook.

use keelson_control_plane::ControlPlane;
use serde_json::{Value, json};

use super::SECRETS;
use crate::mock_webhook::{Answer, MockWebhook};
use crate::support::{Files, TestServer, text};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const POLICY: &str = "\
apiVersion: audit.k8s.io/v1
kind: Policy
omitManagedFields: true
rules:
- {level: Metadata, resources: [{resources: [secrets]}]}
- {level: Request, resources: [{resources: [serviceaccounts]}], omitStages: [RequestReceived]}
- {level: RequestResponse, resources: [{resources: [configmaps]}], omitStages: [RequestReceived]}
";

struct Audited {
    server: TestServer,
    log: String,
    _files: Files,
}

impl Audited {
    async fn with_flags(extra: &[&str]) -> Self {
        let files = Files::new();
        let log = files.write("audit.log", "");
        let (policy, path) = (files.flag("audit-policy-file", POLICY), format!("--audit-log-path={log}"));
        let server = TestServer::with_flags(&[&[policy.as_str(), path.as_str()][..], extra].concat()).await;
        Self { server, log, _files: files }
    }

    /// The events since this was last asked.
    fn take(&self) -> Vec<Value> {
        let lines = std::fs::read_to_string(&self.log).unwrap();
        std::fs::write(&self.log, "").unwrap();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn stages(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| text(&event["stage"])).collect()
}

fn webhook_flag(files: &Files, webhook: &MockWebhook) -> String {
    let url = format!("https://127.0.0.1:{}/audit", webhook.port);
    let kubeconfig = json!({
        "clusters": [{"name": "a", "cluster": {"server": url, "certificate-authority-data": webhook.ca_bundle}}],
        "users": [{"name": "a", "user": {}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    });
    files.flag("audit-webhook-config-file", kubeconfig)
}

#[tokio::test]
async fn each_level_records_what_it_should() {
    let audited = Audited::with_flags(&[]).await;
    for (resource, expected_stages, bodies) in [
        ("secrets", &["RequestReceived", "ResponseComplete"][..], [false, false]),
        ("serviceaccounts", &["ResponseComplete"][..], [true, false]),
        ("configmaps", &["ResponseComplete"][..], [true, true]),
    ] {
        let path = format!("/api/v1/namespaces/default/{resource}");
        let reply = audited.server.post(&path, &json!({"metadata": {"name": "a"}})).await;
        let events = audited.take();
        assert_eq!(stages(&events), expected_stages, "{resource}");
        let last = events.last().unwrap();
        assert_eq!(["requestObject", "responseObject"].map(|field| last[field]["metadata"]["name"] == "a"), bodies);
        let reference = json!({"resource": resource, "namespace": "default", "name": "a", "apiVersion": "v1"});
        assert_eq!((&last["objectRef"], &last["responseStatus"]["code"]), (&reference, &json!(201)));
        assert_eq!(last["auditID"], reply.headers["audit-id"].to_str().unwrap());
        assert!(!last.to_string().contains("managedFields"), "{last}");
    }
    audited.server.get("/api/v1/pods").await.ok();
    assert!(audited.take().is_empty());
}

#[tokio::test]
async fn a_watch_is_recorded_when_it_starts_and_when_it_ends() {
    let audited = Audited::with_flags(&[]).await;
    let watch = audited.server.watch(&format!("{SECRETS}?watch=true")).await;
    assert_eq!(stages(&audited.take()), ["RequestReceived", "ResponseStarted"]);
    drop(watch);
    assert_eq!(stages(&audited.take()), ["ResponseComplete"]);
}

#[tokio::test]
async fn refusals_and_impersonation_are_recorded_without_credentials() {
    let audited = Audited::with_flags(&[]).await;
    audited.server.call("GET", MAPS).header("impersonate-user", "ann").send().await;
    audited.server.call("GET", MAPS).token("hunter2").send().await;
    let [forbidden, unknown] = <[Value; 2]>::try_from(audited.take()).unwrap();
    assert_eq!(["user", "impersonatedUser"].map(|field| text(&forbidden[field]["username"])), ["admin", "ann"]);
    assert_eq!(forbidden["annotations"]["authorization.k8s.io/decision"], "forbid");
    assert_eq!(forbidden["responseStatus"]["code"], 403);
    assert_eq!(unknown["responseStatus"]["code"], 401);
    assert!(!unknown.to_string().contains("hunter2"), "{unknown}");
}

#[tokio::test]
async fn an_event_that_is_too_large_loses_its_bodies() {
    let audited = Audited::with_flags(&["--audit-log-truncate-enabled"]).await;
    audited.server.post(MAPS, &json!({"metadata": {"name": "a"}, "data": {"a": "x".repeat(60_000)}})).await.ok();
    let [event] = <[Value; 1]>::try_from(audited.take()).unwrap();
    assert_eq!(event["annotations"]["audit.k8s.io/truncated"], "true");
    assert!(event["requestObject"].is_null() && event["responseObject"].is_null());
}

#[tokio::test]
async fn a_webhook_gets_batches_and_the_last_one_as_the_server_stops() {
    let (files, webhook) = (Files::new(), MockWebhook::start(|_, _| Answer::Raw(200, "")).await);
    let builder = ControlPlane::builder().controllers([]).flag(files.flag("audit-policy-file", POLICY));
    let builder = builder.flag(webhook_flag(&files, &webhook)).flag("--audit-webhook-batch-max-size=2");
    let plane = builder.start().await.unwrap();
    for _ in 0..3 {
        let request = http::Request::get(MAPS).body(keelson_apiserver::handler::full("")).unwrap();
        assert_eq!(tower::Service::call(&mut plane.clone(), request).await.unwrap().status(), 200);
    }
    plane.stop().await;
    let calls = webhook.take();
    assert_eq!(Vec::from_iter(calls.iter().map(|call| call.review["items"].as_array().unwrap().len())), [2, 1]);
    assert_eq!(calls[0].review["kind"], "EventList");
}

#[tokio::test]
async fn a_failing_webhook_stops_a_request_only_in_the_strict_mode() {
    let (files, webhook) = (Files::new(), MockWebhook::start(|_, _| Answer::Raw(400, "")).await);
    for (mode, code) in [("batch", 201), ("blocking", 201), ("blocking-strict", 500)] {
        let flag = format!("--audit-webhook-mode={mode}");
        let audited = Audited::with_flags(&[&webhook_flag(&files, &webhook), &flag]).await;
        assert_eq!(audited.server.post(SECRETS, &json!({"metadata": {"name": "a"}})).await.code, code, "{mode}");
        let stored = audited.server.service.environment().storage().get("/registry/secrets/default/a").await;
        assert_eq!(stored.unwrap().is_some(), code == 201, "{mode}");
    }
}

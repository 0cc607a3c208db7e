//! Initializers. Expectations follow release 1.9.

use serde_json::{Value, json};

use super::{PODS, grant, pod, start};
use crate::support::{MERGE, Reply, TestServer, yaml};

const STRATEGIC: &str = "application/strategic-merge-patch+json";
const JSON_PATCH: &str = "application/json-patch+json";
const ALL: &str = "/api/v1/namespaces/default/pods?includeUninitialized=true";
const WEB: &str = "/api/v1/namespaces/default/pods/web";

async fn configured(flags: &[&str]) -> TestServer {
    let server = start(flags).await;
    let rules = yaml("[{apiGroups: [''], apiVersions: [v1], resources: [pods]}]");
    let initializers = ["one.init.example", "two.init.example"].map(|name| json!({"name": name, "rules": rules}));
    let configuration = json!({"metadata": {"name": "a"}, "initializers": initializers});
    server.post("/apis/admissionregistration.k8s.io/v1alpha1/initializerconfigurations", &configuration).await.ok();
    server
}

async fn enabled() -> TestServer {
    configured(&["--enable-admission-plugins=Initializers"]).await
}

async fn patch(server: &TestServer, content_type: &str, patch: &str) -> Reply {
    server.call("PATCH", WEB).body(content_type, yaml(patch).to_string()).send().await
}

fn pending(object: &Value) -> Vec<&str> {
    let pending = object["metadata"]["initializers"]["pending"].as_array().into_iter().flatten();
    pending.map(|initializer| initializer["name"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn an_object_is_hidden_and_its_creator_waits_until_it_is_initialized() {
    let server = enabled().await;
    let (mut usual, mut all) =
        (server.watch(&format!("{PODS}?watch=true")).await, server.watch(&format!("{ALL}&watch=true")).await);
    let initialize = async {
        let (_, seen) = all.next().await.unwrap();
        assert_eq!(pending(&seen), ["one.init.example", "two.init.example"]);
        assert_eq!((&seen["metadata"]["labels"], seen["metadata"].get("annotations")), (&json!({"app": "web"}), None));
        assert_eq!(server.get(&format!("{PODS}?labelSelector=app")).await.ok()["items"], json!([]));
        assert_eq!(pending(&server.get(ALL).await.ok()["items"][0]).len(), 2);

        let first = "{metadata: {initializers: {pending: [{name: one.init.example, $patch: delete}]}},
            spec: {containers: [{name: sidecar, image: 'proxy:1'}]}}";
        assert_eq!(pending(&patch(&server, STRATEGIC, first).await.ok()), ["two.init.example"]);
        patch(&server, JSON_PATCH, "[{op: remove, path: /metadata/initializers/pending/0}]").await.ok();
    };
    let web = pod("web");
    let (created, ()) = tokio::join!(server.post(PODS, &web), initialize);
    assert_eq!((created.code, created.body["metadata"].get("initializers")), (201, None));
    assert_eq!(created.body["spec"]["containers"].as_array().unwrap().len(), 2);
    assert_eq!(usual.next().await.unwrap(), ("ADDED".to_owned(), created.body));

    let again = patch(&server, MERGE, "metadata: {initializers: {pending: [{name: one.init.example}]}}").await;
    assert_eq!(again.causes(), [("metadata.initializers", "Invalid")]);
    assert_eq!(patch(&server, STRATEGIC, "spec: {containers: [{name: late, image: a}]}").await.code, 422);
}

#[tokio::test]
async fn a_failed_initialization_deletes_the_object_and_answers_its_creator() {
    let server = enabled().await;
    let fail = async {
        server.eventually(WEB, |reply| reply.code == 200).await;
        patch(&server, MERGE, "metadata: {initializers: {result: {status: Failure, code: 403, message: not here}}}")
            .await
            .ok();
    };
    let web = pod("web");
    let (created, ()) = tokio::join!(server.post(PODS, &web), fail);
    assert_eq!((created.code, created.message()), (403, "not here"));
    assert_eq!(server.get(WEB).await.code, 404);
}

#[tokio::test]
async fn only_who_may_initialize_changes_the_state() {
    let server = enabled().await;
    grant(&server, "pods", "[{apiGroups: [''], resources: [pods, pods/status], verbs: [create, update, patch]}]").await;
    let mut skipping = pod("skipping");
    skipping["metadata"]["initializers"] = json!({"pending": []});
    assert_eq!(server.call("POST", PODS).token("alice").json(&skipping).send().await.code, 403);
    assert_eq!(server.post(PODS, &skipping).await.code, 201);

    let mut web = server.call("POST", ALL).token("alice").json(&pod("web")).send().await;
    assert_eq!(web.code, 202);
    web.body["metadata"].as_object_mut().unwrap().retain(|key, _| key != "initializers" && key != "resourceVersion");
    let put = async |path: &str| server.call("PUT", path).token("alice").json(&web.body).send().await;
    assert_eq!(put(WEB).await.code, 403);
    assert_eq!(pending(&put(&format!("{WEB}/status")).await.ok()).len(), 2);
    grant(&server, "initialize", "[{apiGroups: [''], resources: [pods], verbs: [initialize]}]").await;
    assert_eq!(pending(&put(WEB).await.ok()), [""; 0]);
}

#[tokio::test]
async fn what_an_initializer_adds_is_admitted_like_a_new_pod() {
    let server = enabled().await;
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
    server.merge("/api/v1/namespaces/default", &labels).await.ok();
    server.post(ALL, &pod("web")).await.ok();
    assert_eq!(patch(&server, MERGE, "spec: {hostPID: true}").await.code, 403);

    let quotas = "/api/v1/namespaces/default/resourcequotas";
    server.post(quotas, &yaml("{metadata: {name: a}, spec: {hard: {cpu: '1'}}}")).await.ok();
    server.merge(&format!("{quotas}/a/status"), &yaml("status: {hard: {cpu: '1'}, used: {cpu: '0'}}")).await.ok();
    let greedy =
        patch(&server, STRATEGIC, "spec: {containers: [{name: main, resources: {requests: {cpu: '2'}}}]}").await;
    assert!(greedy.message().contains("exceeded quota"), "{}", greedy.body);
}

#[tokio::test]
async fn without_the_plugin_the_field_is_unknown() {
    let (server, mut web) = (configured(&[]).await, pod("web"));
    web["metadata"]["initializers"] = json!({"pending": []});
    assert_eq!(server.post(PODS, &web).await.warnings(), [r#"unknown field "metadata.initializers""#]);
    assert_eq!(server.get(PODS).await.ok()["items"][0]["metadata"]["name"], "web");
}

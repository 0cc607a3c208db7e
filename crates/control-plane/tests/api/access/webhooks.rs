//! The webhooks that review tokens and requests.

use serde_json::{Value, json};

use super::{DEFAULT, Files, grant, name_of, skip};
use crate::mock_webhook::{Answer, MockWebhook};
use crate::support::{TestServer, text};

fn kubeconfig(mock: &MockWebhook) -> Value {
    let cluster = json!({"server": format!("https://127.0.0.1:{}/review", mock.port), "certificate-authority-data": mock.ca_bundle});
    json!({
        "clusters": [{"name": "hook", "cluster": cluster}],
        "users": [{"name": "server", "user": {"token": "own-token"}}],
        "contexts": [{"name": "only", "context": {"cluster": "hook", "user": "server"}}],
        "current-context": "only",
    })
}

/// The answers that any webhook may give when it is out of order.
fn fault(name: &str) -> Answer {
    match name {
        "hang" => Answer::Hang,
        "error" => {
            Answer::Raw(500, r#"{"status": {"allowed": true, "authenticated": true, "user": {"username": "ann"}}}"#)
        }
        "nonsense" => Answer::Raw(200, "<html>"),
        "mistyped" => Answer::Raw(200, r#"{"status": {"allowed": "true", "authenticated": "true"}}"#),
        _ => Answer::Raw(200, "{}"),
    }
}

fn token_review(_: &str, spec: &Value) -> Answer {
    let status = match text(&spec["token"]) {
        "good" => json!({"authenticated": true, "user": {"username": "ann"}}),
        "for-others" => json!({"authenticated": true, "user": {"username": "ann"}, "audiences": ["vault"]}),
        "nameless" => json!({"authenticated": true}),
        "bad" => json!({"authenticated": false, "user": {"username": "ann"}}),
        other => return fault(other),
    };
    Answer::Json(json!({"status": status}))
}

/// Decides by the name of the object.
fn access_review(_: &str, spec: &Value) -> Answer {
    let status = match text(&spec["resourceAttributes"]["name"]) {
        "allow" => json!({"allowed": true}),
        "deny" => json!({"denied": true, "reason": "not today"}),
        "both" => json!({"allowed": true, "denied": true}),
        other => return fault(other),
    };
    Answer::Json(json!({"status": status}))
}

/// The status code of reading a ConfigMap that does not exist: 404 if it is allowed.
async fn read(server: &TestServer, token: &str, name: &str) -> u16 {
    server.call("GET", &format!("{DEFAULT}/configmaps/{name}")).token(token).send().await.code
}

#[tokio::test]
async fn a_token_webhook_is_believed_only_when_it_clearly_says_yes() {
    let (mock, files) = (MockWebhook::start(token_review).await, Files::new());
    let server =
        TestServer::with_flags(&[&files.flag("authentication-token-webhook-config-file", kubeconfig(&mock))]).await;
    for token in ["good", "good", "alice"] {
        assert_ne!(name_of(&server, token).await, 401, "{token}");
    }
    let [call] = &mock.take()[..] else { panic!("only the first request needs the webhook") };
    assert_eq!(call.headers["authorization"], "Bearer own-token");
    assert_eq!(call.review["apiVersion"], "authentication.k8s.io/v1beta1");
    assert_eq!(call.review["spec"], json!({"token": "good", "audiences": ["https://kubernetes.default.svc"]}));
    skip(121).await;
    assert_eq!((name_of(&server, "good").await, mock.take().len()), (json!("ann"), 1));
    for token in ["bad", "for-others", "nameless", "error", "nonsense", "mistyped", "empty"] {
        assert_eq!(name_of(&server, token).await, 401, "{token}");
    }
    tokio::time::pause();
    assert_eq!(name_of(&server, "hang").await, 401);
}

#[tokio::test]
async fn an_authorization_webhook_decides_in_its_turn() {
    let (mock, files) = (MockWebhook::start(access_review).await, Files::new());
    let file = files.flag("authorization-webhook-config-file", kubeconfig(&mock));
    let server = TestServer::with_flags(&["--authorization-mode=Webhook,RBAC", &file]).await;
    grant(&server, "reader", "bob", json!([{"verbs": ["get"], "apiGroups": [""], "resources": ["configmaps"]}])).await;
    assert_eq!(mock.take().len(), 0, "system:masters needs no review");
    for (name, without_rights, with_rights) in [
        ("allow", 404, 404),
        ("deny", 403, 403),
        ("both", 500, 500),
        ("empty", 403, 404),
        ("nonsense", 500, 404),
        ("mistyped", 500, 404),
    ] {
        assert_eq!(
            [read(&server, "alice", name).await, read(&server, "bob", name).await],
            [without_rights, with_rights],
            "{name}"
        );
    }
    mock.take();
    assert_eq!((read(&server, "alice", "allow").await, mock.take().len()), (404, 0));
    server.call("GET", "/api/v1/pods?fieldSelector=spec.nodeName%3Da&labelSelector=b!%3Dc").token("alice").send().await;
    let expected = json!({
        "user": "alice", "uid": "uid-alice", "group": ["developers", "system:authenticated"],
        "resourceAttributes": {"verb": "list", "version": "v1", "resource": "pods",
            "fieldSelector": {"requirements": [{"key": "spec.nodeName", "operator": "In", "values": ["a"]}]},
            "labelSelector": {"requirements": [{"key": "b", "operator": "NotIn", "values": ["c"]}]}},
    });
    assert_eq!(mock.take()[0].review["spec"], expected);
}

#[tokio::test]
async fn the_configuration_file_sets_conditions_and_what_a_failure_means() {
    let (mock, files) = (MockWebhook::start(access_review).await, Files::new());
    let connection = json!({"type": "KubeConfigFile", "kubeConfigFile": files.write("kubeconfig", kubeconfig(&mock))});
    let configuration = |policy: &str| {
        let webhook = json!({
            "timeout": "20s", "failurePolicy": policy, "subjectAccessReviewVersion": "v1", "connectionInfo": connection,
            "matchConditionSubjectAccessReviewVersion": "v1",
            "matchConditions": [{"expression": "request.resourceAttributes.group == ''"}, {"expression": "request.user != 'bob'"}],
        });
        let authorizers =
            json!([{"type": "Webhook", "name": "hook", "webhook": webhook}, {"type": "AlwaysAllow", "name": "rest"}]);
        json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthorizationConfiguration", "authorizers": authorizers})
    };
    let server = TestServer::with_flags(&[&files.flag("authorization-config", configuration("Deny"))]).await;
    assert_eq!((read(&server, "bob", "deny").await, mock.take().len()), (404, 0));
    assert_eq!(read(&server, "alice", "deny").await, 403);
    assert_eq!(mock.take()[0].review["spec"]["groups"], json!(["developers", "system:authenticated"]));
    for (policy, on_failure, on_failed_condition) in [("Deny", 500, 500), ("NoOpinion", 404, 200)] {
        files.write("authorization-config", configuration(policy));
        skip(6).await;
        assert_eq!(read(&server, "alice", "error").await, on_failure, "{policy}");
        assert_eq!(server.call("GET", "/version").token("alice").send().await.code, on_failed_condition, "{policy}");
        assert_eq!(server.call("GET", "/version").token("bob").send().await.code, 200, "{policy}");
        tokio::time::pause();
        assert_eq!(read(&server, "alice", "hang").await, on_failure, "{policy}");
        tokio::time::resume();
    }
}

#[tokio::test]
async fn the_plain_modes_allow_or_refuse_everything() {
    for (mode, expected) in [("AlwaysAllow", 404), ("AlwaysDeny", 403)] {
        let server = TestServer::with_flags(&[&format!("--authorization-mode={mode}")]).await;
        assert_eq!([read(&server, "alice", "a").await, read(&server, "admin", "a").await], [expected, 404], "{mode}");
    }
}

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::admission_policies::Audited;
use crate::mock_webhook::{Answer, MockWebhook};
use crate::support::{APPLY, Reply, TestServer, text};

const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const MAPS: &str = "/api/v1/namespaces/default/configmaps";

fn patch(operations: &Value) -> Answer {
    Answer::Response(
        json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(operations.to_string())}),
    )
}

fn add(path: &str, value: Value) -> Answer {
    patch(&json!([{"op": "add", "path": path, "value": value}]))
}

fn behave(path: &str, request: &Value) -> Answer {
    let respond = Answer::Response;
    match path {
        "hang" => Answer::Hang,
        "crash" => Answer::Raw(500, "{}"),
        "redirect" => Answer::Raw(307, ""),
        "garbage" => Answer::Raw(200, "<html>"),
        "empty" => Answer::Raw(200, "{}"),
        "untyped" => Answer::Raw(200, r#"{"response": {"allowed": true}}"#),
        "wrong-uid" => respond(json!({"allowed": true, "uid": "other"})),
        "no-patch-type" => respond(json!({"allowed": true, "patch": "W10="})),
        "not-a-patch" => patch(&json!({"op": "add"})),
        "misfit" => patch(&json!([{"op": "remove", "path": "/no/such"}])),
        "wrong-type" => add("/data", json!(5)),
        "new-kind" => add("/kind", json!("Secret")),
        "new-namespace" => add("/metadata/namespace", json!("kube-system")),
        "deny" => respond(json!({"allowed": false, "status": {"code": 200, "message": "no"}, "warnings": ["sorry"]})),
        "teapot" => respond(json!({"allowed": false, "status": {"code": 418, "reason": "Teapot"}})),
        "noting" => respond(json!({"allowed": true, "auditAnnotations": {"seen": "yes", "bad key": "no"}})),
        "sidecar" => add("/spec/containers/-", json!({"name": "sidecar", "image": "i"})),
        "cpu" => add("/spec/targetCPUUtilizationPercentage", json!(33)),
        "a" | "b" | "c" => add("/data/trail", json!(format!("{}{path}", text(&request["object"]["data"]["trail"])))),
        _ => respond(json!({"allowed": true})),
    }
}

fn rule(group: &str, version: &str, resource: &str) -> Value {
    json!([{"apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": ["*"]}])
}

/// A webhook for ConfigMaps at this path of the mock, with `settings` in place of the usual ones.
fn hook(mock: &MockWebhook, path: &str, settings: Value) -> Value {
    let mut hook = json!({
        "name": format!("{path}.example.com"), "clientConfig": mock.client_config(path), "sideEffects": "None",
        "admissionReviewVersions": ["v1"], "rules": rule("", "v1", "configmaps"),
    });
    keelson_apimachinery::patch::merge_patch(&mut hook, &settings);
    hook
}

async fn configure(server: &TestServer, kind: &str, hooks: &[Value]) {
    server.delete(&format!("{kind}/test")).await;
    server.post(kind, &json!({"metadata": {"name": "test"}, "webhooks": hooks})).await.ok();
}

async fn try_map(server: &TestServer) -> Reply {
    let map = json!({"metadata": {"name": "map", "labels": {"tier": "web"}}, "data": {"trail": ""}});
    server.post(&format!("{MAPS}?dryRun=All"), &map).await
}

async fn start() -> (TestServer, MockWebhook) {
    (TestServer::start().await, MockWebhook::start(behave).await)
}

#[tokio::test]
async fn a_webhook_without_a_usable_answer_is_left_to_its_failure_policy() {
    let (server, mock) = start().await;
    for (kind, path, settings, message) in [
        (MUTATING, "hang", json!({"timeoutSeconds": 1}), "context deadline exceeded"),
        (VALIDATING, "crash", json!({}), "an error on the server"),
        (VALIDATING, "redirect", json!({}), "status code 307"),
        (MUTATING, "garbage", json!({}), "invalid webhook response"),
        (MUTATING, "empty", json!({}), "webhook response was absent"),
        (VALIDATING, "untyped", json!({}), "expected response.uid="),
        (VALIDATING, "wrong-uid", json!({}), r#"got "other""#),
        (MUTATING, "no-patch-type", json!({}), "response.patch but not response.patchType"),
        (MUTATING, "not-a-patch", json!({}), "undecodable patch"),
        (VALIDATING, "a", json!({}), "validating webhook may not return response.patch"),
        (MUTATING, "allow", json!({"clientConfig": {"caBundle": "YQ=="}}), "unable to load root certificates"),
        (
            MUTATING,
            "allow",
            json!({"clientConfig": {"url": null, "service": {"namespace": "default", "name": "none"}}}),
            "not found",
        ),
    ] {
        let mut hook = hook(&mock, path, settings);
        configure(&server, kind, &[hook.clone()]).await;
        let reply = try_map(&server).await;
        assert!(reply.code == 500 && reply.message().contains(message), "{path}: {}", reply.body);
        hook["failurePolicy"] = json!("Ignore");
        configure(&server, kind, &[hook]).await;
        assert_eq!(try_map(&server).await.code, 201, "{path}");
        configure(&server, kind, &[]).await;
    }
}

#[tokio::test]
async fn a_denial_or_a_harmful_patch_fails_whatever_the_failure_policy() {
    let (server, mock) = start().await;
    for (path, code, message) in [
        ("deny", 400, r#"admission webhook "deny.example.com" denied the request: no"#),
        ("teapot", 418, "denied the request: Teapot"),
        ("misfit", 500, "/no/such"),
        ("wrong-type", 500, "data"),
        ("new-kind", 500, "may not change the apiVersion or kind"),
        ("new-namespace", 400, "does not match the namespace"),
    ] {
        configure(&server, MUTATING, &[hook(&mock, path, json!({"failurePolicy": "Ignore"}))]).await;
        let reply = try_map(&server).await;
        assert!(reply.code == code && reply.message().contains(message), "{path}: {}", reply.body);
        assert_eq!(reply.warnings(), Vec::from_iter((path == "deny").then_some("sorry")));
    }
}

#[tokio::test]
async fn a_webhook_is_called_only_for_what_it_matches() {
    let (server, mock) = start().await;
    let condition = |expression: &str| json!({"matchConditions": [{"name": "c", "expression": expression}]});
    for (settings, code) in [
        (json!({"rules": []}), 201),
        (json!({"rules": rule("*", "*", "*/*")}), 418),
        (json!({"rules": rule("", "v1", "*/status")}), 201),
        (json!({"rules": rule("apps", "v1", "*")}), 201),
        (json!({"objectSelector": {"matchLabels": {"tier": "web"}}}), 418),
        (json!({"objectSelector": {"matchLabels": {"tier": "db"}}}), 201),
        (json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}}}), 418),
        (json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "other"}}}), 201),
        (condition("authorizer.requestResource.check('delete').allowed()"), 418),
        (condition("request.userInfo.username != 'admin'"), 201),
        (condition("object.missing == 1"), 403),
    ] {
        configure(&server, VALIDATING, &[hook(&mock, "teapot", settings.clone())]).await;
        assert_eq!(try_map(&server).await.code, code, "{settings}");
    }
}

#[tokio::test]
async fn a_change_brings_a_second_round_for_those_that_ask() {
    let (server, mock) = start().await;
    let again = || json!({"reinvocationPolicy": "IfNeeded"});
    configure(&server, MUTATING, &[hook(&mock, "a", again()), hook(&mock, "b", json!({})), hook(&mock, "c", again())])
        .await;
    assert_eq!(try_map(&server).await.ok()["data"]["trail"], "abcac");
    configure(&server, MUTATING, &[hook(&mock, "a", again()), hook(&mock, "allow", again())]).await;
    assert_eq!(try_map(&server).await.ok()["data"]["trail"], "a");
}

#[tokio::test]
async fn defaults_and_built_in_plugins_reach_what_a_webhook_adds() {
    let (server, mock) = start().await;
    server.post("/api/v1/namespaces/default/serviceaccounts", &json!({"metadata": {"name": "web"}})).await.ok();
    configure(&server, MUTATING, &[hook(&mock, "sidecar", json!({"rules": rule("", "v1", "pods")}))]).await;
    let pod = json!({"metadata": {"name": "web"}, "spec": {"serviceAccountName": "web", "containers": [{"name": "main", "image": "i"}]}});
    let pod = server.post("/api/v1/namespaces/default/pods", &pod).await.ok();
    let sidecar = &pod["spec"]["containers"][1];
    assert_eq!(sidecar["imagePullPolicy"], "Always");
    assert_eq!(sidecar["volumeMounts"][0]["mountPath"], "/var/run/secrets/kubernetes.io/serviceaccount");
}

#[tokio::test]
async fn an_equivalent_version_is_converted_both_ways() {
    let (server, mock) = start().await;
    let spec =
        json!({"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}});
    let autoscaler = json!({"metadata": {"name": "web"}, "spec": spec});
    for (policy, utilization) in [("Exact", 80), ("Equivalent", 33)] {
        let settings = json!({"matchPolicy": policy, "rules": rule("autoscaling", "v1", "horizontalpodautoscalers")});
        configure(&server, MUTATING, &[hook(&mock, "cpu", settings)]).await;
        let created =
            server.post("/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers?dryRun=All", &autoscaler);
        assert_eq!(created.await.ok()["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"], utilization);
    }
    let request = &mock.take()[0].review["request"];
    assert_eq!([&request["kind"]["version"], &request["requestKind"]["version"]], ["v1", "v2"]);
}

#[tokio::test]
async fn an_apply_is_shown_as_the_create_or_update_that_it_is() {
    let (server, mock) = start().await;
    configure(&server, VALIDATING, &[hook(&mock, "allow", json!({}))]).await;
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "map"}});
    for expected in [["CREATE", "CreateOptions", "m"], ["UPDATE", "UpdateOptions", "m"]] {
        server.call("PATCH", &format!("{MAPS}/map?fieldManager=m")).body(APPLY, map.to_string()).send().await.ok();
        let request = &mock.take()[0].review["request"];
        assert_eq!([&request["operation"], &request["options"]["kind"], &request["options"]["fieldManager"]], expected);
    }
}

#[tokio::test]
async fn the_delete_of_a_collection_goes_in_order_and_stops_at_a_refusal() {
    let (server, mock) = start().await;
    for name in ["a", "b", "c"] {
        server.post(MAPS, &json!({"metadata": {"name": name, "labels": {"letter": name}}})).await.ok();
    }
    let only_b = json!({"objectSelector": {"matchLabels": {"letter": "b"}}});
    configure(&server, VALIDATING, &[hook(&mock, "teapot", only_b)]).await;
    assert_eq!(server.delete(&format!("{MAPS}?labelSelector=letter")).await.code, 418);
    let left = server.get(&format!("{MAPS}?labelSelector=letter")).await.ok();
    let names = left["items"].as_array().unwrap().iter().map(|item| text(&item["metadata"]["name"]));
    assert_eq!(Vec::from_iter(names), ["b", "c"]);
}

#[tokio::test]
async fn a_delete_shows_the_grace_period_that_a_pod_gets() {
    let (server, mock) = start().await;
    server.post("/api/v1/namespaces/default/serviceaccounts", &json!({"metadata": {"name": "web"}})).await.ok();
    let spec =
        json!({"serviceAccountName": "web", "nodeName": "node-1", "containers": [{"name": "main", "image": "i"}]});
    server.post("/api/v1/namespaces/default/pods", &json!({"metadata": {"name": "web"}, "spec": spec})).await.ok();
    configure(&server, VALIDATING, &[hook(&mock, "allow", json!({"rules": rule("", "v1", "pods")}))]).await;
    server.delete("/api/v1/namespaces/default/pods/web").await.ok();
    assert_eq!(mock.take()[0].review["request"]["options"]["gracePeriodSeconds"], 30);
}

#[tokio::test]
async fn webhooks_annotate_the_audit_event_and_show_a_patch_only_with_the_request() {
    let mock = MockWebhook::start(behave).await;
    for (level, shows_patch) in [("Metadata", false), ("Request", true)] {
        let audited = Audited::start(level).await;
        let hooks = [hook(&mock, "a", json!({})), hook(&mock, "crash", json!({"failurePolicy": "Ignore"}))];
        configure(&audited.server, MUTATING, &hooks).await;
        configure(&audited.server, VALIDATING, &[hook(&mock, "noting", json!({}))]).await;
        try_map(&audited.server).await.ok();
        let annotations = audited.annotations().await;
        let mutation: Value = text(&annotations["mutation.webhook.admission.k8s.io/round_0_index_0"]).parse().unwrap();
        assert_eq!(mutation, json!({"configuration": "test", "webhook": "a.example.com", "mutated": true}));
        assert_eq!(annotations["patch.webhook.admission.k8s.io/round_0_index_0"].is_string(), shows_patch);
        assert_eq!(annotations["failed-open.mutation.webhook.admission.k8s.io/round_0_index_1"], "crash.example.com");
        assert_eq!(annotations["noting.example.com/seen"], "yes");
        assert!(annotations["noting.example.com/bad key"].is_null());
    }
}

#[tokio::test]
async fn a_v1beta1_answer_needs_no_uid_or_type() {
    let (server, mock) = start().await;
    configure(
        &server,
        VALIDATING,
        &[hook(&mock, "untyped", json!({"admissionReviewVersions": ["v9", "v1beta1", "v1"]}))],
    )
    .await;
    try_map(&server).await.ok();
    assert_eq!(mock.take()[0].review["apiVersion"], "admission.k8s.io/v1beta1");
}

#[tokio::test]
async fn a_webhook_behind_a_service_gets_the_credentials_for_its_host() {
    let (mock, folder) = (MockWebhook::start(behave).await, tempfile::tempdir().unwrap());
    let user = |name: String, token| json!({"name": name, "user": {"token": token}});
    let users =
        [user(format!("*.default.svc:{}", mock.port), "for-services"), user("127.0.0.1".into(), "for-port-443")];
    let (kubeconfig, admission) = (folder.path().join("kubeconfig"), folder.path().join("admission"));
    let own = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration", "kubeConfigFile": kubeconfig});
    let plugins = json!([{"name": "ValidatingAdmissionWebhook", "configuration": own}]);
    let whole =
        json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins});
    std::fs::write(&kubeconfig, json!({"users": users}).to_string()).unwrap();
    std::fs::write(&admission, whole.to_string()).unwrap();
    let server = TestServer::with_flags(&[&format!("--admission-control-config-file={}", admission.display())]).await;

    let service = json!({"metadata": {"name": "hooks"}, "spec": {"type": "ExternalName", "externalName": "127.0.0.1"}});
    server.post("/api/v1/namespaces/default/services", &service).await.ok();
    let reference = json!({"namespace": "default", "name": "hooks", "port": mock.port, "path": "/inside"});
    let through_service = hook(&mock, "service", json!({"clientConfig": {"url": null, "service": reference}}));
    configure(&server, VALIDATING, &[through_service, hook(&mock, "direct", json!({}))]).await;
    try_map(&server).await.ok();
    let calls = mock.take();
    let mut sent: Vec<_> = calls
        .iter()
        .map(|call| (&*call.path, call.headers.get("authorization").map(|it| it.to_str().unwrap())))
        .collect();
    sent.sort_unstable();
    assert_eq!(sent, [("direct", None), ("inside", Some("Bearer for-services"))]);
}

#[tokio::test]
async fn an_invalid_webhook_is_refused_with_its_field() {
    let (server, mock) = start().await;
    for (settings, field, reason) in [
        (json!({"name": "short.name"}), "name", "Invalid"),
        (json!({"sideEffects": "Some"}), "sideEffects", "NotSupported"),
        (json!({"timeoutSeconds": 31}), "timeoutSeconds", "Invalid"),
        (json!({"admissionReviewVersions": ["v2"]}), "admissionReviewVersions", "Invalid"),
        (json!({"clientConfig": {"url": "http://127.0.0.1"}}), "clientConfig.url", "Invalid"),
        (json!({"clientConfig": {"url": null}}), "clientConfig", "Required"),
        (json!({"rules": rule("", "", "pods")}), "rules[0].apiVersions[0]", "Required"),
        (
            json!({"matchConditions": [{"name": "c", "expression": "params.a == 1"}]}),
            "matchConditions[0].expression",
            "Invalid",
        ),
    ] {
        let reply = server
            .post(MUTATING, &json!({"metadata": {"name": "bad"}, "webhooks": [hook(&mock, "allow", settings)]}))
            .await;
        assert_eq!(reply.causes(), [(&*format!("webhooks[0].{field}"), reason)]);
    }
}

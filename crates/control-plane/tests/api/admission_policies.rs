use keelson_apimachinery::patch::merge_patch;
use serde_json::{Value, json};

use crate::support::{Reply, TestServer, text};

const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const BINDINGS: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings";

fn named_test(mut spec: Value, changes: &Value) -> Value {
    merge_patch(&mut spec, changes);
    json!({"metadata": {"name": "test"}, "spec": spec})
}

/// A policy that denies every ConfigMap, but for `changes` to its spec.
fn policy(changes: &Value) -> Value {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["*"]});
    named_test(
        json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "false"}]}),
        changes,
    )
}

fn binding(changes: &Value) -> Value {
    named_test(json!({"policyName": "test", "validationActions": ["Deny"]}), changes)
}

fn validating(expression: &str) -> Value {
    json!({"validations": [{"expression": expression}]})
}

async fn try_map(server: &TestServer, policy_changes: &Value, binding_changes: &Value) -> Reply {
    for (path, object) in [(POLICIES, policy(policy_changes)), (BINDINGS, binding(binding_changes))] {
        server.delete(&format!("{path}/test")).await;
        server.post(path, &object).await.ok();
    }
    let map = json!({"metadata": {"name": "map"}, "data": {"size": "5", "many": "x".repeat(99)}});
    server.post("/api/v1/namespaces/default/configmaps?dryRun=All", &map).await
}

/// A server that writes the requests for ConfigMaps in `default` to an audit log.
pub(crate) struct Audited {
    pub(crate) server: TestServer,
    folder: tempfile::TempDir,
}

impl Audited {
    pub(crate) async fn start(level: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let rule = json!({"level": level, "namespaces": ["default"], "resources": [{"resources": ["configmaps"]}]});
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": [rule]});
        std::fs::write(folder.path().join("policy"), policy.to_string()).unwrap();
        let flag = |name, file| format!("--audit-{name}={}", folder.path().join(file).display());
        Self {
            server: TestServer::with_flags(&[&flag("policy-file", "policy"), &flag("log-path", "log")]).await,
            folder,
        }
    }

    /// The annotations of the one event.
    pub(crate) async fn annotations(&self) -> Value {
        let event = || std::fs::read_to_string(self.folder.path().join("log")).ok()?.parse::<Value>().ok();
        self.server.eventually("/version", |_| event().is_some()).await;
        event().unwrap()["annotations"].take()
    }
}

#[tokio::test]
async fn a_policy_annotates_the_audit_event() {
    let audited = Audited::start("Metadata").await;
    let annotations = json!([{"key": "size", "valueExpression": "string(object.data.size)"}, {"key": "none", "valueExpression": "null"}]);
    try_map(&audited.server, &json!({"auditAnnotations": annotations}), &json!({"validationActions": ["Audit"]}))
        .await
        .ok();
    let annotations = audited.annotations().await;
    assert_eq!([&annotations["test/size"], &annotations["test/none"]], [&json!("5"), &Value::Null]);
    let failure: Value = text(&annotations["validation.policy.admission.k8s.io/validation_failure"]).parse().unwrap();
    assert_eq!([&failure[0]["binding"], &failure[0]["message"]], ["test", "failed expression: false"]);
}

#[tokio::test]
async fn a_policy_decides_by_its_expressions() {
    let server = TestServer::start().await;
    let size = json!([{"name": "size", "expression": "int(object.data.size)"}]);
    let failing = |message: &str| json!([{"expression": "false", "message": "fixed", "messageExpression": message, "reason": "Forbidden"}]);
    let asking = json!({"expression": "authorizer.path('/').check('get').allowed()"});
    let looping =
        "object.data.many.split('').all(a, object.data.many.split('').all(b, object.data.many.split('').all(c, true)))";
    for (changes, code, message) in [
        (
            json!({}),
            422,
            "ValidatingAdmissionPolicy 'test' with binding 'test' denied request: failed expression: false",
        ),
        (
            json!({"variables": size, "validations": failing("'size ' + string(variables.size)")}),
            403,
            "request: size 5",
        ),
        (json!({"validations": failing("'two\\nlines'")}), 403, "request: fixed"),
        (json!({"validations": failing("string(object.missing)")}), 403, "request: fixed"),
        (validating("object.missing == 1"), 422, "resulted in error: no such key: missing"),
        (json!({"failurePolicy": "Ignore", "validations": [{"expression": "object.missing == 1"}]}), 201, ""),
        (
            json!({"matchConditions": [{"name": "a", "expression": "object.missing == 1"}, {"name": "b", "expression": "false"}]}),
            201,
            "",
        ),
        (
            validating("oldObject == null && request.dryRun && namespaceObject.metadata.name == request.namespace"),
            201,
            "",
        ),
        (
            validating(
                "!authorizer.serviceAccount('default', 'bot').group('').resource('pods').check('get').allowed()",
            ),
            201,
            "",
        ),
        (json!({"validations": vec![&asking; 28]}), 201, ""),
        (
            json!({"validations": vec![&asking; 29]}),
            422,
            "running out of cost budget, no further validation rules will be run",
        ),
        (validating(looping), 422, "actual cost limit exceeded"),
        (
            json!({"validations": [], "auditAnnotations": [{"key": "k", "valueExpression": "string(object.missing)"}]}),
            422,
            "missing",
        ),
        (
            json!({"paramKind": {"apiVersion": "example.com/v1", "kind": "None"}}),
            422,
            "paramKind: 'example.com/v1, Kind=None'",
        ),
    ] {
        let reply = try_map(&server, &changes, &json!({})).await;
        assert!(reply.code == code && reply.message().ends_with(message), "{changes}: {}", reply.body);
    }
}

#[tokio::test]
async fn a_binding_chooses_parameters_requests_and_actions() {
    let server = TestServer::start().await;
    for (name, fits) in [("good", "yes"), ("bad", "no")] {
        let secret = json!({"metadata": {"name": name, "labels": {"fits": fits, "any": "yes"}}});
        server.post("/api/v1/namespaces/default/secrets", &secret).await.ok();
    }
    let mut policy = validating("params != null && params.kind == 'Secret' && params.metadata.labels.fits == 'yes'");
    policy["paramKind"] = json!({"apiVersion": "v1", "kind": "Secret"});
    let named = |namespace, name, action| json!({"paramRef": {"namespace": namespace, "name": name, "parameterNotFoundAction": action}});
    let selected = |label: &str| json!({"paramRef": {"selector": {"matchLabels": {label: "yes"}}, "parameterNotFoundAction": "Deny"}});
    let excluding = json!({"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"], "resourceNames": ["map"]});
    for (changes, code, warnings) in [
        (json!({}), 422, 0),
        (named("", "good", "Deny"), 201, 0),
        (named("", "bad", "Allow"), 422, 0),
        (named("kube-system", "good", "Deny"), 422, 0),
        (named("kube-system", "bad", "Allow"), 201, 0),
        (selected("fits"), 201, 0),
        (selected("any"), 422, 0),
        (json!({"policyName": "absent"}), 201, 0),
        (json!({"matchResources": {"excludeResourceRules": [excluding]}}), 201, 0),
        (json!({"validationActions": ["Warn", "Audit"]}), 201, 1),
    ] {
        let reply = try_map(&server, &policy, &changes).await;
        assert_eq!((reply.code, reply.warnings().len()), (code, warnings), "{changes}: {}", reply.body);
    }
}

#[tokio::test]
async fn parameters_take_the_right_to_read_them() {
    let server = TestServer::start().await;
    let rules = json!([
        {"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"], "verbs": ["create"]},
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]},
    ]);
    let rbac = "/apis/rbac.authorization.k8s.io/v1";
    server.post(&format!("{rbac}/clusterroles"), &json!({"metadata": {"name": "author"}, "rules": rules})).await.ok();
    let subjects = json!([{"kind": "User", "name": "alice"}]);
    let grant = json!({"metadata": {"name": "author"}, "roleRef": {"kind": "ClusterRole", "name": "author"}, "subjects": subjects});
    server.post(&format!("{rbac}/clusterrolebindings"), &grant).await.ok();
    let of_kind = |kind| policy(&json!({"paramKind": {"apiVersion": "v1", "kind": kind}}));
    for (path, object, causes) in [
        (POLICIES, of_kind("Secret"), vec![("spec.paramKind", "Forbidden")]),
        (POLICIES, of_kind("ConfigMap"), vec![]),
        (
            BINDINGS,
            binding(&json!({"paramRef": {"selector": {}, "parameterNotFoundAction": "Deny"}})),
            vec![("spec.paramRef", "Forbidden")],
        ),
        (BINDINGS, binding(&json!({"paramRef": {"name": "a", "parameterNotFoundAction": "Deny"}})), vec![]),
    ] {
        let reply = server.call("POST", path).token("alice").json(&object).send().await;
        assert_eq!((reply.code == 201, reply.causes()), (causes.is_empty(), causes), "{object}");
    }
}

#[tokio::test]
async fn an_invalid_policy_or_binding_is_refused_with_its_field() {
    let server = TestServer::start().await;
    let message = |source| json!({"validations": [{"expression": "true", "messageExpression": source}]});
    for (path, changes, field, reason) in [
        (POLICIES, validating("object.data"), "validations[0].expression", "Invalid"),
        (POLICIES, validating("[2, 1].sort() == [1, 2]"), "validations[0].expression", "Invalid"),
        (POLICIES, validating("int('x') == 1"), "validations[0].expression", "InternalError"),
        (
            POLICIES,
            message("authorizer.path('/').check('get').reason()"),
            "validations[0].messageExpression",
            "Invalid",
        ),
        (POLICIES, json!({"variables": [{"name": "if", "expression": "1"}]}), "variables[0].name", "Invalid"),
        (POLICIES, json!({"paramKind": {"apiVersion": "a/b/c", "kind": "A"}}), "paramKind.apiVersion", "Invalid"),
        (POLICIES, json!({"matchConstraints": {"resourceRules": []}}), "matchConstraints.resourceRules", "Required"),
        (BINDINGS, json!({"validationActions": ["Deny", "Warn"]}), "validationActions", "Invalid"),
        (BINDINGS, json!({"paramRef": {"parameterNotFoundAction": "Deny"}}), "paramRef", "Required"),
    ] {
        let reply = server.post(path, &if path == POLICIES { policy(&changes) } else { binding(&changes) }).await;
        assert_eq!(reply.causes(), [(&*format!("spec.{field}"), reason)], "{changes}");
    }
}

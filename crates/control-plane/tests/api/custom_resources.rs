//! Definitions, and the objects that they define.

use serde_json::{Value, json};

use crate::mock_webhook::{Answer, MockWebhook};
use crate::support::{Reply, TestServer, text, yaml};

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const DEFINITION: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/boats.example.com";
const BOATS: &str = "/apis/example.com/v1/namespaces/default/boats";
const SCHEMA: &str = "spec.validation.openAPIV3Schema.properties[spec]";

/// A version whose `spec` has the schema in this YAML.
fn version(name: &str, spec: &str) -> Value {
    let mut spec = yaml(spec);
    spec["type"] = "object".into();
    let status = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let root = json!({"type": "object", "properties": {"spec": spec, "status": status}});
    json!({"name": name, "served": true, "storage": name == "v1", "schema": {"openAPIV3Schema": root}})
}

fn definition(versions: &[Value]) -> Value {
    let names = json!({"plural": "boats", "kind": "Boat", "shortNames": ["bt"]});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": versions});
    json!({"metadata": {"name": "boats.example.com"}, "spec": spec})
}

fn has_condition(definition: &Reply, type_: &str, status: &str) -> bool {
    let mut conditions = definition.body["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| condition["type"] == type_ && condition["status"] == status)
}

async fn serving(definition: &Value) -> TestServer {
    let server = TestServer::start().await;
    server.post(DEFINITIONS, definition).await.ok();
    server.eventually(DEFINITION, |definition| has_condition(definition, "Established", "True")).await;
    server
}

fn boat(name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Boat", "metadata": {"name": name}, "spec": spec})
}

#[tokio::test]
async fn a_bad_schema_or_rule_is_refused_with_its_place() {
    let server = TestServer::start().await;
    let deep = format!("x-kubernetes-validations: [{{rule: '{}true{}'}}]", "(".repeat(5000), ")".repeat(5000));
    for (schema, place, reason) in [
        ("properties: {a: {}}", ".properties[a].type", "Required"),
        ("properties: {a: {type: string, pattern: '('}}", ".properties[a].pattern", "Invalid"),
        ("properties: {a: {type: string, default: 1}}", ".properties[a].default", "TypeInvalid"),
        ("x-kubernetes-validations: [{rule: self.none > 1}]", ".x-kubernetes-validations[0].rule", "Invalid"),
        (&deep, ".x-kubernetes-validations[0].rule", "Invalid"),
    ] {
        let reply = server.post(DEFINITIONS, &definition(&[version("v1", schema)])).await;
        assert_eq!((reply.code, reply.causes()), (422, vec![(&*format!("{SCHEMA}{place}"), reason)]), "{schema:.80}");
    }
}

#[tokio::test]
async fn the_length_of_an_int_or_string_bounds_the_cost_of_its_rules() {
    let server = TestServer::start().await;
    for (bound, code) in [("", 422), ("maxLength: 9,", 201)] {
        let rule = r#"x-kubernetes-validations: [{rule: "self.matches('a')"}]"#;
        let items = format!("{{x-kubernetes-int-or-string: true, {bound} {rule}}}");
        let schema = format!("properties: {{a: {{type: array, maxItems: 100, items: {items}}}}}");
        assert_eq!(server.post(DEFINITIONS, &definition(&[version("v1", &schema)])).await.code, code, "{bound}");
    }
}

#[tokio::test]
async fn an_object_is_pruned_defaulted_and_checked() {
    let schema = "
        properties: {seats: {type: integer, default: 10, minimum: 1}, booked: {type: integer, default: 0}}
        x-kubernetes-validations:
          - {rule: self.booked <= self.seats, fieldPath: .booked, reason: FieldValueForbidden}
          - {rule: self.seats >= oldSelf.seats}";
    let server = serving(&definition(&[version("v1", schema)])).await;
    let created = server.post(BOATS, &boat("a", &json!({"sails": 2}))).await;
    assert_eq!(created.warnings(), [r#"unknown field "spec.sails""#]);
    assert_eq!(created.ok()["spec"], json!({"seats": 10, "booked": 0}));
    for (spec, causes) in [
        (json!({"booked": 11}), vec![("spec.booked", "Forbidden")]),
        (json!({"seats": 0}), vec![("spec", "Invalid"), ("spec.seats", "Invalid")]),
        (json!({"seats": "x"}), vec![("<nil>", "Invalid"), ("spec.seats", "TypeInvalid")]),
    ] {
        assert_eq!(server.merge(&format!("{BOATS}/a"), &json!({"spec": spec})).await.causes(), causes, "{spec}");
    }
}

#[tokio::test]
async fn a_new_schema_ends_watches_shows_in_reads_and_spares_unchanged_values() {
    let server = serving(&definition(&[version("v1", "properties: {a: {type: string}, b: {type: string}}")])).await;
    server.post(BOATS, &boat("a", &json!({"a": "long", "b": "x"}))).await.ok();
    let mut events = server.watch(&format!("{BOATS}?watch=true")).await;
    assert_eq!(events.next().await.unwrap().0, "ADDED");

    let stricter = version("v1", "properties: {a: {type: string, maxLength: 1}, c: {type: integer, default: 1}}");
    server.merge(DEFINITION, &json!({"spec": {"versions": [stricter]}})).await.ok();
    assert_eq!(events.next().await, None);
    let path = format!("{BOATS}/a");
    server.eventually(&path, |boat| boat.body["spec"] == json!({"a": "long", "c": 1})).await;
    server.merge(&path, &json!({"spec": {"c": 2}})).await.ok();
    assert_eq!(server.merge(&path, &json!({"spec": {"a": "longer"}})).await.causes(), [("spec.a", "TooLong")]);
}

#[tokio::test]
async fn status_and_scale_write_only_their_own_fields() {
    let mut version = version("v1", "properties: {crew: {type: integer}}");
    let scale = json!({"specReplicasPath": ".spec.crew", "statusReplicasPath": ".status.crew"});
    version["subresources"] = json!({"status": {}, "scale": scale});
    let (server, path) = (serving(&definition(&[version])).await, format!("{BOATS}/a"));
    server.post(BOATS, &boat("a", &json!({"crew": 1}))).await.ok();
    server.merge(&format!("{path}/status"), &json!({"spec": {"crew": 9}, "status": {"crew": 2}})).await.ok();
    server.merge(&path, &json!({"status": {"crew": 9}})).await.ok();
    let scaled = server.merge(&format!("{path}/scale"), &json!({"spec": {"replicas": 3}})).await.ok();
    assert_eq!((&scaled["spec"], &scaled["status"]), (&json!({"replicas": 3}), &json!({"replicas": 2})));
    assert_eq!(server.get(&path).await.ok()["metadata"]["generation"], 2);
}

#[tokio::test]
async fn a_taken_name_passes_on_once_its_holder_and_all_its_objects_are_gone() {
    let mut definition = definition(&[version("v1", "{}")]);
    let (server, held) = (serving(&definition).await, format!("{BOATS}/held"));
    definition["metadata"]["name"] = "barges.example.com".into();
    definition["spec"]["names"] = json!({"plural": "barges", "kind": "Barge", "shortNames": ["bt"]});
    server.post(DEFINITIONS, &definition).await.ok();
    let second = format!("{DEFINITIONS}/barges.example.com");
    server.eventually(&second, |definition| has_condition(definition, "NamesAccepted", "False")).await;

    server.post(BOATS, &boat("held", &json!({}))).await.ok();
    server.merge(&held, &json!({"metadata": {"finalizers": ["example.com/hold"]}})).await.ok();
    server.delete(DEFINITION).await.ok();
    server.eventually(&held, |boat| boat.body["metadata"]["deletionTimestamp"].is_string()).await;
    assert_eq!(server.post(BOATS, &boat("late", &json!({}))).await.code, 403);
    assert!(has_condition(&server.get(DEFINITION).await, "Terminating", "True"));

    server.merge(&held, &json!({"metadata": {"finalizers": null}})).await.ok();
    server.eventually(&second, |definition| has_condition(definition, "Established", "True")).await;
    assert_eq!(server.get(DEFINITION).await.code, 404);
    server.eventually(BOATS, |boats| boats.code == 404).await;
}

#[tokio::test]
async fn a_webhook_converts_and_its_failure_leaves_the_stored_version_readable() {
    let mock = MockWebhook::start(|_, request| {
        let (mut boat, wanted) = (request["objects"][0].clone(), &request["desiredAPIVersion"]);
        let (from, to) = if wanted == "example.com/v2" { ("size", "length") } else { ("length", "size") };
        match text(&boat["metadata"]["name"]) {
            "fatal" => return Answer::Raw(500, ""),
            "renamed" => boat["metadata"]["name"] = "other".into(),
            _ => {}
        }
        (boat["apiVersion"], boat["spec"]) = (wanted.clone(), json!({to: boat["spec"][from]}));
        Answer::Response(json!({"result": {"status": "Success"}, "convertedObjects": [boat]}))
    })
    .await;
    let versions = [("v1", "size"), ("v2", "length")];
    let versions = versions.map(|(name, field)| version(name, &format!("properties: {{{field}: {{type: integer}}}}")));
    let mut definition = definition(&versions);
    let webhook = json!({"conversionReviewVersions": ["v1"], "clientConfig": mock.client_config("convert")});
    definition["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": webhook});
    let server = serving(&definition).await;
    let in_v2 = |name| format!("{}/{name}", BOATS.replace("v1", "v2"));
    for (name, code) in [("sound", 200), ("fatal", 500), ("renamed", 500)] {
        server.post(BOATS, &boat(name, &json!({"size": 1}))).await.ok();
        assert_eq!(server.merge(&in_v2(name), &json!({"spec": {"length": 2}})).await.code, code, "{name}");
        let size = if code == 200 { 2 } else { 1 };
        assert_eq!(server.get(&format!("{BOATS}/{name}")).await.ok()["spec"], json!({"size": size}), "{name}");
    }
}

//! Discovery and OpenAPI.

use keelson_apimachinery::codec::protobuf::wire;
use serde_json::{Value, json};

use crate::support::{TestServer, text};

pub(crate) const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub(crate) fn texts<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| text(item.pointer(pointer).unwrap())).collect()
}

fn widgets(versions: &[&str]) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"size": {"type": "integer"}}}});
    let version = |name: &&str| json!({"name": name, "served": true, "storage": *name == "v1", "schema": schema});
    json!({"metadata": {"name": "widgets.example.test"}, "spec": {
        "group": "example.test", "scope": "Cluster", "names": {"plural": "widgets", "kind": "Widget"},
        "versions": Vec::from_iter(versions.iter().map(version)),
    }})
}

#[tokio::test]
async fn groups_and_versions_come_in_the_order_of_preference() {
    let server = TestServer::start().await;
    server.post(CRDS, &widgets(&["v1", "v2beta1", "v2"])).await.ok();
    let custom = server.eventually("/apis/example.test", |reply| reply.code == 200).await.ok();
    assert_eq!(texts(&custom["versions"], "/version"), ["v2", "v1", "v2beta1"]);
    assert_eq!(server.get("/apis/autoscaling").await.ok()["preferredVersion"]["version"], "v2");

    let legacy = server.get("/apis").await.ok();
    let names = texts(&legacy["groups"], "/name");
    assert_eq!(
        (&names[..3], names.last()),
        (&["apiregistration.k8s.io", "apps", "events.k8s.io"][..], Some(&"example.test"))
    );
    let aggregated = server.call("GET", "/apis").header("accept", AGGREGATED).send().await.ok();
    assert_eq!(texts(&aggregated["items"], "/metadata/name"), names);
}

#[tokio::test]
async fn a_resource_is_listed_with_its_subresources() {
    let list = TestServer::start().await.get("/api/v1").await.ok();
    let entry = |name: &str| list["resources"].as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap();
    assert_eq!(
        (&entry("pods")["storageVersionHash"], &entry("pods")["shortNames"]),
        (&json!("xPOwRZ+Yhw8="), &json!(["po"]))
    );
    assert_eq!(
        *entry("pods/eviction"),
        json!({"name": "pods/eviction", "singularName": "", "namespaced": true,
               "group": "policy", "version": "v1", "kind": "Eviction", "verbs": ["create"]})
    );
}

#[tokio::test]
async fn wrong_requests_for_discovery_are_refused() {
    let server = TestServer::start().await;
    for (method, path, accept, code, is_status) in [
        ("GET", "/api/v2", "*/*", 404, true),
        ("GET", "/apis/apps/v9", "*/*", 404, true),
        ("GET", "/apis/nothing", "*/*", 404, false),
        ("GET", "/openapi/v3/apis/nothing/v1", "*/*", 404, false),
        ("POST", "/api/v1", "*/*", 405, true),
        ("GET", "/apis", "text/html", 406, true),
    ] {
        let reply = server.call(method, path).header("accept", accept).send().await;
        assert_eq!((reply.code, reply.body["kind"] == "Status"), (code, is_status), "{method} {path}");
    }
}

#[tokio::test]
async fn cached_documents_hold_until_what_they_describe_changes() {
    let server = TestServer::start().await;
    let ask = |path, accept, etag: &str| {
        server.call("GET", path).header("accept", accept).header("if-none-match", etag).send()
    };
    let mut cached = Vec::new();
    for (path, accept) in [("/apis", AGGREGATED), ("/openapi/v2", "application/json")] {
        let etag = ask(path, accept, "").await.headers["etag"].to_str().unwrap().to_owned();
        assert_eq!(ask(path, accept, &etag).await.code, 304, "{path}");
        cached.push((path, accept, etag));
    }
    server.post(CRDS, &widgets(&["v1"])).await.ok();
    server.eventually("/apis/example.test/v1", |reply| reply.code == 200).await;
    for (path, accept, etag) in cached {
        assert!(ask(path, accept, &etag).await.ok().to_string().contains("Widget"), "{path}");
    }
}

#[tokio::test]
async fn openapi_v3_is_reached_by_hash_and_refers_only_to_what_it_holds() {
    let server = TestServer::start().await;
    let index = server.get("/openapi/v3").await.ok();
    let url = text(&index["paths"]["apis/apps/v1"]["serverRelativeURL"]);
    let moved = server.get("/openapi/v3/apis/apps/v1?hash=old").await;
    assert_eq!((moved.code, moved.headers["location"].to_str().unwrap()), (301, url));

    let document = server.get(url).await.ok();
    let schemas = &document["components"]["schemas"];
    for reference in document.to_string().split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(schemas[name].is_object(), "{name}");
    }
    assert_eq!(
        schemas["io.k8s.api.core.v1.Container"]["properties"]["ports"],
        json!({
            "type": "array",
            "items": {"default": {}, "allOf": [{"$ref": "#/components/schemas/io.k8s.api.core.v1.ContainerPort"}]},
            "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["containerPort", "protocol"],
            "x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "containerPort",
        })
    );
    let patch = &document["paths"]["/apis/apps/v1/namespaces/{namespace}/deployments/{name}/scale"]["patch"];
    assert_eq!(patch["operationId"], "patchAppsV1NamespacedDeploymentScale");
    assert_eq!(texts(&patch["parameters"], "/name"), ["dryRun", "fieldManager", "fieldValidation", "force"]);
}

#[tokio::test]
async fn openapi_v2_has_the_same_definitions_in_protobuf() {
    let server = TestServer::start().await;
    let accept = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";
    let reply = server.call("GET", "/openapi/v2").header("accept", accept).send().await;
    assert_eq!(reply.headers["content-type"], accept.replace('@', "."));
    let name = |field| match field {
        Ok((1, wire::Field::Bytes(named))) => str::from_utf8(wire::find_bytes(named, 1).unwrap()).unwrap(),
        other => panic!("{other:?}"),
    };
    let names: Vec<_> = wire::Fields::of(wire::find_bytes(&reply.bytes, 9).unwrap()).map(name).collect();
    let document = server.get("/openapi/v2").await.ok();
    assert_eq!(names, Vec::from_iter(document["definitions"].as_object().unwrap().keys()));
    assert!(names.contains(&"io.k8s.api.core.v1.Pod"));
}

#[tokio::test]
async fn a_custom_group_version_has_an_api_service_while_it_is_served() {
    let server = TestServer::start().await;
    let path = "/apis/apiregistration.k8s.io/v1/apiservices/v1.example.test";
    server.post(CRDS, &widgets(&["v1"])).await.ok();
    let first = server.eventually(path, |reply| reply.code == 200).await.ok();
    assert_eq!(
        first["spec"],
        json!({"group": "example.test", "version": "v1", "groupPriorityMinimum": 1000, "versionPriority": 100})
    );
    server.delete(path).await.ok();
    server.eventually(path, |reply| reply.code == 200).await;
    server.delete(&format!("{CRDS}/widgets.example.test")).await.ok();
    server.eventually(path, |reply| reply.code == 404).await;
}

//! What all resources share: writing, reading and deleting one object, and the refusals on the way.

use std::sync::Arc;

use keelson_api::core::v1::ConfigMap;
use keelson_apimachinery::codec::protobuf::{self, Envelope};
use keelson_storage::EmbeddedStorage;
use serde_json::{Value, json};

use crate::support::{APPLY, MERGE, TestServer, text};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
const A: &str = "/api/v1/namespaces/default/configmaps/a";

async fn with_a() -> (TestServer, Value) {
    let server = TestServer::start().await;
    let created = server.post(MAPS, &json!({"metadata": {"name": "a"}, "data": {"k": "one"}})).await.ok();
    (server, created)
}

#[tokio::test]
async fn a_bad_request_gets_its_status_and_changes_nothing() {
    let (server, created) = with_a().await;
    let json = "application/json";
    for (method, path, content_type, body, code, reason) in [
        ("POST", MAPS, json, r#"{"metadata":{"name":"a"}}"#, 409, "AlreadyExists"),
        ("POST", MAPS, json, r#"{"metadata":{"name":"B"}}"#, 422, "Invalid"),
        ("POST", MAPS, json, r#"{"metadata":{"name":"b","namespace":"other"}}"#, 400, "BadRequest"),
        ("POST", MAPS, json, r#"{"kind":"Secret","metadata":{"name":"b"}}"#, 400, "BadRequest"),
        ("POST", MAPS, json, r#"{"metadata":"#, 400, "BadRequest"),
        ("POST", MAPS, "text/plain", "{}", 415, "UnsupportedMediaType"),
        ("POST", "/api/v1/namespaces/none/configmaps", json, r#"{"metadata":{"name":"b"}}"#, 404, "NotFound"),
        ("POST", "/api/v1/configmaps", json, "{}", 405, "MethodNotAllowed"),
        ("PUT", A, json, r#"{"metadata":{"name":"a","resourceVersion":"1"}}"#, 409, "Conflict"),
        ("PUT", A, json, r#"{"metadata":{"name":"a","uid":"other"}}"#, 409, "Conflict"),
        ("PUT", A, json, r#"{"metadata":{"name":"b"}}"#, 400, "BadRequest"),
        (
            "PUT",
            &format!("{A}?fieldValidation=Strict"),
            json,
            r#"{"metadata":{"name":"a"},"size":1}"#,
            400,
            "BadRequest",
        ),
        ("PATCH", A, MERGE, r#"{"metadata":{"uid":"other"}}"#, 422, "Invalid"),
        ("PATCH", A, "application/json-patch+json", r#"[{"op":"remove","path":"/none"}]"#, 422, "Invalid"),
        ("PATCH", A, APPLY, "{apiVersion: v1, kind: ConfigMap}", 422, "Invalid"),
        ("DELETE", A, json, r#"{"preconditions":{"uid":"other"}}"#, 409, "Conflict"),
        ("DELETE", &format!("{A}?propagationPolicy=Sideways"), json, "", 422, "Invalid"),
        ("GET", &format!("{A}/status"), json, "", 404, "NotFound"),
        ("GET", &format!("{MAPS}/.."), json, "", 400, "BadRequest"),
        ("GET", &format!("{MAPS}/..%2F..%2Fsecrets"), json, "", 404, "NotFound"),
        ("GET", "/api/v1/namespaces/default/nodes", json, "", 404, "NotFound"),
    ] {
        let reply = server.call(method, path).body(content_type, body).send().await;
        assert_eq!((reply.code, text(&reply.body["reason"])), (code, reason), "{method} {path} {body}");
    }
    assert_eq!(server.get(MAPS).await.ok()["items"][0]["metadata"], created["metadata"]);
}

#[tokio::test]
async fn a_write_that_changes_nothing_or_is_a_dry_run_keeps_the_version() {
    let (server, created) = with_a().await;
    assert_eq!(server.put(A, &created).await.ok(), created);
    assert_eq!(server.merge(&format!("{A}?dryRun=All"), &json!({"data": {"k": "two"}})).await.ok()["data"]["k"], "two");
    server.call("DELETE", A).json(&json!({"dryRun": ["All"]})).send().await.ok();
    assert_eq!(server.get(A).await.ok(), created);
}

#[tokio::test]
async fn concurrent_patches_lose_nothing() {
    let (server, _) = with_a().await;
    let patches: Vec<_> = (0..20).map(|index| json!({"data": {format!("k{index}"): "v"}})).collect();
    futures::future::join_all(patches.iter().map(|patch| server.merge(A, patch))).await;
    assert_eq!(server.get(A).await.ok()["data"].as_object().unwrap().len(), 21);
}

#[tokio::test]
async fn an_update_without_a_version_is_made_again_if_it_loses_a_race() {
    let folder = tempfile::tempdir().unwrap();
    // This store makes a write wait, so all of these read the same version.
    let server = TestServer::on(Arc::new(EmbeddedStorage::open_without_sync(folder.path()).unwrap()), &[]).await;
    server.post(MAPS, &json!({"metadata": {"name": "a"}})).await.ok();
    let bodies =
        Vec::from_iter((0..8).map(|n| json!({"metadata": {"name": "a"}, "data": {"k": n.to_string()}, "x": 1})));
    let replies = futures::future::join_all(bodies.iter().map(|body| server.put(A, body))).await;
    for (reply, body) in replies.into_iter().zip(&bodies) {
        assert_eq!(reply.warnings().len(), 1);
        assert_eq!(reply.ok()["data"], body["data"]);
    }
}

#[tokio::test]
async fn apply_creates_then_conflicts_with_another_manager_unless_forced() {
    let server = TestServer::start().await;
    for (query, value, code) in [("one", "x", 201), ("two", "y", 409), ("two&force=true", "y", 200)] {
        let body = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata: {{k: '{value}'}}");
        assert_eq!(
            server.call("PATCH", &format!("{A}?fieldManager={query}")).body(APPLY, body).send().await.code,
            code
        );
    }
    let owners = &server.get(A).await.ok()["metadata"]["managedFields"];
    assert_eq!((&owners[0]["manager"], &owners[0]["fieldsV1"]), (&json!("two"), &json!({"f:data": {"f:k": {}}})));
}

#[tokio::test]
async fn an_unknown_field_is_dropped_with_a_warning() {
    let server = TestServer::start().await;
    let reply = server.post(MAPS, &json!({"metadata": {"name": "a", "colour": "red"}})).await;
    assert_eq!((reply.code, reply.warnings()), (201, vec![r#"unknown field "metadata.colour""#.to_owned()]));
}

#[tokio::test]
async fn a_finalizer_keeps_a_deleted_object_until_it_is_removed() {
    let (server, _) = with_a().await;
    server.merge(A, &json!({"metadata": {"finalizers": ["example.com/hold"]}})).await.ok();
    assert!(server.delete(A).await.ok()["metadata"]["deletionTimestamp"].is_string());
    let more = server.merge(A, &json!({"metadata": {"finalizers": ["example.com/more"]}})).await;
    assert_eq!(more.causes(), [("metadata.finalizers", "Forbidden")]);
    server.merge(A, &json!({"metadata": {"finalizers": null}})).await.ok();
    assert_eq!(server.get(A).await.code, 404);
}

#[tokio::test]
async fn protobuf_says_what_json_says() {
    let (server, created) = with_a().await;
    let reply = server.call("GET", A).header("accept", "application/vnd.kubernetes.protobuf").send().await;
    let (envelope, mut map) = (Envelope::open(&reply.bytes).unwrap(), ConfigMap::default());
    protobuf::read(envelope.message, &mut map).unwrap();
    (map.types.api_version, map.types.kind) = (envelope.api_version.into(), envelope.kind.into());
    assert_eq!(serde_json::to_value(&map).unwrap(), created);
    assert_eq!(reply.bytes, protobuf::to_vec("v1", "ConfigMap", &map));
}

#[tokio::test]
async fn objects_past_the_limits_of_a_request_and_of_the_store_are_refused() {
    let server = TestServer::start().await;
    for (bytes, code) in [(1 << 20, 201), (2 << 20, 500), (3 << 20, 413)] {
        let revision = json!({"metadata": {"generateName": "r"}, "data": {"text": "x".repeat(bytes)}});
        assert_eq!(server.post("/apis/apps/v1/namespaces/default/controllerrevisions", &revision).await.code, code);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_large_write_in_process_works_from_a_local_set() {
    let (server, body) =
        (TestServer::start().await, json!({"metadata": {"name": "a"}, "data": {"k": "x".repeat(1 << 16)}}));
    let reply = tokio::task::LocalSet::new().run_until(server.post(MAPS, &body)).await;
    assert_eq!(reply.code, 201, "{}", reply.message());
}

#[tokio::test]
async fn only_a_large_answer_is_compressed() {
    let (server, _) = with_a().await;
    let get = async |path| server.call("GET", path).header("accept-encoding", "gzip").send().await;
    assert_eq!(get(A).await.headers.get("content-encoding"), None);
    server.merge(A, &json!({"data": {"k": "x".repeat(200_000)}})).await.ok();
    for (path, pointer) in [(A, "/data/k"), (MAPS, "/items/0/data/k")] {
        let plain: Value = serde_json::from_reader(flate2::read::GzDecoder::new(&*get(path).await.bytes)).unwrap();
        assert_eq!(plain.pointer(pointer).map(text).map(str::len), Some(200_000), "{path}");
    }
}

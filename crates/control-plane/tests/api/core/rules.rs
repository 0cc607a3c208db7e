//! Each kind's main rules, from the tables in `testdata`.
//!
//! An entry has an `object` that is stored in the collection `at`, and may then get the status `reported`. `row` is its
//! table row after the name, and `selects` lists field selectors that find it. Each case under `create`, `update` and
//! `status` is a merge patch, tried as a dry run, and its outcome: a list is the causes of the refusal, a map a part of
//! the answer, and a string a part of a warning.

use keelson_apimachinery::{patch, yaml};
use serde_json::{Value, json};

use crate::support::{Reply, TestServer, text};

const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

#[tokio::test]
async fn configuration_nodes_and_events() {
    check_all(include_bytes!("testdata/configuration.yaml")).await;
}

#[tokio::test]
async fn volumes_and_claims() {
    check_all(include_bytes!("testdata/volumes.yaml")).await;
}

#[tokio::test]
async fn services_and_networking() {
    check_all(include_bytes!("testdata/network.yaml")).await;
}

async fn check_all(table: &[u8]) {
    let server = TestServer::with_flags(&["--service-cluster-ip-range=127.96.0.0/16"]).await;
    for namespace in ["rules", "limits"] {
        server.post("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).await.ok();
    }
    for entry in yaml::from_slice(table).unwrap().as_array().unwrap() {
        check(&server, entry).await;
    }
}

async fn check(server: &TestServer, entry: &Value) {
    let (collection, name) = (text(&entry["at"]), entry["name"].as_str().unwrap_or("stored"));
    let path = format!("{collection}/{name}");
    let named = |name| patched(&entry["object"], &json!({"metadata": {"name": name}}));
    server.post(collection, &named(name)).await.ok();
    if let Some(status) = entry.get("reported") {
        server.merge(&format!("{path}/status"), &json!({"status": status})).await.ok();
    }
    if let Some(row) = entry["row"].as_array() {
        let table = server.call("GET", &path).header("accept", TABLE).send().await.ok();
        let cells = &table["rows"][0]["cells"].as_array().unwrap()[1..];
        let fits = |(cell, wanted): (&Value, &Value)| cell == wanted || (wanted == "AGE" && text(cell).ends_with('s'));
        assert!(cells.len() == row.len() && cells.iter().zip(row).all(fits), "{path}: {cells:?}");
    }
    for selector in items(&entry["selects"]).map(text) {
        for (selector, found) in [(selector.to_owned(), 1), (selector.replace('=', "!="), 0)] {
            let list = server.get(&format!("{collection}?fieldSelector={selector},metadata.name={name}")).await.ok();
            assert_eq!(items(&list["items"]).count(), found, "{collection} {selector}");
        }
    }
    for case in items(&entry["create"]) {
        let reply = server.post(&format!("{collection}?dryRun=All"), &patched(&named("fresh"), &case[0])).await;
        judge(&reply, case, collection);
    }
    for (cases, subresource) in [("update", ""), ("status", "/status")] {
        for case in items(&entry[cases]) {
            judge(&server.merge(&format!("{path}{subresource}?dryRun=All"), &case[0]).await, case, &path);
        }
    }
}

fn judge(reply: &Reply, case: &Value, path: &str) {
    let holds = match &case[1] {
        Value::Array(wanted) => {
            let causes: Vec<_> = reply.causes().iter().map(|(field, reason)| format!("{field} {reason}")).collect();
            reply.code == 422 && *wanted == causes
        }
        Value::String(part) => reply.code < 300 && reply.warnings().iter().any(|warning| warning.contains(part)),
        part => reply.code < 300 && includes(&reply.body, part),
    };
    assert!(holds, "{path}\ncase: {case}\nanswer: {} {}\nwarnings: {:?}", reply.code, reply.body, reply.warnings());
}

/// Null stands for a field that is absent.
fn includes(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => !whole.is_null() && fields.iter().all(|(name, part)| includes(&whole[name], part)),
        Value::Array(parts) => {
            items(whole).count() == parts.len() && items(whole).zip(parts).all(|(whole, part)| includes(whole, part))
        }
        _ => whole == part,
    }
}

fn patched(object: &Value, change: &Value) -> Value {
    let mut object = object.clone();
    patch::merge_patch(&mut object, change);
    object
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

//! The codecs and field ownership, on a Deployment. Run with `cargo bench -p keelson-api`.
#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

use std::sync::Arc;

use divan::Bencher;
use futures::FutureExt;
use keelson_api::apps::v1::Deployment;
use keelson_apimachinery::codec::{json, protobuf};
use keelson_apimachinery::managed_fields::{FieldManager, ResetFields};
use keelson_apimachinery::meta::{Object, Time};
use keelson_apimachinery::scheme::TypedKind;
use serde_json::{Value, json};

fn main() {
    divan::main();
}

fn manifest(image: &str) -> Value {
    let container = |name: &str| {
        json!({
            "name": name, "image": image, "args": ["--listen=:8080", "--log-format=json"],
            "ports": [{"name": name, "containerPort": 8080}],
            "env": Vec::from_iter((0..8).map(|n| json!({"name": format!("SETTING_{n}"), "value": "some text"}))),
            "resources": {"requests": {"cpu": "250m", "memory": "256Mi"}, "limits": {"memory": "512Mi"}},
            "readinessProbe": {"httpGet": {"path": "/readyz", "port": name}, "periodSeconds": 10},
        })
    };
    let labels = json!({"app.kubernetes.io/name": "checkout"});
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"containers": [container("web"), container("proxy")]}});
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "checkout"},
        "spec": {"replicas": 3, "selector": {"matchLabels": labels}, "template": template},
    })
}

fn manager() -> FieldManager {
    FieldManager::new(Arc::new(TypedKind::new::<Deployment>()), "apps/v1", "", ResetFields::default())
}

fn applied(manager: &FieldManager, live: Option<&dyn Object>, manifest: &Value) -> Box<dyn Object> {
    manager.apply(live, manifest, "bench", false, Time::default()).now_or_never().unwrap().unwrap()
}

fn stored() -> Box<dyn Object> {
    applied(&manager(), None, &manifest("shop:1"))
}

fn message(object: &dyn Object) -> Vec<u8> {
    let mut out = Vec::new();
    protobuf::write(object, &mut out);
    out
}

#[divan::bench]
fn read_json(bencher: Bencher) {
    let text = json::to_vec(&*stored());
    bencher.bench(|| json::from_slice::<Deployment>(&text).unwrap());
}

#[divan::bench]
fn write_json(bencher: Bencher) {
    let object = stored();
    bencher.bench(|| json::to_vec(&*object));
}

#[divan::bench]
fn read_protobuf(bencher: Bencher) {
    let message = message(&*stored());
    bencher.with_inputs(Deployment::default).bench_refs(|target| protobuf::read(&message, target).unwrap());
}

#[divan::bench]
fn write_protobuf(bencher: Bencher) {
    let object = stored();
    bencher.bench(|| message(&*object));
}

#[divan::bench]
fn protobuf_to_json(bencher: Bencher) {
    let object = stored();
    let message = message(&*object);
    bencher
        .with_inputs(Vec::new)
        .bench_refs(|out| assert!(json::transcode(&message, object.info(), object.types(), out)));
}

#[divan::bench]
fn apply(bencher: Bencher) {
    let (manager, live, changed) = (manager(), stored(), manifest("shop:2"));
    bencher.bench(|| applied(&manager, Some(&*live), &changed));
}

//! Keelson's libraries as a user of kube-rs meets them.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail the test by panicking")]

mod apply_configurations;
#[rustfmt::skip]
mod generated;
mod generated_code;
mod in_process;

use std::fmt::Debug;
use std::time::Duration;

use keelson_control_plane::ControlPlane;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use serde::Serialize;
use serde::de::DeserializeOwned;

const DEFINITIONS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kube_rs/testdata/crds.yaml");
const PATIENCE: Duration = Duration::from_secs(60);

/// A client with no socket, which keeps the server alive.
fn client_of(plane: ControlPlane) -> Client {
    Client::new(plane, "default")
}

/// Applies without force, and fails on any field that the server does not know.
async fn apply<K>(api: &Api<K>, manager: &str, configuration: &impl Serialize) -> K
where
    K: Clone + DeserializeOwned + Debug,
{
    let body = serde_json::to_value(configuration).unwrap();
    let name = body["metadata"]["name"].as_str().unwrap();
    api.patch(name, &PatchParams::apply(manager).validation_strict(), &Patch::Apply(&body)).await.unwrap()
}

async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    let deadline = tokio::time::Instant::now() + PATIENCE;
    while !holds().await {
        assert!(tokio::time::Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

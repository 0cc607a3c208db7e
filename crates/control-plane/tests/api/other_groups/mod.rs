//! The groups for autoscaling, certificates, leases, flow control, runtimes, disruptions, devices, priority and storage.

mod autoscaling;
mod certificates;
mod devices;
mod flow_control;
mod small_groups;
mod storage;

use serde_json::Value;

use crate::support::{TestServer, text, yaml};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

/// A merge patch in YAML, with the one field at fault and the reason.
type Fault<'a> = (&'a str, &'a str, &'a str);

/// A valid object in its collection.
struct Sample {
    server: TestServer,
    collection: String,
    manifest: Value,
}

impl Sample {
    /// Stores `manifest` under the name `a`, in a new server.
    async fn new(collection: &str, manifest: &str) -> Self {
        let (server, collection, mut manifest) =
            (TestServer::start().await, format!("/apis/{collection}"), yaml(manifest));
        manifest["metadata"]["name"] = "a".into();
        server.post(&collection, &manifest).await.ok();
        Self { server, collection, manifest }
    }

    async fn stored(&self) -> Value {
        self.server.get(&format!("{}/a", self.collection)).await.ok()
    }

    async fn patch(&self, subresource: &str, patch: &str) -> Value {
        self.server.merge(&format!("{}/a{subresource}", self.collection), &yaml(patch)).await.ok()
    }

    async fn refuses_creates(&self, faults: &[Fault<'_>]) {
        for &(patch, field, reason) in faults {
            let mut manifest = self.manifest.clone();
            keelson_apimachinery::patch::merge_patch(&mut manifest, &yaml(patch));
            let reply = self.server.post(&self.collection, &manifest).await;
            assert_eq!((reply.code, reply.causes()), (422, vec![(field, reason)]), "{patch}");
        }
    }

    async fn refuses_updates(&self, subresource: &str, faults: &[Fault<'_>]) {
        for &(patch, field, reason) in faults {
            let reply = self.server.merge(&format!("{}/a{subresource}", self.collection), &yaml(patch)).await;
            assert_eq!((reply.code, reply.causes()), (422, vec![(field, reason)]), "{patch}");
        }
    }

    /// The object's row in a table, without its name and age.
    async fn cells(&self) -> Value {
        let call = self.server.call("GET", &format!("{}/a", self.collection));
        let table = call.header("accept", TABLE).send().await.ok();
        let cells =
            table["columnDefinitions"].as_array().unwrap().iter().zip(table["rows"][0]["cells"].as_array().unwrap());
        cells
            .filter(|(column, _)| !matches!(text(&column["name"]), "Name" | "Age"))
            .map(|(_, cell)| cell.clone())
            .collect()
    }
}

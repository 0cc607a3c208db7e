//! `/version`.

use std::env::consts::{ARCH, OS};

use async_trait::async_trait;
use serde_json::json;

use crate::Result;
use crate::handler::{Handler, Request, Response, full, respond};
use crate::negotiation::JSON;

/// The release of Kubernetes whose answers these are, with Keelson's own version as build metadata.
pub const KUBERNETES_VERSION: &str = concat!("v1.34.3+keelson-", env!("CARGO_PKG_VERSION"));

pub(crate) struct Version;

#[async_trait]
impl Handler for Version {
    async fn handle(&self, _: Request) -> Result<Response> {
        let architecture = match ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        let version = json!({
            "major": "1", "minor": "34",
            "emulationMajor": "1", "emulationMinor": "34",
            "minCompatibilityMajor": "1", "minCompatibilityMinor": "33",
            "gitVersion": KUBERNETES_VERSION, "gitCommit": "", "gitTreeState": "", "buildDate": "",
            "goVersion": "", "compiler": "rustc", "platform": format!("{OS}/{architecture}"),
        });
        Ok(respond(200, JSON, full(format!("{version:#}"))))
    }
}

//! `/version`.

use std::env::consts::{ARCH, OS};

use async_trait::async_trait;
use http::Method;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::reflect::Reflect;

use crate::Result;
use crate::handler::{Handler, Request, Response, full, method_not_allowed, respond};
use crate::negotiation::JSON;

/// The release of Kubernetes whose answers these are, with Keelson's own version as build metadata.
pub const KUBERNETES_VERSION: &str = concat!("v1.34.3+keelson-", env!("CARGO_PKG_VERSION"));

#[derive(Default, Reflect)]
#[reflect(package = "io.k8s.apimachinery.pkg.version")]
pub(crate) struct Info {
    #[reflect(name = "major", required, default = "\"\"")]
    major: String,
    #[reflect(name = "minor", required, default = "\"\"")]
    minor: String,
    #[reflect(name = "emulationMajor", omit_empty)]
    emulation_major: String,
    #[reflect(name = "emulationMinor", omit_empty)]
    emulation_minor: String,
    #[reflect(name = "minCompatibilityMajor", omit_empty)]
    min_compatibility_major: String,
    #[reflect(name = "minCompatibilityMinor", omit_empty)]
    min_compatibility_minor: String,
    #[reflect(name = "gitVersion", required, default = "\"\"")]
    git_version: String,
    #[reflect(name = "gitCommit", required, default = "\"\"")]
    git_commit: String,
    #[reflect(name = "gitTreeState", required, default = "\"\"")]
    git_tree_state: String,
    #[reflect(name = "buildDate", required, default = "\"\"")]
    build_date: String,
    #[reflect(name = "goVersion", required, default = "\"\"")]
    go_version: String,
    #[reflect(name = "compiler", required, default = "\"\"")]
    compiler: String,
    #[reflect(name = "platform", required, default = "\"\"")]
    platform: String,
}

pub(crate) struct Version;

#[async_trait]
impl Handler for Version {
    async fn handle(&self, request: Request) -> Result<Response> {
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            return Err(method_not_allowed());
        }
        let architecture = match ARCH {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        };
        let info = Info {
            major: "1".into(),
            minor: "34".into(),
            emulation_major: "1".into(),
            emulation_minor: "34".into(),
            min_compatibility_major: "1".into(),
            min_compatibility_minor: "33".into(),
            git_version: KUBERNETES_VERSION.into(),
            compiler: "rustc".into(),
            platform: format!("{OS}/{architecture}"),
            ..Info::default()
        };
        Ok(respond(200, JSON, full(json::indent(&json::to_vec(&info)))))
    }
}

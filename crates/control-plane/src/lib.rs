//! A whole Kubernetes control plane, for a program or inside a test.
//!
//! ```
//! use keelson_control_plane::ControlPlane;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), keelson_control_plane::StartError> {
//! let plane = ControlPlane::builder().manifest("{apiVersion: v1, kind: Namespace, metadata: {name: team}}").start().await?;
//! assert!(plane.kubeconfig().contains("server: https://127.0.0.1:"));
//! # Ok(())
//! # }
//! ```

mod builder;
mod chain;
mod controllers;
mod envtest;
mod kubeconfig;
mod manifests;
mod options;
mod peers;
mod pki;
mod plane;
mod server;
mod snapshot;
mod startup;
mod up;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
struct Readme;

pub use builder::Builder;
pub use controllers::Controller;
pub use keelson_apiserver::options::StartError;
pub use plane::ControlPlane;
// The programs `keelson envtest`, `kube-apiserver`, `keelson snapshot` and `keelson up`, for the mains in `cmd`.
#[doc(hidden)]
pub use {
    envtest::EnvtestOptions, keelson_apiserver::options::flags, options::ServerOptions, snapshot::SnapshotOptions,
    up::UpOptions,
};

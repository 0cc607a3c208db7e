//! Turns CustomResourceDefinitions into Rust: their types, ready for kube-rs, their apply configurations, and a
//! function that registers both in a scheme. `keelson generate` is this crate as a command, and [`build_script`] as one
//! line of a `build.rs`.
//!
//! ```
//! let definition = "
//! apiVersion: apiextensions.k8s.io/v1
//! kind: CustomResourceDefinition
//! spec:
//!   group: example.com
//!   names: {kind: Network, plural: networks}
//!   scope: Namespaced
//!   versions:
//!   - name: v1
//!     schema: {openAPIV3Schema: {type: object, properties: {cidr: {type: string}}}}
//! ";
//! let code = keelson_code_generator::Definitions::new().yaml("crd.yaml", definition)?.to_rust()?;
//! assert!(code.contains("pub struct Network {") && code.contains("pub cidr: Option<String>,"));
//! # Ok::<(), keelson_code_generator::Error>(())
//! ```
//!
//! The code uses the crates `kube`, `serde` (with `derive`), `serde_json` and `keelson-applyconfigurations`.

mod built_in;
mod configuration;
mod crd;
mod facts;
mod names;
mod removed;
mod render;
#[doc(hidden)]
pub mod repository;

pub use crd::{Definitions, Error, build_script};

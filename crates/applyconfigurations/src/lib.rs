//! Typed builders for server-side apply. Every field is optional, and only what was set is sent.
//!
//! ```
//! use keelson_applyconfigurations::apps::v1::{Deployment, DeploymentSpec};
//!
//! let web = Deployment::new("web").with_spec(DeploymentSpec::default().with_replicas(0));
//! // With kube-rs: api.patch("web", &PatchParams::apply("scaler"), &Patch::Apply(&web))
//! assert_eq!(
//!     serde_json::to_value(&web)?,
//!     serde_json::json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 0}}),
//! );
//! # Ok::<(), serde_json::Error>(())
//! ```
//!
//! `with_*` sets a field, appends to a list or adds to a map. `edit_*` changes a nested configuration, or each one in a
//! list, and keeps the rest of it. A kind's `extract` gives back what a field manager applied to a live object, and
//! [`for_kind`] finds a kind by its name.
//!
//! Each group is a Cargo feature, and all are on by default. [`meta`] is always there.

mod configuration;
mod extract;
#[rustfmt::skip]
mod generated;
mod macros;
mod scalars;
mod scheme;
#[doc(hidden)]
pub mod support;

pub use configuration::{Configuration, Error, Fields, Kind};
pub use generated::*;
pub use scalars::{Bytes, IntOrString, MicroTime, Time};
pub use scheme::{DynamicConfiguration, Scheme, for_kind};

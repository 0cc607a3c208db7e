//! The API versions that Kubernetes has removed, from 1.7 on. Nothing here needs a server.
//!
//! [`convert`] rewrites a manifest to today's version. A version has a type of its own only where its fields differ
//! from today's, and versions of one shape share a type, as `apps/v1beta1` does with
//! [`extensions::v1beta1::Deployment`].
//!
//! ```
//! let old = serde_json::json!({"apiVersion": "extensions/v1beta1", "kind": "ReplicaSet",
//!     "spec": {"template": {"metadata": {"labels": {"app": "web"}}}}});
//! let new = keelson_removed_api::convert(old)?;
//! assert_eq!(new["apiVersion"], "apps/v1");
//! assert_eq!(new["spec"]["selector"]["matchLabels"]["app"], "web");
//! # Ok::<(), keelson_removed_api::ConvertError>(())
//! ```

mod catalog;
mod defaults;
#[rustfmt::skip]
mod generated;
mod history;
mod offline;
#[cfg(test)]
mod round_trip;
mod shapes;
mod third_party;
mod unstored;

pub use generated::*;
pub use offline::{ConvertError, convert};
pub use third_party::{APIVersion, ThirdPartyResource};
// What Keelson's server needs to serve these versions.
#[doc(hidden)]
pub use {
    catalog::{histories, scale_history},
    history::{History, Version},
    shapes::workloads::ROLLBACK_TO,
    unstored::{DeploymentRollback, ReplicationControllerDummy},
};

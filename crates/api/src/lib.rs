//! The built-in API types of Kubernetes 1.34, by group and version: [`core::v1::Pod`], [`apps::v1::Deployment`].
//!
//! Types have Go's zero values: a field is an `Option` only where absent differs from empty. Defaults and conversions
//! are implementations of the traits in [`keelson_apimachinery::scheme`].
//!
//! ```
//! use keelson_api::apps::v1::Deployment;
//! use keelson_apimachinery::scheme::Defaults;
//!
//! let mut web: Deployment = serde_json::from_str(r#"{"metadata": {"name": "web"}}"#)?;
//! web.set_defaults();
//! assert_eq!((web.spec.replicas, web.spec.strategy.type_.as_str()), (Some(1), "RollingUpdate"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod conversions;
mod defaults;
#[rustfmt::skip]
mod generated;
mod pod_spec;
mod policy_rule;
#[cfg(test)]
mod round_trip;

pub use conversions::autoscaling::metrics::{CarriedSpec as FlatMetricSpec, CarriedStatus as FlatMetricStatus};
pub use generated::*;

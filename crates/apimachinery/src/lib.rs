//! The Kubernetes object model. Nothing here does I/O or needs an async runtime.
//!
//! ```
//! use keelson_apimachinery::codec::json;
//! use keelson_apimachinery::meta::Unstructured;
//! use keelson_apimachinery::selector::Selector;
//! use keelson_apimachinery::yaml;
//!
//! let document = yaml::from_slice(b"{kind: Network, metadata: {name: office, labels: {tier: edge}}}")?;
//! let network: Unstructured = json::from_value(&document)?;
//! let selector: Selector = "tier in (edge, core), !retired".parse()?;
//! assert!(selector.matches_labels(&network.metadata.labels));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Lets the derive name this crate the same way inside it as outside.
extern crate self as keelson_apimachinery;

pub mod codec;
pub mod duration;
pub mod field;
#[doc(hidden)]
pub mod go_format;
pub mod jsonpath;
pub mod managed_fields;
pub mod meta;
pub mod names;
pub mod patch;
pub mod quantity;
pub mod reflect;
pub mod schema;
pub mod scheme;
pub mod selector;
pub mod status;
#[cfg(test)]
mod testing;
pub mod validation;
pub mod version;
pub mod yaml;

/// How deep a document may nest, in any format. Deeper input is refused, so that recursion over it is safe on a 2 MB
/// stack even in a debug build.
pub const MAX_DEPTH: usize = 200;

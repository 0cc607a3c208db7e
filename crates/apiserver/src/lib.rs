//! The generic API server. It registers no built-in kind.
//!
//! A kind is a type, a [`Strategy`](registry::Strategy) and a [`Resource`](registry::Resource) that is installed in a
//! [`Server`]. Servers delegate to one another, and an [`ApiService`] puts the filters in front of the first.
//! [`serving`] offers that service over TLS.

pub mod admission;
pub mod aggregation;
pub mod audit;
pub mod authentication;
pub mod authorization;
pub mod client;
mod context;
mod discovery;
mod endpoints;
mod environment;
mod etag;
mod filters;
mod flow_control;
pub mod handler;
mod health;
mod metrics;
pub mod negotiation;
mod notes;
pub mod openapi;
pub mod options;
pub mod outgoing;
pub mod registry;
mod request_info;
mod server;
mod service;
pub mod serving;
mod ttl_cache;
mod version;

pub use context::{Context, Options};
pub use environment::Environment;
pub use notes::Notes;
pub use request_info::RequestInfo;
pub use server::{GroupVersion, Server};
pub use service::{ApiService, Policies};
pub use version::KUBERNETES_VERSION;

/// The outcome of anything that may fail a request.
pub type Result<T, E = keelson_apimachinery::status::ApiError> = std::result::Result<T, E>;

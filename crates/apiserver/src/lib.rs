//! The generic API server. It registers no built-in kind.
//!
//! A kind is a type, a [`Strategy`](registry::Strategy) and a [`Resource`](registry::Resource) that is installed in a
//! [`Server`]. Servers delegate to one another, and an [`ApiService`] puts the filters in front of the first.
//! [`serving`] offers that service over TLS.
//!
//! ```
//! use std::sync::Arc;
//!
//! use keelson_apimachinery::field::FieldErrors;
//! use keelson_apimachinery::meta::{ObjectMeta, TypeMeta};
//! use keelson_apimachinery::reflect::Reflect;
//! use keelson_apiserver::registry::{Resource, Strategy};
//! use keelson_apiserver::{Context, Environment, Server};
//! use keelson_storage::MemoryStorage;
//!
//! #[derive(Clone, Default, PartialEq, Reflect)]
//! #[reflect(object, api_version = "example.com/v1", kind = "Note")]
//! struct Note {
//!     #[reflect(inline)]
//!     types: TypeMeta,
//!     #[reflect(name = "metadata", tag = 1)]
//!     metadata: ObjectMeta,
//! }
//!
//! impl keelson_apimachinery::scheme::Defaults for Note {}
//!
//! struct Rules;
//!
//! impl Strategy for Rules {
//!     type Object = Note;
//!
//!     fn validate(&self, _new: &Note, _old: Option<&Note>, _: &Context, _: &mut FieldErrors) {}
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let environment = Environment::new(Arc::new(MemoryStorage::new()));
//! let server = Server::new(&environment, None);
//! server.install(Resource::new("notes", Rules));
//! let served = server.group_version("example.com", "v1").ok_or("not served")?;
//! assert!(served.endpoints[0].verbs.contains(&"watch"));
//! # Ok(())
//! # }
//! ```

pub mod admission;
#[doc(hidden)]
pub mod aggregation;
pub mod audit;
pub mod authentication;
pub mod authorization;
pub mod client;
mod context;
mod discovery;
pub mod encryption;
mod endpoints;
mod environment;
mod etag;
mod filters;
mod flow_control;
pub mod handler;
mod health;
mod interceptor;
mod messages;
mod metrics;
#[doc(hidden)]
pub mod negotiation;
mod notes;
pub mod openapi;
pub mod options;
#[doc(hidden)]
pub mod outgoing;
pub mod registry;
mod request_info;
mod scheduling;
mod server;
mod service;
pub mod serving;
mod ttl_cache;
#[doc(hidden)]
pub mod upgrade;
mod version;

#[doc(hidden)]
pub use context::Initializing;
pub use context::{Context, Options};
pub use environment::Environment;
#[doc(hidden)]
pub use interceptor::Interceptor;
#[doc(hidden)]
pub use messages::join_messages;
pub use notes::Notes;
pub use request_info::RequestInfo;
pub use server::{GroupVersion, Server};
pub use service::{ApiService, Policies};
pub use version::KUBERNETES_VERSION;

/// The outcome of anything that may fail a request.
pub type Result<T, E = keelson_apimachinery::status::ApiError> = std::result::Result<T, E>;

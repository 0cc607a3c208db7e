//! CustomResourceDefinitions, and the resources that they define.
//!
//! [`server`] makes the link of the delegation chain that serves both. A custom resource goes through the same registry
//! as a built-in one: this crate supplies only its kind and its strategy, both made from the definition.
//!
//! ```
//! use std::sync::Arc;
//!
//! use keelson_apiserver::Environment;
//! use keelson_storage::MemoryStorage;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let environment = Environment::new(Arc::new(MemoryStorage::new()));
//! let server = keelson_apiextensions_apiserver::server(&environment, None);
//! // `ApiService::new(server, policies)` would answer requests with it.
//! let served = server.group_version("apiextensions.k8s.io", "v1").ok_or("not served")?;
//! assert!(served.endpoint("customresourcedefinitions", "status").is_some());
//! # Ok(())
//! # }
//! ```

mod controller;
mod definition;
mod resource;
mod schema;

use std::sync::Arc;

use keelson_apiserver::{Environment, Server};

/// Serves `apiextensions.k8s.io/v1` and every established definition, and passes other requests to `delegate`.
///
/// The stored definitions are served by the time the chain has started.
pub fn server(environment: &Arc<Environment>, delegate: Option<Arc<Server>>) -> Arc<Server> {
    let server = Server::new(environment, delegate);
    server.install(definition::resource());
    environment.on_start("crd-informer-synced", controller::start(Arc::clone(&server)));
    server
}

//! The built-in resources: `/api` and the built-in groups under `/apis`. A folder per group, a module per kind.
//!
//! ```
//! use std::sync::Arc;
//!
//! use keelson_apiserver::Environment;
//! use keelson_apiserver::options::flags;
//! use keelson_storage::MemoryStorage;
//!
//! #[derive(clap::Parser)]
//! struct Options {
//!     #[command(flatten)]
//!     built_in: keelson_kube_apiserver::Config,
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let options: Options = flags::parse(["server", "--service-cluster-ip-range=10.96.0.0/16"])?;
//! let environment = Environment::new(Arc::new(MemoryStorage::new()));
//! let server = keelson_kube_apiserver::server(&environment, &options.built_in, None);
//! let apps = server.group_version("apps", "v1").ok_or("not served")?;
//! assert!(apps.endpoint("deployments", "scale").is_some());
//! # Ok(())
//! # }
//! ```

mod access;
mod admission;
mod admissionregistration;
mod apps;
mod authentication;
mod authorization;
mod autoscaling;
mod batch;
mod cells;
mod certificates;
mod checks;
mod config;
mod connect;
mod coordination;
mod core;
mod discovery;
mod flowcontrol;
mod networking;
mod node;
mod policy;
mod rbac;
mod removed;
mod resource;
mod scheduling;
mod storage;

use std::sync::Arc;

pub use access::AccessOptions;
#[doc(hidden)]
pub use access::ServiceAccountOptions;
pub use admission::{AdmissionError, AdmissionOptions};
pub use config::Config;
use keelson_apiserver::{Environment, Server};
#[doc(hidden)]
pub use removed::serve_removed;

/// The server of the built-in resources. RBAC's kinds and the issuing of tokens come with [`AccessOptions::install`].
pub fn server(environment: &Arc<Environment>, config: &Config, delegate: Option<Arc<Server>>) -> Arc<Server> {
    let server = Server::new(environment, delegate);
    core::install(&server, config);
    connect::install(&server, &config.nodes);
    apps::install(&server, config);
    batch::install(&server, config);
    discovery::install(&server);
    networking::install(&server);
    authentication::install(&server);
    authorization::install(&server);
    admissionregistration::install(&server);
    autoscaling::install(&server);
    certificates::install(&server);
    coordination::install(&server);
    flowcontrol::install(&server);
    node::install(&server);
    policy::install(&server);
    resource::install(&server);
    scheduling::install(&server);
    storage::install(&server);
    server
}

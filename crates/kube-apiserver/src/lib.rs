//! The built-in resources: `/api` and the built-in groups under `/apis`. A folder per group, a module per kind.

mod apps;
mod batch;
mod cells;
mod checks;
mod config;
mod core;
mod discovery;
mod networking;
mod unimplemented;

use std::sync::Arc;

pub use config::Config;
pub use core::{CoreConfig, EndpointReconciler, ServiceRanges};
use keelson_apiserver::{Environment, Server};

/// The server of the built-in resources.
pub fn server(environment: &Arc<Environment>, config: &Config, delegate: Option<Arc<Server>>) -> Arc<Server> {
    let server = Server::new(environment, delegate);
    core::install(&server, config);
    apps::install(&server, config);
    batch::install(&server, config);
    discovery::install(&server);
    networking::install(&server);
    server
}

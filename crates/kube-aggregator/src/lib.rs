//! The head of the delegation chain. It stores APIServices, keeps one for each group version that the chain serves,
//! ranks them for discovery, and proxies those that name a Service.
//!
//! ```
//! use std::sync::Arc;
//!
//! use keelson_apiserver::{Environment, Server};
//! use keelson_storage::MemoryStorage;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let environment = Environment::new(Arc::new(MemoryStorage::new()));
//! let rest_of_the_chain = Server::new(&environment, None);
//! let head = keelson_kube_aggregator::server(&environment, rest_of_the_chain, &Default::default())?;
//! assert!(head.group_version("apiregistration.k8s.io", "v1").is_some());
//! # Ok(())
//! # }
//! ```

mod autoregister;
mod availability;
mod extension;
mod options;
mod priorities;
mod routes;
mod strategy;

use std::sync::Arc;
use std::time::Duration;

use keelson_api::apiregistration::v1::APIServiceSpec;
use keelson_apiserver::options::StartError;
use keelson_apiserver::{Environment, Server};
pub use options::AggregatorOptions;

/// How long background work waits after a failure.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// The aggregator, which passes on to `delegate` whatever no extension server has.
pub fn server(
    environment: &Arc<Environment>,
    delegate: Arc<Server>,
    options: &AggregatorOptions,
) -> Result<Arc<Server>, StartError> {
    let server = Server::new(environment, Some(delegate));
    server.install(strategy::resource());
    server.register(priorities::built_in());
    let settings = extension::Settings { identity: options.tls()?.identity, options: options.clone() };
    let changed = routes::start(environment, settings);
    autoregister::start(environment, changed);
    Ok(server)
}

/// The group version that an APIService stands for.
fn api_version(spec: &APIServiceSpec) -> String {
    if spec.group.is_empty() { spec.version.clone() } else { format!("{}/{}", spec.group, spec.version) }
}

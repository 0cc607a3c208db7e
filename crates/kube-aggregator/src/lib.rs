//! The head of the delegation chain. It stores APIServices, keeps one for each group version that the chain serves,
//! ranks them for discovery, and proxies those that name a Service.

mod autoregister;
mod availability;
mod extension;
mod priorities;
mod routes;
mod strategy;

use std::sync::Arc;
use std::time::Duration;

use keelson_api::apiregistration::v1::APIServiceSpec;
use keelson_apiserver::{Environment, Server};

/// How long background work waits after a failure.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// How the aggregator reaches extension servers. It has no `Debug`, since it may hold a key.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The certificate chain and key, in PEM, for which extension servers believe the `X-Remote-*` headers.
    pub proxy_identity: Option<(Vec<u8>, Vec<u8>)>,
}

/// The aggregator, which passes on to `delegate` whatever no extension server has.
pub fn server(environment: &Arc<Environment>, delegate: Arc<Server>, settings: Settings) -> Arc<Server> {
    let server = Server::new(environment, Some(delegate));
    server.install(strategy::resource());
    server.register(priorities::built_in());
    let changed = routes::start(environment, settings);
    autoregister::start(environment, changed);
    server
}

/// The group version that an APIService stands for.
fn api_version(spec: &APIServiceSpec) -> String {
    if spec.group.is_empty() { spec.version.clone() } else { format!("{}/{}", spec.group, spec.version) }
}

//! The objects of the core and networking groups that every cluster has. They are there when the server is ready, and
//! come back if they are deleted.

mod api_endpoints;
mod api_service;

use std::time::Duration;

use api_endpoints::ApiEndpoints;
use jiff::tz::TimeZone;
use keelson_api::core::v1::{ConfigMap, Namespace};
use keelson_apimachinery::meta::TypedObject;
use keelson_apiserver::client::Client;
use keelson_apiserver::{Environment, Result};

use crate::Config;

/// The namespace and name of the service through which pods reach the API.
pub(super) const API_SERVICE: (&str, &str) = ("default", "kubernetes");
const NAMESPACES: [&str; 4] = ["kube-system", "kube-public", "kube-node-lease", "default"];
/// Says since when the use of legacy service account tokens has been recorded.
const TOKEN_TRACKING: (&str, &str) = ("kube-system", "kube-apiserver-legacy-service-account-token-tracking");
const PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone)]
struct Keeper {
    client: Client,
    config: Config,
}

pub(super) fn keep(environment: &Environment, config: &Config) {
    let keeper = Keeper { client: environment.client().clone(), config: config.clone() };
    let (first, endpoints) = (keeper.clone(), ApiEndpoints::new(environment, config));
    // A webhook that refuses these writes must not keep the server from starting, or it could never be removed.
    environment.on_start("bootstrap-controller", async move {
        report(first.restore().await);
        report(api_service::retarget(&first.client, &first.config).await);
        Ok(())
    });
    if let Some(endpoints) = endpoints.clone() {
        environment.on_stop(async move { report(endpoints.withdraw().await) });
    }
    let leaving = environment.leaving();
    environment.spawn(async move {
        let rounds = async {
            loop {
                if let Some(endpoints) = &endpoints {
                    report(endpoints.reconcile().await);
                }
                tokio::time::sleep(PAUSE).await;
                report(keeper.restore().await);
            }
        };
        tokio::select! {
            () = rounds => {}
            () = leaving => {}
        }
        // If the shutdown has a delay, clients are to use it to turn elsewhere.
        if let Some(endpoints) = &endpoints {
            report(endpoints.withdraw().await);
        }
    });
}

fn report(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::warn!(%error, "cannot put a built-in object in place");
    }
}

impl Keeper {
    /// Writes that do not depend on one another run together, and so share a commit.
    async fn restore(&self) -> Result<()> {
        let client = &self.client;
        let namespaces = NAMESPACES.map(|name| ensure(client, Namespace::named(name), |_| {}));
        let (namespaces, ranges) = tokio::join!(
            futures::future::try_join_all(namespaces),
            api_service::ensure_ranges(client, self.config.core.service_cluster_ip_range)
        );
        namespaces?;
        let (service, tracking) =
            tokio::join!(api_service::ensure_service(client, &self.config), track_legacy_tokens(client));
        ranges.and(service).and(tracking)
    }
}

async fn track_legacy_tokens(client: &Client) -> Result<()> {
    let today = jiff::Timestamp::now().to_zoned(TimeZone::UTC).date();
    ensure(client, blank(TOKEN_TRACKING), |map: &mut ConfigMap| {
        if map.data.get("since").is_none_or(|since| since.parse::<jiff::civil::Date>().is_err()) {
            map.data.insert("since".into(), today.to_string());
        }
    })
    .await
}

fn blank<T: TypedObject>((namespace, name): (&str, &str)) -> T {
    let mut object = T::named(name);
    object.meta_mut().namespace = namespace.into();
    object
}

/// Applies `amend` to the stored object or, if there is none, creates `fresh` so amended. Losing a race is no failure:
/// the winner is another server with the same aim, or else the next round makes up for it.
async fn ensure<T: TypedObject>(client: &Client, fresh: T, amend: impl FnOnce(&mut T)) -> Result<()> {
    let api = client.api::<T>();
    let stored = api.find(&fresh.meta().namespace, &fresh.meta().name).await?;
    let mut wanted = stored.clone().unwrap_or(fresh);
    amend(&mut wanted);
    let written = match stored {
        Some(stored) if stored == wanted => return Ok(()),
        Some(_) => api.update(wanted).await,
        None => api.create(wanted).await,
    };
    match written {
        Err(error) if !error.is_already_exists() && !error.is_conflict() => Err(error),
        _ => Ok(()),
    }
}

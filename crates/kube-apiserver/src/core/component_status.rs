//! ComponentStatuses: the health of the store and of the components beside this server, asked for on each request.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use keelson_api::core::v1::{ComponentCondition, ComponentStatus};
use keelson_apimachinery::meta::{Object, TypedObject};
use keelson_apiserver::handler::{BoxError, full};
use keelson_apiserver::outgoing::{HttpsClient, TlsSettings};
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, View};
use keelson_apiserver::{Context, Environment, Result};
use keelson_storage::Storage;

/// Upstream's name for its first etcd server. Here it stands for any store.
const STORE: &str = "etcd-0";
/// The components beside this server, each with the URL of its health.
const COMPONENTS: [(&str, &str); 2] =
    [("controller-manager", "https://127.0.0.1:10257/healthz"), ("scheduler", "https://127.0.0.1:10259/healthz")];
const TIMEOUT: Duration = Duration::from_secs(20);

pub(super) fn resource(environment: &Environment) -> Resource {
    fn cell(status: &ComponentStatus, read: fn(&ComponentCondition) -> &str) -> String {
        status.conditions.first().map(read).unwrap_or_default().into()
    }
    let table = Table::named()
        .text("Status", "Whether it is healthy.", |status| {
            cell(status, |health| if health.status == "True" { "Healthy" } else { "Unhealthy" })
        })
        .text("Message", "What it said, or why it could not be asked.", |status| cell(status, |health| &health.message))
        .text("Error", "What went wrong.", |status| cell(status, |health| &health.error));
    let probes = Probes { storage: Arc::clone(environment.storage()) };
    Resource::view::<ComponentStatus>("componentstatuses", probes)
        .cluster_scoped()
        .short_names(&["cs"])
        .deprecated("v1 ComponentStatus is deprecated in v1.19+")
        .table(table)
}

struct Probes {
    storage: Arc<dyn Storage>,
}

#[async_trait]
impl View for Probes {
    async fn objects(&self, context: &Context) -> Result<Vec<Box<dyn Object>>> {
        let asked = COMPONENTS.into_iter().filter(|(name, _)| context.name().is_empty() || context.name() == *name);
        let probes: Vec<_> = asked
            .map(|(name, url)| async move {
                status(name, probe(url).await.map_err(|error| format!("Get {url:?}: {error}")))
            })
            .collect();
        let mut statuses = futures::future::join_all(probes).await;
        statuses.push(status(STORE, self.storage.health().await.map_err(|error| error.to_string())));
        Ok(statuses)
    }
}

/// The components make their own certificates, and are told nothing secret.
async fn probe(url: &str) -> Result<(), BoxError> {
    let client = HttpsClient::new(&TlsSettings { insecure: true, ..Default::default() })?;
    match client.fetch(http::Request::get(url).body(full(""))?, TIMEOUT).await?.status().as_u16() {
        200..400 => Ok(()),
        code => Err(format!("HTTP probe failed with statuscode: {code}").into()),
    }
}

fn status(name: &str, health: Result<(), String>) -> Box<dyn Object> {
    let (status, message) = health.map_or_else(|fault| ("False", fault), |()| ("True", "ok".into()));
    let condition =
        ComponentCondition { type_: "Healthy".into(), status: status.into(), message, error: String::new() };
    Box::new(ComponentStatus { conditions: vec![condition], ..ComponentStatus::named(name) })
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_component_is_healthy_if_it_answers_with_success() {
        for (code, fault) in [(200, None), (500, Some("HTTP probe failed with statuscode: 500"))] {
            let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let url = format!("http://{}/healthz", listener.local_addr().unwrap());
            let component = async {
                let (mut stream, _) = listener.accept().await.unwrap();
                stream.read_u8().await.unwrap();
                stream.write_all(format!("HTTP/1.1 {code} -\r\ncontent-length: 0\r\n\r\n").as_bytes()).await.unwrap();
                stream
            };
            let (health, _open) = tokio::join!(probe(&url), component);
            assert_eq!(health.err().map(|error| error.to_string()).as_deref(), fault);
        }
    }
}

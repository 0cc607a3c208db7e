//! `/metrics`, and `/metrics/slis` with just the health checks.

use std::collections::BTreeMap;

use async_trait::async_trait;
use keelson_apimachinery::status::ApiError;
use keelson_storage::{Freshness, ListRequest};
use prometheus::TextEncoder;

use super::process;
use crate::client::Client;
use crate::handler::{Handler, Request, Response, full, respond, text};
use crate::options::OperationOptions;
use crate::{Result, Server};

pub(crate) struct Page {
    client: Client,
    disabled: Vec<String>,
    started: jiff::Timestamp,
}

impl Page {
    pub(crate) fn new(client: &Client, options: &OperationOptions) -> Self {
        Self { client: client.clone(), disabled: options.disabled_metrics.clone(), started: jiff::Timestamp::now() }
    }
}

#[async_trait]
impl Handler for Page {
    async fn handle(&self, request: Request) -> Result<Response> {
        let head = self.client.head()?;
        let registry = &head.environment().metrics.registry;
        let mut families = match request.uri().path() {
            "/metrics" => {
                count_objects(&head).await?;
                [registry.gather(), process::gather(self.started)].concat()
            }
            "/metrics/slis" => {
                registry.gather().into_iter().filter(|family| family.name().starts_with("kubernetes_health")).collect()
            }
            _ => return Ok(text(404, "404 page not found\n")),
        };
        families.retain(|family| !self.disabled.iter().any(|name| name == family.name()));
        let page = TextEncoder::new().encode_to_string(&families).map_err(ApiError::internal)?;
        Ok(respond(200, prometheus::TEXT_FORMAT, full(page)))
    }
}

async fn count_objects(head: &Server) -> Result<()> {
    let (mut counts, mut counted) = (BTreeMap::new(), std::collections::HashSet::new());
    let served = head.group_versions();
    for endpoint in Vec::from_iter(served.iter().flat_map(|served| &served.endpoints)) {
        // Versions, and even groups, may share their objects.
        let Ok(store) = endpoint.store() else { continue };
        if counted.insert(&store.collection.prefix) {
            let first = ListRequest { limit: Some(1), freshness: Freshness::Any, ..ListRequest::default() };
            let page = store.collection.cache.list(first).await;
            let count = page.map_or(-1, |page| (page.items.len() as u64 + page.remaining.unwrap_or(0)).cast_signed());
            counts.insert(&endpoint.resource, count);
        }
    }
    let metrics = &head.environment().metrics;
    metrics.stored_objects.reset();
    metrics.resource_objects.reset();
    for (resource, count) in counts {
        metrics.stored_objects.with_label_values(&[resource.to_string()]).set(count);
        metrics.resource_objects.with_label_values(&[&resource.group, &resource.resource]).set(count);
    }
    Ok(())
}

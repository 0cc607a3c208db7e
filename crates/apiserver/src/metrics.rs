//! `/metrics`, under upstream's names. Each server has a registry of its own.

use async_trait::async_trait;
use keelson_apimachinery::status::ApiError;
use keelson_storage::ListRequest;
use prometheus::core::Collector;
use prometheus::{
    HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, TextEncoder,
};

use crate::client::Client;
use crate::handler::{Handler, Request, Response, full, respond};
use crate::{KUBERNETES_VERSION, Result};

const REQUEST_LABELS: [&str; 9] =
    ["code", "dry_run", "component", "group", "resource", "scope", "subresource", "verb", "version"];
/// Upstream's, which dashboards and alerts name.
const SECONDS: [f64; 23] = [
    0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0, 30.0,
    45.0, 60.0,
];

pub(crate) struct Metrics {
    pub(crate) registry: Registry,
    pub(crate) requests: IntCounterVec,
    pub(crate) request_duration: HistogramVec,
    pub(crate) long_running: IntGaugeVec,
    pub(crate) in_flight: IntGaugeVec,
    pub(crate) watch_events: IntCounterVec,
    pub(crate) storage_duration: HistogramVec,
    stored_objects: IntGaugeVec,
    pub(crate) audit_events: IntCounter,
    pub(crate) audit_errors: IntCounterVec,
}

pub(crate) fn registered<C: Collector + Clone + 'static>(registry: &Registry, metric: prometheus::Result<C>) -> C {
    let register = |metric: C| registry.register(Box::new(metric.clone())).map(|()| metric);
    metric.and_then(register).expect("the names below are well-formed and distinct")
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let registry = Registry::new();
        let counter =
            |name, help, labels: &[&str]| registered(&registry, IntCounterVec::new(Opts::new(name, help), labels));
        let gauge =
            |name, help, labels: &[&str]| registered(&registry, IntGaugeVec::new(Opts::new(name, help), labels));
        let seconds = |name, help, labels: &[&str]| {
            registered(&registry, HistogramVec::new(HistogramOpts::new(name, help).buckets(SECONDS.into()), labels))
        };
        gauge("kubernetes_build_info", "The version of the server.", &["git_version", "major", "minor"])
            .with_label_values(&[KUBERNETES_VERSION, "1", "34"])
            .set(1);
        Self {
            requests: counter("apiserver_request_total", "Requests that were answered.", &REQUEST_LABELS),
            request_duration: seconds(
                "apiserver_request_duration_seconds",
                "Time until the answer begins.",
                &REQUEST_LABELS[1..],
            ),
            long_running: gauge("apiserver_longrunning_requests", "Open watches and streams.", &REQUEST_LABELS[2..]),
            in_flight: gauge(
                "apiserver_current_inflight_requests",
                "Requests without an answer yet.",
                &["request_kind"],
            ),
            watch_events: counter(
                "apiserver_watch_events_total",
                "Events sent to watchers.",
                &["group", "resource", "version"],
            ),
            storage_duration: seconds(
                "etcd_request_duration_seconds",
                "Time of a write to the store.",
                &["group", "operation", "resource"],
            ),
            stored_objects: gauge("apiserver_storage_objects", "Stored objects, or -1 if unknown.", &["resource"]),
            audit_events: registered(&registry, IntCounter::new("apiserver_audit_event_total", "Audit events.")),
            audit_errors: counter("apiserver_audit_error_total", "Audit events that were lost.", &["plugin"]),
            registry,
        }
    }
}

/// Counts in a gauge for as long as it lives.
pub(crate) struct Held(IntGauge);

impl Held {
    pub(crate) fn new(gauge: IntGauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.dec();
    }
}

pub(crate) struct Page(pub(crate) Client);

#[async_trait]
impl Handler for Page {
    async fn handle(&self, _: Request) -> Result<Response> {
        let head = self.0.head()?;
        let metrics = &head.environment().metrics;
        let mut counts = Vec::new();
        for endpoint in head.group_versions().iter().flat_map(|served| &served.endpoints).collect::<Vec<_>>() {
            if endpoint.stored_as() == Some(&endpoint.api_version) {
                let first = ListRequest {
                    limit: Some(1),
                    freshness: keelson_storage::Freshness::Any,
                    ..ListRequest::default()
                };
                let page = endpoint.store()?.collection.cache.list(first).await;
                let count =
                    page.map_or(-1, |page| (page.items.len() as u64 + page.remaining.unwrap_or(0)).cast_signed());
                counts.push((endpoint.resource.to_string(), count));
            }
        }
        metrics.stored_objects.reset();
        counts.iter().for_each(|(resource, count)| metrics.stored_objects.with_label_values(&[resource]).set(*count));
        let text = TextEncoder::new().encode_to_string(&metrics.registry.gather()).map_err(ApiError::internal)?;
        Ok(respond(200, prometheus::TEXT_FORMAT, full(text)))
    }
}

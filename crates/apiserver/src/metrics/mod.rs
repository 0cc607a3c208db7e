//! `/metrics`, under upstream's names. Each server has a registry of its own.

mod page;
mod process;
mod routes;

use std::time::Instant;

use keelson_apimachinery::meta::GroupResource;
use keelson_storage::StorageError;
pub(crate) use page::Page;
use prometheus::core::Collector;
use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry,
};
pub(crate) use routes::{KnownSeries, Outcome, Route, Series};

use crate::KUBERNETES_VERSION;

const REQUEST_LABELS: [&str; 9] =
    ["code", "dry_run", "component", "group", "resource", "scope", "subresource", "verb", "version"];
const STORAGE_LABELS: [&str; 3] = ["group", "operation", "resource"];
/// Upstream's, which dashboards and alerts name.
const SECONDS: [f64; 23] = [
    0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0, 30.0,
    45.0, 60.0,
];
const WEBHOOK_SECONDS: [f64; 8] = [0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10.0, 25.0];
const BYTES: [f64; 7] = [1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

pub(crate) struct Metrics {
    pub(crate) registry: Registry,
    pub(crate) requests: IntCounterVec,
    pub(crate) request_duration: HistogramVec,
    pub(crate) own_duration: HistogramVec,
    pub(crate) response_sizes: HistogramVec,
    pub(crate) terminations: IntCounterVec,
    pub(crate) deprecated: IntGaugeVec,
    pub(crate) authentications: IntCounterVec,
    pub(crate) authorizations: IntCounterVec,
    pub(crate) webhook_duration: HistogramVec,
    pub(crate) handshake_errors: IntCounter,
    pub(crate) health: IntGaugeVec,
    pub(crate) health_checks: IntCounterVec,
    pub(crate) long_running: IntGaugeVec,
    pub(crate) reads_in_flight: IntGauge,
    pub(crate) writes_in_flight: IntGauge,
    pub(crate) watch_events: IntCounterVec,
    storage_duration: HistogramVec,
    storage_calls: IntCounterVec,
    storage_errors: IntCounterVec,
    stored_objects: IntGaugeVec,
    resource_objects: IntGaugeVec,
    pub(crate) audit: AuditMetrics,
}

#[derive(Clone)]
pub(crate) struct AuditMetrics {
    pub(crate) events: IntCounter,
    pub(crate) levels: IntCounterVec,
    pub(crate) errors: IntCounterVec,
    pub(crate) rejected: IntCounter,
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
        let plain = |name, help| registered(&registry, IntCounter::new(name, help));
        let histogram = |name, help, buckets: &[f64], labels: &[&str]| {
            registered(&registry, HistogramVec::new(HistogramOpts::new(name, help).buckets(buckets.into()), labels))
        };
        let seconds = |name, help, labels: &[&str]| histogram(name, help, &SECONDS, labels);
        gauge("kubernetes_build_info", "The version of the server.", &["git_version", "major", "minor"])
            .with_label_values(&[KUBERNETES_VERSION, "1", "34"])
            .set(1);
        let in_flight =
            gauge("apiserver_current_inflight_requests", "Requests without an answer yet.", &["request_kind"]);
        Self {
            requests: counter("apiserver_request_total", "Requests that were answered.", &REQUEST_LABELS),
            request_duration: seconds(
                "apiserver_request_duration_seconds",
                "Time until the answer begins.",
                &REQUEST_LABELS[1..],
            ),
            own_duration: histogram(
                "apiserver_request_sli_duration_seconds",
                "The same, without waits for webhooks and in queues.",
                &SECONDS[2..],
                &REQUEST_LABELS[2..],
            ),
            response_sizes: histogram(
                "apiserver_response_sizes",
                "Bytes in answers to reads.",
                &BYTES,
                &REQUEST_LABELS[2..],
            ),
            terminations: counter(
                "apiserver_request_terminations_total",
                "Requests that were refused with 429 or ended with 504.",
                &[&REQUEST_LABELS[..1], &REQUEST_LABELS[2..]].concat(),
            ),
            deprecated: gauge(
                "apiserver_requested_deprecated_apis",
                "1 for each deprecated API that was asked for.",
                &["group", "removed_release", "resource", "subresource", "version"],
            ),
            authentications: counter("authentication_attempts", "Authentications.", &["result"]),
            authorizations: counter("authorization_attempts_total", "Authorizations.", &["result"]),
            webhook_duration: histogram(
                "apiserver_admission_webhook_admission_duration_seconds",
                "Time of a call to an admission webhook.",
                &WEBHOOK_SECONDS,
                &["name", "operation", "rejected", "type"],
            ),
            handshake_errors: plain("apiserver_tls_handshake_errors_total", "TLS handshakes that failed."),
            health: gauge("kubernetes_healthcheck", "1 if a health check passed when it last ran.", &["name", "type"]),
            health_checks: counter("kubernetes_healthchecks_total", "Health checks.", &["name", "status", "type"]),
            long_running: gauge("apiserver_longrunning_requests", "Open watches and streams.", &REQUEST_LABELS[2..]),
            reads_in_flight: in_flight.with_label_values(&["readOnly"]),
            writes_in_flight: in_flight.with_label_values(&["mutating"]),
            watch_events: counter(
                "apiserver_watch_events_total",
                "Events sent to watchers.",
                &["group", "resource", "version"],
            ),
            storage_duration: seconds(
                "etcd_request_duration_seconds",
                "Time of a write to the store.",
                &STORAGE_LABELS,
            ),
            storage_calls: counter("etcd_requests_total", "Writes to the store.", &STORAGE_LABELS),
            storage_errors: counter("etcd_request_errors_total", "Writes that the store failed.", &STORAGE_LABELS),
            resource_objects: gauge(
                "apiserver_resource_objects",
                "Stored objects, or -1 if unknown.",
                &["group", "resource"],
            ),
            stored_objects: gauge("apiserver_storage_objects", "Stored objects, or -1 if unknown.", &["resource"]),
            audit: AuditMetrics {
                events: plain("apiserver_audit_event_total", "Audit events."),
                levels: counter("apiserver_audit_level_total", "Requests, by their audit level.", &["level"]),
                errors: counter("apiserver_audit_error_total", "Audit events that were lost.", &["plugin"]),
                rejected: plain("apiserver_audit_requests_rejected_total", "Requests refused for a lost audit event."),
            },
            registry,
        }
    }

    pub(crate) fn storage_call(&self, resource: &GroupResource, operation: &str) -> StorageCall {
        let labels = [&*resource.group, operation, &*resource.resource];
        self.storage_calls.with_label_values(&labels).inc();
        let duration = self.storage_duration.with_label_values(&labels);
        StorageCall { began: Instant::now(), duration, errors: self.storage_errors.with_label_values(&labels) }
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

/// A write to the store that is under way.
pub(crate) struct StorageCall {
    began: Instant,
    duration: Histogram,
    errors: IntCounter,
}

impl StorageCall {
    pub(crate) fn end<T>(self, outcome: Result<T, StorageError>) -> Result<T, StorageError> {
        self.duration.observe(self.began.elapsed().as_secs_f64());
        // A lost race is no fault of the store.
        if matches!(outcome, Err(StorageError::Unavailable(_) | StorageError::TooLarge)) {
            self.errors.inc();
        }
        outcome
    }
}

//! The series that count requests. Finding one by its labels costs more than counting, so each endpoint keeps its own.

use std::sync::Arc;

use http::StatusCode;
use parking_lot::RwLock;
use prometheus::{Histogram, IntCounter};

use super::Metrics;

/// The component, group, resource, scope, subresource, verb and version of a request.
pub(crate) type Route<'a> = [&'a str; 7];

/// The labels in which the requests to one endpoint differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub(crate) status: StatusCode,
    pub(crate) is_dry_run: bool,
    pub(crate) verb: &'static str,
    pub(crate) scope: &'static str,
    /// Whether the request has ended, which a watch or a stream that was accepted has not.
    pub(crate) is_timed: bool,
}

/// Where requests with one outcome are counted.
pub(crate) struct Series {
    pub(crate) requests: IntCounter,
    pub(crate) duration: Option<Histogram>,
    pub(crate) own_duration: Option<Histogram>,
    pub(crate) sizes: Option<Histogram>,
}

impl Series {
    pub(crate) fn of(metrics: &Metrics, route: &Route<'_>, outcome: Outcome) -> Arc<Self> {
        let Outcome { status, is_dry_run, verb, is_timed, .. } = outcome;
        let labels = [&[status.as_str(), if is_dry_run { "All" } else { "" }][..], route].concat();
        let is_weighed = is_timed && matches!(verb, "GET" | "LIST");
        Arc::new(Self {
            requests: metrics.requests.with_label_values(&labels),
            duration: is_timed.then(|| metrics.request_duration.with_label_values(&labels[1..])),
            own_duration: (is_timed && !is_dry_run).then(|| metrics.own_duration.with_label_values(route)),
            sizes: is_weighed.then(|| metrics.response_sizes.with_label_values(route)),
        })
    }
}

/// The series of one endpoint. A clone is for another route, and starts with none.
#[derive(Default)]
pub(crate) struct KnownSeries(RwLock<Vec<(Outcome, Arc<Series>)>>);

impl KnownSeries {
    pub(crate) fn get(&self, outcome: Outcome, make: impl FnOnce() -> Arc<Series>) -> Arc<Series> {
        let find = |all: &[(Outcome, Arc<Series>)]| all.iter().find(|known| known.0 == outcome).map(|it| it.1.clone());
        if let Some(known) = find(&self.0.read()) {
            return known;
        }
        let mut all = self.0.write();
        find(&all).unwrap_or_else(|| Arc::clone(&all.push_mut((outcome, make())).1))
    }
}

impl Clone for KnownSeries {
    fn clone(&self) -> Self {
        Self::default()
    }
}

//! Counts and times requests.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use http::header::CONTENT_TYPE;
use http_body::Body as _;
use http_body_util::BodyExt;
use prometheus::Histogram;

use super::{Filter, Next};
use crate::handler::{Request, Response, attached, header};
use crate::metrics::{Held, Outcome, Route, Series};
use crate::registry::Endpoint;
use crate::serving::Tether;
use crate::{Notes, RequestInfo, Result};

/// The paths other than resources that are counted by name.
const NAMED_PATHS: [&str; 4] = ["/healthz", "/livez", "/readyz", "/metrics"];

pub(super) struct Measure;

#[async_trait]
impl Filter for Measure {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let (info, metrics, arrived) = (next.info, next.metrics(), Instant::now());
        let (endpoint, notes) = (next.endpoint(), Arc::clone(attached::<Notes>(request.extensions())?));
        let (verb, tether) = (verb(&request, info), Tether::of(&request));
        if let Some(endpoint) = endpoint.as_ref().filter(|endpoint| endpoint.deprecation.is_some()) {
            note_deprecated(endpoint, &notes, next);
        }
        let of_its_kind = if request.method().is_safe() { &metrics.reads_in_flight } else { &metrics.writes_in_flight };
        let in_flight = Held::new(of_its_kind.clone());
        let response = next.run(request).await;
        drop(in_flight);

        let status =
            response.as_ref().map_or_else(|error| error.code().try_into().unwrap_or_default(), Response::status);
        let (is_dry_run, is_timed) = (info.parameter("dryRun").is_some(), !info.is_long_running() || response.is_err());
        let outcome = Outcome { status, is_dry_run, verb, scope: scope(info, verb), is_timed };
        let route = route(info, outcome, endpoint.is_some());
        let find = || Series::of(metrics, &route, outcome);
        let series = endpoint.map_or_else(find, |endpoint| endpoint.series.get(outcome, find));
        series.requests.inc();
        if matches!(status.as_u16(), 429 | 504) {
            metrics.terminations.with_label_values(&[&[status.as_str()][..], &route].concat()).inc();
        }
        let Some(duration) = &series.duration else {
            return Ok(tether.hold(response?, Held::new(metrics.long_running.with_label_values(&route))));
        };
        let elapsed = arrived.elapsed();
        duration.observe(elapsed.as_secs_f64());
        if let Some(own_duration) = &series.own_duration {
            own_duration.observe(elapsed.saturating_sub(notes.waited()).as_secs_f64());
        }
        match &series.sizes {
            Some(sizes) => Ok(weighed(response?, sizes)),
            None => response,
        }
    }
}

fn verb(request: &Request, info: &RequestInfo) -> &'static str {
    match &*info.verb {
        "watch" => "WATCH",
        _ if info.is_long_running() => "CONNECT",
        "get" => "GET",
        "list" => "LIST",
        "create" | "post" => "POST",
        "update" | "put" => "PUT",
        "patch" if header(request.headers(), CONTENT_TYPE).contains("apply-patch") => "APPLY",
        "patch" => "PATCH",
        "delete" | "deletecollection" => "DELETE",
        _ => "other",
    }
}

fn scope(info: &RequestInfo, verb: &str) -> &'static str {
    match verb {
        _ if info.names_object => "resource",
        "POST" => "resource",
        _ if info.in_namespace => "namespace",
        _ => "cluster",
    }
}

/// A label never holds text that a client chose, which would let the series grow without bound.
fn route(info: &RequestInfo, Outcome { verb, scope, .. }: Outcome, is_served: bool) -> Route<'_> {
    if !is_served {
        return ["", "", "", "", NAMED_PATHS.into_iter().find(|path| *path == info.path).unwrap_or(""), verb, ""];
    }
    ["apiserver", &info.group, &info.resource, scope, &info.subresource, verb, &info.version]
}

fn note_deprecated(endpoint: &Endpoint, notes: &Notes, next: Next<'_>) {
    let removal = endpoint.deprecation.as_deref().and_then(|warning| warning.split_once("unavailable in v"));
    let release = removal.and_then(|(_, rest)| rest.split_once('+')).map_or("", |(release, _)| release);
    let RequestInfo { group, resource, subresource, version, .. } = next.info;
    next.metrics().deprecated.with_label_values(&[group.as_str(), release, resource, subresource, version]).set(1);
    notes.annotate("k8s.io/deprecated", "true");
    if !release.is_empty() {
        notes.annotate("k8s.io/removed-release", release);
    }
}

fn weighed(response: Response, sizes: &Histogram) -> Response {
    if let Some(bytes) = response.size_hint().exact() {
        sizes.observe(bytes as f64);
        return response;
    }
    let mut scale = Scale { sizes: sizes.clone(), bytes: 0 };
    response.map(|body| body.map_frame(move |frame| scale.pass(frame)).boxed_unsync())
}

/// Observes the size of a streamed body when that ends.
struct Scale {
    sizes: Histogram,
    bytes: usize,
}

impl Scale {
    fn pass(&mut self, frame: http_body::Frame<bytes::Bytes>) -> http_body::Frame<bytes::Bytes> {
        self.bytes += frame.data_ref().map_or(0, bytes::Bytes::len);
        frame
    }
}

impl Drop for Scale {
    fn drop(&mut self) {
        self.sizes.observe(self.bytes as f64);
    }
}

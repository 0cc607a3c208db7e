//! What every request passes through, a module per filter.

mod access;
mod audit;
mod catch_panic;
mod compress;
mod deadline;
mod flow_control;
mod impersonate;
mod max_in_flight;
mod measure;
mod retry_elsewhere;
mod seats;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use compress::{Large, THRESHOLD as COMPRESSION_THRESHOLD, accepts_gzip};
use http::HeaderValue;
use http::header::{CACHE_CONTROL, STRICT_TRANSPORT_SECURITY, WARNING};

pub(crate) use self::seats::UntilDelegated;
use crate::flow_control::FlowControl;
use crate::handler::{Request, Response, header};
use crate::metrics::Metrics;
use crate::negotiation::Format;
use crate::registry::Endpoint;
use crate::service::Assembly;
use crate::{Environment, Notes, Policies, RequestInfo, Result};

const AUDIT_ID: http::HeaderName = http::HeaderName::from_static("audit-id");
const FLOW_UIDS: [http::HeaderName; 2] = [
    http::HeaderName::from_static("x-kubernetes-pf-flowschema-uid"),
    http::HeaderName::from_static("x-kubernetes-pf-prioritylevel-uid"),
];

/// The filters, in the order in which a request meets them.
pub(crate) fn in_order(policies: &Policies, environment: &Environment) -> Vec<Box<dyn Filter>> {
    let Policies { authenticator, authorizer, auditor, request_timeout, max_in_flight: (reads, writes), .. } = policies;
    let mut filters: Vec<Box<dyn Filter>> = vec![
        Box::new(catch_panic::CatchPanic),
        Box::new(measure::Measure),
        Box::new(compress::Compress),
        // Ahead of authentication, which may call a webhook.
        Box::new(deadline::Deadline(*request_timeout)),
        Box::new(access::Authenticate(Arc::clone(authenticator), auditor.clone())),
    ];
    if policies.operation.shutdown_send_retry_after {
        filters.push(Box::new(retry_elsewhere::RetryElsewhere));
    }
    // Ahead of impersonation, to record the real caller.
    filters.extend(auditor.clone().map(|auditor| Box::new(audit::Audit(auditor)) as _));
    filters.push(Box::new(impersonate::Impersonate(Arc::clone(authorizer))));
    filters.push(match policies.priority_and_fairness {
        true => Box::new(flow_control::PriorityAndFairness(FlowControl::start(environment, reads + writes))),
        false => Box::new(max_in_flight::MaxInFlight::new(*reads, *writes)),
    });
    filters.push(Box::new(access::Authorize(Arc::clone(authorizer))));
    filters
}

#[async_trait]
pub(crate) trait Filter: Send + Sync {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response>;
}

/// The remaining filters, and the chain behind them.
#[derive(Clone, Copy)]
pub(crate) struct Next<'a> {
    assembly: &'a Arc<Assembly>,
    filters: &'a [Box<dyn Filter>],
    pub(crate) info: &'a RequestInfo,
}

impl<'a> Next<'a> {
    pub(crate) fn run(self, request: Request) -> futures::future::BoxFuture<'a, Result<Response>> {
        match self.filters.split_first() {
            Some((filter, filters)) => filter.apply(request, Next { filters, ..self }),
            None => Box::pin(self.assembly.route(request)),
        }
    }

    fn metrics(self) -> &'a Metrics {
        &self.assembly.environment.metrics
    }

    /// The endpoint that the URL names, if there is one.
    fn endpoint(self) -> Option<Arc<Endpoint>> {
        let served = self.assembly.head.group_version(&self.info.group, &self.info.version)?;
        served.endpoint(&self.info.resource, &self.info.subresource).cloned()
    }
}

/// Runs the filters, and turns an error into its response.
pub(crate) async fn serve(assembly: &Arc<Assembly>, info: Arc<RequestInfo>, mut request: Request) -> Response {
    let notes = Arc::new(Notes::new(header(request.headers(), AUDIT_ID)));
    request.extensions_mut().insert(Arc::clone(&info));
    request.extensions_mut().insert(Arc::clone(&notes));
    let error_format = Format::negotiate(request.headers(), &info).ok();
    let outcome = Next { assembly, filters: &assembly.filters, info: &info }.run(request).await;
    let mut response = outcome.unwrap_or_else(|error| {
        if error.code() == 500 {
            tracing::warn!(verb = info.verb, path = ?info.path, "A request failed");
        }
        Format::respond_with_status(error_format, error.status())
    });
    tracing::debug!(verb = info.verb, path = ?info.path, status = response.status().as_u16(), "Served a request");
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache, private"));
    headers.extend(assembly.policies.operation.transport_security().map(|value| (STRICT_TRANSPORT_SECURITY, value)));
    if let Ok(mut id) = HeaderValue::from_str(notes.id()) {
        // Keeps it out of HTTP/2's table of headers, where it would only displace those that do repeat.
        id.set_sensitive(true);
        headers.insert(AUDIT_ID, id);
    }
    headers.extend(FLOW_UIDS.into_iter().zip(notes.flow_uids().into_iter().flatten().cloned()));
    for warning in notes.take_warnings().iter().filter_map(|warning| warning_header(warning)) {
        headers.append(WARNING, warning);
    }
    response
}

/// As upstream, a warning with a control character is not sent.
fn warning_header(text: &str) -> Option<HeaderValue> {
    let escaped = (!text.contains(char::is_control)).then(|| text.replace('\\', "\\\\").replace('"', "\\\""))?;
    HeaderValue::try_from(format!("299 - \"{escaped}\"").into_bytes()).ok()
}

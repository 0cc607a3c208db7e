//! What every request passes through, a module per filter.

mod access;
mod catch_panic;
mod compress;
mod deadline;
mod impersonate;

use std::sync::Arc;

use async_trait::async_trait;
pub(crate) use compress::{Large, THRESHOLD as COMPRESSION_THRESHOLD, accepts_gzip};
use http::HeaderValue;
use http::header::{CACHE_CONTROL, WARNING};

use crate::handler::{Request, Response};
use crate::negotiation::Format;
use crate::service::Assembly;
use crate::{Notes, Policies, RequestInfo, Result};

/// The filters, in the order in which a request meets them.
pub(crate) fn in_order(policies: &Policies) -> Vec<Box<dyn Filter>> {
    vec![
        Box::new(catch_panic::CatchPanic),
        Box::new(compress::Compress),
        // Ahead of authentication, which may call a webhook.
        Box::new(deadline::Deadline(policies.request_timeout)),
        Box::new(access::Authenticate(Arc::clone(&policies.authenticator))),
        Box::new(impersonate::Impersonate(Arc::clone(&policies.authorizer))),
        Box::new(access::Authorize(Arc::clone(&policies.authorizer))),
    ]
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
}

/// Reads the URL, runs the filters, and turns an error into its response.
pub(crate) async fn serve(assembly: &Arc<Assembly>, mut request: Request) -> Response {
    let info = Arc::new(RequestInfo::parse(request.method(), request.uri()));
    let notes = Arc::new(Notes::default());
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

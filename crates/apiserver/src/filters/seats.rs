//! How long a request keeps its seats: for as long as this server works on it, and not while others make it wait.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use http::HeaderValue;
use http::header::RETRY_AFTER;
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::sync::oneshot;

use super::Next;
use crate::Result;
use crate::handler::{Body, Request, Response, holding, streamed, text};

/// How long an answer that is being sent keeps its seats at most. A client that stops reading causes no work, and must
/// not use up the patience of those who wait behind it.
const LONGEST_SENDING: Duration = Duration::from_secs(5);

/// In a request's extensions, seats that are given up when it is passed on to another server.
#[derive(Clone)]
pub(crate) struct UntilDelegated {
    _seats: Arc<dyn Send + Sync>,
}

pub(super) fn refusal() -> Response {
    let mut response = text(429, "Too many requests, please try again later.\n");
    response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    response
}

pub(super) async fn serve(seats: impl Send + Sync + 'static, mut request: Request, next: Next<'_>) -> Result<Response> {
    if next.assembly.head.registrations().remote_of(&next.info.path).is_some() {
        request.extensions_mut().insert(UntilDelegated { _seats: Arc::new(seats) });
        return next.run(request).await;
    }
    let response = next.run(request).await?;
    if response.size_hint().exact().is_some() {
        return Ok(response);
    }
    // A long list is encoded while it is sent. The timer is a task, since nothing polls a body that is not being read.
    let (sending, sent) = oneshot::channel::<()>();
    tokio::spawn(async move {
        tokio::time::timeout(LONGEST_SENDING, sent).await.ok();
        drop(seats);
    });
    Ok(response.map(|body| if next.info.verb == "watch" { until_idle(body, sending) } else { holding(body, sending) }))
}

/// A watch needs its seats only until it has caught up.
fn until_idle(events: Body, guard: oneshot::Sender<()>) -> Body {
    let (mut chunks, mut guard) = (events.into_data_stream(), Some(guard));
    streamed(futures::stream::poll_fn(move |task| {
        let next = chunks.poll_next_unpin(task);
        guard.take_if(|_| next.is_pending());
        next
    }))
}

//! A request that is refused before its body is read must not cost the client its connection, or the answer.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;

use crate::handler::{BoxError, MAX_BODY_BYTES, Request};

const DISCARD_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn wrap(request: http::Request<Incoming>) -> Request {
    match request.version() == http::Version::HTTP_2 || request.is_end_stream() {
        true => request.map(|body| body.map_err(BoxError::from).boxed_unsync()),
        false => request.map(|body| Discarding(Some(body)).boxed_unsync()),
    }
}

/// When dropped, reads on to the end of the body, within limits. hyper would close an HTTP/1.1 connection instead.
struct Discarding(Option<Incoming>);

impl Body for Discarding {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Some(body) = &mut self.0 else { return Poll::Ready(None) };
        let frame = std::task::ready!(Pin::new(body).poll_frame(task));
        if frame.is_none() {
            self.0 = None;
        }
        Poll::Ready(frame.map(|frame| frame.map_err(BoxError::from)))
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map_or_else(|| SizeHint::with_exact(0), Incoming::size_hint)
    }
}

impl Drop for Discarding {
    fn drop(&mut self) {
        if let (Some(body), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            let mut rest = Limited::new(body, MAX_BODY_BYTES);
            runtime.spawn(async move {
                let discard = async { while let Some(Ok(_)) = rest.frame().await {} };
                tokio::time::timeout(DISCARD_TIMEOUT, discard).await.ok();
            });
        }
    }
}

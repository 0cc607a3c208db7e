//! A request that is not long-running ends in time, and so does the sending of its answer.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use futures::task::AtomicWaker;
use http_body::Body as _;
use http_body_util::{BodyDataStream, BodyExt};
use keelson_apimachinery::duration;
use keelson_apimachinery::status::ApiError;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::{Filter, Next};
use crate::handler::{Body, Request, Response, holding, streamed};
use crate::{RequestInfo, Result};

const LATE: &str = "request did not complete within the allotted timeout";

pub(super) struct Deadline(pub(super) Duration);

#[async_trait]
impl Filter for Deadline {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        if next.info.is_long_running() {
            return next.run(request).await;
        }
        let (limit, arrived) = (allowed(next.info, self.0)?, Instant::now());
        let response =
            tokio::time::timeout(limit, next.run(request)).await.map_err(|_| ApiError::timeout(LATE, 0))??;
        Ok(match response.size_hint().exact() {
            Some(_) => response,
            None => response.map(|body| expiring(body, limit.saturating_sub(arrived.elapsed()))),
        })
    }
}

/// How long a request may take: what its `timeout` asks for, up to `longest`.
pub(super) fn allowed(info: &RequestInfo, longest: Duration) -> Result<Duration> {
    let asked = info.parameter("timeout").filter(|text| !text.is_empty()).map(duration::parse).transpose();
    let asked = asked
        .map_err(|error| ApiError::bad_request(format!("invalid timeout specified in the request URL - {error}")))?;
    Ok(asked.filter(|asked| asked.is_positive()).map_or(longest, |asked| asked.unsigned_abs().min(longest)))
}

struct Expiring {
    chunks: Mutex<Option<BodyDataStream<Body>>>,
    reader: AtomicWaker,
}

/// `body`, which breaks off after `limit`. A task frees what it holds then, even if the client has stopped reading.
fn expiring(body: Body, limit: Duration) -> Body {
    let shared = Arc::new(Expiring { chunks: Mutex::new(Some(body.into_data_stream())), reader: AtomicWaker::new() });
    let (watched, (sending, sent)) = (Arc::downgrade(&shared), oneshot::channel::<()>());
    tokio::spawn(async move {
        if let (Err(_), Some(late)) = (tokio::time::timeout(limit, sent).await, watched.upgrade()) {
            late.chunks.lock().take();
            late.reader.wake();
        }
    });
    let chunks = futures::stream::poll_fn(move |task| {
        shared.reader.register(task.waker());
        let mut chunks = shared.chunks.lock();
        chunks.as_mut().map_or_else(|| Poll::Ready(Some(Err(LATE.into()))), |chunks| chunks.poll_next_unpin(task))
    });
    holding(streamed(chunks), sending)
}

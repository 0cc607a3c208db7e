//! HTTP on one connection.

use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio::net::TcpStream;
use tokio::task::JoinError;
use tokio_rustls::server::TlsStream;
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::cork::Corked;
use super::streams::{Arrivals, Streams};
use super::{Peer, Tether, request_body};
use crate::handler::{BoxError, Response};
use crate::options::OperationOptions;
use crate::{ApiService, RequestInfo};

/// How long an HTTP/1.1 connection may be idle, or an HTTP/2 one silent before it is pinged.
const IDLE_TIMEOUT: Duration = Duration::from_secs(90);
const MAX_HEADER_BYTES: u32 = 1 << 20;
const MAX_HEADERS: usize = 1000;
/// What one HTTP/2 stream may have encoded ahead of its client.
const SEND_BUFFER_BYTES: usize = 128 << 10;

/// Serves requests until the client leaves, `cut_off` is cancelled or, once `closing` is, those under way are answered.
/// The future is boxed because the compiler cannot prove it `Send` from inside an async function.
pub(super) fn exchange(
    stream: TlsStream<TcpStream>,
    address: SocketAddr,
    service: ApiService,
    closing: CancellationToken,
    cut_off: CancellationToken,
) -> BoxFuture<'static, Result<(), BoxError>> {
    let certificates = stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
    let (peer, (tether, anchor)) = (Arc::new(Peer { address, certificates }), Tether::new());
    let [mut closed, mut cut_off] = [closing.clone(), cut_off].map(|token| Box::pin(token.cancelled_owned().fuse()));
    let arrivals = Arrivals::default();
    let http = settings(service.operation(), arrivals.clone());
    // Each request that has no answer yet holds a clone, as does the function below.
    let unanswered = Arc::new(());
    let tally = Arc::downgrade(&unanswered);
    let answer = hyper::service::service_fn(move |mut request: http::Request<Incoming>| {
        request.extensions_mut().insert(Arc::clone(&peer));
        if request.version() != http::Version::HTTP_2 {
            request.extensions_mut().insert(tether.clone());
        } else if fastrand::f64() < service.operation().goaway_chance {
            closing.cancel();
        }
        let unanswered = Arc::clone(&unanswered);
        answer(&service, request).inspect(move |_| drop(unanswered))
    });
    let (stream, cork) = Corked::new(stream);
    // The stream outlives this connection if it is upgraded, and takes the anchor with it.
    let stream = InspectReader::new(stream, move |_: &[u8]| {
        let _ = &anchor;
    });
    let mut connection = Box::pin(http.serve_connection_with_upgrades(TokioIo::new(stream), answer).into_owned());
    let (mut streams, mut has_waited) = (Streams::new(arrivals), false);
    Box::pin(std::future::poll_fn(move |task| {
        // Letting the other tasks go first gives this connection's other answers the chance to go out together.
        if cork.is_some() && tally.strong_count() > 2 && !std::mem::replace(&mut has_waited, true) {
            task.waker().wake_by_ref();
            return Poll::Pending;
        }
        has_waited = false;
        if let Some(signals) = &mut streams.signalled() {
            if cut_off.poll_unpin(signals).is_ready() {
                return Poll::Ready(Ok(()));
            }
            if closed.poll_unpin(signals).is_ready() {
                connection.as_mut().graceful_shutdown();
                streams.connection_waker().wake_by_ref();
            }
        }
        let progress = streams.poll(task, |task| connection.as_mut().poll(task));
        match cork.as_ref().map(|cork| cork.pull(&mut Context::from_waker(streams.connection_waker()))) {
            Some(Err(error)) if progress.is_pending() => Poll::Ready(Err(error.into())),
            _ => progress,
        }
    }))
}

/// What may take long gets a task of its own, so that one connection can use all cores and no stream holds up another.
fn answer(
    service: &ApiService,
    request: http::Request<Incoming>,
) -> impl Future<Output = Result<Response, JoinError>> + use<> {
    let info = RequestInfo::parse(request.method(), request.uri());
    let is_light = info.is_resource() && matches!(&*info.verb, "get" | "watch");
    let stays = is_light || request.version() != http::Version::HTTP_2;
    let answer = service.answer(info, request_body::wrap(request));
    if stays { answer.map(Ok).left_future() } else { AbortOnDropHandle::new(tokio::spawn(answer)).right_future() }
}

fn settings(options: &OperationOptions, arrivals: Arrivals) -> auto::Builder<Arrivals> {
    let mut http = auto::Builder::new(arrivals);
    http.http1()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .title_case_headers(true)
        .max_headers(MAX_HEADERS)
        .max_buf_size(MAX_HEADER_BYTES as usize);
    http.http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(IDLE_TIMEOUT)
        .max_header_list_size(MAX_HEADER_BYTES)
        .max_concurrent_streams(options.max_streams())
        .max_send_buf_size(SEND_BUFFER_BYTES);
    http
}

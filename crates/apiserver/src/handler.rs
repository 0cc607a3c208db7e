//! Requests, responses, and what turns one into the other.

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{Stream, StreamExt, TryFutureExt};
use http::header::{CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderMap, HeaderValue, StatusCode};
use http_body::Frame;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Collected, Full, LengthLimitError, Limited, StreamBody};
use keelson_apimachinery::status::ApiError;
pub use keelson_storage::BoxError;

use crate::Result;

/// The most bytes in the body of a request.
pub const MAX_BODY_BYTES: usize = 3 << 20;

/// The body of a request or a response.
pub type Body = UnsyncBoxBody<Bytes, BoxError>;
/// A request. Behind the filters its extensions hold `Arc`s of its [`RequestInfo`](crate::RequestInfo),
/// [`User`](crate::authentication::User) and [`Notes`](crate::Notes).
pub type Request = http::Request<Body>;
/// A response.
pub type Response = http::Response<Body>;

/// Serves requests.
#[async_trait]
pub trait Handler: Send + Sync {
    /// The answer. An error is sent as a `Status`, in a format that the client accepts.
    async fn handle(&self, request: Request) -> Result<Response>;
}

/// A body that is all there.
pub fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(BoxError::from).boxed_unsync()
}

/// A body that is produced as the client reads it. An error breaks off the response.
pub fn streamed(chunks: impl Stream<Item = Result<Bytes, BoxError>> + Send + 'static) -> Body {
    StreamBody::new(chunks.map(|chunk| chunk.map(Frame::data))).boxed_unsync()
}

/// `body`, which keeps `guard` alive until it is sent or abandoned.
pub(crate) fn holding(body: Body, guard: impl Send + 'static) -> Body {
    body.map_frame(move |frame| {
        let _ = &guard;
        frame
    })
    .boxed_unsync()
}

/// A response with this status code and content type.
pub fn respond(code: u16, content_type: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    // With room for those that the filters add.
    *response.headers_mut() = HeaderMap::with_capacity(8);
    *response.status_mut() = StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// A response of plain text.
pub fn text(code: u16, text: impl Into<Bytes>) -> Response {
    let mut response = respond(code, "text/plain; charset=utf-8", full(text));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// The value of a header, which is empty if it is missing or not ASCII.
pub fn header(headers: &HeaderMap, name: impl http::header::AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

/// Reads a whole body of at most [`MAX_BODY_BYTES`].
pub async fn read_body(body: Body) -> Result<Bytes> {
    match collect(body, MAX_BODY_BYTES).await {
        Ok(bytes) => Ok(bytes),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(ApiError::too_large(format_args!("limit is {MAX_BODY_BYTES}")))
        }
        Err(error) => Err(ApiError::bad_request(format_args!("cannot read the request body: {error}"))),
    }
}

/// The future is boxed because the compiler cannot prove `Send` for one that holds a [`Limited`] body.
pub(crate) fn collect(body: Body, limit: usize) -> BoxFuture<'static, Result<Bytes, BoxError>> {
    Box::pin(Limited::new(body, limit).collect().map_ok(Collected::to_bytes))
}

/// 404 for a path that names no resource.
pub fn unknown_resource() -> ApiError {
    without_subject(404, "NotFound", "the server could not find the requested resource")
}

/// 405 for a path that does not take the method.
pub fn method_not_allowed() -> ApiError {
    without_subject(405, "MethodNotAllowed", "the server does not allow this method on the requested resource")
}

/// An error whose details are present but empty, as upstream sends them when no object is concerned.
pub(crate) fn without_subject(code: u16, reason: &str, message: &str) -> ApiError {
    let mut error = ApiError::new(code, reason, message);
    error.details_mut();
    error
}

/// What the filters attached to the request.
pub fn attached<T: Send + Sync + 'static>(extensions: &http::Extensions) -> Result<&std::sync::Arc<T>> {
    extensions.get().ok_or_else(|| ApiError::internal("the request did not pass through the filters"))
}

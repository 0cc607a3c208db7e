//! Answers that a client may have cached.

use http::header::{ETAG, IF_NONE_MATCH};
use http::{HeaderMap, HeaderValue, StatusCode};
use ring::digest::{SHA256, digest};

use crate::handler::{Response, full, header};

/// A name for this content.
pub(crate) fn hash(content: &[u8]) -> String {
    digest(&SHA256, content).as_ref().iter().map(|byte| format!("{byte:02X}")).collect()
}

/// 304 if the client has the content with this hash, and else `answer`.
pub(crate) fn conditional(request: &HeaderMap, hash: &str, answer: impl FnOnce() -> Response) -> Response {
    let tag = format!("\"{hash}\"");
    let is_cached = header(request, IF_NONE_MATCH).split(',').any(|sent| sent.trim().trim_start_matches("W/") == tag);
    let mut response = if is_cached { Response::new(full("")) } else { answer() };
    if is_cached {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
    }
    response.headers_mut().extend(HeaderValue::try_from(tag).map(|tag| (ETAG, tag)));
    response
}

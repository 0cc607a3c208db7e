//! Large answers are compressed for clients that accept it.

use std::io::Write;

use async_trait::async_trait;
use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use futures::StreamExt;
use http::HeaderValue;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, VARY};
use http_body::Body as _;
use http_body_util::BodyExt;

use super::{Filter, Next};
use crate::Result;
use crate::handler::{Body, BoxError, Request, Response, header, streamed};

/// Below this many bytes, compressing costs more than it saves.
pub(crate) const THRESHOLD: usize = 128 << 10;

/// Marks a streamed response that will pass the threshold.
#[derive(Clone, Copy)]
pub(crate) struct Large;

pub(super) struct Compress;

#[async_trait]
impl Filter for Compress {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let accepted = accepts_gzip(request.headers());
        let mut response = next.run(request).await?;
        let large = response.extensions().get::<Large>().is_some() || response.size_hint().lower() > THRESHOLD as u64;
        if !accepted || !large || next.info.is_long_running() || response.headers().contains_key(CONTENT_ENCODING) {
            return Ok(response);
        }
        let headers = response.headers_mut();
        headers.remove(CONTENT_LENGTH);
        headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        headers.append(VARY, HeaderValue::from_static("Accept-Encoding"));
        Ok(response.map(gzip))
    }
}

pub(crate) fn accepts_gzip(headers: &http::HeaderMap) -> bool {
    header(headers, ACCEPT_ENCODING).split(',').any(|coding| coding.trim() == "gzip")
}

fn gzip(body: Body) -> Body {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let chunks_then_end = body.into_data_stream().map(Some).chain(futures::stream::iter([None]));
    streamed(chunks_then_end.map(move |chunk| -> Result<Bytes, BoxError> {
        match chunk {
            Some(chunk) => encoder.write_all(&chunk?)?,
            None => encoder.try_finish()?,
        }
        Ok(std::mem::take(encoder.get_mut()).into())
    }))
}

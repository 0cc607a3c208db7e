//! `/openapi/v2` and `/openapi/v3`, from the endpoints and their types. Nothing is built until it is asked for.

mod definitions;
mod document;
mod library;
mod operation;
mod parts;
mod paths;
mod protobuf;

use std::collections::HashMap;
use std::io::Read;
use std::sync::Arc;

use flate2::read::GzDecoder;
use http::header::{CACHE_CONTROL, CONTENT_ENCODING, LOCATION, VARY};
use http::{HeaderMap, HeaderValue};
use keelson_apimachinery::status::ApiError;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::Mutex;

use self::document::Document;
use self::library::{Edition, Library};
use crate::filters::accepts_gzip;
use crate::handler::{Response, full, respond};
use crate::negotiation::{Clause, JSON, not_acceptable};
use crate::{RequestInfo, Result, Server, etag};

const V2_PROTOBUF: &str = "application/com.github.proto-openapi.spec.v2.v1.0+protobuf";
/// What kubectl asks for. It is no valid media type, so the answer has the one above.
const V2_PROTOBUF_ASKED: &str = "application/com.github.proto-openapi.spec.v2@v1.0+protobuf";

/// The texts that `kubectl explain` shows: by the name of a schema, such as `io.k8s.api.core.v1.Pod`, and then by the
/// name of a field, which is empty for the type itself.
pub type Descriptions = HashMap<String, HashMap<String, String>>;

/// Serves the documents. One is built at a time, away from the threads that serve requests.
#[derive(Default)]
pub(crate) struct OpenApi(Arc<Mutex<Library>>);

impl OpenApi {
    /// The answer, unless the path is none of OpenAPI's.
    pub(crate) async fn serve(
        &self,
        head: &Arc<Server>,
        info: &RequestInfo,
        headers: &HeaderMap,
    ) -> Result<Option<Response>> {
        let name = match info.path.trim_end_matches('/') {
            "/openapi/v2" => {
                let (media_type, encode): (_, fn(&Document) -> Vec<u8>) =
                    match choose(headers, &[JSON, V2_PROTOBUF, V2_PROTOBUF_ASKED])? {
                        JSON => (JSON, Document::to_v2),
                        _ => (V2_PROTOBUF, Document::to_v2_protobuf),
                    };
                let edition = self.consult(head, move |library, head| library.v2(head, media_type, encode)).await?;
                return Ok(Some(send(&edition, media_type, headers)));
            }
            "/openapi/v3" => {
                let index = self.consult(head, Library::v3_index).await?;
                return Ok(Some(respond(200, "text/plain; charset=utf-8", full(index.to_string()))));
            }
            path => match path.strip_prefix("/openapi/v3/") {
                Some(name) => name.to_owned(),
                None => return Ok(None),
            },
        };
        choose(headers, &[JSON])?;
        let Some(edition) = self.consult(head, move |library, head| library.v3(head, &name)).await? else {
            let mut missing = Response::new(full(""));
            *missing.status_mut() = http::StatusCode::NOT_FOUND;
            return Ok(Some(missing));
        };
        Ok(Some(match info.parameter("hash").filter(|hash| !hash.is_empty()) {
            None => send(&edition, JSON, headers),
            Some(hash) if hash == edition.hash => {
                let mut response = send(&edition, JSON, headers);
                response
                    .headers_mut()
                    .insert(CACHE_CONTROL, HeaderValue::from_static("public, max-age=31536000, immutable"));
                response
            }
            Some(_) => {
                let mut moved = respond(301, JSON, full(""));
                let location = HeaderValue::try_from(format!("{}?hash={}", info.path, edition.hash));
                moved.headers_mut().insert(LOCATION, location.map_err(ApiError::internal)?);
                moved
            }
        }))
    }

    async fn consult<T: Send + 'static>(
        &self,
        head: &Arc<Server>,
        read: impl FnOnce(&mut Library, &Server) -> T + Send + 'static,
    ) -> Result<T> {
        let (mut library, head) = (Arc::clone(&self.0).lock_owned().await, Arc::clone(head));
        tokio::task::spawn_blocking(move || read(&mut library, &head)).await.map_err(ApiError::internal)
    }
}

fn choose(headers: &HeaderMap, offered: &[&'static str]) -> Result<&'static str> {
    let covered = |clause: Clause<'_>| offered.iter().copied().find(|media_type| clause.accepts(media_type));
    let chosen = Clause::all(headers).into_iter().find_map(covered);
    chosen.ok_or_else(|| {
        not_acceptable(format_args!("only the following media types are accepted: {}", offered.join(", ")))
    })
}

fn send(edition: &Edition, media_type: &'static str, headers: &HeaderMap) -> Response {
    let mut response = etag::conditional(headers, &edition.hash, || {
        if accepts_gzip(headers) {
            let mut response = respond(200, media_type, full(edition.gzipped.clone()));
            response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            return response;
        }
        let mut content = Vec::new();
        // These are the encoder's own bytes.
        let _ = GzDecoder::new(&*edition.gzipped).read_to_end(&mut content);
        respond(200, media_type, full(content))
    });
    response.headers_mut().insert(VARY, HeaderValue::from_static("Accept, Accept-Encoding"));
    response
}

fn printed(value: &Value) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}

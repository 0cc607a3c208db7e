//! Requests to any path, and what all answers have in common: warnings, retries and failures.

use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Method, Response, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use keelson_apimachinery::codec::json;
use kube::client::Body;
use serde_json::{Value, json};

use super::config::anonymous_client;
use crate::error::{Error, Result, bail};
use crate::flags::or_forever;
use crate::object::ObjectExt;
use crate::session::Session;

/// The server names the owner of fields after the first word, if a write names none.
const USER_AGENT: &str = concat!("kubectl/v1.34 keelctl/", env!("CARGO_PKG_VERSION"));
const MAX_RETRIES: usize = 10;
const MAX_REDIRECTS: usize = 10;
const MAX_DOWNLOAD: usize = 256 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Request {
    method: Method,
    /// The path and the query.
    target: String,
    accept: &'static str,
    body: Option<(&'static str, Bytes)>,
}

impl Request {
    pub(crate) fn new(method: Method, path: impl Into<String>) -> Self {
        Self { method, target: path.into(), accept: "application/json, */*", body: None }
    }

    pub(crate) fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path)
    }

    /// Adds a parameter, unless its value is empty.
    pub(crate) fn query(mut self, name: &str, value: impl AsRef<str>) -> Self {
        if !value.as_ref().is_empty() {
            self.target.extend([if self.target.contains('?') { "&" } else { "?" }, name, "="]);
            self.target.extend(form_urlencoded::byte_serialize(value.as_ref().as_bytes()));
        }
        self
    }

    fn is_eviction(&self) -> bool {
        self.method == Method::POST && self.target.split('?').next().is_some_and(|path| path.ends_with("/eviction"))
    }

    pub(crate) fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub(crate) fn body(self, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self { body: Some((content_type, body.into())), ..self }
    }

    pub(crate) fn json(self, body: &Value) -> Self {
        self.body("application/json", json::to_vec(body))
    }

    pub(crate) fn to_http(&self) -> Result<http::Request<Body>> {
        let request = http::Request::builder()
            .method(&self.method)
            .uri(&self.target)
            .header(header::ACCEPT, self.accept)
            .header(header::USER_AGENT, USER_AGENT);
        Ok(match &self.body {
            Some((content_type, body)) => request.header(header::CONTENT_TYPE, *content_type).body(body.clone().into()),
            None => request.body(Body::empty()),
        }?)
    }
}

impl Session {
    /// The answer as JSON.
    pub(crate) async fn send(&self, request: Request) -> Result<Value> {
        Ok(json::from_slice(&self.send_raw(request).await?)?)
    }

    /// The answer's body.
    pub(crate) async fn send_raw(&self, request: Request) -> Result<Bytes> {
        self.within_timeout(async { Ok(self.open(request).await?.collect_bytes().await?) }).await
    }

    /// The body of a successful answer, as it arrives: see [`next_chunk`].
    pub(crate) async fn open(&self, request: Request) -> Result<Body> {
        let mut retries = 0;
        loop {
            let response = self.within_timeout(Box::pin(self.exchange(&request))).await?;
            let status = response.status();
            if status.is_success() {
                return Ok(response.into_body());
            }
            // An eviction that a budget forbids is its caller's to repeat.
            let may_retry =
                (status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()) && !request.is_eviction();
            let delay = response.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            match delay {
                Some(seconds) if may_retry && retries < MAX_RETRIES => {
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                _ => return Err(refusal(status, &response.into_body().collect_bytes().await?)),
            }
            retries += 1;
        }
    }

    async fn exchange(&self, request: &Request) -> Result<Response<Body>> {
        let (connection, started) = (self.connection()?, Instant::now());
        let response = connection.client.send(request.to_http()?).await;
        let response = response.map_err(|error| unreachable(&connection.server, &error))?;
        if self.flags.verbosity >= 6 {
            let (Request { method, target, .. }, elapsed) = (request, started.elapsed().as_millis());
            self.eprintln(format_args!("{method} {}{target} {} in {elapsed} ms", connection.server, response.status()));
        }
        let warnings = response.headers().get_all(header::WARNING).into_iter();
        for warning in warnings.flat_map(|value| warning_texts(&String::from_utf8_lossy(value.as_bytes()))) {
            self.warn_from_server(warning);
        }
        Ok(response)
    }

    /// Gives up on `work` after `--request-timeout`.
    pub(crate) async fn within_timeout<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = or_forever(self.flags.request_timeout.unwrap_or_default());
        let too_slow = |_| Err(Error::Plain("Unable to connect to the server: context deadline exceeded".into()));
        tokio::time::timeout(limit, work).await.unwrap_or_else(too_slow)
    }

    /// The content at a URL outside the cluster. No credentials are sent.
    pub(crate) async fn download(&self, address: &str) -> Result<Bytes> {
        let mut url = url::Url::parse(address)?;
        for _ in 0..=MAX_REDIRECTS {
            let client = anonymous_client(&url.origin().ascii_serialization())?;
            let request = Request::get(&url[url::Position::BeforePath..url::Position::AfterQuery]).accept("*/*");
            let response = match client.send(request.to_http()?).await {
                Ok(response) => response,
                Err(error) => bail!("unable to read URL {address:?}: {}", root_cause(&error)),
            };
            match response.headers().get(header::LOCATION) {
                Some(location) if response.status().is_redirection() => url = url.join(location.to_str()?)?,
                _ if response.status().is_success() => {
                    return match Limited::new(response.into_body(), MAX_DOWNLOAD).collect().await {
                        Ok(body) => Ok(body.to_bytes()),
                        Err(error) => bail!("unable to read URL {address:?}: {error}"),
                    };
                }
                _ => bail!("unable to read URL {address:?}, server reported {}", response.status()),
            }
        }
        bail!("unable to read URL {address:?}: stopped after {MAX_REDIRECTS} redirects")
    }
}

/// The next bytes of a body, or `None` at its end.
pub(crate) async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>> {
    Ok(body.frame().await.transpose()?.map(|frame| frame.into_data().unwrap_or_default()))
}

pub(crate) fn root_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a (dyn std::error::Error + 'static) {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error)
}

pub(super) fn unreachable(server: &str, error: &kube::Error) -> Error {
    let cause = root_cause(error);
    Error::Plain(match cause.downcast_ref::<std::io::Error>() {
        Some(cause) if cause.kind() == std::io::ErrorKind::ConnectionRefused => {
            let host = server.split('/').nth(2).unwrap_or(server);
            format!("The connection to the server {host} was refused - did you specify the right host or port?")
        }
        _ => format!("Unable to connect to the server: {cause}"),
    })
}

/// The `Status` in the body, or one made up from the HTTP status.
pub(super) fn refusal(code: StatusCode, body: &[u8]) -> Error {
    let status = json::from_slice::<Value>(body).ok().filter(|status| status.kind() == "Status");
    Error::Api(Box::new(status.unwrap_or_else(|| {
        let message = match code {
            StatusCode::NOT_FOUND => "the server could not find the requested resource".into(),
            _ => String::from_utf8_lossy(body).trim().to_owned(),
        };
        let reason = match code {
            StatusCode::INTERNAL_SERVER_ERROR => "InternalError".to_owned(),
            _ => code.canonical_reason().unwrap_or_default().replace(' ', ""),
        };
        json!({"code": code.as_u16(), "reason": reason, "message": message})
    })))
}

/// The quoted texts of a header such as `299 - "one", 299 - "two"`.
fn warning_texts(header: &str) -> Vec<String> {
    let (mut texts, mut open, mut characters) = (Vec::new(), None::<String>, header.chars());
    while let Some(character) = characters.next() {
        match (&mut open, character) {
            (None, '"') => open = Some(String::new()),
            (None, _) => {}
            (Some(_), '"') => texts.extend(open.take()),
            (Some(text), '\\') => text.extend(characters.next()),
            (Some(text), _) => text.push(character),
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_are_unquoted() {
        assert_eq!(super::warning_texts(r#"299 - "field \"a\"", 299 - "b, c""#), [r#"field "a""#, "b, c"]);
    }

    #[test]
    fn a_name_does_not_make_a_request_an_eviction() {
        for (method, target, expected) in [
            (Method::POST, "/api/v1/namespaces/a/pods/b/eviction?dryRun=All", true),
            (Method::POST, "/api/v1/namespaces/eviction/pods", false),
            (Method::GET, "/api/v1/namespaces/a/pods/eviction", false),
        ] {
            assert_eq!(Request::new(method, target).is_eviction(), expected, "{target}");
        }
    }
}

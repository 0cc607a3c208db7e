//! Requests to an extension server. It trusts the aggregator's certificate, and learns the user from headers.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{HOST, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::authentication::{MASTERS, User};
use keelson_apiserver::handler::{BoxError, Handler, Request, Response, attached, full, text};
use keelson_apiserver::outgoing::HttpsClient;
use keelson_apiserver::upgrade::Pace;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Extension;

/// How long the aggregator waits for an answer to a request of its own.
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
/// What the key of an extra must escape to be part of a header's name.
const NOT_IN_HEADER_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[async_trait]
impl Handler for Extension {
    async fn handle(&self, request: Request) -> Result<Response> {
        if !self.is_available() {
            return Ok(text(503, "service unavailable\n"));
        }
        let user = attached::<User>(request.extensions())?.clone();
        let Ok(_waiting) = self.waiting.try_acquire() else {
            return Err(ApiError::too_many_requests("the extension server has too many requests to answer", 1));
        };
        let redirects = |answer: &Response| answer.status().is_redirection() && answer.headers().contains_key(LOCATION);
        Ok(match self.relay(request, &user).await {
            Ok(response) if self.options.aggregator_reject_forwarding_redirect && redirects(&response) => {
                text(502, "the backend attempted to redirect this request, which is not permitted")
            }
            Ok(response) => response,
            Err(error) => {
                self.suspected.notify_one();
                tracing::warn!(api_version = self.api_version, %error, "Could not reach an extension server");
                text(503, "service unavailable\n")
            }
        })
    }
}

impl Extension {
    async fn relay(&self, request: Request, user: &User) -> Result<Response, BoxError> {
        let url = self.url(request.uri().path_and_query().map_or("/", |target| target.as_str())).await?;
        self.https()?.relay(request, url, self.headers_for(user)?, Pace::default(), &self.environment).await
    }

    /// Reads a path as the aggregator itself. The answer is a success, or 304.
    pub(super) async fn fetch(
        &self,
        path: &str,
        header: Option<(HeaderName, HeaderValue)>,
    ) -> Result<http::Response<Bytes>, BoxError> {
        let aggregator =
            User { name: "system:kube-aggregator".into(), groups: vec![MASTERS.into()], ..User::default() };
        let url = self.url(path).await?;
        let mut request = Request::new(full(""));
        (*request.uri_mut(), *request.headers_mut()) = (url.clone(), self.headers_for(&aggregator)?);
        request.headers_mut().extend(header);
        let failure = match self.https()?.fetch(request, FETCH_TIMEOUT).await {
            Ok(answer) if answer.status().is_success() || answer.status() == 304 => return Ok(answer),
            Ok(answer) => format!("bad status from {url}: {}", answer.status().as_u16()),
            Err(error) => format!("Get \"{url}\": {error}"),
        };
        Err(format!("failing or missing response from {url}: {failure}").into())
    }

    fn https(&self) -> Result<HttpsClient, BoxError> {
        let mut link = self.link.lock();
        if let Some(https) = &link.https {
            return Ok(https.clone());
        }
        let https = HttpsClient::new(&link.tls)?;
        Ok(link.https.insert(https).clone())
    }

    /// Has further requests show the certificate that the files hold now.
    pub(super) fn renew_identity(&self) {
        match self.options.tls() {
            Ok(renewed) => {
                let mut link = self.link.lock();
                if link.tls.identity != renewed.identity {
                    link.tls.identity = renewed.identity;
                    link.https = None;
                }
            }
            Err(error) => tracing::warn!(error = ?error.to_string(), "Keeping the last good certificate for a proxy"),
        }
    }

    async fn url(&self, target: &str) -> Result<Uri, BoxError> {
        let authority = self.service.resolve(self.environment.client()).await?;
        Ok(Uri::builder().scheme("https").authority(authority).path_and_query(target).build()?)
    }

    fn headers_for(&self, user: &User) -> Result<HeaderMap, BoxError> {
        let mut headers = HeaderMap::new();
        headers.insert(HOST, format!("{}:{}", self.service.dns_name(), self.service.port).try_into()?);
        headers.insert("x-remote-user", user.name.as_str().try_into()?);
        if !user.uid.is_empty() {
            headers.insert("x-remote-uid", user.uid.as_str().try_into()?);
        }
        for group in &user.groups {
            headers.try_append("x-remote-group", group.try_into()?)?;
        }
        for (key, values) in &user.extra {
            let name =
                HeaderName::try_from(format!("x-remote-extra-{}", utf8_percent_encode(key, NOT_IN_HEADER_NAMES)))?;
            for value in values {
                headers.try_append(&name, value.try_into()?)?;
            }
        }
        Ok(headers)
    }
}

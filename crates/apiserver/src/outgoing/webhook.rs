//! A webhook, reached by its URL or through a Service.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST, USER_AGENT};

use super::clean_path::with_clean_path;
use super::{HttpsClient, ServiceReference, TlsSettings};
use crate::client::Client;
use crate::handler::{BoxError, full};
use crate::negotiation::JSON;

/// Where a webhook is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum WebhookAddress {
    /// At this URL.
    Url(String),
    /// Behind this Service, at this path.
    Service(ServiceReference, String),
}

/// Something to which reviews are posted. It keeps its connections.
#[derive(Clone)]
pub struct Webhook {
    address: WebhookAddress,
    https: HttpsClient,
    authorization: Option<http::HeaderValue>,
}

impl Webhook {
    /// A webhook at this address. A Service must prove its DNS name, unless `tls` names another.
    pub fn new(address: WebhookAddress, mut tls: TlsSettings) -> Result<Self, BoxError> {
        if let WebhookAddress::Service(service, _) = &address {
            tls.server_name.get_or_insert_with(|| service.dns_name());
        }
        Ok(Self { address, https: HttpsClient::new(&tls)?, authorization: None })
    }

    /// Sends this `Authorization` header with each call.
    pub(crate) fn with_authorization(self, credentials: &str) -> Result<Self, BoxError> {
        let mut authorization = http::HeaderValue::from_str(credentials)?;
        authorization.set_sensitive(true);
        Ok(Self { authorization: Some(authorization), ..self })
    }

    /// The same server, at a path below this one.
    pub(crate) fn below(&self, path: &str) -> Self {
        let mut below = self.clone();
        let (WebhookAddress::Url(base) | WebhookAddress::Service(_, base)) = &mut below.address;
        *base = format!("{}{path}", base.trim_end_matches('/'));
        below
    }

    /// Gets JSON.
    pub(crate) async fn get(&self, client: &Client, timeout: Duration) -> Result<Bytes, BoxError> {
        self.send("Get", client, Vec::new(), timeout).await
    }

    /// Posts JSON, and returns the body of a successful answer.
    pub async fn post(&self, client: &Client, review: Vec<u8>, timeout: Duration) -> Result<Bytes, BoxError> {
        self.send("Post", client, review, timeout).await
    }

    /// `verb` is the method as messages spell it.
    async fn send(&self, verb: &str, client: &Client, body: Vec<u8>, timeout: Duration) -> Result<Bytes, BoxError> {
        let mut request = http::Request::builder().method(verb.to_uppercase().as_str());
        let url = match &self.address {
            WebhookAddress::Url(url) => url.clone(),
            WebhookAddress::Service(service, path) => {
                request = request.header(HOST, format!("{}:{}", service.dns_name(), service.port));
                format!("https://{}/{}", service.resolve(client).await?, path.trim_start_matches('/'))
            }
        };
        let url = with_clean_path(&url);
        let url =
            format!("{url}{}timeout={}s", if url.contains('?') { '&' } else { '?' }, timeout.as_secs_f64().ceil());
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let request =
            request.uri(&url).header(CONTENT_TYPE, JSON).header(ACCEPT, JSON).header(USER_AGENT, "kube-apiserver");
        let answer = self.https.fetch(request.body(full(body))?, timeout).await;
        let answer = answer.map_err(|error| format!("{verb} {url:?}: {error}"))?;
        match answer.status().is_success() {
            true => Ok(answer.into_body()),
            false => Err(describe_failure(answer.status().as_u16()).into()),
        }
    }
}

/// In the words of Go's client, which people know from the logs of their clusters.
fn describe_failure(code: u16) -> String {
    match code {
        400 => "the server rejected our request for an unknown reason".into(),
        401 => "the server has asked for the client to provide credentials".into(),
        404 => "the server could not find the requested resource".into(),
        405 => "the server does not allow this method on the requested resource".into(),
        503 => "the server is currently unable to handle the request".into(),
        500 => r#"an error on the server ("unknown") has prevented the request from succeeding"#.into(),
        _ => format!("the server responded with the status code {code} but did not return more information"),
    }
}

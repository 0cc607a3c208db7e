//! Calls that the server makes: to webhooks, identity providers, extension servers and nodes.

mod clean_path;
mod credentials;
mod kubeconfig;
mod relay;
mod review;
mod service;
mod tls;
mod validation;
mod webhook;

use std::time::Duration;

use bytes::Bytes;
pub use credentials::WebhookCredentials;
use http_body_util::BodyExt;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
pub(crate) use review::{ReviewVersion, Reviewer};
pub use service::ServiceReference;
pub use tls::TlsSettings;
pub use validation::{is_ca_bundle, validate_service, validate_url};
pub use webhook::{Webhook, WebhookAddress};

use crate::handler::{Body, BoxError, Request, Response, collect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_TIMEOUT: Duration = Duration::from_secs(90);
const MAX_IDLE_CONNECTIONS: usize = 25;
/// Room for a converted list, or for a patch of the largest object.
const MAX_ANSWER_BYTES: usize = 64 << 20;

/// An HTTPS client that keeps its connections. It speaks HTTP/1.1, so that calls spread over the backends of a
/// Service and can be upgraded, and it follows no redirect.
#[derive(Clone)]
pub struct HttpsClient(hyper_util::client::legacy::Client<HttpsConnector<HttpConnector>, Body>);

impl HttpsClient {
    /// A client that trusts, and presents, what `tls` says.
    pub fn new(tls: &TlsSettings) -> Result<Self, BoxError> {
        Self::with_connect_timeout(tls, CONNECT_TIMEOUT)
    }

    /// Like [`new`](Self::new), with another limit than half a minute on opening a TCP connection.
    pub fn with_connect_timeout(tls: &TlsSettings, timeout: Duration) -> Result<Self, BoxError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(timeout));
        let mut connector = HttpsConnectorBuilder::new().with_tls_config(tls.client_config()?).https_or_http();
        if let Some(name) = &tls.server_name {
            connector = connector.with_server_name_resolver(FixedServerNameResolver::new(name.clone().try_into()?));
        }
        let client = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
            .build(connector.enable_http1().wrap_connector(tcp));
        Ok(Self(client))
    }

    /// Sends a request with an absolute URL, and returns when the head of the response is there.
    pub async fn send(&self, request: Request) -> Result<Response, BoxError> {
        let response = self.0.request(request).await.map_err(|error| with_causes(&error))?;
        Ok(response.map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }

    /// Sends a request and reads the whole response, within `timeout`.
    pub async fn fetch(&self, request: Request, timeout: Duration) -> Result<http::Response<Bytes>, BoxError> {
        let exchange = async {
            let (head, body) = self.send(request).await?.into_parts();
            Ok(http::Response::from_parts(head, collect(body, MAX_ANSWER_BYTES).await?))
        };
        tokio::time::timeout(timeout, exchange).await.map_err(|_| "context deadline exceeded")?
    }
}

/// hyper's own message says only which step failed.
fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

//! A webhook on loopback whose answers the test chooses.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

/// What the mock does with a review.
pub(crate) enum Answer {
    /// Returns the review with this `response`, which gets the request's `uid` unless it has one.
    Response(Value),
    /// Sends this document.
    Json(Value),
    /// Sends this status code and body.
    Raw(u16, &'static str),
    Hang,
}

/// A call that the mock got.
#[derive(Clone)]
pub(crate) struct Received {
    /// The path without its first slash.
    pub(crate) path: String,
    pub(crate) headers: http::HeaderMap,
    pub(crate) review: Value,
}

/// Decides by the path and the review's `request` or `spec`.
type Behaviour = Arc<dyn Fn(&str, &Value) -> Answer + Send + Sync>;

/// Its certificate is valid for `127.0.0.1` and for the Service `default/hooks`.
pub(crate) struct MockWebhook {
    pub(crate) port: u16,
    /// In base64.
    pub(crate) ca_bundle: String,
    received: Arc<Mutex<Vec<Received>>>,
    _listener: JoinSet<()>,
}

impl MockWebhook {
    pub(crate) async fn start(behaviour: impl Fn(&str, &Value) -> Answer + Send + Sync + 'static) -> Self {
        let behaviour: Behaviour = Arc::new(behaviour);
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into(), "hooks.default.svc".into()]).unwrap();
        let tls = rustls::ServerConfig::builder_with_provider(keelson_apiserver::serving::crypto_provider());
        let key = identity.signing_key.serialize_der().try_into().unwrap();
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = tokio_rustls::TlsAcceptor::from(Arc::new(
            tls.with_single_cert(vec![identity.cert.der().clone()], key).unwrap(),
        ));
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, received) = (socket.local_addr().unwrap().port(), Arc::<Mutex<Vec<Received>>>::default());
        let (log, mut listener) = (Arc::clone(&received), JoinSet::new());
        listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = socket.accept().await {
                let (handshake, behaviour, log) = (tls.accept(stream), Arc::clone(&behaviour), Arc::clone(&log));
                let service =
                    hyper::service::service_fn(move |request| serve(request, Arc::clone(&behaviour), Arc::clone(&log)));
                connections.spawn(async move {
                    let stream = TokioIo::new(handshake.await.ok()?);
                    hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await.ok()
                });
            }
        });
        Self { port, ca_bundle: BASE64_STANDARD.encode(identity.cert.pem()), received, _listener: listener }
    }

    pub(crate) fn client_config(&self, path: &str) -> Value {
        json!({"url": format!("https://127.0.0.1:{}/{path}", self.port), "caBundle": self.ca_bundle})
    }

    /// The calls since this was last asked.
    pub(crate) fn take(&self) -> Vec<Received> {
        std::mem::take(&mut self.received.lock().unwrap())
    }
}

async fn serve(
    request: http::Request<Incoming>,
    behaviour: Behaviour,
    log: Arc<Mutex<Vec<Received>>>,
) -> Result<http::Response<Full<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let review: Value = serde_json::from_slice(&body.collect().await.unwrap().to_bytes()).unwrap_or_default();
    let path = &head.uri.path()[1..];
    log.lock().unwrap().push(Received { path: path.into(), headers: head.headers, review: review.clone() });
    let (code, body) = match behaviour(path, review.get("spec").unwrap_or(&review["request"])) {
        Answer::Hang => std::future::pending().await,
        Answer::Json(document) => (200, document.to_string()),
        Answer::Raw(code, body) => (code, body.to_owned()),
        Answer::Response(mut response) => {
            response.as_object_mut().unwrap().entry("uid").or_insert_with(|| review["request"]["uid"].clone());
            (200, json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}).to_string())
        }
    };
    Ok(http::Response::builder().status(code).body(body.into()).unwrap())
}

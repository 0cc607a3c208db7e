//! A server on loopback that hands each request to the test.

use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use keelson_apiserver::handler::{Body, Response, full};
use keelson_apiserver::serving::crypto_provider;
use keelson_apiserver::upgrade::Connection;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use crate::loopback::certificate;

pub(super) struct Backend {
    pub(super) port: u16,
    /// Its own certificate, in PEM.
    pub(super) authority: String,
    calls: mpsc::Receiver<Call>,
    _listener: JoinSet<()>,
}

/// A request that waits for its answer. Dropping it closes the connection.
pub(super) struct Call {
    pub(super) request: http::Request<Incoming>,
    answer: oneshot::Sender<Response>,
}

impl Backend {
    pub(super) async fn plain() -> Self {
        Self::start(None, String::new()).await
    }

    /// With TLS. Given a client's certificate, it lets in no one else.
    pub(super) async fn kubelet(only_client: Option<&str>) -> Self {
        let der = |pem: &str| CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
        let clients = only_client.map_or_else(WebPkiClientVerifier::no_client_auth, |client| {
            let mut roots = rustls::RootCertStore::empty();
            roots.add(der(client)).unwrap();
            WebPkiClientVerifier::builder_with_provider(roots.into(), crypto_provider()).build().unwrap()
        });
        let (chain, key) = certificate("127.0.0.1");
        let tls = rustls::ServerConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
        let tls = tls.unwrap().with_client_cert_verifier(clients).with_single_cert(vec![der(&chain)], key).unwrap();
        Self::start(Some(Arc::new(tls).into()), chain).await
    }

    async fn start(tls: Option<TlsAcceptor>, authority: String) -> Self {
        let (socket, (sender, calls)) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), mpsc::channel(16));
        let (port, mut listener) = (socket.local_addr().unwrap().port(), JoinSet::new());
        listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = socket.accept().await {
                let (tls, sender) = (tls.clone(), sender.clone());
                connections.spawn(async move {
                    match tls {
                        Some(tls) => serve(tls.accept(stream).await.ok()?, sender).await,
                        None => serve(stream, sender).await,
                    }
                });
            }
        });
        Self { port, authority, calls, _listener: listener }
    }

    pub(super) async fn next(&mut self) -> Call {
        tokio::time::timeout(Duration::from_secs(30), self.calls.recv()).await.expect("no request came").unwrap()
    }

    /// Runs `client`, whose one request gets this answer. Gives what `client` does, and the request.
    pub(super) async fn answering<T>(
        &mut self,
        (code, headers, body): (u16, &[(&str, &str)], &[u8]),
        client: impl Future<Output = T>,
    ) -> (T, http::Request<Incoming>) {
        tokio::join!(client, async { self.next().await.answer(code, headers, full(body.to_vec())) })
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, calls: mpsc::Sender<Call>) -> Option<()> {
    let service = hyper::service::service_fn(move |request| {
        let (answer, answered) = oneshot::channel();
        assert!(calls.try_send(Call { request, answer }).is_ok());
        answered
    });
    hyper::server::conn::http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades()
        .await
        .ok()
}

impl Call {
    pub(super) fn answer(self, code: u16, headers: &[(&str, &str)], body: Body) -> http::Request<Incoming> {
        let head = headers.iter().fold(http::Response::builder(), |head, (name, value)| head.header(*name, *value));
        assert!(self.answer.send(head.status(code).body(body).unwrap()).is_ok());
        self.request
    }

    /// Switches to SPDY, with this protocol on top.
    pub(super) async fn switch(self, protocol: &str) -> Connection {
        let headers = [("connection", "Upgrade"), ("upgrade", "SPDY/3.1"), ("x-stream-protocol-version", protocol)];
        TokioIo::new(hyper::upgrade::on(self.answer(101, &headers, full(""))).await.unwrap())
    }
}

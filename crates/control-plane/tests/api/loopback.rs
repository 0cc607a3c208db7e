//! Real connections on loopback, for what a request without a socket cannot show.

use std::sync::Arc;

use keelson_apiserver::ApiService;
use keelson_apiserver::serving::{self, Identity, crypto_provider};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

/// A certificate and its key, in PEM.
pub(crate) fn certificate(name: &str) -> (String, String) {
    let made = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

/// Serves `service` on loopback. Gives the port, and the certificate for `name`.
pub(crate) async fn listen(service: &ApiService, name: &str) -> (u16, String) {
    let ((chain, key), listener) = (certificate(name), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (port, service) = (listener.local_addr().unwrap().port(), service.clone());
    let identity = Identity::from_pem(chain.as_bytes(), key.as_bytes(), true).unwrap();
    tokio::spawn(async move { serving::serve(listener, &identity, service).await });
    (port, chain)
}

/// A connection of its own to `service`, with `h2` or `http/1.1` agreed.
pub(crate) async fn connect(service: &ApiService, protocol: &str) -> TlsStream<TcpStream> {
    let (port, authority) = listen(service, "127.0.0.1").await;
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_slice(authority.as_bytes()).unwrap()).unwrap();
    let tls = rustls::ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
    let mut tls = tls.unwrap().with_root_certificates(roots).with_no_client_auth();
    tls.alpn_protocols = vec![protocol.into()];
    let socket = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
    socket.set_nodelay(true).unwrap();
    TlsConnector::from(Arc::new(tls)).connect("127.0.0.1".try_into().unwrap(), socket).await.unwrap()
}

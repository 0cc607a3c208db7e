//! Serving certificates that change, and the stages of a shutdown.

use std::sync::Arc;

use keelson_apiserver::serving::crypto_provider;
use keelson_apiserver::upgrade::write_now;
use keelson_control_plane::ControlPlane;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::SECRETS;
use crate::loopback::certificate;
use crate::support::{Files, skip};

type Connection = BufReader<TlsStream<TcpStream>>;

struct Served {
    plane: ControlPlane,
    certificate: String,
    files: Files,
}

impl Served {
    async fn with_flags(extra: &[&str]) -> Self {
        let (files, (certificate, key)) = (Files::new(), certificate("localhost"));
        let mut builder = ControlPlane::builder().controllers([]);
        let own = [
            files.flag("tls-cert-file", &certificate),
            files.flag("tls-private-key-file", key),
            files.flag("token-auth-file", "admin,admin,1,system:masters"),
        ];
        for flag in own.iter().map(String::as_str).chain(extra.iter().copied()) {
            builder = builder.flag(flag);
        }
        Self { plane: builder.start().await.unwrap(), certificate, files }
    }

    /// It fails unless the server answers to `name` with this certificate.
    async fn connect(&self, name: &'static str, certificate: &str) -> std::io::Result<Connection> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()).unwrap();
        let tls = rustls::ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
        let tls = TlsConnector::from(Arc::new(tls.unwrap().with_root_certificates(roots).with_no_client_auth()));
        let socket = TcpStream::connect(self.plane.address()).await?;
        tls.connect(name.try_into().unwrap(), socket).await.map(BufReader::new)
    }

    /// Sends the head of a request on a new connection.
    async fn begin(&self, target: &str, headers: &str) -> Connection {
        let mut connection = self.connect("localhost", &self.certificate).await.unwrap();
        let head = format!("{target} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer admin\r\n{headers}\r\n");
        write_now(connection.get_mut(), head.as_bytes()).await.unwrap();
        connection
    }

    async fn get(&self, path: &str) -> u16 {
        status(&mut self.begin(&format!("GET {path}"), "").await).await
    }
}

/// Reads the head of an answer.
async fn status(connection: &mut Connection) -> u16 {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        assert!(connection.read_line(&mut head).await.unwrap() > 0, "the connection closed after {head:?}");
    }
    head.split(' ').nth(1).unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_renewed_certificate_is_served_once_its_key_is_there() {
    let (served, (renewed, key)) = (Served::with_flags(&[]).await, certificate("localhost"));
    served.files.write("tls-cert-file", &renewed);
    skip(6).await;
    assert_eq!(served.get("/readyz").await, 200);
    served.files.write("tls-private-key-file", key);
    skip(6).await;
    served.connect("localhost", &renewed).await.unwrap();
    assert!(served.connect("localhost", &served.certificate).await.is_err());
}

#[tokio::test]
async fn a_client_gets_the_certificate_for_the_name_that_it_asks_for() {
    let (files, (named, key)) = (Files::new(), certificate("*.shop.test"));
    let flag = format!("--tls-sni-cert-key={},{}", files.write("crt", &named), files.write("key", key));
    let served = Served::with_flags(&[&flag]).await;
    served.connect("api.shop.test", &named).await.unwrap();
    assert_eq!(served.get("/readyz").await, 200);
}

#[tokio::test]
async fn a_shutdown_fails_readiness_then_ends_watches_and_lets_requests_finish() {
    let served = Served::with_flags(&["--shutdown-delay-duration=40s", "--shutdown-send-retry-after"]).await;
    let mut watch = served.begin(&format!("GET {SECRETS}?watch=true"), "").await;
    let body = r#"{"metadata":{"name":"late"}}"#;
    let headers =
        format!("Content-Type: application/json\r\nContent-Length: {}\r\nExpect: 100-continue\r\n", body.len());
    let mut create = served.begin(&format!("POST {SECRETS}"), &headers).await;
    assert_eq!([status(&mut watch).await, status(&mut create).await], [200, 100]);

    served.plane.service().shut_down();
    assert_eq!([served.get("/readyz").await, served.get("/livez").await, served.get(SECRETS).await], [500, 200, 200]);
    skip(40).await;
    let mut events = Vec::new();
    watch.read_to_end(&mut events).await.unwrap();
    assert!(events.ends_with(b"0\r\n\r\n"), "the watch was cut off");
    assert_eq!(served.get(SECRETS).await, 429);
    write_now(create.get_mut(), body.as_bytes()).await.unwrap();
    assert_eq!(status(&mut create).await, 201);
    served.plane.stop().await;
}

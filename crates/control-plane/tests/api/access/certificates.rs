//! Client certificates and front proxies, over real TLS. The files in `testdata` were made by openssl.

use std::net::SocketAddr;
use std::sync::Arc;

use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use keelson_apiserver::handler::full;
use keelson_apiserver::serving::{self, Identity};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsConnector;

use super::{Files, name, skip, user, who_am_i};
use crate::support::{Call, Reply, TestServer, text};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn subject(common_name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

fn as_authority(params: &mut CertificateParams) {
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
}

fn expired(params: &mut CertificateParams) {
    params.not_after = rcgen::date_time_ymd(2001, 1, 1);
}

fn for_servers(params: &mut CertificateParams) {
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
}

type Changes<'a> = &'a [fn(&mut CertificateParams)];

fn authority(common_name: &str, changes: Changes<'_>) -> Authority {
    let mut params = subject(common_name);
    as_authority(&mut params);
    changes.iter().for_each(|change| change(&mut params));
    Authority::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key, in one PEM text.
fn issue(authority: &Authority, common_name: &str, changes: Changes<'_>) -> String {
    let (mut params, key) = (subject(common_name), KeyPair::generate().unwrap());
    changes.iter().for_each(|change| change(&mut params));
    params.signed_by(&key, authority).unwrap().pem() + &key.serialize_pem()
}

/// How a client reaches the server.
struct Listening {
    address: SocketAddr,
    certificate: CertificateDer<'static>,
    version: &'static SupportedProtocolVersion,
}

/// Serves on loopback until the test ends.
async fn listen(server: &TestServer) -> Listening {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let identity =
        Identity::from_pem(own.cert.pem().as_bytes(), own.signing_key.serialize_pem().as_bytes(), true).unwrap();
    let (listener, service) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), server.service.clone());
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move { serving::serve(listener, &identity, service).await });
    Listening { address, certificate: own.cert.der().clone(), version: &TLS13 }
}

/// Presents the certificate as it is: rustls' usual way would refuse to send one of version 1.
async fn send(listening: &Listening, certificate: &str, call: Call<'_>) -> Reply {
    let (provider, mut roots) = (serving::crypto_provider(), RootCertStore::empty());
    roots.add(listening.certificate.clone()).unwrap();
    let chain = CertificateDer::pem_slice_iter(certificate.as_bytes()).map(Result::unwrap).collect();
    let key = provider.key_provider.load_private_key(PrivateKeyDer::from_pem_slice(certificate.as_bytes()).unwrap());
    let tls = ClientConfig::builder_with_provider(provider).with_protocol_versions(&[listening.version]).unwrap();
    let own = SingleCertAndKey::from(CertifiedKey::new(chain, key.unwrap()));
    let tls = TlsConnector::from(Arc::new(tls.with_root_certificates(roots).with_client_cert_resolver(Arc::new(own))));
    let socket = TcpStream::connect(listening.address).await.unwrap();
    let stream = tls.connect(listening.address.ip().into(), socket).await.unwrap();
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.unwrap();
    tokio::spawn(connection);
    let (head, body) =
        sender.send_request(call.header("host", "127.0.0.1").request.map(full)).await.unwrap().into_parts();
    let bytes = body.collect().await.unwrap().to_bytes();
    Reply { code: head.status.as_u16(), headers: head.headers, body: serde_json::from_slice(&bytes).unwrap(), bytes }
}

#[tokio::test]
async fn only_a_current_client_certificate_of_a_trusted_authority_names_a_user() {
    let (trusted, namesake, lapsed) = (authority("ca", &[]), authority("ca", &[]), authority("old", &[expired]));
    let mut params = subject("intermediate");
    as_authority(&mut params);
    let intermediate = Authority::signed_by(params, KeyPair::generate().unwrap(), &trusted).unwrap();
    let files = Files::new();
    let server = TestServer::with_flags(&[&files.flag("client-ca-file", trusted.pem() + &lapsed.pem())]).await;
    let port = listen(&server).await;
    for (case, certificate, expected) in [
        ("plain", issue(&trusted, "ann", &[]), json!("ann")),
        ("through an intermediate", issue(&intermediate, "ann", &[]) + &intermediate.pem(), json!("ann")),
        ("marked as an authority", issue(&trusted, "ann", &[as_authority]), json!("ann")),
        ("without its intermediate", issue(&intermediate, "ann", &[]), json!(401)),
        ("from another authority", issue(&namesake, "ann", &[]) + &namesake.pem(), json!(401)),
        ("from another, marked as an authority", issue(&namesake, "ann", &[as_authority]), json!(401)),
        ("from an expired authority", issue(&lapsed, "ann", &[]), json!(401)),
        ("expired", issue(&trusted, "ann", &[expired]), json!(401)),
        ("expired, marked as an authority", issue(&trusted, "ann", &[expired, as_authority]), json!(401)),
        ("for servers", issue(&trusted, "ann", &[for_servers]), json!(401)),
        ("for servers, marked as an authority", issue(&trusted, "ann", &[for_servers, as_authority]), json!(401)),
    ] {
        assert_eq!(name(send(&port, &certificate, who_am_i(&server)).await), expected, "{case}");
    }
    let with_token = who_am_i(&server).token("bob");
    assert_eq!(name(send(&port, &issue(&namesake, "ann", &[]), with_token).await), "bob");
}

#[tokio::test]
async fn a_changed_bundle_takes_effect_and_a_broken_one_does_not() {
    let (first, second, files) = (authority("first", &[]), authority("second", &[]), Files::new());
    let server = TestServer::with_flags(&[&files.flag("client-ca-file", first.pem())]).await;
    let port = listen(&server).await;
    for (bundle, expected) in [(first.pem(), [201, 401]), (second.pem(), [401, 201]), ("nonsense".into(), [401, 201])] {
        files.write("client-ca-file", &bundle);
        skip(6).await;
        for (issuer, code) in [&first, &second].into_iter().zip(expected) {
            assert_eq!(send(&port, &issue(issuer, "ann", &[]), who_am_i(&server)).await.code, code, "{bundle}");
        }
    }
}

#[tokio::test]
async fn headers_name_a_user_only_when_an_allowed_proxy_sends_them() {
    let (clients, proxies, files) = (authority("clients", &[]), authority("proxies", &[]), Files::new());
    let server = TestServer::with_flags(&[
        &files.flag("client-ca-file", clients.pem() + &clients.key().serialize_pem()),
        &files.flag("requestheader-client-ca-file", proxies.pem()),
        "--requestheader-allowed-names=proxy",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-uid-headers=X-Remote-Uid",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
    ])
    .await;
    let port = listen(&server).await;
    let call = || {
        let named = who_am_i(&server).header("x-remote-user", "ann").header("x-remote-uid", "7");
        named.header("x-remote-group", "crew").header("x-remote-extra-a%2fb", "c")
    };
    let ann =
        json!({"username": "ann", "uid": "7", "groups": ["crew", "system:authenticated"], "extra": {"a/b": ["c"]}});
    assert_eq!(user(send(&port, &issue(&proxies, "proxy", &[]), call()).await), ann);
    assert_eq!(name(send(&port, &issue(&proxies, "other", &[]), call()).await), 401);
    assert_eq!(name(send(&port, &issue(&proxies, "proxy", &[]), who_am_i(&server)).await), 401);
    assert_eq!(name(send(&port, &issue(&clients, "proxy", &[]), call()).await), "proxy");
    assert_eq!(name(call().token("bob").send().await), "bob");
    assert_eq!(name(call().send().await), 403);

    let published =
        server.get("/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication").await.ok();
    let expected = json!({
        "client-ca-file": clients.pem(),
        "requestheader-client-ca-file": proxies.pem(),
        "requestheader-allowed-names": r#"["proxy"]"#,
        "requestheader-username-headers": r#"["X-Remote-User"]"#,
        "requestheader-uid-headers": r#"["X-Remote-Uid"]"#,
        "requestheader-group-headers": r#"["X-Remote-Group"]"#,
        "requestheader-extra-headers-prefix": r#"["X-Remote-Extra-"]"#,
    });
    assert_eq!(published["data"], expected);
}

#[tokio::test]
async fn a_version_1_certificate_names_a_user_and_groups() {
    let files = Files::new();
    let server =
        TestServer::with_flags(&[&files.flag("client-ca-file", include_str!("testdata/openssl-ca.pem"))]).await;
    for version in [&TLS12, &TLS13] {
        let port = Listening { version, ..listen(&server).await };
        let found = user(send(&port, include_str!("testdata/version-1-client.pem"), who_am_i(&server)).await);
        assert_eq!(
            (&found["username"], &found["groups"]),
            (&json!("carol"), &json!(["crew", "watch", "system:authenticated"]))
        );
        assert!(text(&found["extra"]["authentication.kubernetes.io/credential-id"][0]).starts_with("X509SHA256="));
    }
}

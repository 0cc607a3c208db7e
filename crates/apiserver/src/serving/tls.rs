//! The server's side of TLS.

use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::version::{TLS12, TLS13};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme, SupportedCipherSuite,
};
use tokio_rustls::TlsAcceptor;

use super::{Certificate, Certificates, IdentityError, Source};

/// The cryptography behind all of Keelson's TLS. It is passed to rustls each time, and never installed for the process.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly and with only a C compiler")]
#[doc(hidden)]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

/// The certificate and key with which a server proves who it is.
#[derive(Clone)]
pub struct Identity(Arc<ServerConfig>);

/// What a server lets its clients negotiate.
#[derive(Default)]
pub(crate) struct Protocols<'a> {
    pub(crate) only_tls_1_3: bool,
    /// The names of the suites for TLS 1.2. If there are none, all are allowed.
    pub(crate) suites: &'a [String],
    pub(crate) only_http_1: bool,
    pub(crate) asks_for_certificates: bool,
}

impl Protocols<'_> {
    fn provider(&self) -> Result<CryptoProvider, IdentityError> {
        let mut provider = Arc::unwrap_or_clone(crypto_provider());
        // Go has two names for each suite with ChaCha20.
        let is_named = |name: &str| self.suites.iter().any(|given| name == given || name == format!("{given}_SHA256"));
        let is_old = |suite: &SupportedCipherSuite| suite.tls13().is_none();
        provider
            .cipher_suites
            .retain(|suite| !is_old(suite) || self.suites.is_empty() || suite.suite().as_str().is_some_and(is_named));
        match self.only_tls_1_3 || provider.cipher_suites.iter().any(is_old) {
            true => Ok(provider),
            false => Err(IdentityError::NoSuite),
        }
    }
}

impl Identity {
    /// From a certificate chain and its private key. If `asks_for_certificates`, clients may present their own.
    pub fn from_pem(chain: &[u8], key: &[u8], asks_for_certificates: bool) -> Result<Self, IdentityError> {
        let certificates =
            Certificates { default: Source::Fixed(Certificate::new(chain, key)?.into()), named: Vec::new() };
        Self::new(certificates, &Protocols { asks_for_certificates, ..Protocols::default() })
    }

    pub(crate) fn new(certificates: Certificates, protocols: &Protocols<'_>) -> Result<Self, IdentityError> {
        let (provider, asks_for_certificates) = (protocols.provider()?, protocols.asks_for_certificates);
        let verifier = AnyClient { algorithms: provider.signature_verification_algorithms, asks_for_certificates };
        let versions = [&TLS13, &TLS12];
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(if protocols.only_tls_1_3 { &versions[..1] } else { &versions })?
            .with_client_cert_verifier(Arc::new(verifier))
            .with_cert_resolver(Arc::new(certificates));
        config.alpn_protocols.extend((!protocols.only_http_1).then(|| b"h2".into()));
        config.alpn_protocols.push(b"http/1.1".into());
        Ok(Self(Arc::new(config)))
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        Arc::clone(&self.0).into()
    }
}

/// Lets in any client that holds the key of its certificate. Whom the certificate names, and whether to believe it,
/// is for the authenticators: several authorities are trusted, each for its own purpose.
#[derive(Debug)]
struct AnyClient {
    algorithms: WebPkiSupportedAlgorithms,
    asks_for_certificates: bool,
}

impl ClientCertVerifier for AnyClient {
    fn offer_client_auth(&self) -> bool {
        self.asks_for_certificates
    }

    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let key = public_key(certificate)?;
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        // In TLS 1.2 a scheme does not name the curve, so it stands for several algorithms.
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signature.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signature.signature()).is_ok()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature_with_raw_key(message, &public_key(certificate)?, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// rustls would not read the key of a version 1 certificate, which `openssl x509 -req` makes by default.
fn public_key<'a>(certificate: &'a CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'a>, CertificateError> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    Ok(parsed.tbs_certificate.subject_pki.raw.into())
}

//! The client's side of TLS.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::handler::BoxError;

/// Whom a client trusts, and who it is. It has no `Debug`, since it may hold a key.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct TlsSettings {
    /// The authorities to trust, in PEM. If empty, those of the system.
    pub authorities: Vec<u8>,
    /// A certificate chain and its key to present, in PEM.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
    /// The name that the server must prove, if it is not the host in the URL.
    pub server_name: Option<String>,
    /// Whether to accept any certificate.
    pub insecure: bool,
}

impl TlsSettings {
    pub(super) fn client_config(&self) -> Result<ClientConfig, BoxError> {
        let provider = crate::serving::crypto_provider();
        let algorithms = provider.signature_verification_algorithms;
        let trust = match self.insecure {
            true => None,
            false => Some(self.trust(&provider)?),
        };
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { trust, algorithms }));
        let Some((chain, key)) = &self.identity else { return Ok(config.with_no_client_auth()) };
        let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| "the client key is not an unencrypted key in PEM")?;
        Ok(config.with_client_auth_cert(chain, key)?)
    }

    fn trust(&self, provider: &Arc<rustls::crypto::CryptoProvider>) -> Result<Trust, BoxError> {
        let bundle: Vec<_> = CertificateDer::pem_slice_iter(&self.authorities).flatten().collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match self.authorities.is_empty() {
            true => rustls_native_certs::load_native_certs().certs,
            false => bundle.clone(),
        });
        if roots.is_empty() {
            return Err("unable to load root certificates: unable to parse bytes as PEM block".into());
        }
        Ok(Trust {
            chains: WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(provider)).build()?,
            bundle,
        })
    }
}

#[derive(Debug)]
struct Trust {
    chains: Arc<WebPkiServerVerifier>,
    bundle: Vec<CertificateDer<'static>>,
}

#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    algorithms: rustls::crypto::WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        match trust.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // Go accepts a certificate that is itself in the bundle, and webpki does not. Many webhooks serve their
            // self-signed authority, and envtest's bundle is the leaf. webpki has checked the dates before it objects.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::Other(_) | CertificateError::UnknownIssuer | CertificateError::BadSignature,
            )) if trust.bundle.contains(leaf) => {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name).map(|()| ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};

    use super::*;

    #[test]
    fn a_leaf_in_the_bundle_is_trusted_for_its_names_while_it_is_valid() {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let leaf = |last_year| {
            let mut leaf = CertificateParams::new(["hook".to_owned()]).unwrap();
            leaf.not_after = date_time_ymd(last_year, 1, 1);
            leaf.signed_by(&KeyPair::generate().unwrap(), &authority).unwrap()
        };
        let (listed, expired, sibling) = (leaf(3000), leaf(2000), leaf(3000));
        let settings = TlsSettings { authorities: (listed.pem() + &expired.pem()).into(), ..TlsSettings::default() };
        let provider = crate::serving::crypto_provider();
        let (trust, algorithms) = (settings.trust(&provider).unwrap(), provider.signature_verification_algorithms);
        let verifier = Verifier { trust: Some(trust), algorithms };
        let trusted =
            [(&listed, "hook"), (&listed, "other"), (&expired, "hook"), (&sibling, "hook")].map(|(leaf, name)| {
                verifier.verify_server_cert(leaf.der(), &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
            });
        assert_eq!(trusted, [true, false, false, false]);
    }
}

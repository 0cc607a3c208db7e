//! The serving certificates, chosen by the name that a client asks for.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use x509_parser::extensions::GeneralName;

use super::crypto_provider;
use crate::options::{Reloading, StartError};

/// Why a certificate and a key cannot be served.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IdentityError {
    /// The certificates are not PEM.
    #[error("cannot read the certificate: {0}")]
    Certificate(#[source] pem::Error),
    /// The key is not PEM. The cause is left out, since it may quote the key.
    #[error("cannot read the private key: it is not an unencrypted key in PEM")]
    Key,
    /// They are of an unsupported sort, or do not belong together.
    #[error("cannot use the certificate and its key: {0}")]
    Unusable(#[from] rustls::Error),
    /// No client of TLS 1.2 could connect.
    #[error("--tls-cipher-suites names no suite of TLS 1.2 with ECDHE and either AES-GCM or ChaCha20")]
    NoSuite,
}

pub(crate) struct Certificate {
    key: Arc<CertifiedKey>,
    /// Its common name and its DNS names.
    names: Vec<String>,
}

impl Certificate {
    pub(crate) fn new(chain: &[u8], key: &[u8]) -> Result<Self, IdentityError> {
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>().map_err(IdentityError::Certificate)?;
        let names = names_in(chain.first().ok_or(IdentityError::Certificate(pem::Error::NoItemsFound))?);
        let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| IdentityError::Key)?;
        Ok(Self { key: CertifiedKey::from_der(chain, key, &crypto_provider())?.into(), names })
    }
}

fn names_in(certificate: &CertificateDer<'_>) -> Vec<String> {
    let Ok((_, parsed)) = x509_parser::parse_x509_certificate(certificate) else { return Vec::new() };
    let alternatives = parsed.subject_alternative_name().ok().flatten();
    let alternatives = alternatives.iter().flat_map(|extension| &extension.value.general_names);
    let dns_names =
        alternatives.filter_map(|name| if let GeneralName::DNSName(name) = name { Some(*name) } else { None });
    let common_names = parsed.subject().iter_common_name().filter_map(|name| name.as_str().ok());
    common_names.chain(dns_names).map(String::from).collect()
}

pub(crate) enum Source {
    Fixed(Arc<Certificate>),
    Files(Reloading<Certificate>),
}

impl Source {
    /// Each path comes with its flag. While only one of the two files is renewed, the old pair is served.
    pub(crate) fn files(chain: (&'static str, &Path), key: (&'static str, &Path)) -> Result<Self, StartError> {
        let parse = |texts: &[String], _: Option<&Certificate>| {
            Certificate::new(texts[0].as_bytes(), texts[1].as_bytes()).map_err(|error| error.to_string())
        };
        Reloading::of_several(chain, Some(key), parse).map(Self::Files)
    }

    fn current(&self) -> Arc<Certificate> {
        match self {
            Self::Fixed(certificate) => Arc::clone(certificate),
            Self::Files(files) => files.current(),
        }
    }
}

pub(crate) struct Certificates {
    pub(crate) default: Source,
    /// Each with the names for which it is served. Without any, those are the certificate's own.
    pub(crate) named: Vec<(Source, Vec<String>)>,
}

impl Certificates {
    /// Names that were given count before those in a certificate, and then earlier certificates before later ones.
    fn find(&self, wanted: &str) -> Option<Arc<Certificate>> {
        let has_it = |names: &[String]| names.iter().any(|name| name.eq_ignore_ascii_case(wanted));
        let given = self.named.iter().find(|(_, names)| has_it(names)).map(|(source, _)| source.current());
        let mut others = self.named.iter().filter(|(_, names)| names.is_empty()).map(|(source, _)| source.current());
        given.or_else(|| others.find(|certificate| has_it(&certificate.names)))
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let by_wildcard = |name: &str| self.find(&format!("*.{}", name.split_once('.')?.1));
        let named = hello.server_name().and_then(|name| self.find(name).or_else(|| by_wildcard(name)));
        Some(Arc::clone(&named.unwrap_or_else(|| self.default.current()).key))
    }
}

impl fmt::Debug for Certificates {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Certificates").finish_non_exhaustive()
    }
}

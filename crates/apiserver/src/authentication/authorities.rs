//! Checks a client's certificate against a bundle of authorities.

use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage, anchor_from_trusted_cert};
use x509_parser::oid_registry::{
    OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA, OID_X509_COMMON_NAME, OID_X509_ORGANIZATION_NAME, Oid,
};
use x509_parser::prelude::{FromDer, ParsedExtension, X509Certificate, X509Extension};

use super::{Refusal, User};
use crate::ttl_cache::{CacheKey, TtlCache};

/// How long a verdict is reused: checking a chain costs more than most requests do.
const CACHE_TIME: Duration = Duration::from_secs(10);
/// The attribute of a subject that holds a Kubernetes user's uid.
const UID_ATTRIBUTE: &[u64] = &[1, 3, 6, 1, 4, 1, 57683, 2];

/// Trusted certificate authorities.
pub(super) struct Authorities {
    certificates: Vec<CertificateDer<'static>>,
    verdicts: TtlCache<Result<Arc<User>, Refusal>>,
}

impl Authorities {
    pub(super) fn from_pem(pem: &str) -> Result<Self, String> {
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
            .collect::<Result<_, _>>()
            .map_err(|error| format!("the PEM text is damaged: {error}"))?;
        if certificates.is_empty() {
            return Err("found no PEM-encoded certificate".to_owned());
        }
        for certificate in &certificates {
            anchor_from_trusted_cert(certificate).map_err(|error| format!("a certificate is damaged: {error}"))?;
        }
        Ok(Self { certificates, verdicts: TtlCache::default() })
    }

    /// The subject of the first certificate of `chain`, if one of the authorities vouches for it as a client. The name
    /// may be empty.
    pub(super) fn verify(&self, chain: &[CertificateDer<'_>]) -> Result<Arc<User>, Refusal> {
        let key = CacheKey::of(chain);
        if let Some(verdict) = self.verdicts.get(&key) {
            return verdict;
        }
        let (der, intermediates) = chain.split_first().ok_or_else(|| Refusal::new("no client certificate"))?;
        let (_, leaf) = X509Certificate::from_der(der).map_err(|_| Refusal::new("malformed client certificate"))?;
        let verdict = match self.verify_path(der, &leaf, intermediates) {
            Ok(()) => subject(der, &leaf).map(User::authenticated),
            Err(error) => Err(Refusal::new(format!("client certificate {:?}: {error}", leaf.subject().to_string()))),
        };
        let remaining = leaf.validity().time_to_expiration().map_or(CACHE_TIME, |time| time.unsigned_abs());
        self.verdicts.insert(key, verdict.clone(), remaining.min(CACHE_TIME));
        verdict
    }

    fn verify_path(
        &self,
        der: &CertificateDer<'_>,
        leaf: &X509Certificate<'_>,
        intermediates: &[CertificateDer<'_>],
    ) -> Result<(), webpki::Error> {
        // webpki does not look at the dates of a trust anchor.
        let (anchors, authorities): (Vec<_>, Vec<_>) = self
            .certificates
            .iter()
            .filter_map(|der| Some((anchor_from_trusted_cert(der).ok()?, X509Certificate::from_der(der).ok()?.1)))
            .filter(|(_, authority)| authority.validity().is_valid())
            .unzip();
        let verified = EndEntityCert::try_from(der).and_then(|end_entity| {
            let (now, usage) = (UnixTime::now(), KeyUsage::client_auth());
            end_entity
                .verify_for_usage(ALL_VERIFICATION_ALGS, &anchors, intermediates, now, usage, None, None)
                .map(drop)
        });
        match verified {
            // openssl's defaults make such client certificates, and upstream accepts them.
            Err(webpki::Error::UnsupportedCertVersion | webpki::Error::CaUsedAsEndEntity)
                if is_fit_for_a_client(leaf) && authorities.iter().any(|authority| has_issued(authority, leaf)) =>
            {
                Ok(())
            }
            other => other,
        }
    }
}

fn is_fit_for_a_client(leaf: &X509Certificate<'_>) -> bool {
    let allows_it = |extension: &X509Extension<'_>| match extension.parsed_extension() {
        ParsedExtension::ExtendedKeyUsage(usage) => usage.client_auth || usage.any,
        ParsedExtension::BasicConstraints(_) | ParsedExtension::KeyUsage(_) => true,
        ParsedExtension::ParseError { .. } => false,
        _ => !extension.critical,
    };
    leaf.validity().is_valid() && leaf.extensions().iter().all(allows_it)
}

/// Whether `authority` signed `leaf` itself. Name constraints are not evaluated here, so an authority that has them
/// does not count.
fn has_issued(authority: &X509Certificate<'_>, leaf: &X509Certificate<'_>) -> bool {
    authority.subject().as_raw() == leaf.issuer().as_raw()
        && matches!(authority.name_constraints(), Ok(None))
        && ![OID_PKCS1_SHA1WITHRSA, OID_SHA1_WITH_RSA].contains(&leaf.signature_algorithm.algorithm)
        && leaf.verify_signature(Some(authority.public_key())).is_ok()
}

fn subject(der: &[u8], leaf: &X509Certificate<'_>) -> Result<User, Refusal> {
    let values = |attribute: &Oid<'_>| {
        let matching = leaf.subject().iter_attributes().filter(|value| value.attr_type() == attribute);
        let texts: Result<Vec<_>, _> = matching.map(|value| value.as_str().map(str::to_owned)).collect();
        texts.map_err(|_| Refusal::new("the client certificate's subject is not text"))
    };
    let uid = match Oid::from(UID_ATTRIBUTE).map_or(Ok(Vec::new()), |attribute| values(&attribute))?.as_slice() {
        [] => String::new(),
        [uid] if !uid.is_empty() => uid.clone(),
        _ => return Err(Refusal::new("the client certificate has an empty uid, or several")),
    };
    let digest = ring::digest::digest(&ring::digest::SHA256, der);
    let fingerprint: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(User {
        name: values(&OID_X509_COMMON_NAME)?.pop().unwrap_or_default(),
        uid,
        groups: values(&OID_X509_ORGANIZATION_NAME)?,
        extra: [(User::CREDENTIAL_ID.to_owned(), vec![format!("X509SHA256={fingerprint}")])].into(),
    })
}

//! Keys that sign tokens.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rustls::SignatureScheme;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::Signer;
use serde_json::{Value, json};
use x509_parser::prelude::FromDer;
use x509_parser::signature_value::EcdsaSigValue;

use super::{Algorithm, KeyError, PublicKey};

/// A private RSA or ECDSA key.
pub struct SigningKey {
    signer: Box<dyn Signer>,
    public_key: PublicKey,
}

impl SigningKey {
    /// Reads the first private key of a PEM text, as PKCS #1, SEC 1 or PKCS #8.
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        Self::from_der(&PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| KeyError::Missing)?)
    }

    /// A new ECDSA key on P-256.
    pub fn generate() -> Result<Self, KeyError> {
        let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(|_| KeyError::Signing)?;
        Self::from_pem(&key.serialize_pem())
    }

    pub(super) fn from_der(der: &PrivateKeyDer<'_>) -> Result<Self, KeyError> {
        let key = any_supported_type(der).map_err(|_| KeyError::Unsupported)?;
        let schemes = [
            SignatureScheme::RSA_PKCS1_SHA256,
            SignatureScheme::ECDSA_NISTP256_SHA256,
            SignatureScheme::ECDSA_NISTP384_SHA384,
        ];
        let (signer, spki) = key.choose_scheme(&schemes).zip(key.public_key()).ok_or(KeyError::Unsupported)?;
        Ok(Self { signer, public_key: PublicKey::from_spki(&spki)? })
    }

    /// The key that checks its signatures.
    pub fn public_key(&self) -> &PublicKey {
        &self.public_key
    }

    /// A token with these claims.
    pub fn sign(&self, claims: &Value) -> Result<String, KeyError> {
        let algorithm = self.public_key.algorithm();
        let header = json!({"alg": algorithm.name(), "kid": self.public_key.id()});
        let signed_part = [&header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let signature = self.signer.sign(signed_part.as_bytes()).ok().and_then(|signature| match algorithm {
            Algorithm::Es256 => fixed_width(&signature, 32),
            Algorithm::Es384 => fixed_width(&signature, 48),
            _ => Some(signature),
        });
        Ok(format!("{signed_part}.{}", URL_SAFE_NO_PAD.encode(signature.ok_or(KeyError::Signing)?)))
    }
}

/// The signer writes ECDSA's two numbers as DER. A token holds them side by side, each `width` bytes long.
fn fixed_width(der: &[u8], width: usize) -> Option<Vec<u8>> {
    let (_, EcdsaSigValue { r, s }) = EcdsaSigValue::from_der(der).ok()?;
    let mut signature = Vec::with_capacity(2 * width);
    for number in [r.as_ref(), s.as_ref()] {
        let digits = &number[number.len().saturating_sub(width)..];
        signature.resize(signature.len() + width - digits.len(), 0);
        signature.extend(digits);
    }
    Some(signature)
}

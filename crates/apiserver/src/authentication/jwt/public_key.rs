//! Keys that check signatures, from PEM or from a JSON Web Key.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::{PemObject, SectionKind};
use serde_json::{Value, json};
use x509_parser::oid_registry::{OID_EC_P256, OID_NIST_EC_P384};
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo, X509Certificate};
use x509_parser::public_key::PublicKey as ParsedKey;

use super::{Algorithm, KeyError, SigningKey};

const MIN_RSA_BYTES: usize = 2048 / 8;
/// The first byte of a curve point that is followed by both its coordinates.
const UNCOMPRESSED: u8 = 4;

/// A public RSA or ECDSA key with its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    id: String,
    material: Material,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Material {
    Rsa { modulus: Vec<u8>, exponent: Vec<u8> },
    P256(Vec<u8>),
    P384(Vec<u8>),
}

impl Material {
    fn rsa(modulus: &[u8], exponent: &[u8]) -> Option<Self> {
        let trimmed = |number: &[u8]| number.iter().copied().skip_while(|byte| *byte == 0).collect::<Vec<_>>();
        let (modulus, exponent) = (trimmed(modulus), trimmed(exponent));
        (modulus.len() >= MIN_RSA_BYTES).then_some(Self::Rsa { modulus, exponent })
    }
}

impl PublicKey {
    /// Every key in a PEM text: public keys, certificates, and private keys as PKCS #1, SEC 1 or PKCS #8.
    pub fn all_from_pem(pem: &str) -> Result<Vec<Self>, KeyError> {
        let mut keys = Vec::new();
        for section in <(SectionKind, Vec<u8>)>::pem_slice_iter(pem.as_bytes()) {
            let (kind, der) = section.map_err(|_| KeyError::Unsupported)?;
            match kind {
                SectionKind::PublicKey => keys.push(Self::from_spki(&der)?),
                SectionKind::Certificate => {
                    let (_, certificate) = X509Certificate::from_der(&der).map_err(|_| KeyError::Unsupported)?;
                    keys.push(Self::from_spki(certificate.public_key().raw)?);
                }
                _ => {
                    if let Some(private) = PrivateKeyDer::from_pem(kind, der) {
                        keys.push(SigningKey::from_der(&private)?.public_key().clone());
                    }
                }
            }
        }
        if keys.is_empty() { Err(KeyError::Missing) } else { Ok(keys) }
    }

    /// Reads a DER `SubjectPublicKeyInfo`. Its digest is the key's id, as upstream has it.
    pub(super) fn from_spki(der: &[u8]) -> Result<Self, KeyError> {
        let (_, info) = SubjectPublicKeyInfo::from_der(der).map_err(|_| KeyError::Unsupported)?;
        let curve = info.algorithm.parameters.as_ref().and_then(|parameters| parameters.as_oid().ok());
        let material = match info.parsed() {
            Ok(ParsedKey::RSA(key)) => Material::rsa(key.modulus, key.exponent),
            Ok(ParsedKey::EC(point)) if point.data().first() == Some(&UNCOMPRESSED) => match curve {
                Some(curve) if curve == OID_EC_P256 => Some(Material::P256(point.data().to_vec())),
                Some(curve) if curve == OID_NIST_EC_P384 => Some(Material::P384(point.data().to_vec())),
                _ => None,
            },
            _ => None,
        };
        Ok(Self { id: URL_SAFE_NO_PAD.encode(digest(&SHA256, der)), material: material.ok_or(KeyError::Unsupported)? })
    }

    /// Reads a JSON Web Key, if it is a signing key of a supported kind.
    pub fn from_jwk(jwk: &Value) -> Option<Self> {
        let text = |name: &str| jwk.get(name).and_then(Value::as_str);
        let bytes = |name: &str| URL_SAFE_NO_PAD.decode(text(name)?.trim_end_matches('=')).ok();
        let point = || Some([vec![UNCOMPRESSED], bytes("x")?, bytes("y")?].concat());
        let material = match (text("use").unwrap_or("sig"), text("kty")?, text("crv")) {
            ("sig", "RSA", _) => Material::rsa(&bytes("n")?, &bytes("e")?)?,
            ("sig", "EC", Some("P-256")) => Material::P256(point()?),
            ("sig", "EC", Some("P-384")) => Material::P384(point()?),
            _ => return None,
        };
        Some(Self { id: text("kid").unwrap_or_default().to_owned(), material })
    }

    /// The key as a JSON Web Key.
    pub fn to_jwk(&self) -> Value {
        let encode = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
        let on_curve = |curve: &str, point: &[u8]| {
            let (x, y) = point[1..].split_at(point.len() / 2);
            json!({"kty": "EC", "crv": curve, "x": encode(x), "y": encode(y)})
        };
        let mut jwk = match &self.material {
            Material::Rsa { modulus, exponent } => json!({"kty": "RSA", "n": encode(modulus), "e": encode(exponent)}),
            Material::P256(point) => on_curve("P-256", point),
            Material::P384(point) => on_curve("P-384", point),
        };
        jwk["use"] = "sig".into();
        jwk["kid"] = self.id().into();
        jwk["alg"] = self.algorithm().name().into();
        jwk
    }

    /// The `kid` of the tokens that it checks.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The algorithm with which its private half signs.
    pub fn algorithm(&self) -> Algorithm {
        match self.material {
            Material::Rsa { .. } => Algorithm::Rs256,
            Material::P256(_) => Algorithm::Es256,
            Material::P384(_) => Algorithm::Es384,
        }
    }

    pub(super) fn verifies(&self, algorithm: Algorithm, message: &[u8], signature: &[u8]) -> bool {
        let rsa = |parameters| match &self.material {
            Material::Rsa { modulus, exponent } => {
                RsaPublicKeyComponents { n: modulus, e: exponent }.verify(parameters, message, signature).is_ok()
            }
            Material::P256(_) | Material::P384(_) => false,
        };
        let ecdsa = |parameters, point| UnparsedPublicKey::new(parameters, point).verify(message, signature).is_ok();
        match (algorithm, &self.material) {
            (Algorithm::Rs256, _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA256),
            (Algorithm::Rs384, _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA384),
            (Algorithm::Rs512, _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA512),
            (Algorithm::Ps256, _) => rsa(&signature::RSA_PSS_2048_8192_SHA256),
            (Algorithm::Ps384, _) => rsa(&signature::RSA_PSS_2048_8192_SHA384),
            (Algorithm::Ps512, _) => rsa(&signature::RSA_PSS_2048_8192_SHA512),
            (Algorithm::Es256, Material::P256(point)) => ecdsa(&signature::ECDSA_P256_SHA256_FIXED, point),
            (Algorithm::Es384, Material::P384(point)) => ecdsa(&signature::ECDSA_P384_SHA384_FIXED, point),
            (Algorithm::Es256 | Algorithm::Es384, _) => false,
        }
    }
}

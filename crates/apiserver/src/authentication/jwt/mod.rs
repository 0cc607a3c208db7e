//! JSON Web Tokens in their compact form, signed with RSA or ECDSA.
//!
//! There is no symmetric algorithm and no `none`, and a token cannot bring its own key.

mod algorithm;
mod claims;
mod public_key;
mod signing_key;
#[cfg(test)]
mod tests;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

pub use algorithm::Algorithm;
pub use claims::Claims;
pub(super) use claims::strings;
pub use public_key::PublicKey;
pub use signing_key::SigningKey;

/// Why a token is not good.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// It is unsigned, or signed in a way that is not accepted.
    #[error("the token's signing algorithm is not accepted")]
    Algorithm,
    /// None of the keys signed it.
    #[error("the token's signature matches no trusted key")]
    Signature,
    /// Its `exp` has passed.
    #[error("token has expired")]
    Expired,
    /// Its `nbf` has not come.
    #[error("token is not valid yet")]
    Early,
    /// This claim is missing, or has the wrong type.
    #[error("the token's claim {0:?} is missing or malformed")]
    Claim(String),
}

/// Why a key cannot be used.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The text holds no key.
    #[error("found no PEM-encoded RSA or ECDSA key")]
    Missing,
    /// The key is damaged, or of another kind.
    #[error("the key is damaged, or is not RSA of 2048 to 4096 bits or ECDSA on P-256 or P-384")]
    Unsupported,
    /// Signing failed.
    #[error("the key failed to sign")]
    Signing,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    #[serde(default)]
    kid: String,
    /// Extensions that a reader must understand. None is understood here.
    crit: Option<IgnoredAny>,
}

/// A token whose signature has not been checked.
pub struct Unverified<'a> {
    header: Header,
    claims: Claims,
    signed_part: &'a str,
    signature: Vec<u8>,
}

impl<'a> Unverified<'a> {
    /// Takes a token apart, if it is a JWT.
    pub fn parse(token: &'a str) -> Option<Self> {
        let (signed_part, signature) = token.rsplit_once('.')?;
        let (header, claims) = signed_part.split_once('.')?;
        let signature = URL_SAFE_NO_PAD.decode(signature).ok()?;
        Some(Self { header: decode_json(header)?, claims: Claims(decode_json(claims)?), signed_part, signature })
    }

    /// Who the token says issued it.
    pub fn issuer(&self) -> &str {
        self.claims.text("iss").unwrap_or_default()
    }

    /// The claims, if one of `keys` signed them with one of `algorithms`.
    pub fn verify(&self, keys: &[PublicKey], algorithms: &[Algorithm]) -> Result<Claims, TokenError> {
        let algorithm = algorithms
            .iter()
            .find(|algorithm| algorithm.name() == self.header.alg && self.header.crit.is_none())
            .ok_or(TokenError::Algorithm)?;
        let signed = keys
            .iter()
            .filter(|key| self.header.kid.is_empty() || key.id() == self.header.kid)
            .any(|key| key.verifies(*algorithm, self.signed_part.as_bytes(), &self.signature));
        if signed { Ok(self.claims.clone()) } else { Err(TokenError::Signature) }
    }
}

fn decode_json<T: DeserializeOwned>(part: &str) -> Option<T> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).ok()?).ok()
}

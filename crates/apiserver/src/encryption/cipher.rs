//! The three ciphers. Each value is a random nonce followed by what the cipher makes of the object.

use aes_gcm::AesGcm;
use aes_gcm::aead::consts::U12;
use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::aes::{Aes128, Aes192, Aes256};
use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, BlockModeEncrypt, KeyIvInit};
use crypto_secretbox::aead::Aead as _;
use crypto_secretbox::{KeyInit as _, XSalsa20Poly1305};
use keelson_apimachinery::codec::protobuf::MAGIC;
use ring::rand::{SecureRandom, SystemRandom};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cipher {
    /// It also authenticates the storage key, so that a value cannot be moved to another object.
    AesGcm,
    AesCbc,
    Secretbox,
}

/// Evaluates `$work` with `$aes` standing for the AES that takes keys of this length.
macro_rules! with_aes {
    ($secret:expr, $aes:ident => $work:expr) => {
        match $secret.len() {
            16 => with_aes!(@ $aes = Aes128, $work),
            24 => with_aes!(@ $aes = Aes192, $work),
            _ => with_aes!(@ $aes = Aes256, $work),
        }
    };
    (@ $aes:ident = $size:ty, $work:expr) => {{
        type $aes = $size;
        $work
    }};
}

pub(super) fn random(length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    SystemRandom::new().fill(&mut bytes).ok().map(|()| bytes)
}

impl Cipher {
    /// As in the configuration, and in the prefix of a value.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::AesGcm => "aesgcm",
            Self::AesCbc => "aescbc",
            Self::Secretbox => "secretbox",
        }
    }

    pub(super) fn secret_lengths(self) -> &'static [usize] {
        if self == Self::Secretbox { &[32] } else { &[16, 24, 32] }
    }

    fn nonce_length(self) -> usize {
        match self {
            Self::AesGcm => 12,
            Self::AesCbc => 16,
            Self::Secretbox => 24,
        }
    }

    /// `None` if the secret has a wrong length, or the system has no randomness.
    pub(super) fn encrypt(self, secret: &[u8], storage_key: &str, object: &[u8]) -> Option<Vec<u8>> {
        let nonce = &*random(self.nonce_length())?;
        let encrypted = match self {
            Self::AesGcm => with_aes!(secret, Aes => {
                let payload = Payload { msg: object, aad: storage_key.as_bytes() };
                AesGcm::<Aes, U12>::new_from_slice(secret).ok()?.encrypt(nonce.try_into().ok()?, payload).ok()?
            }),
            Self::AesCbc => with_aes!(secret, Aes => {
                cbc::Encryptor::<Aes>::new_from_slices(secret, nonce).ok()?.encrypt_padded_vec::<Pkcs7>(object)
            }),
            Self::Secretbox => XSalsa20Poly1305::new_from_slice(secret).ok()?.encrypt(nonce.into(), object).ok()?,
        };
        Some([nonce, &encrypted].concat())
    }

    /// `None` if the secret is not the right one, or the value was altered.
    pub(super) fn decrypt(self, secret: &[u8], storage_key: &str, value: &[u8]) -> Option<Vec<u8>> {
        let (nonce, encrypted) = value.split_at_checked(self.nonce_length())?;
        match self {
            Self::AesGcm => with_aes!(secret, Aes => {
                let payload = Payload { msg: encrypted, aad: storage_key.as_bytes() };
                AesGcm::<Aes, U12>::new_from_slice(secret).ok()?.decrypt(nonce.try_into().ok()?, payload).ok()
            }),
            Self::AesCbc => with_aes!(secret, Aes => {
                cbc::Decryptor::<Aes>::new_from_slices(secret, nonce).ok()?.decrypt_padded_vec::<Pkcs7>(encrypted).ok()
            })
            // CBC authenticates nothing: with a wrong secret, one value in 256 still has a valid padding.
            .filter(|object| object.starts_with(MAGIC) || object.starts_with(b"{\"")),
            Self::Secretbox => XSalsa20Poly1305::new_from_slice(secret).ok()?.decrypt(nonce.into(), encrypted).ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_secret_gives_the_object_back() {
        let mut random = fastrand::Rng::with_seed(7);
        for cipher in [Cipher::AesGcm, Cipher::AesCbc, Cipher::Secretbox] {
            for (&length, size) in cipher.secret_lengths().iter().cycle().zip(0..40) {
                let secret: Vec<_> = (0..length).map(|_| random.u8(..)).collect();
                let object = [MAGIC, &vec![random.u8(..); size]].concat();
                let value = cipher.encrypt(&secret, "/a", &object).unwrap();
                assert_eq!(cipher.decrypt(&secret, "/a", &value).as_ref(), Some(&object), "{cipher:?} {length}");
                assert_ne!(cipher.encrypt(&secret, "/a", &object).unwrap(), value, "a nonce was used twice");
                assert_eq!(cipher.decrypt(&secret, "/b", &value).is_none(), cipher == Cipher::AesGcm);
                assert_eq!(cipher.decrypt(&secret, "/a", &value[..size.min(15)]), None);
                for other in 1..=16 {
                    let wrong: Vec<_> = secret.iter().map(|byte| byte ^ other).collect();
                    assert_eq!(cipher.decrypt(&wrong, "/a", &value), None, "{cipher:?} {length}");
                }
            }
        }
    }
}

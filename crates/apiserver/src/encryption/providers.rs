//! The ways in which one resource may be stored. The first is used to write.

use std::sync::Arc;

use bytes::Bytes;

use super::PREFIX;
use super::cipher::Cipher;
use super::kms::Kms;

#[derive(Clone)]
pub(super) enum Provider {
    Identity,
    Key { prefix: String, cipher: Cipher, secret: Vec<u8> },
    Kms(Arc<Kms>),
}

#[derive(Clone, Default)]
pub(super) struct Providers(pub(super) Vec<Provider>);

pub(super) struct Decrypted {
    pub(super) object: Bytes,
    /// Whether a write would use another provider or key.
    pub(super) is_stale: bool,
}

impl Provider {
    /// What the values that it writes begin with.
    fn prefix(&self) -> &str {
        match self {
            Self::Identity => "",
            Self::Key { prefix, .. } => prefix,
            Self::Kms(kms) => &kms.prefix,
        }
    }

    /// What follows its prefix, if the value may be one of its own.
    fn claim<'a>(&self, value: &'a [u8]) -> Option<&'a [u8]> {
        match self {
            Self::Identity if value.starts_with(PREFIX.as_bytes()) => None,
            _ => value.strip_prefix(self.prefix().as_bytes()),
        }
    }
}

impl Providers {
    pub(super) async fn encrypt(&self, storage_key: &str, object: Bytes) -> Result<Bytes, String> {
        let first = self.0.first().unwrap_or(&Provider::Identity);
        let encrypted = match first {
            Provider::Identity => return Ok(object),
            Provider::Key { cipher, secret, .. } => cipher.encrypt(secret, storage_key, &object),
            Provider::Kms(kms) => kms.writer().await?.encrypt(storage_key, &object),
        };
        Ok([first.prefix().as_bytes(), &encrypted.ok_or("the system has no randomness")?].concat().into())
    }

    /// The plugins that may have written a value, each with its part of that.
    fn plugins_of<'a>(&'a self, value: &'a [u8]) -> impl Iterator<Item = (&'a Kms, &'a [u8])> {
        self.0.iter().filter_map(|provider| match provider {
            Provider::Kms(kms) => Some((&**kms, provider.claim(value)?)),
            _ => None,
        })
    }

    /// Whether [`decrypt`](Self::decrypt) needs no [`prepare`](Self::prepare) for this value.
    pub(super) fn is_prepared(&self, value: &[u8]) -> bool {
        self.plugins_of(value).all(|(kms, envelope)| kms.has_asked_for_seed(envelope))
    }

    /// Has the value's seed unwrapped, if it has one. A failure shows when it is decrypted.
    pub(super) async fn prepare(&self, value: &[u8]) {
        for (kms, envelope) in Vec::from_iter(self.plugins_of(value)) {
            kms.ask_for_seed(envelope).await;
        }
    }

    /// Several providers may share a prefix, as when a key was replaced under its old name. Each gets its turn.
    pub(super) fn decrypt(&self, storage_key: &str, value: &Bytes) -> Result<Decrypted, String> {
        let mut fault = None;
        for (rank, provider) in self.0.iter().enumerate() {
            let Some(rest) = provider.claim(value) else { continue };
            let attempt = match provider {
                Provider::Identity => Ok(Decrypted { object: value.clone(), is_stale: false }),
                Provider::Key { prefix, cipher, secret } => cipher
                    .decrypt(secret, storage_key, rest)
                    .map(|object| Decrypted { object: object.into(), is_stale: false })
                    .ok_or_else(|| format!("the secret of {prefix} is not the one that it was written with")),
                Provider::Kms(kms) => kms.decrypt(storage_key, rest),
            };
            match attempt {
                Ok(decrypted) => return Ok(Decrypted { is_stale: decrypted.is_stale || rank > 0, ..decrypted }),
                Err(why) => fault = Some(why),
            }
        }
        Err(fault.unwrap_or_else(|| unclaimed(value)))
    }
}

/// What to say of a value that no provider takes for its own.
pub(super) fn unclaimed(value: &[u8]) -> String {
    const LONGEST_PREFIX: usize = 256;
    if !value.starts_with(PREFIX.as_bytes()) {
        return "no matching prefix found: it is not encrypted, and `identity` is not among the providers".into();
    }
    let parts = value[..value.len().min(LONGEST_PREFIX)].split_inclusive(|byte| *byte == b':');
    let prefix = parts.take(5).collect::<Vec<_>>().concat();
    format!("no matching prefix found: --encryption-provider-config has no key for {}", prefix.escape_ascii())
}

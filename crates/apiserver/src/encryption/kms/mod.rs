//! Envelope encryption with a KMS v2 plugin.
//!
//! The plugin wraps one random seed for each of its keys. Every write derives a key of its own from that seed, and
//! stores the wrapped seed beside the object. So the plugin is called once for a seed, and not for an object.

mod plugin;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prost::Message;
use ring::hkdf::{HKDF_SHA256, Prk};
use tokio::time::Instant;

use self::plugin::Plugin;
use super::PREFIX;
use super::cipher::{Cipher, random};
use super::providers::Decrypted;

/// Of a seed, of the random text from which a key is derived, and of that key.
const LENGTH: usize = 32;
const HEALTHY_FOR: Duration = Duration::from_secs(20);
const UNHEALTHY_FOR: Duration = Duration::from_secs(3);
/// How long writes go on after the plugin has last confirmed its key.
const WRITABLE_FOR: Duration = Duration::from_secs(180);
/// The pause before a healthy plugin is asked again for a seed that it has refused.
const REFUSED_FOR: Duration = Duration::from_secs(30);

/// What is stored behind the prefix.
#[derive(Clone, PartialEq, Eq, Hash, Message)]
struct Envelope {
    #[prost(bytes = "vec", tag = "1")]
    data: Vec<u8>,
    #[prost(string, tag = "2")]
    key_id: String,
    #[prost(bytes = "vec", tag = "3")]
    wrapped_seed: Vec<u8>,
    #[prost(btree_map = "string, bytes", tag = "4")]
    annotations: BTreeMap<String, Vec<u8>>,
    /// An enumeration of two. Before Kubernetes 1.29 the seed was itself the key.
    #[prost(bool, tag = "5")]
    derives_keys: bool,
}

impl Envelope {
    /// The envelope without its data, which names a seed, and that data.
    fn open(value: &[u8]) -> Option<(Self, Vec<u8>)> {
        let mut envelope = Self::decode(value).ok()?;
        let data = std::mem::take(&mut envelope.data);
        Some((envelope, data))
    }
}

#[derive(Clone)]
enum Seed {
    Unwrapped(Arc<[u8]>),
    Failed { why: String, retry: Instant },
}

/// The seed that new values get.
pub(super) struct Writer {
    envelope: Envelope,
    seed: Arc<[u8]>,
}

pub(super) struct Kms {
    pub(super) prefix: String,
    name: String,
    plugin: Plugin,
    /// With the time until which it may be used.
    writer: Mutex<Option<(Arc<Writer>, Instant)>>,
    /// It has one for each start of a server, and each change of key, whose objects this server has read.
    seeds: Mutex<HashMap<Envelope, Seed>>,
    /// With the time until which it counts. Held during a check, so that there is only one at a time.
    health: tokio::sync::Mutex<Option<(Result<(), String>, Instant)>>,
}

fn derive_key(seed: &[u8], info: &[u8]) -> Option<[u8; LENGTH]> {
    let mut key = [0; LENGTH];
    Prk::new_less_safe(HKDF_SHA256, seed).expand(&[info], HKDF_SHA256).ok()?.fill(&mut key).ok()?;
    Some(key)
}

impl Writer {
    pub(super) fn encrypt(&self, storage_key: &str, object: &[u8]) -> Option<Vec<u8>> {
        let mut data = random(LENGTH)?;
        data.extend(Cipher::AesGcm.encrypt(&derive_key(&self.seed, &data)?, storage_key, object)?);
        Some(Envelope { data, ..self.envelope.clone() }.encode_to_vec())
    }
}

impl Kms {
    /// It connects when it is first used, so the plugin may start after the server.
    pub(super) fn new(name: &str, socket: &str, timeout: Duration) -> Self {
        Self {
            prefix: format!("{PREFIX}kms:v2:{name}:"),
            name: name.into(),
            plugin: Plugin::new(socket, timeout),
            writer: Mutex::default(),
            seeds: Mutex::default(),
            health: tokio::sync::Mutex::default(),
        }
    }

    /// Asks the plugin, unless it was asked lately, and follows a change of its key.
    pub(super) async fn health(&self) -> Result<(), String> {
        let mut last = self.health.lock().await;
        if let Some((health, _)) = last.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return health.clone();
        }
        let health =
            self.confirm_key().await.map_err(|why| format!("the KMS plugin {:?} is unhealthy: {why}", self.name));
        if let Err(error) = &health {
            tracing::warn!(?error, "A KMS plugin failed its health check");
        }
        *last = Some((health.clone(), Instant::now() + if health.is_ok() { HEALTHY_FOR } else { UNHEALTHY_FOR }));
        health
    }

    async fn confirm_key(&self) -> Result<(), String> {
        let key_id = self.plugin.current_key().await?;
        let writer = match self.last_writer().filter(|writer| writer.envelope.key_id == key_id) {
            Some(writer) => writer,
            None => {
                let seed: Arc<[u8]> = random(LENGTH).ok_or("the system has no randomness")?.into();
                let envelope = self.plugin.wrap(&seed).await?;
                if envelope.key_id != key_id {
                    return Err("it encrypts with another key than its status names".into());
                }
                self.seeds.lock().insert(envelope.clone(), Seed::Unwrapped(Arc::clone(&seed)));
                Arc::new(Writer { envelope, seed })
            }
        };
        *self.writer.lock() = Some((writer, Instant::now() + WRITABLE_FOR));
        Ok(())
    }

    fn last_writer(&self) -> Option<Arc<Writer>> {
        self.writer.lock().as_ref().map(|(writer, _)| Arc::clone(writer))
    }

    pub(super) async fn writer(&self) -> Result<Arc<Writer>, String> {
        if self.writer.lock().as_ref().is_none_or(|(_, until)| *until <= Instant::now()) {
            self.health().await?;
        }
        self.last_writer().ok_or_else(|| "the KMS plugin has no key".into())
    }

    /// The value's envelope, if the plugin has never been asked for its seed.
    fn unknown_seed(&self, value: &[u8]) -> Option<Envelope> {
        Envelope::open(value).map(|(envelope, _)| envelope).filter(|envelope| !self.seeds.lock().contains_key(envelope))
    }

    pub(super) fn has_asked_for_seed(&self, value: &[u8]) -> bool {
        self.unknown_seed(value).is_none()
    }

    pub(super) async fn ask_for_seed(&self, value: &[u8]) {
        if let Some(envelope) = self.unknown_seed(value) {
            let seed = self.unwrap_seed(&envelope).await;
            // Of racing calls the first counts: its failure may have been shown, and only a retry makes up for that.
            self.seeds.lock().entry(envelope).or_insert(seed);
        }
    }

    /// Whether that unwrapped any.
    pub(super) async fn retry_failed_seeds(&self) -> bool {
        let is_due = |seed: &Seed| matches!(seed, Seed::Failed { retry, .. } if *retry <= Instant::now());
        let due: Vec<_> =
            self.seeds.lock().iter().filter(|(_, seed)| is_due(seed)).map(|(key, _)| key.clone()).collect();
        let mut unwrapped = false;
        for envelope in due {
            let seed = self.unwrap_seed(&envelope).await;
            unwrapped |= matches!(seed, Seed::Unwrapped(_));
            self.seeds.lock().insert(envelope, seed);
        }
        unwrapped
    }

    async fn unwrap_seed(&self, envelope: &Envelope) -> Seed {
        // A plugin that is down costs one time-out, and not one for each seed.
        match self.health().await {
            Err(why) => Seed::Failed { why, retry: Instant::now() },
            Ok(()) => match self.plugin.unwrap(envelope).await {
                Ok(seed) => Seed::Unwrapped(seed.into()),
                Err(why) => Seed::Failed {
                    why: format!("the KMS plugin {:?} does not unwrap its seed: {why}", self.name),
                    retry: Instant::now() + REFUSED_FOR,
                },
            },
        }
    }

    pub(super) fn decrypt(&self, storage_key: &str, value: &[u8]) -> Result<Decrypted, String> {
        let (envelope, data) = Envelope::open(value).ok_or("its envelope is damaged")?;
        let seed = match self.seeds.lock().get(&envelope).cloned().ok_or("its seed is not unwrapped")? {
            Seed::Unwrapped(seed) => seed,
            Seed::Failed { why, .. } => return Err(why),
        };
        let object = match envelope.derives_keys {
            true => data
                .split_at_checked(LENGTH)
                .and_then(|(info, data)| Cipher::AesGcm.decrypt(&derive_key(&seed, info)?, storage_key, data)),
            false => Cipher::AesGcm.decrypt(&seed, storage_key, &data),
        };
        let is_current = self.last_writer().is_some_and(|writer| writer.envelope.key_id == envelope.key_id);
        let object = object.ok_or("the seed that the KMS plugin unwrapped does not fit it")?.into();
        Ok(Decrypted { object, is_stale: !is_current || !envelope.derives_keys })
    }
}

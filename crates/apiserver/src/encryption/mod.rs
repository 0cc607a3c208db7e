//! Encryption at rest, in upstream's formats.
//!
//! Each resource's cache reads and writes through a store that encrypts, so nothing above it sees a ciphertext.

mod cipher;
mod config;
mod feed;
mod kms;
mod options;
mod providers;
mod storage;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use options::EncryptionOptions;
use parking_lot::RwLock;
pub(crate) use storage::{EncryptedStorage, check_decrypted};

use self::config::Rules;
use crate::options::CHECK_INTERVAL;

/// What every encrypted value begins with.
const PREFIX: &str = "k8s:enc:";

/// The keys of a server.
pub(crate) struct Encryption {
    rules: RwLock<Arc<Rules>>,
    is_reloaded: bool,
    /// Rises whenever there may be a key for a value that could not be decrypted before.
    generation: AtomicU64,
}

impl Encryption {
    fn rules(&self) -> Arc<Rules> {
        Arc::clone(&self.rules.read())
    }

    fn replace(&self, rules: Arc<Rules>) {
        *self.rules.write() = rules;
        self.generation.fetch_add(1, Ordering::AcqRel);
    }

    /// Whether it has plugins, or may come to.
    pub(crate) fn has_health_check(&self) -> bool {
        self.is_reloaded || !self.rules().plugins.is_empty()
    }

    pub(crate) async fn health(&self) -> Result<(), String> {
        self.rules().health().await
    }

    /// Notices a plugin's new key, and that it can unwrap what it could not before.
    async fn follow_plugins(&self) {
        while self.has_health_check() {
            for plugin in &self.rules().plugins {
                if plugin.health().await.is_ok() && plugin.retry_failed_seeds().await {
                    self.generation.fetch_add(1, Ordering::AcqRel);
                }
            }
            tokio::time::sleep(CHECK_INTERVAL).await;
        }
    }
}

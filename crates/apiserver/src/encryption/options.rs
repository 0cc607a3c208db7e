//! The flags for encryption at rest.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;

use super::Encryption;
use super::config::Rules;
use crate::Environment;
use crate::options::{CHECK_INTERVAL, Reloading, StartError};

const FLAG: &str = "--encryption-provider-config";

/// The flags for encryption at rest.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Encryption at rest")]
pub struct EncryptionOptions {
    /// An EncryptionConfiguration, which says what is encrypted in the store and with which keys
    #[arg(long, value_name = "FILE")]
    encryption_provider_config: Option<PathBuf>,

    /// Use a change to that file without a restart
    #[arg(long)]
    encryption_provider_config_automatic_reload: bool,
}

impl EncryptionOptions {
    /// Reads the file, and encrypts the resources that are installed in `environment` from now on.
    pub fn install(&self, environment: &Environment) -> Result<(), StartError> {
        let is_reloaded = self.encryption_provider_config_automatic_reload;
        let Some(path) = &self.encryption_provider_config else {
            let fault = || StartError::new(format_args!("{FLAG}-automatic-reload needs {FLAG}"));
            return if is_reloaded { Err(fault()) } else { Ok(()) };
        };
        let file = Reloading::new(FLAG, path, |text, _| Rules::parse(text))?;
        let encryption = Arc::new(Encryption { rules: RwLock::new(file.current()), is_reloaded, generation: 0.into() });
        environment.encryption.set(Arc::clone(&encryption)).map_err(|_| StartError::new("encryption is set twice"))?;
        if is_reloaded {
            environment.spawn(follow_file(Arc::clone(&encryption), file));
        }
        environment.spawn(async move { encryption.follow_plugins().await });
        Ok(())
    }
}

async fn follow_file(encryption: Arc<Encryption>, file: Reloading<Rules>) {
    loop {
        let rules = file.current();
        if !Arc::ptr_eq(&rules, &encryption.rules()) {
            match rules.health().await {
                Ok(()) => encryption.replace(rules),
                Err(error) => tracing::warn!(?error, "The new {FLAG} is not used until its plugins are healthy"),
            }
        }
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}

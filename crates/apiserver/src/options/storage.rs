//! Where objects are kept.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use keelson_storage::backup::Location;
use keelson_storage::{MemoryStorage, Storage};

use super::{StartError, flags};

/// The flags that choose the store.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Storage")]
#[non_exhaustive]
pub struct StorageOptions {
    /// Keep objects in the embedded store, in this folder
    #[arg(long, value_name = "DIR")]
    #[doc(hidden)]
    pub data_dir: Option<PathBuf>,

    /// Keep objects in memory, and lose them on exit
    #[arg(long)]
    #[doc(hidden)]
    pub in_memory: bool,

    /// Keep objects in the etcd that has these client URLs
    #[arg(long, value_name = "URL,...", value_delimiter = ',', action = clap::ArgAction::Append)]
    #[doc(hidden)]
    pub etcd_servers: Vec<String>,

    /// What all keys in etcd begin with
    #[arg(long, value_name = "PREFIX", default_value = "/registry", requires = "etcd_servers")]
    etcd_prefix: String,

    /// The authorities of etcd's certificates, in PEM
    #[arg(long, value_name = "FILE", requires = "etcd_servers")]
    etcd_cafile: Option<PathBuf>,

    /// The certificate to show to etcd, in PEM
    #[arg(long, value_name = "FILE", requires_all = ["etcd_servers", "etcd_keyfile"])]
    etcd_certfile: Option<PathBuf>,

    /// The private key of --etcd-certfile, in PEM
    #[arg(long, value_name = "FILE", requires = "etcd_certfile")]
    etcd_keyfile: Option<PathBuf>,

    /// How often to compact etcd's history. 0 leaves that to other servers
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = flags::duration, requires = "etcd_servers")]
    etcd_compaction_interval: Duration,
}

impl StorageOptions {
    /// Whether any store is named.
    pub fn is_chosen(&self) -> bool {
        self.data_dir.is_some() || self.in_memory || self.is_shared()
    }

    /// Whether other servers may be using the store too.
    pub fn is_shared(&self) -> bool {
        !self.etcd_servers.is_empty()
    }

    /// Where the store is, or `None` if it is in memory.
    pub fn location(&self) -> Result<Option<Location>, StartError> {
        match (&self.data_dir, self.in_memory, self.is_shared()) {
            (Some(folder), false, false) => Ok(Some(Location::Folder(folder.clone()))),
            (None, true, false) => Ok(None),
            (None, false, true) => self.etcd().map(Some),
            _ => Err(StartError::new("give exactly one of --data-dir, --in-memory and --etcd-servers")),
        }
    }

    /// Opens the store.
    pub async fn open(&self) -> Result<Arc<dyn Storage>, StartError> {
        match self.location()? {
            Some(location) => location.open().await.map_err(StartError::new),
            None => Ok(Arc::new(MemoryStorage::new())),
        }
    }

    #[cfg(feature = "etcd")]
    fn etcd(&self) -> Result<Location, StartError> {
        let mut config = keelson_storage::EtcdConfig::new(self.etcd_servers.clone());
        config.prefix.clone_from(&self.etcd_prefix);
        config.ca_file.clone_from(&self.etcd_cafile);
        config.client_certificate = self.etcd_certfile.clone().zip(self.etcd_keyfile.clone());
        config.compaction_interval = self.etcd_compaction_interval;
        Ok(Location::Etcd(config))
    }

    #[cfg(not(feature = "etcd"))]
    fn etcd(&self) -> Result<Location, StartError> {
        Err(StartError::new(
            "--etcd-servers: this build has no etcd support; use `make build` in a checkout, \
             or install protoc and build with `--features etcd`",
        ))
    }
}

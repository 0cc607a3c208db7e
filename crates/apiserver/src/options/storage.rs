//! Where objects are kept.

use std::path::PathBuf;
use std::sync::Arc;

use keelson_storage::{EmbeddedStorage, MemoryStorage, Storage};

use super::StartError;

/// The flags that choose the store.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Storage")]
#[non_exhaustive]
pub struct StorageOptions {
    /// Keep objects in the embedded store, in this folder
    #[arg(long, value_name = "DIR")]
    pub data_dir: Option<PathBuf>,

    /// Keep objects in memory, and lose them on exit
    #[arg(long)]
    pub in_memory: bool,
}

impl StorageOptions {
    /// Whether any store is named.
    pub fn is_chosen(&self) -> bool {
        self.data_dir.is_some() || self.in_memory
    }

    /// Opens the store.
    pub async fn open(&self) -> Result<Arc<dyn Storage>, StartError> {
        match (&self.data_dir, self.in_memory) {
            (Some(folder), false) => Ok(Arc::new(EmbeddedStorage::open(folder).map_err(StartError::new)?)),
            (None, true) => Ok(Arc::new(MemoryStorage::new())),
            _ => Err(StartError::new("give exactly one of --data-dir and --in-memory")),
        }
    }
}

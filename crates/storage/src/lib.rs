//! Where an API server keeps its objects.
//!
//! [`Storage`] is a key-value store with etcd's model: every write takes the next global [`Revision`], and the recent
//! past can be read and watched. [`MemoryStorage`], [`EmbeddedStorage`] and, with the feature `etcd`, `EtcdStorage`
//! implement it.
//!
//! Nothing here knows what the bytes mean.
//!
//! ```
//! use keelson_storage::{MemoryStorage, Storage, StorageError};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let store = MemoryStorage::new();
//! let created = store.put("/registry/a", None, "one".into(), None).await?;
//! store.put("/registry/a", Some(created), "two".into(), None).await?;
//! let late = store.put("/registry/a", Some(created), "three".into(), None).await;
//! assert!(matches!(late, Err(StorageError::Conflict)));
//! # Ok(())
//! # }
//! ```

pub mod backup;
mod cache;
mod deadline;
mod embedded;
mod error;
#[cfg(feature = "etcd")]
mod etcd;
mod local;
mod memory;
mod snapshot;
mod storage;

#[doc(hidden)]
pub use cache::{
    Cache, Change, Filter, Freshness, Indexed, Indexer, Item, ListRequest, Mark, Packed, Page, WatchEvent,
    WatchRequest, WatchStart, Watcher,
};
pub use embedded::{EmbeddedStorage, OpenError};
pub use error::{BoxError, Result, StorageError};
#[cfg(feature = "etcd")]
pub use etcd::{ConnectError, EtcdConfig, EtcdStorage};
pub use memory::MemoryStorage;
pub use storage::{Batch, Entry, Feed, Mutation, Range, RangeRequest, Revision, Storage};

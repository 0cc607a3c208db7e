//! Where an API server keeps its objects.
//!
//! [`Storage`] is a key-value store with etcd's model: every write takes the next global [`Revision`], and the recent
//! past can be read and watched. [`MemoryStorage`], [`EmbeddedStorage`] and, with the feature `etcd`, `EtcdStorage`
//! implement it.
//!
//! A [`Cache`] follows the keys of one resource and serves its gets, lists and watches from memory. Nothing here knows
//! what the bytes mean: the server supplies an [`Indexer`].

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

pub use cache::{
    Cache, Change, Filter, Freshness, Indexed, Indexer, Item, ListRequest, Packed, Page, WatchEvent, WatchRequest,
    WatchStart, Watcher,
};
pub use embedded::{EmbeddedStorage, OpenError};
pub use error::{BoxError, Result, StorageError};
#[cfg(feature = "etcd")]
pub use etcd::{ConnectError, EtcdConfig, EtcdStorage};
pub use memory::MemoryStorage;
pub use storage::{Batch, Entry, Feed, Mutation, Range, RangeRequest, Revision, Storage};

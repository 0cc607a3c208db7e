//! The stores and the cache, through their public API.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers fail by panicking")]

mod backup;
mod cache;
mod contract;
mod embedded;
#[cfg(feature = "etcd")]
mod etcd;
mod history;
mod support;

mod memory {
    use std::sync::Arc;

    use keelson_storage::{MemoryStorage, Storage};

    #[derive(Default)]
    struct InMemory(Arc<MemoryStorage>);

    impl crate::contract::Backend for InMemory {
        async fn open(&mut self) -> Arc<dyn Storage> {
            self.0.clone()
        }
    }

    crate::contract::suite!(InMemory::default());
}

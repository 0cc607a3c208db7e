//! Decrypted changes. One whose seed a plugin has yet to unwrap holds back those behind it.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use keelson_storage::{Batch, Feed, Mutation, Result, Revision, StorageError};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::storage::{Keyring, Keys};

pub(super) struct DecryptedFeed {
    feed: Box<dyn Feed>,
    keyring: Arc<Keyring>,
    state: Mutex<State>,
    /// Tells the task that waits of changes that another has taken from the inner feed, and left here.
    left_behind: Notify,
}

#[derive(Default)]
struct State {
    decrypted: Vec<Mutation>,
    /// The inner feed is not drained while there are any, so its bound holds for these too.
    waiting: VecDeque<Mutation>,
    /// The revision that the inner feed has reached.
    received: Revision,
    failure: Option<StorageError>,
}

fn values(mutation: &mut Mutation) -> impl Iterator<Item = &mut Bytes> {
    mutation.value.iter_mut().chain(mutation.previous.iter_mut().map(|entry| &mut entry.value))
}

impl DecryptedFeed {
    pub(super) fn new(feed: Box<dyn Feed>, keyring: Arc<Keyring>) -> Self {
        Self { feed, keyring, state: Mutex::default(), left_behind: Notify::new() }
    }

    /// Decrypts all that has arrived, or returns the value that the keys have to be prepared for first.
    fn advance(&self, state: &mut State, keys: &Keys) -> Option<Bytes> {
        self.decrypt_waiting(state, keys).or_else(|| {
            match self.feed.drain() {
                Ok(batch) => (state.waiting, state.received) = (batch.mutations.into(), batch.revision),
                Err(error) => drop(state.failure.get_or_insert(error)),
            }
            self.decrypt_waiting(state, keys)
        })
    }

    fn decrypt_waiting(&self, state: &mut State, keys: &Keys) -> Option<Bytes> {
        while let Some(next) = state.waiting.front_mut() {
            if let Some(value) = values(next).find(|value| !keys.providers.is_prepared(value)) {
                self.left_behind.notify_one();
                return Some(value.clone());
            }
            let key = Arc::clone(&next.key);
            values(next).for_each(|value| self.keyring.decrypt(keys, &key, value));
            state.decrypted.extend(state.waiting.pop_front());
        }
        None
    }

    /// Decrypts all that has arrived, asking plugins as needed.
    async fn settle(&self) {
        loop {
            let keys = self.keyring.current();
            let Some(value) = self.advance(&mut self.state.lock(), &keys) else { return };
            keys.providers.prepare(&value).await;
        }
    }
}

#[async_trait]
impl Feed for DecryptedFeed {
    fn drain(&self) -> Result<Batch> {
        let mut state = self.state.lock();
        self.advance(&mut state, &self.keyring.current());
        let revision = state.waiting.front().map_or(state.received, |held_back| held_back.revision - 1);
        if self.keyring.deserves_retry() {
            // This makes the cache load again, and its watchers list again.
            state.failure.get_or_insert(StorageError::Compacted { requested: revision, oldest: revision + 1 });
        }
        match &state.failure {
            Some(error) => Err(error.clone()),
            None => Ok(Batch { mutations: std::mem::take(&mut state.decrypted), revision }),
        }
    }

    async fn ready(&self) {
        let is_idle = self.state.lock().waiting.is_empty();
        if is_idle {
            tokio::select! {
                () = self.feed.ready() => {}
                () = self.left_behind.notified() => {}
            }
        }
        self.settle().await;
    }

    async fn sync(&self) -> Result<()> {
        self.feed.sync().await?;
        self.settle().await;
        Ok(())
    }
}

//! Hands each change to the feeds that want it, and to no other.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use super::weight;
use crate::{Batch, Feed, Mutation, Result, Revision, StorageError};

/// A feed with more than this waiting has failed.
const MAX_WAITING_BYTES: usize = 64 << 20;

/// The open feeds, by prefix.
pub(super) struct Feeds {
    by_prefix: BTreeMap<Box<str>, Vec<Weak<Inbox>>>,
    /// Every change up to this revision is in the inboxes. A quiet feed reads it to make progress without being woken.
    /// Locked during a delivery, so that no feed sees half of a revision that changed several keys.
    delivered: Arc<RwLock<Revision>>,
}

impl Feeds {
    pub(super) fn new(revision: Revision) -> Self {
        Self { by_prefix: BTreeMap::new(), delivered: Arc::new(RwLock::new(revision)) }
    }

    pub(super) fn open<'a>(&mut self, prefix: &str, backlog: impl Iterator<Item = &'a Mutation>) -> Box<dyn Feed> {
        self.by_prefix.retain(|_, inboxes| {
            inboxes.retain(|inbox| inbox.strong_count() > 0);
            !inboxes.is_empty()
        });
        let inbox = Arc::new(Inbox { waiting: Mutex::new(Ok(Waiting::default())), arrived: Notify::new() });
        backlog.for_each(|mutation| inbox.push(mutation));
        self.by_prefix.entry(prefix.into()).or_default().push(Arc::downgrade(&inbox));
        Box::new(LocalFeed { inbox, delivered: Arc::clone(&self.delivered) })
    }

    pub(super) fn deliver(&self, batch: &Batch) {
        let mut delivered = self.delivered.write();
        batch.mutations.iter().for_each(|mutation| self.route(mutation));
        *delivered = batch.revision;
    }

    fn route(&self, mutation: &Mutation) {
        let key = &*mutation.key;
        // Prefixes of the key sort before it, longest last. One that does not match tells how far to skip back.
        let mut upper = Bound::Included(key);
        while let Some((prefix, inboxes)) = self.by_prefix.range::<str, _>((Bound::Unbounded, upper)).next_back() {
            if key.starts_with(&**prefix) {
                inboxes.iter().filter_map(Weak::upgrade).for_each(|inbox| inbox.push(mutation));
                upper = Bound::Excluded(prefix);
            } else {
                let shared = key.bytes().zip(prefix.bytes()).take_while(|(ours, theirs)| ours == theirs).count();
                upper = Bound::Included(&key[..key.floor_char_boundary(shared)]);
            }
        }
    }

    pub(super) fn fail(&mut self, error: &StorageError) {
        for inbox in std::mem::take(&mut self.by_prefix).values().flatten().filter_map(Weak::upgrade) {
            *inbox.waiting.lock() = Err(error.clone());
            inbox.arrived.notify_one();
        }
    }
}

struct Inbox {
    waiting: Mutex<Result<Waiting>>,
    arrived: Notify,
}

#[derive(Default)]
struct Waiting {
    mutations: Vec<Mutation>,
    bytes: usize,
}

impl Inbox {
    fn push(&self, mutation: &Mutation) {
        let mut guard = self.waiting.lock();
        let Ok(waiting) = &mut *guard else { return };
        match waiting.mutations.first() {
            Some(first) if waiting.bytes > MAX_WAITING_BYTES => {
                *guard = Err(StorageError::Compacted { requested: first.revision - 1, oldest: mutation.revision });
            }
            _ => {
                waiting.bytes += weight(mutation);
                waiting.mutations.push(mutation.clone());
            }
        }
        drop(guard);
        self.arrived.notify_one();
    }
}

struct LocalFeed {
    inbox: Arc<Inbox>,
    delivered: Arc<RwLock<Revision>>,
}

#[async_trait]
impl Feed for LocalFeed {
    fn drain(&self) -> Result<Batch> {
        let delivered = self.delivered.read();
        let mut guard = self.inbox.waiting.lock();
        let waiting = guard.as_mut().map_err(|error| error.clone())?;
        waiting.bytes = 0;
        Ok(Batch { mutations: std::mem::take(&mut waiting.mutations), revision: *delivered })
    }

    async fn ready(&self) {
        self.inbox.arrived.notified().await;
    }

    async fn sync(&self) -> Result<()> {
        // A change is delivered before its writer is answered.
        Ok(())
    }
}

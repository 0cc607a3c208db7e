//! A loaded copy of one resource, kept current from the store's feed.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::audience::Audience;
use super::contents::{Contents, Update};
use super::crowd::Crowd;
use super::event::Transition;
use super::history::{History, Position};
use super::item::Decoder;
use super::{Freshness, Mark};
use crate::snapshot::key_after;
use crate::{Entry, Feed, Mutation, Range, RangeRequest, Result, Revision, Storage, StorageError};

/// How many entries are read from the store, and decoded, without a pause.
pub(super) const STORE_PAGE: usize = 500;
/// How many pages of a load may wait to be decoded.
const PAGES_AT_ONCE: usize = 3;
const FUTURE_REVISION_WAIT: Duration = Duration::from_secs(3);
/// Writes to other resources raise the revision without waking this one, so a wait for a revision has to poll.
const FUTURE_REVISION_POLL: Duration = Duration::from_millis(25);
const QUIET_PERIOD: Duration = Duration::from_secs(60);

pub(super) struct Replica {
    feed: Box<dyn Feed>,
    decoder: Arc<Decoder>,
    /// Held from draining the feed until the changes are applied, which keeps them in order.
    catching_up: Mutex<()>,
    contents: RwLock<Contents>,
    /// Outside the lock, so that a read can move it past the writes to other resources without excluding readers.
    revision: AtomicU64,
    /// Why the feed ended. Such a replica is not used again.
    failure: OnceLock<StorageError>,
    /// Where watchers stop, once the cache is closed.
    closed_at: OnceLock<Position>,
    /// Locked after `contents`, if both are.
    pub(super) audience: Mutex<Audience>,
    crowd: Crowd,
}

impl Replica {
    /// Reads all keys with the prefix. The pages may come from different revisions: replaying the feed, which was
    /// opened first, makes them agree. So a load needs no history, however long it takes.
    pub(super) async fn load(storage: &dyn Storage, prefix: &str, decoder: Arc<Decoder>) -> Result<Self> {
        let feed = storage.watch(prefix, None).await?;
        let mut contents = read_all(storage, prefix, &decoder).await?;
        feed.sync().await?;
        let batch = feed.drain()?;
        for mutation in batch.mutations {
            contents.set(decode(&decoder, mutation));
        }
        contents.history = History::new(batch.revision);
        Ok(Self {
            feed,
            decoder,
            catching_up: Mutex::new(()),
            contents: RwLock::new(contents),
            revision: AtomicU64::new(batch.revision),
            failure: OnceLock::new(),
            closed_at: OnceLock::new(),
            audience: Mutex::new(Audience::new(prefix)),
            crowd: Crowd::default(),
        })
    }

    /// The contents, and the revision of the store that they show.
    pub(super) fn read(&self) -> (RwLockReadGuard<'_, Contents>, Revision) {
        let contents = self.contents.read();
        (contents, self.revision.load(Ordering::Acquire))
    }

    /// Called before a search for `mark` among the keys with a prefix.
    pub(super) fn prepare_search(&self, mark: Option<Mark>, prefix: &str) {
        let Some(mark) = mark.filter(|mark| self.contents.read().needs_index(*mark, prefix)) else { return };
        self.contents.write().add_index(mark);
    }

    pub(super) fn failure(&self) -> Option<&StorageError> {
        self.failure.get()
    }

    pub(super) fn closed_at(&self) -> Option<Position> {
        self.closed_at.get().copied()
    }

    /// Applies what the feed has received, without waiting for more. A failure is recorded, and ends the watchers.
    pub(super) fn catch_up(&self) {
        let turn = self.catching_up.lock();
        let batch = match self.feed.drain() {
            Ok(batch) if batch.mutations.is_empty() => return self.revision.store(batch.revision, Ordering::Release),
            Ok(batch) => batch,
            Err(error) => {
                self.failure.get_or_init(|| error);
                return self.audience.lock().wake_all();
            }
        };
        let updates: Vec<_> = batch.mutations.into_iter().map(|next| decode(&self.decoder, next)).collect();
        let (mut contents, now, mut to_wake) = (self.contents.write(), Instant::now(), Vec::new());
        let audience = self.audience.lock();
        for update in updates {
            let change = contents.set(update);
            audience.tell(&change, contents.history.end(), &mut to_wake);
            contents.history.push(change, now);
        }
        self.revision.store(batch.revision, Ordering::Release);
        drop((audience, contents, turn));
        self.crowd.wake(to_wake);
    }

    /// Waits until the contents are fresh enough.
    pub(super) async fn reach(&self, freshness: Freshness) -> Result<()> {
        let requested = match freshness {
            Freshness::Latest => return self.sync().await.map(drop),
            Freshness::Any => 0,
            Freshness::NotOlderThan(revision) | Freshness::Exact(revision) => revision,
        };
        if self.checked_catch_up()? >= requested {
            return Ok(());
        }
        let deadline = Instant::now() + FUTURE_REVISION_WAIT;
        loop {
            match self.sync().await? {
                current if current >= requested => return Ok(()),
                current if Instant::now() >= deadline => {
                    return Err(StorageError::FutureRevision { requested, current });
                }
                _ => sleep(FUTURE_REVISION_POLL).await,
            }
        }
    }

    async fn sync(&self) -> Result<Revision> {
        self.feed.sync().await?;
        self.checked_catch_up()
    }

    fn checked_catch_up(&self) -> Result<Revision> {
        self.catch_up();
        match self.failure() {
            // `Compacted` would speak of a revision that the reader never asked for.
            Some(StorageError::Compacted { .. }) => Err(StorageError::Unavailable("the cache fell behind".to_owned())),
            Some(error) => Err(error.clone()),
            None => Ok(self.revision.load(Ordering::Acquire)),
        }
    }

    /// Fetches the changes between `after` and the load, so that clients cannot tell that loading was put off.
    pub(super) async fn backfill(&self, storage: &dyn Storage, prefix: &str, after: Revision) -> Result<()> {
        if !self.contents.read().history.began_after(after) {
            return Ok(());
        }
        let feed = match storage.watch(prefix, Some(after)).await {
            // The watch is then refused with the oldest revision of this history, not that of the store's.
            Err(StorageError::Compacted { .. }) => return Ok(()),
            feed => feed?,
        };
        feed.sync().await?;
        let known_after = self.contents.read().history.oldest();
        let missing = feed.drain()?.mutations.into_iter().take_while(|mutation| mutation.revision <= known_after);
        let changes = missing.map(|mut mutation| {
            let before = mutation.previous.take().map(|entry| self.decoder.decode(entry)).transpose();
            let Update { key, revision, state } = decode(&self.decoder, mutation);
            Transition::new(key, revision, before, state)
        });
        let changes = changes.collect();
        self.contents.write().history.prepend(after, changes, Instant::now());
        Ok(())
    }

    /// Applies the changes that no request is there to apply, until the cache is closed or the feed fails.
    pub(super) async fn follow(&self, closing: &CancellationToken) {
        let mut waking = std::pin::pin!(self.crowd.run());
        while self.failure().is_none() {
            let can_shrink = self.contents.read().history.can_shrink();
            tokio::select! {
                biased;
                () = closing.cancelled() => return self.close().await,
                () = &mut waking => {}
                () = self.feed.ready() => self.catch_up(),
                () = sleep(QUIET_PERIOD), if can_shrink => self.contents.write().history.rest(Instant::now()),
            }
        }
    }

    async fn close(&self) {
        if let Err(error) = self.sync().await {
            tracing::debug!(%error, "Watches end without the last changes");
        }
        self.closed_at.get_or_init(|| self.contents.read().history.end());
        self.audience.lock().wake_all();
    }
}

/// Decoding is most of a restart's time, so other threads do it while the next pages are read.
async fn read_all(storage: &dyn Storage, prefix: &str, decoder: &Arc<Decoder>) -> Result<Contents> {
    let (mut contents, mut start, mut decoding) = (Contents::new(), None, VecDeque::new());
    loop {
        let request = RangeRequest { prefix, start: start.as_deref(), limit: Some(STORE_PAGE), revision: None };
        let Range { entries, more, .. } = storage.range(request).await?;
        start = entries.last().map(|last| key_after(&last.key));
        let mut updates = Vec::new();
        if more {
            let decoder = Arc::clone(decoder);
            decoding.push_back(tokio::task::spawn_blocking(move || decode_all(&decoder, entries)));
        } else {
            updates = decode_all(decoder, entries);
        }
        while let Some(page) = (!more || decoding.len() > PAGES_AT_ONCE).then(|| decoding.pop_front()).flatten() {
            updates.extend(page.await.map_err(|error| StorageError::Unavailable(error.to_string()))?);
        }
        for update in updates {
            contents.set(update);
        }
        if !more {
            return Ok(contents);
        }
    }
}

fn decode_all(decoder: &Decoder, entries: Vec<Entry>) -> Vec<Update> {
    let created = |Entry { key, value, revision }| Mutation { key, revision, value: Some(value), previous: None };
    entries.into_iter().map(|entry| decode(decoder, created(entry))).collect()
}

fn decode(decoder: &Decoder, Mutation { key, revision, value, .. }: Mutation) -> Update {
    let state = value.map(|value| decoder.decode(Entry { key: Arc::clone(&key), value, revision })).transpose();
    Update { key, revision, state }
}

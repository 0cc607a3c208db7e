//! One watch on all of etcd, from which every feed is served.
//!
//! Each revision changes some key, so a watch on all keys sees every revision. It thus proves by itself how far it
//! has come, and needs no progress notification, which etcd before 3.4.31 and 3.5.13 may send ahead of events.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use etcd_client::{Event, EventType, WatchOptions};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::failure::Failure;
use super::keyspace::Keyspace;
use super::members::{MAX_ANSWER_BYTES, Member, RETRY_PAUSE};
use crate::local::Journal;
use crate::{Batch, Feed, Mutation, Result, Revision, StorageError};

/// How long a read waits for the watch to catch up.
const MAX_LAG: Duration = Duration::from_secs(5);

pub(super) struct Follower {
    pub(super) keyspace: Keyspace,
    pub(super) journal: Mutex<Journal>,
    /// The revision of the journal.
    reached: watch::Sender<Revision>,
}

impl Follower {
    pub(super) fn new(keyspace: Keyspace, revision: Revision) -> Self {
        Self { keyspace, journal: Mutex::new(Journal::new(revision)), reached: watch::Sender::new(revision) }
    }

    /// Waits until the journal has everything that was committed before this call.
    pub(super) async fn sync(&self) -> Result<()> {
        let before = self.journal.lock().revision()?;
        let current = self.keyspace.revision().await?;
        // If etcd has gone back, being ahead of it proves nothing until the journal has gone back too.
        self.wait_until(MAX_LAG, |reached| reached >= current && (current >= before || reached < before)).await
    }

    pub(super) async fn wait_until(&self, patience: Duration, suffices: impl Fn(Revision) -> bool) -> Result<()> {
        let mut reached = self.reached.subscribe();
        match timeout(patience, reached.wait_for(|reached| suffices(*reached))).await {
            Ok(_) => Ok(()),
            Err(_) => Err(StorageError::Unavailable("the watch on etcd is behind".to_owned())),
        }
    }

    /// Follows for ever, and resumes after each failure where it left off.
    pub(super) async fn run(self: Arc<Self>) {
        let members = &self.keyspace.members;
        let mut warned_at = None;
        loop {
            let (member, turn) = members.current();
            let outcome = tokio::select! {
                outcome = self.follow(member) => outcome,
                () = members.turn_ended(turn) => Ok(()),
            };
            if let Err(error) = outcome {
                let position = Some(*self.reached.borrow());
                if std::mem::replace(&mut warned_at, position) != position {
                    tracing::warn!(%error, "The watch on etcd broke, and will be resumed");
                }
                members.give_up_on(turn);
                sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// Returns without an error if the journal had to skip, and the watch must begin anew.
    async fn follow(&self, member: &Member) -> Result<()> {
        let position = *self.reached.borrow();
        if self.keyspace.revision().await? < position {
            return self.skip("etcd has gone back to an earlier revision").await;
        }
        let start = self.keyspace.etcds(position + 1).unwrap_or_default();
        let options = WatchOptions::new().with_all_keys().with_prev_key().with_start_revision(start);
        let mut client = member.client.watch_client().max_decoding_message_size(MAX_ANSWER_BYTES);
        let mut stream = client.watch("", Some(options)).await.map_err(Failure::from)?;
        while let Some(answer) = stream.message().await.map_err(Failure::from)? {
            if answer.compact_revision() != 0 {
                return self.skip("etcd has compacted changes that had not arrived").await;
            }
            if answer.canceled() {
                return Err(Failure::Refused(answer.cancel_reason().to_owned()).into());
            }
            if !self.publish(answer.events()) {
                return self.skip("the watch on etcd left out a revision").await;
            }
        }
        Err(Failure::Unanswered("the watch ended".to_owned()).into())
    }

    /// Passes on the events of whole revisions, unless they do not follow from the last ones.
    fn publish(&self, events: &[Event]) -> bool {
        let mut batch = Batch { mutations: Vec::new(), revision: *self.reached.borrow() };
        let mut lacks_previous = false;
        for (event, stored) in events.iter().filter_map(|event| Some((event, event.kv()?))) {
            let revision = self.keyspace.ours(stored.mod_revision());
            if !(batch.revision..=batch.revision + 1).contains(&revision) {
                return false;
            }
            batch.revision = revision;
            if stored.key().starts_with(self.keyspace.prefix.as_bytes())
                && let Some(entry) = self.keyspace.entry(stored)
            {
                let previous = event.prev_kv().and_then(|previous| self.keyspace.entry(previous));
                lacks_previous |= previous.is_none() && stored.version() != 1;
                let value = (event.event_type() == EventType::Put).then_some(entry.value);
                batch.mutations.push(Mutation { key: entry.key, revision, value, previous });
            }
        }
        let revision = batch.revision;
        let mut journal = self.journal.lock();
        journal.publish(batch);
        if lacks_previous {
            // etcd compacted it away just now. Replayed later, this update would look like a creation.
            drop(journal.compact(revision));
        }
        self.reached.send_replace(revision);
        true
    }

    async fn skip(&self, reason: &str) -> Result<()> {
        let revision = self.keyspace.revision().await?;
        tracing::warn!(revision, "Every cache will be loaded again: {reason}");
        self.journal.lock().skip_to(revision);
        self.reached.send_replace(revision);
        Ok(())
    }
}

/// A feed of the journal that can wait for etcd.
pub(super) struct EtcdFeed {
    pub(super) local: Box<dyn Feed>,
    pub(super) follower: Arc<Follower>,
}

#[async_trait]
impl Feed for EtcdFeed {
    fn drain(&self) -> Result<Batch> {
        self.local.drain()
    }

    async fn ready(&self) {
        self.local.ready().await;
    }

    async fn sync(&self) -> Result<()> {
        self.follower.sync().await
    }
}

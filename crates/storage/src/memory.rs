//! The store that lives and dies with its process.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::coop::consume_budget;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use crate::local::{FIRST_REVISION, Journal, Write};
use crate::{Batch, Entry, Feed, Range, RangeRequest, Result, Revision, Storage};

/// A [`Storage`] in memory. Times to live run on tokio's clock.
pub struct MemoryStorage {
    state: Arc<Mutex<State>>,
    earlier_deadline: Arc<Notify>,
    /// Started by the first write with a time to live.
    expiry_task: OnceLock<AbortOnDropHandle<()>>,
}

struct State {
    rows: BTreeMap<Arc<str>, Row>,
    deadlines: BTreeMap<(Instant, Revision), Arc<str>>,
    journal: Journal,
}

struct Row {
    value: Bytes,
    revision: Revision,
    deadline: Option<Instant>,
}

impl Row {
    fn entry(&self, key: &Arc<str>) -> Entry {
        Entry { key: Arc::clone(key), value: self.value.clone(), revision: self.revision }
    }
}

impl MemoryStorage {
    /// An empty store.
    pub fn new() -> Self {
        let state = State { rows: BTreeMap::new(), deadlines: BTreeMap::new(), journal: Journal::new(FIRST_REVISION) };
        Self { state: Arc::new(Mutex::new(state)), earlier_deadline: Arc::default(), expiry_task: OnceLock::new() }
    }

    async fn write(&self, write: Write, deadline: Option<Instant>) -> Result<Revision> {
        // Nothing else here waits, and a loop of writes must not keep watchers from running.
        consume_budget().await;
        let mut state = self.state.lock();
        let revision = state.apply(write, deadline)?;
        if deadline.is_some() && deadline == state.next_deadline() {
            self.expiry_task.get_or_init(|| {
                let task = expire(Arc::downgrade(&self.state), Arc::clone(&self.earlier_deadline));
                AbortOnDropHandle::new(tokio::spawn(task))
            });
            self.earlier_deadline.notify_one();
        }
        Ok(revision)
    }
}

impl Default for MemoryStorage {
    fn default() -> Self {
        Self::new()
    }
}

impl State {
    fn apply(&mut self, write: Write, deadline: Option<Instant>) -> Result<Revision> {
        let revision = self.journal.revision()? + 1;
        write.check(self.rows.get(&write.key).map(|row| row.revision))?;
        let replaced = match write.value.clone() {
            Some(value) => self.rows.insert(Arc::clone(&write.key), Row { value, revision, deadline }),
            None => self.rows.remove(&write.key),
        };
        if let Some(Row { deadline: Some(deadline), revision, .. }) = replaced {
            self.deadlines.remove(&(deadline, revision));
        }
        if let Some(deadline) = deadline {
            self.deadlines.insert((deadline, revision), Arc::clone(&write.key));
        }
        let previous = replaced.map(|row| row.entry(&write.key));
        self.journal.publish(Batch { mutations: vec![write.committed(revision, previous)], revision });
        Ok(revision)
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.deadlines.keys().next().map(|(deadline, _)| *deadline)
    }

    /// Deletes the first key that is due, if any, and returns the next deadline.
    fn expire_one(&mut self) -> Result<Option<Instant>> {
        if let Some((&(deadline, revision), key)) = self.deadlines.first_key_value()
            && deadline <= Instant::now()
        {
            self.apply(Write { key: Arc::clone(key), expected: Some(revision), value: None }, None)?;
        }
        Ok(self.next_deadline())
    }
}

async fn expire(state: Weak<Mutex<State>>, earlier_deadline: Arc<Notify>) {
    while let Some(Ok(next)) = state.upgrade().map(|state| state.lock().expire_one()) {
        match next {
            Some(deadline) => drop(timeout_at(deadline, earlier_deadline.notified()).await),
            None => earlier_deadline.notified().await,
        }
    }
}

#[async_trait]
impl Storage for MemoryStorage {
    async fn revision(&self) -> Result<Revision> {
        self.state.lock().journal.revision()
    }

    async fn get(&self, key: &str) -> Result<Option<Entry>> {
        let state = self.state.lock();
        state.journal.revision()?;
        Ok(state.rows.get_key_value(key).map(|(key, row)| row.entry(key)))
    }

    async fn range(&self, request: RangeRequest<'_>) -> Result<Range> {
        let state = self.state.lock();
        let plan = state.journal.plan(request)?;
        let rows = state.rows.range::<str, _>(plan.span.bounds()).take(plan.entries_needed());
        let current = rows.map(|(key, row)| row.entry(key)).collect();
        Ok(plan.finish(current))
    }

    async fn put(
        &self,
        key: &str,
        expected: Option<Revision>,
        value: Bytes,
        ttl: Option<Duration>,
    ) -> Result<Revision> {
        let deadline = ttl.and_then(|ttl| Instant::now().checked_add(ttl));
        self.write(Write { key: key.into(), expected, value: Some(value) }, deadline).await
    }

    async fn delete(&self, key: &str, expected: Revision) -> Result<Revision> {
        self.write(Write { key: key.into(), expected: Some(expected), value: None }, None).await
    }

    async fn watch(&self, prefix: &str, after: Option<Revision>) -> Result<Box<dyn Feed>> {
        self.state.lock().journal.watch(prefix, after)
    }

    async fn compact(&self, revision: Revision) -> Result<()> {
        self.state.lock().journal.compact(revision)
    }

    async fn health(&self) -> Result<()> {
        self.revision().await.map(drop)
    }

    async fn close(&self) {
        self.state.lock().journal.close();
    }
}

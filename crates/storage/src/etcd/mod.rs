//! The store that several servers share.

mod compactor;
mod config;
mod failure;
mod follower;
mod keyspace;
mod leases;
mod members;
mod transfer;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

pub use config::{ConnectError, EtcdConfig};
pub(crate) use transfer::{export, import};

use self::failure::Failure;
use self::follower::{EtcdFeed, Follower};
use self::keyspace::Keyspace;
use crate::local::Write;
use crate::{Entry, Feed, Range, RangeRequest, Result, Revision, Storage, StorageError};

/// How long a write that has succeeded waits to be seen by this server's own caches. They mostly have it already.
const ECHO_WAIT: Duration = Duration::from_millis(500);
const HEALTH_TIMEOUT: Duration = Duration::from_secs(2);

/// A [`Storage`] on etcd 3.4 or later, which it can share with upstream's API server.
///
/// Feeds carry only the keys under the configured prefix, and reach back no further than the call to `connect`.
pub struct EtcdStorage {
    follower: Arc<Follower>,
    background: Mutex<JoinSet<()>>,
    writes: TaskTracker,
}

impl EtcdStorage {
    /// Waits for a member to answer, and starts to follow the changes.
    pub async fn connect(config: &EtcdConfig) -> Result<Self, ConnectError> {
        let keyspace = Keyspace::connect(config).await?;
        let revision = keyspace.revision().await.map_err(|error| config.unreachable(&error))?;
        let follower = Arc::new(Follower::new(keyspace, revision));
        let mut background = JoinSet::new();
        background.spawn(Arc::clone(&follower).run());
        if !config.compaction_interval.is_zero() {
            background.spawn(compactor::run(Arc::clone(&follower), config.compaction_interval));
        }
        Ok(Self { follower, background: Mutex::new(background), writes: TaskTracker::new() })
    }

    fn keyspace(&self) -> Result<&Keyspace> {
        if self.writes.is_closed() { Err(StorageError::closed()) } else { Ok(&self.follower.keyspace) }
    }

    async fn write(&self, write: Write, ttl: Option<Duration>) -> Result<Revision> {
        let _under_way = self.writes.token();
        let revision = self.keyspace()?.write(&write, ttl).await?;
        drop(self.follower.wait_until(ECHO_WAIT, |reached| reached >= revision).await);
        Ok(revision)
    }
}

impl Drop for EtcdStorage {
    fn drop(&mut self) {
        self.follower.journal.lock().close();
    }
}

#[async_trait]
impl Storage for EtcdStorage {
    fn key_prefix(&self) -> &str {
        &self.follower.keyspace.prefix
    }

    async fn revision(&self) -> Result<Revision> {
        self.keyspace()?.revision().await
    }

    async fn get(&self, key: &str) -> Result<Option<Entry>> {
        self.keyspace()?.get(key).await
    }

    async fn range(&self, request: RangeRequest<'_>) -> Result<Range> {
        let keyspace = self.keyspace()?;
        let (answer, revision) = keyspace.range(request).await?;
        // etcd reads a limit of zero as none, so it was asked for one entry.
        let limit = request.limit.unwrap_or(usize::MAX);
        let entries = answer.kvs().iter().take(limit).filter_map(|stored| keyspace.entry(stored)).collect();
        Ok(Range { entries, revision, more: answer.more() || answer.kvs().len() > limit })
    }

    async fn put(
        &self,
        key: &str,
        expected: Option<Revision>,
        value: Bytes,
        ttl: Option<Duration>,
    ) -> Result<Revision> {
        self.write(Write { key: key.into(), expected, value: Some(value) }, ttl).await
    }

    async fn delete(&self, key: &str, expected: Revision) -> Result<Revision> {
        self.write(Write { key: key.into(), expected: Some(expected), value: None }, None).await
    }

    async fn watch(&self, prefix: &str, after: Option<Revision>) -> Result<Box<dyn Feed>> {
        self.follower.sync().await?;
        let local = self.follower.journal.lock().watch(prefix, after)?;
        Ok(Box::new(EtcdFeed { local, follower: Arc::clone(&self.follower) }))
    }

    async fn compact(&self, revision: Revision) -> Result<()> {
        self.follower.sync().await?;
        self.keyspace()?.compact(revision).await?;
        self.follower.journal.lock().compact(revision)
    }

    async fn health(&self) -> Result<()> {
        let check = async {
            self.follower.sync().await?;
            self.keyspace()?.check_alarms().await
        };
        timeout(HEALTH_TIMEOUT, check).await.unwrap_or_else(|_| Err(Failure::timeout().into()))
    }

    async fn close(&self) {
        self.writes.close();
        self.writes.wait().await;
        self.background.lock().abort_all();
        self.follower.journal.lock().close();
    }
}

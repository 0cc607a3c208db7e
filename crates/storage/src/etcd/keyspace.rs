//! Reads and writes on etcd, in this crate's terms.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use etcd_client::{
    Compare, CompareOp, GetOptions, GetResponse, KeyValue, PutOptions, ResponseHeader, Txn, TxnOp, TxnOpResponse,
};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::failure::{self, Failure};
use super::leases::Leases;
use super::members::{Call, Member, Members, RETRY_PAUSE};
use super::{ConnectError, EtcdConfig};
use crate::local::Write;
use crate::snapshot::Span;
use crate::{Entry, RangeRequest, Result, Revision, StorageError};

/// Under the prefix, and there only after a restore: what to add to etcd's revisions. Its API cannot raise them.
const OFFSET_KEY: &str = "keelson/revision-offset";
/// The value of that key until the restore is finished.
pub(super) const RESTORING: &str = "restoring";

pub(super) struct Keyspace {
    pub(super) members: Members,
    pub(super) prefix: String,
    offset: Revision,
    leases: Leases,
    /// The number of reads of the revision that have begun, and the last to have ended with its number.
    revision_reads: AtomicU64,
    last_revision_read: Mutex<(u64, Result<Revision>)>,
}

impl Keyspace {
    pub(super) async fn connect(config: &EtcdConfig) -> Result<Self, ConnectError> {
        let mut keyspace = Self {
            members: Members::new(config).await?,
            prefix: config.key_prefix(),
            offset: 0,
            leases: Leases::default(),
            revision_reads: AtomicU64::new(0),
            last_revision_read: Mutex::new((0, Ok(0))),
        };
        let deadline = Instant::now() + config.connect_timeout;
        let answer = loop {
            match keyspace.read(Call::Probe, &keyspace.offset_key(), GetOptions::new()).await {
                Ok(answer) => break answer,
                Err(Failure::NotTaken(_) | Failure::Unanswered(_)) if Instant::now() < deadline => {}
                Err(failure) => return Err(config.unreachable(&failure)),
            }
            sleep(RETRY_PAUSE).await;
        };
        if let Some(stored) = answer.kvs().first() {
            let offset = stored.value_str().ok().and_then(|text| text.parse().ok());
            keyspace.offset = offset.ok_or_else(|| ConnectError::UnfinishedRestore { prefix: config.key_prefix() })?;
        }
        Ok(keyspace)
    }

    pub(super) fn offset_key(&self) -> String {
        format!("{}{OFFSET_KEY}", self.prefix)
    }

    pub(super) fn ours(&self, revision: i64) -> Revision {
        self.offset.saturating_add_signed(revision)
    }

    /// `None` for one that etcd can never have had.
    pub(super) fn etcds(&self, revision: Revision) -> Option<i64> {
        let revision = revision.checked_sub(self.offset).filter(|revision| *revision > 0)?;
        Some(revision.try_into().unwrap_or(i64::MAX))
    }

    pub(super) fn revision_in(&self, header: Option<&ResponseHeader>) -> Revision {
        self.ours(header.map_or(0, ResponseHeader::revision))
    }

    /// `None` if the key is not text, and so is not one of ours.
    pub(super) fn entry(&self, stored: &KeyValue) -> Option<Entry> {
        let (key, value) = (Arc::from(stored.key_str().ok()?), Bytes::copy_from_slice(stored.value()));
        Some(Entry { key, value, revision: self.ours(stored.mod_revision()) })
    }

    /// The current revision. Callers that arrive while one read is under way share the next.
    pub(super) async fn revision(&self) -> Result<Revision> {
        let begun_before = self.revision_reads.load(Ordering::SeqCst);
        let mut last = self.last_revision_read.lock().await;
        if last.0 <= begun_before {
            let number = self.revision_reads.fetch_add(1, Ordering::SeqCst) + 1;
            let answer = self.read(Call::Probe, &self.prefix, GetOptions::new().with_count_only()).await;
            *last = (number, answer.map(|answer| self.revision_in(answer.header())).map_err(StorageError::from));
        }
        last.1.clone()
    }

    pub(super) async fn get(&self, key: &str) -> Result<Option<Entry>> {
        let answer = self.read(Call::Read, key, GetOptions::new()).await?;
        Ok(answer.kvs().first().and_then(|stored| self.entry(stored)))
    }

    /// etcd's answer, and the revision that it shows.
    pub(super) async fn range(&self, request: RangeRequest<'_>) -> Result<(GetResponse, Revision)> {
        let span = Span::new(request.prefix, request.start);
        // etcd has no empty key, and reads a zero byte at the end of a range as "to the last key".
        let (first, end) = (span.first.as_str().max("\0"), span.end.as_deref().unwrap_or("\0"));
        let limit = request.limit.map_or(0, |limit| limit.clamp(1, i32::MAX as usize) as i64);
        let options = GetOptions::new().with_range(end).with_limit(limit);
        let Some(requested) = request.revision else {
            let answer = self.read(Call::Read, first, options).await?;
            let revision = self.revision_in(answer.header());
            return Ok((answer, revision));
        };
        let at = self.etcds(requested).ok_or_else(|| compacted(requested))?;
        match self.read(Call::Read, first, options.with_revision(at)).await {
            Ok(answer) => Ok((answer, requested)),
            Err(failure) => Err(self.explain(failure, requested).await),
        }
    }

    pub(super) async fn write(&self, write: &Write, ttl: Option<Duration>) -> Result<Revision> {
        let lease = self.leases.for_ttl(&self.members, ttl).await?;
        match self.write_with(write, lease).await {
            // Someone has revoked it.
            Err(failure) if failure.is(failure::LEASE_NOT_FOUND) => {
                self.leases.forget().await;
                self.write_with(write, self.leases.for_ttl(&self.members, ttl).await?).await?
            }
            outcome => outcome?,
        }
    }

    async fn write_with(&self, write: &Write, lease: i64) -> Result<Result<Revision>, Failure> {
        let key = &*write.key;
        // An absent key compares as written at 0, and no key as written at -1.
        let expected = write.expected.map_or(0, |revision| self.etcds(revision).unwrap_or(-1));
        let transaction = || {
            let change = match &write.value {
                Some(value) => TxnOp::put(key, value.to_vec(), Some(PutOptions::new().with_lease(lease))),
                None => TxnOp::delete(key, None),
            };
            let count = TxnOp::get(key, Some(GetOptions::new().with_count_only()));
            Txn::new()
                .when([Compare::mod_revision(key, CompareOp::Equal, expected)])
                .and_then([change])
                .or_else([count])
        };
        let answer = self.members.call(Call::Write, |member| async { member.kv().txn(transaction()).await }).await?;
        if answer.succeeded() {
            return Ok(Ok(self.revision_in(answer.header())));
        }
        let exists = matches!(answer.op_responses().first(), Some(TxnOpResponse::Get(found)) if found.count() > 0);
        Ok(Err(match (write.expected, exists) {
            (None, _) => StorageError::AlreadyExists,
            (Some(_), true) => StorageError::Conflict,
            (Some(_), false) => StorageError::NotFound,
        }))
    }

    pub(super) async fn compact(&self, revision: Revision) -> Result<()> {
        let Some(at) = self.etcds(revision) else { return Ok(()) };
        match self.members.call(Call::Read, |member| async move { member.kv().compact(at, None).await }).await {
            Err(failure) if !failure.is(failure::COMPACTED) => Err(self.explain(failure, revision).await),
            _ => Ok(()),
        }
    }

    /// Fails if etcd has raised an alarm, as it does when it is over its quota and takes no more writes.
    pub(super) async fn check_alarms(&self) -> Result<()> {
        let status = |member: &Member| {
            let mut maintenance = member.client.maintenance_client();
            async move { maintenance.status().await }
        };
        match self.members.call(Call::Probe, status).await?.errors() {
            [] => Ok(()),
            errors => Err(Failure::Refused(errors.join("; ")).into()),
        }
    }

    async fn read(&self, call: Call, key: &str, options: GetOptions) -> Result<GetResponse, Failure> {
        self.members.call(call, |member| async { member.kv().get(key, Some(options.clone())).await }).await
    }

    async fn explain(&self, failure: Failure, requested: Revision) -> StorageError {
        if failure.is(failure::COMPACTED) {
            compacted(requested)
        } else if failure.is(failure::FUTURE_REVISION) {
            self.revision()
                .await
                .map_or_else(|error| error, |current| StorageError::FutureRevision { requested, current })
        } else {
            failure.into()
        }
    }
}

/// etcd does not say how far it has compacted.
fn compacted(requested: Revision) -> StorageError {
    StorageError::Compacted { requested, oldest: requested + 1 }
}

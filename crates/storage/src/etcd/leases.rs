//! Times to live. Keys that are written close together share a lease, since each one costs etcd a write.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use super::failure::Failure;
use super::members::{Call, Members};

const NO_LEASE: i64 = 0;
/// A key outlives its time by at most this, and at most a twentieth.
const MAX_EXTRA_LIFE: Duration = Duration::from_secs(60);
/// etcd deletes the keys of a lease in one transaction.
const MAX_KEYS_PER_LEASE: usize = 1000;
/// The most that etcd grants.
const MAX_TTL: Duration = Duration::from_secs(9_000_000_000);

#[derive(Default)]
pub(super) struct Leases(Mutex<Option<Lease>>);

struct Lease {
    id: i64,
    ends: Instant,
    keys: usize,
}

impl Leases {
    /// A lease that ends no sooner than `ttl` from now, and not much later.
    pub(super) async fn for_ttl(&self, members: &Members, ttl: Option<Duration>) -> Result<i64, Failure> {
        let Some(ttl) = ttl.filter(|ttl| *ttl < MAX_TTL - 2 * MAX_EXTRA_LIFE) else { return Ok(NO_LEASE) };
        let extra = (ttl / 20).min(MAX_EXTRA_LIFE);
        let seconds = (ttl + extra).as_secs_f64().ceil() as i64;
        let longest = Duration::from_secs(seconds.unsigned_abs());

        let mut last = self.0.lock().await;
        let now = Instant::now();
        if let Some(lease) = &mut *last
            && (now + ttl..=now + longest).contains(&lease.ends)
            && lease.keys < MAX_KEYS_PER_LEASE
        {
            lease.keys += 1;
            return Ok(lease.id);
        }
        let granted = members
            .call(Call::Read, |member| async move { member.client.lease_client().grant(seconds.max(1), None).await });
        Ok(last.insert(Lease { id: granted.await?.id(), ends: now + longest, keys: 1 }).id)
    }

    pub(super) async fn forget(&self) {
        *self.0.lock().await = None;
    }
}

//! Leases. The ID of one is the time at which it ends, so nothing is kept about it and it outlasts a restart.

use std::time::{Duration, SystemTime};

use tonic::Status;

use crate::protocol::{LeaseGrantRequest, LeaseResponse, LeaseTimeToLiveRequest};
use crate::{EtcdServer, unsupported};

const NO_LEASE: i64 = 0;
/// The most that etcd grants. In microseconds it is far from overflowing an ID.
const MAX_SECONDS: i64 = 9_000_000_000;
const MICROSECONDS: i64 = 1_000_000;

impl EtcdServer {
    pub(crate) async fn grant(&self, request: LeaseGrantRequest) -> Result<LeaseResponse, Status> {
        if request.id != NO_LEASE {
            return Err(unsupported("choosing the ID of a lease"));
        }
        if request.seconds > MAX_SECONDS {
            return Err(Status::out_of_range("etcdserver: too large lease TTL"));
        }
        let seconds = request.seconds.max(1);
        Ok(LeaseResponse { header: self.header().await?, id: now().saturating_add(seconds * MICROSECONDS), seconds })
    }

    pub(crate) async fn time_to_live(&self, request: LeaseTimeToLiveRequest) -> Result<LeaseResponse, Status> {
        if request.keys {
            return Err(unsupported("listing the keys of a lease"));
        }
        let seconds = time_left(request.id).map_or(-1, |left| left.as_secs().cast_signed());
        Ok(LeaseResponse { header: self.header().await?, id: request.id, seconds })
    }
}

/// How long a key that is now written with this lease may live.
pub(crate) fn life_with(lease: i64) -> Result<Option<Duration>, Status> {
    if lease == NO_LEASE {
        return Ok(None);
    }
    time_left(lease).map(Some).ok_or_else(|| Status::not_found("etcdserver: requested lease not found"))
}

fn time_left(lease: i64) -> Option<Duration> {
    let left = lease.saturating_sub(now());
    (1..=MAX_SECONDS * MICROSECONDS).contains(&left).then(|| Duration::from_micros(left.unsigned_abs()))
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros().try_into().unwrap_or(i64::MAX)
}

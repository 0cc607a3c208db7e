//! Compacts etcd in turn with every other API server on it, upstream's included.
//!
//! Each round a server tries to write one agreed key, on the condition that nobody has since its last round. The one
//! that succeeds compacts up to the revision that it saw then, so at least one interval of history stays.

use std::sync::Arc;
use std::time::Duration;

use etcd_client::{Compare, CompareOp, ResponseHeader, Txn, TxnOp, TxnOpResponse};
use tokio::time::sleep;

use super::follower::Follower;
use super::keyspace::Keyspace;
use super::members::Call;
use crate::Result;

/// It holds the compacted revision, in decimal.
const TURN_KEY: &str = "compact_rev_key";

/// What a round saw, in etcd's own numbers.
#[derive(Clone, Copy, Default)]
struct Round {
    /// How often the key had been written.
    version: i64,
    revision: i64,
}

pub(super) async fn run(follower: Arc<Follower>, interval: Duration) {
    let mut last = Round::default();
    loop {
        sleep(interval).await;
        if let Err(error) = round(&follower.keyspace, &mut last).await {
            tracing::warn!(%error, "etcd was not compacted");
        }
    }
}

async fn round(keyspace: &Keyspace, last: &mut Round) -> Result<()> {
    let Round { version, revision } = *last;
    let claim = Txn::new()
        .when([Compare::version(TURN_KEY, CompareOp::Equal, version)])
        .and_then([TxnOp::put(TURN_KEY, revision.to_string(), None)])
        .or_else([TxnOp::get(TURN_KEY, None)]);
    let answer = keyspace.members.call(Call::Write, |member| async { member.kv().txn(claim.clone()).await }).await?;
    last.revision = answer.header().map_or(0, ResponseHeader::revision);
    match answer.op_responses().first() {
        Some(TxnOpResponse::Get(found)) => {
            last.version = found.kvs().first().map_or(0, |stored| stored.version());
            Ok(())
        }
        _ => {
            last.version += 1;
            keyspace.compact(keyspace.ours(revision)).await
        }
    }
}

//! Moves all keys of a prefix out of an etcd, or into an empty prefix.
//!
//! In a snapshot the keys have the default prefix, so it can be restored under any.

use std::collections::HashMap;
use std::time::Duration;

use futures::{TryStreamExt, stream};

use super::EtcdConfig;
use super::keyspace::{Keyspace, RESTORING};
use super::members::Call;
use crate::backup::{BackupError, Reader, Record, Writer};
use crate::deadline::{self, Deadline};
use crate::local::Write;
use crate::snapshot::key_after;
use crate::storage::DEFAULT_KEY_PREFIX;
use crate::{RangeRequest, Result, Revision};

const PAGE: usize = 200;
/// etcd syncs its log once for the writes that arrive together.
const WRITES_AT_ONCE: usize = 32;

/// Returns the revision that was read.
pub(crate) async fn export(config: &EtcdConfig, writer: &mut Writer<'_>) -> Result<Revision, BackupError> {
    let keyspace = Keyspace::connect(config).await?;
    let (prefix, revision, offset_key) = (&keyspace.prefix, keyspace.revision().await?, keyspace.offset_key());
    let mut deadlines = HashMap::from([(0, None)]);
    let mut start = None;
    loop {
        let request = RangeRequest { prefix, start: start.as_deref(), limit: Some(PAGE), revision: Some(revision) };
        let (mut page, _) = keyspace.range(request).await?;
        for stored in page.take_kvs() {
            let lease = stored.lease();
            let deadline = match deadlines.get(&lease) {
                Some(known) => *known,
                None => *deadlines.entry(lease).or_insert(Some(end_of(&keyspace, lease).await?)),
            };
            let (key, value) = stored.into_key_value();
            let Ok(key) = String::from_utf8(key) else { continue };
            start = Some(key_after(&key));
            if key != offset_key {
                writer.push(&Record { key: key.replacen(prefix, DEFAULT_KEY_PREFIX, 1), value, deadline })?;
            }
        }
        if !page.more() {
            return Ok(revision);
        }
    }
}

async fn end_of(keyspace: &Keyspace, lease: i64) -> Result<Deadline> {
    let left = keyspace
        .members
        .call(Call::Read, |member| async move { member.client.lease_client().time_to_live(lease, None).await });
    Ok(deadline::after(Duration::from_secs(left.await?.ttl().try_into().unwrap_or(0))))
}

/// Until all is in, no server starts on the prefix.
pub(crate) async fn import(config: &EtcdConfig, after: Revision, reader: &mut Reader<'_>) -> Result<(), BackupError> {
    let keyspace = &Keyspace::connect(config).await?;
    let prefix = &keyspace.prefix;
    let (found, _) = keyspace.range(RangeRequest { prefix, limit: Some(1), ..RangeRequest::default() }).await?;
    if !found.kvs().is_empty() {
        return Err(BackupError::Occupied(format!("the etcd prefix {prefix}")));
    }
    let offset =
        |expected, text: String| Write { key: keyspace.offset_key().into(), expected, value: Some(text.into()) };
    let begun = keyspace.write(&offset(None, RESTORING.to_owned()), None).await?;
    let put = |Record { key, value, deadline }| async move {
        let key = format!("{prefix}{}", key.strip_prefix(DEFAULT_KEY_PREFIX).unwrap_or(&key));
        let write = Write { key: key.into(), expected: None, value: Some(value.into()) };
        keyspace.write(&write, deadline.map(deadline::time_until)).await?;
        Ok(())
    };
    stream::iter(reader).try_for_each_concurrent(WRITES_AT_ONCE, put).await?;
    keyspace.write(&offset(Some(begun), after.to_string()), None).await?;
    Ok(())
}

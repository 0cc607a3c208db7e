//! A stored value: three numbers that etcd keeps about a key and a store does not, and then the client's bytes.

use bytes::{Buf, BufMut, Bytes};
use keelson_storage::{Entry, StorageError};
use tonic::Status;

use crate::protocol::KeyValue;
use crate::status;

const HEAD_BYTES: usize = 3 * size_of::<u64>();

/// The record of a write that replaces `previous`.
pub(crate) fn encode(previous: Option<&KeyValue>, lease: i64, value: &[u8]) -> Bytes {
    let mut record = Vec::with_capacity(HEAD_BYTES + value.len());
    // The revision of a creation is not known until it is stored.
    record.put_u64(previous.map_or(0, |previous| previous.create_revision));
    record.put_i64(previous.map_or(1, |previous| previous.version + 1));
    record.put_i64(lease);
    record.put_slice(value);
    record.into()
}

pub(crate) fn decode(Entry { key, mut value, revision }: Entry) -> Result<KeyValue, Status> {
    if value.len() < HEAD_BYTES {
        let reason = "it was not written through etcd's API".into();
        return Err(status(StorageError::Corrupt { key: key.to_string(), revision, reason }));
    }
    let (created, version, lease) = (value.get_u64(), value.get_i64(), value.get_i64());
    let create_revision = if created == 0 { revision } else { created };
    Ok(KeyValue { key: key.to_string().into(), create_revision, mod_revision: revision, version, value, lease })
}

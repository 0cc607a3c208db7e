//! Writes. Each is a transaction on one key: read it, decide, and store by compare-and-swap, or else begin again.

use std::cmp::Ordering;

use bytes::Bytes;
use keelson_storage::{Entry, Revision, StorageError};
use tonic::Status;

use crate::key_range::KeyRange;
use crate::protocol::{
    Compare, DeleteRangeRequest, DeleteRangeResponse, Header, KeyValue, Operand, Operation, Outcome, PutRequest,
    PutResponse, RequestOp, ResponseOp, TxnRequest, TxnResponse,
};
use crate::{EtcdServer, lease, read, record, status, unsupported};

const MAX_OPERATIONS: usize = 128;

/// One key at one revision of the store.
struct Slot<'a> {
    key: &'a str,
    stored: Option<KeyValue>,
    revision: Revision,
}

/// Why an operation was not done.
enum Failure {
    /// Another write came first.
    Overtaken,
    Refused(Status),
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self::Refused(status)
    }
}

impl From<StorageError> for Failure {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::AlreadyExists | StorageError::Conflict | StorageError::NotFound => Self::Overtaken,
            error => Self::Refused(status(error)),
        }
    }
}

impl EtcdServer {
    pub(crate) async fn put(&self, request: PutRequest) -> Result<PutResponse, Status> {
        until_first(|| async { self.put_in(&mut self.slot(&request.key).await?, &request).await }).await
    }

    /// Deletes key by key, each at a revision of its own.
    pub(crate) async fn delete_range(&self, request: DeleteRangeRequest) -> Result<DeleteRangeResponse, Status> {
        let (found, revision) = self.read(&KeyRange { first: request.key, end: request.range_end }, None).await?;
        let mut total = DeleteRangeResponse { header: Header::at(revision), ..DeleteRangeResponse::default() };
        for KeyValue { key, .. } in found {
            let one =
                until_first(|| async { self.delete_in(&mut self.slot(&key).await?, request.prev_kv).await }).await?;
            (total.header, total.deleted) = (one.header, total.deleted + one.deleted);
            total.prev_kvs.extend(one.prev_kvs);
        }
        Ok(total)
    }

    pub(crate) async fn transact(&self, request: TxnRequest) -> Result<TxnResponse, Status> {
        let Some(key) = only_key(&request)? else {
            return Ok(TxnResponse { header: self.header().await?, succeeded: true, responses: Vec::new() });
        };
        until_first(|| async { self.transact_in(self.slot(key).await?, &request).await }).await
    }

    async fn slot<'a>(&self, key: &'a Bytes) -> Result<Slot<'a>, Status> {
        let (mut found, revision) = self.read(&KeyRange { first: key.clone(), end: Bytes::new() }, None).await?;
        let key = str::from_utf8(key).map_err(|_| unsupported("a key that is not UTF-8"))?;
        Ok(Slot { key, stored: found.pop(), revision })
    }

    async fn transact_in(&self, mut slot: Slot<'_>, request: &TxnRequest) -> Result<TxnResponse, Failure> {
        let succeeded = request.compare.iter().all(|compare| holds(compare, slot.stored.as_ref()));
        let mut responses = Vec::new();
        for operation in (if succeeded { &request.success } else { &request.failure }).iter().flat_map(|op| &op.request)
        {
            let outcome = match operation {
                Operation::Range(range) => {
                    let found = slot.stored.iter().cloned().collect();
                    Outcome::Range(read::answer(range, found, Header::at(slot.revision))?)
                }
                Operation::Put(put) => Outcome::Put(self.put_in(&mut slot, put).await?),
                Operation::Delete(delete) => Outcome::Delete(self.delete_in(&mut slot, delete.prev_kv).await?),
            };
            responses.push(ResponseOp { response: Some(outcome) });
        }
        Ok(TxnResponse { header: Header::at(slot.revision), succeeded, responses })
    }

    async fn put_in(&self, slot: &mut Slot<'_>, request: &PutRequest) -> Result<PutResponse, Failure> {
        if request.ignore_value || request.ignore_lease {
            return Err(unsupported("a put that keeps the value or the lease").into());
        }
        if request.key.len() + request.value.len() > self.max_request_bytes {
            return Err(StorageError::TooLarge.into());
        }
        let previous = slot.stored.take();
        let value = record::encode(previous.as_ref(), request.lease, &request.value);
        let expected = previous.as_ref().map(|previous| previous.mod_revision);
        slot.revision = self.storage.put(slot.key, expected, value.clone(), lease::life_with(request.lease)?).await?;
        slot.stored = Some(record::decode(Entry { key: slot.key.into(), value, revision: slot.revision })?);
        Ok(PutResponse { header: Header::at(slot.revision), prev_kv: previous.filter(|_| request.prev_kv) })
    }

    async fn delete_in(&self, slot: &mut Slot<'_>, wants_previous: bool) -> Result<DeleteRangeResponse, Failure> {
        let previous = slot.stored.take();
        if let Some(previous) = &previous {
            slot.revision = self.storage.delete(slot.key, previous.mod_revision).await?;
        }
        Ok(DeleteRangeResponse {
            header: Header::at(slot.revision),
            deleted: previous.is_some().into(),
            prev_kvs: previous.into_iter().filter(|_| wants_previous).collect(),
        })
    }
}

/// Repeats an attempt until no other write overtakes it.
async fn until_first<T, F: Future<Output = Result<T, Failure>>>(attempt: impl Fn() -> F) -> Result<T, Status> {
    loop {
        match attempt().await {
            Ok(answer) => return Ok(answer),
            Err(Failure::Refused(status)) => return Err(status),
            Err(Failure::Overtaken) => {}
        }
    }
}

/// The key of a transaction, unless it is empty. Fails for one that a single compare-and-swap cannot make atomic.
fn only_key(request: &TxnRequest) -> Result<Option<&Bytes>, Status> {
    if request.compare.len().max(request.success.len()).max(request.failure.len()) > MAX_OPERATIONS {
        return Err(Status::invalid_argument("etcdserver: too many operations in txn request"));
    }
    let mut ranges: Vec<_> = request.compare.iter().map(|compare| (&compare.key, &*compare.range_end)).collect();
    for branch in [&request.success, &request.failure] {
        let mut writes = 0;
        for RequestOp { request } in branch {
            writes += usize::from(!matches!(request, Some(Operation::Range(_))));
            ranges.push(match request {
                Some(Operation::Range(range)) if range.revision <= 0 => {
                    // Once a write is done, nothing may be refused.
                    read::answer(range, Vec::new(), None)?;
                    (&range.key, &*range.range_end)
                }
                Some(Operation::Put(put)) => (&put.key, &[][..]),
                Some(Operation::Delete(delete)) => (&delete.key, &*delete.range_end),
                _ => return Err(unsupported("a transaction that nests another or reads the past")),
            });
        }
        if writes > 1 {
            return Err(unsupported("a transaction with several writes"));
        }
    }
    let first = ranges.first().map(|(key, _)| *key);
    if ranges.iter().any(|(key, end)| Some(*key) != first || !end.is_empty()) {
        return Err(unsupported("a transaction on several keys"));
    }
    Ok(first)
}

/// The numbers of an absent key are zero, and no comparison of its value holds.
fn holds(compare: &Compare, stored: Option<&KeyValue>) -> bool {
    let number = |of: fn(&KeyValue) -> i64, wanted: &i64| stored.map_or(0, of).cmp(wanted);
    let order = match (&compare.operand, stored) {
        (Some(Operand::Version(wanted)), _) => number(|stored| stored.version, wanted),
        (Some(Operand::Created(wanted)), _) => number(|stored| stored.create_revision.cast_signed(), wanted),
        (Some(Operand::Modified(wanted)), _) => number(|stored| stored.mod_revision.cast_signed(), wanted),
        (Some(Operand::Lease(wanted)), _) => number(|stored| stored.lease, wanted),
        (Some(Operand::Value(wanted)), Some(stored)) => stored.value.cmp(wanted),
        (Some(Operand::Value(_)), None) | (None, _) => return false,
    };
    match compare.result {
        Compare::EQUAL => order == Ordering::Equal,
        Compare::GREATER => order == Ordering::Greater,
        Compare::LESS => order == Ordering::Less,
        _ => order != Ordering::Equal,
    }
}

//! Reads, and the end of the history that they can reach.

use keelson_storage::Revision;
use tonic::Status;

use crate::key_range::KeyRange;
use crate::protocol::{CompactionRequest, CompactionResponse, Header, KeyValue, RangeRequest, RangeResponse};
use crate::{EtcdServer, record, status, unsupported};

const DESCENDING: i32 = 2;

impl EtcdServer {
    pub(crate) async fn header(&self) -> Result<Option<Header>, Status> {
        self.storage.revision().await.map(Header::at).map_err(status)
    }

    pub(crate) async fn range(&self, request: RangeRequest) -> Result<RangeResponse, Status> {
        let keys = KeyRange { first: request.key.clone(), end: request.range_end.clone() };
        let past = positive(request.revision);
        let (found, revision) = self.read(&keys, past).await?;
        // The header has the revision of the store, whichever was read.
        let header = if past.is_some() { self.header().await? } else { Header::at(revision) };
        answer(&request, found, header)
    }

    /// The whole range, since every answer counts it, and the revision at which it was read.
    pub(crate) async fn read(
        &self,
        keys: &KeyRange,
        revision: Option<Revision>,
    ) -> Result<(Vec<KeyValue>, Revision), Status> {
        if keys.first.is_empty() {
            return Err(Status::invalid_argument("etcdserver: key is not provided"));
        }
        let (prefix, start, limit) = (keys.prefix(), Some(keys.start()), keys.end.is_empty().then_some(1));
        let request = keelson_storage::RangeRequest { prefix, start, limit, revision };
        let range = self.storage.range(request).await.map_err(status)?;
        let found = range.entries.into_iter().filter(|entry| keys.contains(&entry.key)).map(record::decode);
        Ok((found.collect::<Result<_, _>>()?, range.revision))
    }

    pub(crate) async fn compact(&self, request: CompactionRequest) -> Result<CompactionResponse, Status> {
        self.storage.compact(positive(request.revision).unwrap_or(0)).await.map_err(status)?;
        Ok(CompactionResponse { header: self.header().await? })
    }
}

/// The part of what was found that the request wants.
pub(crate) fn answer(
    request: &RangeRequest,
    mut found: Vec<KeyValue>,
    header: Option<Header>,
) -> Result<RangeResponse, Status> {
    let filters =
        [request.min_mod_revision, request.max_mod_revision, request.min_create_revision, request.max_create_revision];
    if request.sort_target != 0 || filters != [0; 4] {
        return Err(unsupported("sorting or filtering by anything but the key"));
    }
    if request.sort_order == DESCENDING {
        found.reverse();
    }
    let count = found.len();
    let limit = usize::try_from(request.limit).ok().filter(|limit| *limit > 0).unwrap_or(count);
    found.truncate(if request.count_only { 0 } else { limit });
    if request.keys_only {
        found.iter_mut().for_each(|stored| stored.value.clear());
    }
    Ok(RangeResponse { header, kvs: found, more: limit < count && !request.count_only, count: count as u64 })
}

/// In a request, a revision of zero or less names none.
pub(crate) fn positive(revision: i64) -> Option<Revision> {
    revision.try_into().ok().filter(|revision| *revision > 0)
}

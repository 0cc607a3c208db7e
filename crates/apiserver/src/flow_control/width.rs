//! How many seats a request takes.

use std::sync::Arc;

use crate::RequestInfo;
use crate::registry::Endpoint;

const BYTES_PER_SEAT: usize = 100_000;

/// A list, or a watch that begins with one, takes seats by the stored size of what it may return, before selectors.
/// Anything else takes one.
pub(super) fn of(info: &RequestInfo, endpoint: impl FnOnce() -> Option<Arc<Endpoint>>, widest: usize) -> usize {
    let lists = info.verb == "list" || info.verb == "watch" && info.flag("sendInitialEvents") == Some(true);
    if widest == 1 || !lists || !info.name.is_empty() {
        return 1;
    }
    let bytes = endpoint().and_then(|endpoint| {
        let collection = &endpoint.store().ok()?.collection;
        let limit = info.parameter("limit").and_then(|limit| limit.parse().ok()).filter(|&limit| limit > 0);
        let prefix = collection.prefix_in(&info.namespace).ok()?;
        collection.cache.weigh(&prefix, limit.unwrap_or(usize::MAX), widest * BYTES_PER_SEAT)
    });
    bytes.unwrap_or(0).div_ceil(BYTES_PER_SEAT).clamp(1, widest)
}

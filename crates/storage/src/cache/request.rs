//! What can be asked of a cache.

use std::sync::Arc;

use super::{Filter, Item, Mark};
use crate::Revision;

/// Which state of the store a read may show.
///
/// A read that names a revision in the future waits three seconds for it, then fails with
/// [`FutureRevision`](crate::StorageError::FutureRevision).
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Freshness {
    /// Everything that was committed before the read began.
    #[default]
    Latest,
    /// Whatever the cache has.
    Any,
    /// This revision or a later one.
    NotOlderThan(Revision),
    /// Just this revision.
    Exact(Revision),
}

/// Which items [`Cache::list`](super::Cache::list) returns.
#[derive(Clone, Default)]
pub struct ListRequest {
    /// Only keys that begin with this. It is a whole key prefix, not one relative to the cache's.
    pub prefix: String,
    /// Only keys from this one on.
    pub start: Option<String>,
    /// At most this many items. Zero, as in the API, sets no limit.
    pub limit: Option<usize>,
    /// The state to list. Later pages ask for exactly the revision of the first.
    pub freshness: Freshness,
    /// Only items that pass this.
    pub filter: Option<Filter>,
    /// What every item that passes the filter has. It spares looking at most others.
    pub mark: Option<Mark>,
}

impl ListRequest {
    pub(super) fn page_size(&self) -> usize {
        self.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX)
    }

    pub(super) fn selects(&self, item: &Item) -> bool {
        self.filter.as_ref().is_none_or(|filter| filter(item))
    }
}

/// The answer to a [`ListRequest`].
#[derive(Clone, Debug)]
pub struct Page {
    /// The items, in key order.
    pub items: Vec<Arc<Item>>,
    /// The revision of the store that they show.
    pub revision: Revision,
    /// The start of the next page, if any key is left. With a filter that page may prove empty.
    pub next: Option<String>,
    /// How many items are left, if there is a next page and no filter, and the cache itself served this one.
    pub remaining: Option<u64>,
}

/// Where a watch begins.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum WatchStart {
    /// With the first change after this revision, which may be in the future.
    After(Revision),
    /// With the next change.
    #[default]
    Now,
    /// With an `Added` event for each existing item, then `InitialEventsEnd`, then the changes since.
    WithInitial(Freshness),
}

/// Which changes [`Cache::watch`](super::Cache::watch) reports.
#[derive(Clone, Default)]
pub struct WatchRequest {
    /// Only keys that begin with this. It is a whole key prefix, not one relative to the cache's.
    pub prefix: String,
    /// Only this key.
    pub exact_key: Option<String>,
    /// Where to begin.
    pub start: WatchStart,
    /// Only items that pass this. One that comes to pass it is added, and one that ceases to is deleted.
    pub filter: Option<Filter>,
    /// What every item that passes the filter has. It spares looking at most others.
    pub mark: Option<Mark>,
}

impl WatchRequest {
    pub(super) fn selects(&self, item: &Item) -> bool {
        self.covers(item.key()) && self.filter.as_ref().is_none_or(|filter| filter(item))
    }

    pub(super) fn covers(&self, key: &str) -> bool {
        key.starts_with(&self.prefix) && self.exact_key.as_ref().is_none_or(|exact| exact == key)
    }
}

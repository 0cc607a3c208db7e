//! A change as the history holds it, and as a watcher sees it.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Item, WatchRequest};
use crate::{Result, Revision, StorageError};

/// Clients choose the formats, so their number needs a bound.
const MAX_ENCODINGS: usize = 8;

/// What a [`Watcher`](super::Watcher) reports.
#[derive(Clone, Debug)]
pub enum WatchEvent {
    /// An item was created, or has come to pass the filter.
    Added(Change),
    /// An item has changed, and passes the filter as it did before.
    Modified(Change),
    /// An item was deleted, or has ceased to pass the filter. The change holds its previous state.
    Deleted(Change),
    /// The events so far are the whole state at this revision.
    InitialEventsEnd(Revision),
}

/// The subject of an event. Cheap to clone.
#[derive(Clone)]
pub struct Change {
    item: Arc<Item>,
    /// `None` for an initial event, which no other watcher shares.
    origin: Option<(Arc<Transition>, Kind)>,
}

impl Change {
    pub(super) fn initial(item: Arc<Item>) -> Self {
        Self { item, origin: None }
    }

    /// The new state or, if the event is a deletion, the last one.
    pub fn item(&self) -> &Arc<Item> {
        &self.item
    }

    /// The state before the change, if there was one.
    pub fn previous(&self) -> Option<&Arc<Item>> {
        self.origin.as_ref()?.0.before.as_ref()
    }

    /// The revision to show on the object. For a deletion it is that of the deletion, not that of the item.
    pub fn revision(&self) -> Revision {
        self.origin.as_ref().map_or(self.item.revision(), |(transition, _)| transition.revision)
    }

    /// What another watcher has [remembered](Self::remember) of this event in this format.
    pub fn cached(&self, format: u64) -> Option<Bytes> {
        let (transition, kind) = self.origin.as_ref()?;
        let encodings = transition.encodings.lock();
        encodings.as_ref()?.iter().find(|(key, _)| *key == (*kind, format)).map(|(_, encoded)| encoded.clone())
    }

    /// Offers an encoding to the other watchers, for as long as the event is recent. The caller numbers the formats.
    ///
    /// Only watchers that see the same type of event share it, so it may include that type.
    pub fn remember(&self, format: u64, encoded: Bytes) {
        if let Some((transition, kind)) = &self.origin
            && let Some(encodings) = &mut *transition.encodings.lock()
            && encodings.len() < MAX_ENCODINGS
            && encodings.iter().all(|(key, _)| *key != (*kind, format))
        {
            encodings.push(((*kind, format), encoded));
        }
    }
}

impl fmt::Debug for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} at {}", self.item, self.revision())
    }
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Kind {
    Added,
    Modified,
    Deleted,
}

/// What a key holds: an item, nothing, or something unreadable.
pub(super) type State = Result<Option<Arc<Item>>>;

type Encodings = Vec<((Kind, u64), Bytes)>;

/// The change of one key from one state to the next. A state that is absent or unreadable is `None`.
pub(super) struct Transition {
    pub(super) key: Arc<str>,
    pub(super) revision: Revision,
    pub(super) before: Option<Arc<Item>>,
    pub(super) after: Option<Arc<Item>>,
    /// Why one of the states could not be decrypted, which makes the change unknown.
    undecryptable: Option<Box<StorageError>>,
    /// `None` once the transition is no longer recent.
    encodings: Mutex<Option<Encodings>>,
}

impl Transition {
    pub(super) fn new(key: Arc<str>, revision: Revision, before: State, after: State) -> Self {
        let fault = |state: &State| state.as_ref().err().filter(|error| error.is_undecryptable()).cloned();
        let undecryptable = fault(&after).or_else(|| fault(&before)).map(Box::new);
        let (before, after) = (before.ok().flatten(), after.ok().flatten());
        Self { key, revision, before, after, undecryptable, encodings: Mutex::new(Some(Vec::new())) }
    }

    pub(super) fn check_decrypted(&self) -> Result<()> {
        self.undecryptable.as_deref().map_or(Ok(()), |error| Err(error.clone()))
    }

    /// The event that this is for one watch, if any.
    pub(super) fn seen_by(self: &Arc<Self>, watch: &WatchRequest) -> Option<WatchEvent> {
        let before = self.before.as_ref().filter(|item| watch.selects(item));
        let after = self.after.as_ref().filter(|item| watch.selects(item));
        let change = |item, kind| Change { item: Arc::clone(item), origin: Some((Arc::clone(self), kind)) };
        match (before, after) {
            (None, None) => None,
            (None, Some(item)) => Some(WatchEvent::Added(change(item, Kind::Added))),
            (Some(_), Some(item)) => Some(WatchEvent::Modified(change(item, Kind::Modified))),
            (Some(item), None) => Some(WatchEvent::Deleted(change(item, Kind::Deleted))),
        }
    }

    pub(super) fn forget_encodings(&self) {
        *self.encodings.lock() = None;
    }

    /// The memory that dropping it frees. The new state is not part of that: it is current, or a later `before`.
    pub(super) fn weight(&self) -> usize {
        size_of::<Self>() + self.before.as_deref().map_or(0, Item::weight)
    }

    /// The size of the object that watchers will encode.
    pub(super) fn object_size(&self) -> usize {
        self.after.as_ref().or(self.before.as_ref()).map_or(0, |item| item.bytes().len())
    }
}

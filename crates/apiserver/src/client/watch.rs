//! A watch from inside the server.

use std::sync::Arc;

use keelson_apimachinery::meta::{Object, ObjectMeta};
use keelson_storage::{WatchEvent, Watcher};

use crate::Result;
use crate::registry::{Encoded, Endpoint, storage_error, wrong_type};

/// The objects that exist, then their changes. It ends, or fails, if its resource is replaced or it is read too
/// slowly; a new one then starts with the whole state again.
pub struct Watch<T> {
    pub(super) watcher: Watcher,
    pub(super) endpoint: Arc<Endpoint>,
    pub(super) cast: fn(Box<dyn Object>) -> Option<T>,
}

/// What a [`Watch`] reports.
#[derive(Debug, Clone, PartialEq)]
pub enum Event<T> {
    /// The object exists, is new or has changed.
    Present(T),
    /// The object, shown as it last was, is gone or no longer selected.
    Gone(T),
    /// All objects that existed at the start have been reported.
    Listed,
}

impl<T> Event<T> {
    fn try_map<U>(self, convert: impl FnOnce(T) -> Result<U>) -> Result<Event<U>> {
        Ok(match self {
            Self::Present(object) => Event::Present(convert(object)?),
            Self::Gone(object) => Event::Gone(convert(object)?),
            Self::Listed => Event::Listed,
        })
    }
}

fn encoded(event: WatchEvent) -> Event<Encoded> {
    match event {
        WatchEvent::Added(change) | WatchEvent::Modified(change) => {
            Event::Present(Encoded::from(Arc::clone(change.item())))
        }
        WatchEvent::Deleted(change) => Event::Gone(Encoded::from(Arc::clone(change.item()))),
        WatchEvent::InitialEventsEnd(_) => Event::Listed,
    }
}

fn metadata(event: keelson_storage::Result<WatchEvent>) -> Result<Event<ObjectMeta>> {
    encoded(event.map_err(storage_error)?).try_map(|object| object.metadata())
}

impl<T> Watch<T> {
    /// The next event. Cancel-safe, unless the kind is converted by a webhook.
    pub async fn next(&mut self) -> Option<Result<Event<T>>> {
        let event = self.watcher.next().await?;
        Some(self.decode(event).await)
    }

    /// The next event with only the metadata, which is cheaper and needs no conversion. Cancel-safe.
    pub async fn next_metadata(&mut self) -> Option<Result<Event<ObjectMeta>>> {
        self.watcher.next().await.map(metadata)
    }

    /// Like [`next_metadata`](Self::next_metadata), if an event is ready. It does not tell whether the watch has ended.
    #[doc(hidden)]
    pub fn try_next_metadata(&mut self) -> Option<Result<Event<ObjectMeta>>> {
        self.watcher.try_next().map(metadata)
    }

    pub(super) async fn decode(&mut self, event: keelson_storage::Result<WatchEvent>) -> Result<Event<T>> {
        let event = encoded(event.map_err(storage_error)?);
        let (Event::Present(stored) | Event::Gone(stored)) = &event else { return Ok(Event::Listed) };
        let object = self.endpoint.decode(stored).await?;
        event.try_map(|_| (self.cast)(object).ok_or_else(wrong_type))
    }
}

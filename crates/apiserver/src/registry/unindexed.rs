//! Field selectors that the cache has no index for, because only a webhook can tell what the field is.

use keelson_apimachinery::selector::{FieldRequirement, FieldSelector};
use keelson_storage::WatchEvent;

use super::collection::FieldReader;
use super::{Encoded, Endpoint};
use crate::Result;

/// Requirements on objects at the endpoint's version, applied to what the cache has selected.
#[derive(Clone, Default)]
pub(crate) struct Unindexed(Vec<(FieldRequirement, FieldReader)>);

impl Unindexed {
    /// The requirements that are of this sort, and the others.
    pub(super) fn split<'a>(endpoint: &Endpoint, fields: &'a FieldSelector) -> (Self, Vec<&'a FieldRequirement>) {
        let (mut unindexed, mut others) = (Vec::new(), Vec::new());
        for requirement in fields.requirements() {
            match endpoint.unindexed_fields.iter().find(|(label, _)| *label == requirement.field) {
                Some((_, read)) => unindexed.push((requirement.clone(), read.clone())),
                None => others.push(requirement),
            }
        }
        (Self(unindexed), others)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of `items` that are selected, at the endpoint's version.
    pub(super) async fn select(&self, endpoint: &Endpoint, mut items: Vec<Encoded>) -> Result<Vec<Encoded>> {
        endpoint.present(&mut items).await?;
        let mut selected = Vec::new();
        for item in items {
            let object = item.decode(&*endpoint.kind)?;
            if self.0.iter().all(|(requirement, read)| requirement.allows(&read(&*object))) {
                selected.push(item);
            }
        }
        Ok(selected)
    }

    /// The type and the object of the event that a change amounts to, if it amounts to any.
    pub(crate) async fn event(
        &self,
        endpoint: &Endpoint,
        event: &WatchEvent,
    ) -> Result<Option<(&'static str, Encoded)>> {
        let (change, before, after) = match event {
            WatchEvent::Added(change) => (change, None, Some(change.item())),
            WatchEvent::Modified(change) => (change, change.previous(), Some(change.item())),
            WatchEvent::Deleted(change) => (change, Some(change.item()), None),
            WatchEvent::InitialEventsEnd(_) => return Ok(None),
        };
        let [before, after] = [before, after].map(|item| Vec::from_iter(item.cloned().map(Encoded::from)));
        let (event_type, object) =
            match (self.select(endpoint, before).await?.pop(), self.select(endpoint, after).await?.pop()) {
                (None, None) => return Ok(None),
                (None, Some(object)) => ("ADDED", object),
                (Some(_), Some(object)) => ("MODIFIED", object),
                (Some(object), None) => ("DELETED", object),
            };
        Ok(Some((event_type, object.at(change.revision()))))
    }
}

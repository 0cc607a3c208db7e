//! Label and field selectors, applied to what the cache has indexed.

use std::sync::Arc;

use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::selector::{FieldRequirement, FieldSelector, Selector};
use keelson_apimachinery::status::ApiError;
use keelson_storage::{Filter, Item, Mark};

use super::collection::{Collection, split_key};
use super::{Endpoint, Unindexed};
use crate::Result;

const NAME: &str = "metadata.name";
const NAMESPACE: &str = "metadata.namespace";

/// Which objects a request is about.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    labels: Selector,
    /// Under the names by which they are indexed.
    fields: FieldSelector,
    unindexed: Unindexed,
}

impl Selection {
    pub(crate) fn new(endpoint: &Endpoint, labels: Selector, fields: &FieldSelector) -> Result<Self> {
        let indexed = |requirement: &FieldRequirement| {
            let mut requirement = requirement.clone();
            requirement.field = indexed_name(endpoint, &requirement.field)?.to_owned();
            Ok(requirement)
        };
        let (unindexed, others) = Unindexed::split(endpoint, fields);
        Ok(Self { labels, fields: others.into_iter().map(indexed).collect::<Result<_>>()?, unindexed })
    }

    /// What the cache cannot select by, if there is any such thing.
    pub(crate) fn unindexed(&self) -> Option<&Unindexed> {
        Some(&self.unindexed).filter(|unindexed| !unindexed.is_empty())
    }

    /// The key of the only object that can be selected, if there is such a one.
    pub(crate) fn only_key(&self, collection: &Collection, namespace: &str, namespaced: bool) -> Option<String> {
        let name = self.fields.exact_match(NAME).filter(|_| namespaced != namespace.is_empty())?;
        collection.key(namespace, name).ok()
    }

    /// A field or else a label that every selected object has. Empty fields are not indexed.
    pub(crate) fn mark(&self) -> Option<Mark> {
        let mut fields = self.fields.requirements().iter().filter(|field| ![NAME, NAMESPACE].contains(&&*field.field));
        let field = fields.find(|field| !field.negated && !field.value.is_empty());
        let label = |key| Some(Mark::new(key, self.labels.exact_match(key)?));
        field
            .map(|field| Mark::new(&field.field, &field.value))
            .or_else(|| self.labels.requirements().iter().find_map(|requirement| label(requirement.key())))
    }

    pub(crate) fn into_filter(self, collection: &Collection) -> Option<Filter> {
        if self.labels.is_empty() && self.fields.is_empty() {
            return None;
        }
        let prefix_length = collection.prefix.len();
        Some(Arc::new(move |item: &Item| {
            self.fields.matches(|field| match field {
                NAMESPACE => Some(split_key(item.key(), prefix_length).0),
                NAME => Some(split_key(item.key(), prefix_length).1),
                _ => item.fields().get(field),
            }) && self.labels.matches(|key| item.labels().get(key))
        }))
    }

    pub(super) fn matches(&self, metadata: &ObjectMeta) -> bool {
        let field = |field: &str| Some(if field == NAME { &*metadata.name } else { &*metadata.namespace });
        self.fields.matches(field) && self.labels.matches_labels(&metadata.labels)
    }
}

fn indexed_name<'a>(endpoint: &'a Endpoint, label: &'a str) -> Result<&'a str> {
    let has_own_labels = !endpoint.field_labels.is_empty() || !endpoint.is_typed();
    if label == NAME || label == NAMESPACE && (endpoint.namespaced || !has_own_labels) {
        return Ok(label);
    }
    let found = endpoint.field_labels.iter().find(|(known, _)| known == label);
    found.map(|(_, indexed)| indexed.as_str()).ok_or_else(|| {
        ApiError::bad_request(match has_own_labels {
            true => format!("field label not supported: {label}"),
            false => format!(r#"{} is not a known field selector: only "{NAME}", "{NAMESPACE}""#, quote(label)),
        })
    })
}

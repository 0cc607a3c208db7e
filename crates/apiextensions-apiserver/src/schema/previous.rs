//! Pairs the parts of an updated object with what they were before, for transition rules and for ratcheting: a fault
//! in a part that did not change does not block the update.

use std::collections::HashMap;

use keelson_apimachinery::codec::json;
use keelson_apimachinery::reflect::Node;

use super::lists::key_of;
use super::{ListType, Structural};

/// What a value was before an update. Only what the schema names has a past: declared fields, entries of maps, and
/// items of map lists.
#[derive(Clone)]
pub(crate) struct Previous<'a> {
    schema: &'a Structural,
    value: Node<'a>,
}

/// The former items of a map list.
pub(super) struct PreviousItems<'a> {
    schema: &'a Structural,
    keys: &'a [String],
    by_key: HashMap<String, Node<'a>>,
}

impl<'a> Previous<'a> {
    /// The former `value` of something with this schema.
    pub(crate) fn new(schema: &'a Structural, value: Node<'a>) -> Self {
        Self { schema, value }
    }

    /// The former value.
    pub(crate) fn value(&self) -> &Node<'a> {
        &self.value
    }

    /// What was under `key`.
    pub(crate) fn child(&self, key: &str) -> Option<Self> {
        Some(Self { schema: self.schema.child(key)?, value: self.value.get(key)? })
    }

    /// The items, if this was a map list.
    pub(super) fn items(&self) -> Option<PreviousItems<'a>> {
        let (ListType::Map(keys), Node::List(items)) = (&self.schema.list_type, &self.value) else { return None };
        let mut by_key = HashMap::with_capacity(items.len());
        for item in items.iter() {
            by_key.entry(json::to_string(&key_of(&item, keys))).or_insert(item);
        }
        Some(PreviousItems { schema: self.schema.items()?, keys, by_key })
    }

    /// Whether `new` is known to be the same. The order of a map list does not count.
    pub(super) fn is_unchanged(&self, new: &Node<'_>) -> bool {
        let same = |previous: Option<Self>, new: &Node<'_>| previous.is_some_and(|previous| previous.is_unchanged(new));
        match (&self.value, new) {
            (Node::Map(old), Node::Map(new)) => {
                old.len() == new.len() && new.iter().all(|(key, value)| same(self.child(key), &value))
            }
            (Node::List(old), Node::List(items)) if old.len() == items.len() => match self.items() {
                Some(previous) => items.iter().all(|item| same(previous.of(&item), &item)),
                None => self.value == *new,
            },
            (old, new) => old == new,
        }
    }
}

impl<'a> PreviousItems<'a> {
    /// The former item with the same keys as `item`.
    pub(super) fn of(&self, item: &Node<'_>) -> Option<Previous<'a>> {
        let value = self.by_key.get(&json::to_string(&key_of(item, self.keys)))?;
        Some(Previous { schema: self.schema, value: value.clone() })
    }
}

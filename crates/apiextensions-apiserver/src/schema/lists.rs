//! List types: the items of a set, and the keys of a map list, must be unique.

use std::collections::HashMap;

use keelson_apimachinery::codec::json;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::reflect::{ListNode, Node};
use serde_json::Value;

use super::{ListType, Structural};

const MAX_COMPARED_ITEMS: usize = 6;

impl Structural {
    /// Reports the repeated items of every set and map list in `value`.
    pub(crate) fn validate_lists(&self, path: FieldPath<'_>, value: &Node<'_>, errors: &mut FieldErrors) {
        match value {
            _ if !self.contains.unique_lists || errors.is_full() => {}
            Node::Map(fields) => {
                for (key, value) in fields.iter() {
                    if let Some(child) = self.child(key) {
                        child.validate_lists(self.child_path(&path, key), &value, errors);
                    }
                }
            }
            Node::List(items) => {
                self.validate_identities(path, *items, errors);
                let Some(schema) = self.items() else { return };
                for (index, item) in items.iter().enumerate() {
                    schema.validate_lists(path.index(index), &item, errors);
                }
            }
            _ => {}
        }
    }

    fn validate_identities(&self, path: FieldPath<'_>, items: ListNode<'_>, errors: &mut FieldErrors) {
        match &self.list_type {
            ListType::Atomic => {}
            ListType::Set => report_repeats(path, items.iter().map(|item| item.to_value()), errors),
            ListType::Map(keys) => {
                match items.iter().enumerate().find(|(_, item)| !matches!(item, Node::Map(_) | Node::Null)) {
                    Some((index, item)) => {
                        errors.invalid(path.index(index), item, "must be an object for an array of list-type map");
                    }
                    None if are_surely_distinct(items, keys) => {}
                    None => report_repeats(path, items.iter().map(|item| key_of(&item, keys)), errors),
                }
            }
        }
    }
}

/// What identifies an item of a map list: an object with those of `keys` that it has.
pub(super) fn key_of(item: &Node<'_>, keys: &[String]) -> Value {
    keys.iter().filter_map(|key| Some((key.as_str(), item.get(key)?.to_value()))).collect()
}

/// Tells the few items of a usual map list apart without copying their keys.
fn are_surely_distinct(items: ListNode<'_>, keys: &[String]) -> bool {
    let differ = |a: &Node<'_>, b: &Node<'_>| keys.iter().any(|key| a.get(key) != b.get(key));
    items.len() <= MAX_COMPARED_ITEMS
        && items.iter().enumerate().all(|(index, item)| items.iter().take(index).all(|earlier| differ(&earlier, &item)))
}

/// Reports each identity once, where it first repeats.
fn report_repeats(path: FieldPath<'_>, identities: impl Iterator<Item = Value>, errors: &mut FieldErrors) {
    let mut counts = HashMap::<String, usize>::new();
    for (index, identity) in identities.enumerate() {
        let count = counts.entry(json::to_string(&identity)).or_default();
        *count += 1;
        if *count == 2 && !errors.is_full() {
            errors.duplicate(path.index(index), identity);
        }
    }
}

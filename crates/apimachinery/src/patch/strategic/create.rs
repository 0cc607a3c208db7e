//! Computes the strategic merge patch between two documents.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::list::{Identity, holds_objects};
use super::{DELETE_FROM_LIST, PATCH, RETAIN_KEYS, SET_ORDER, declared};
use crate::patch::{Object, PatchError, as_document};
use crate::schema::{Field, GoText, Schema, Type};

/// Which differences go into the patch.
#[derive(Clone, Copy)]
pub(super) struct Differ {
    /// Added and changed values.
    pub(super) changes: bool,
    pub(super) deletions: bool,
    /// `$setElementOrder` directives.
    pub(super) order: bool,
}

/// What a patch says about one merged list.
#[derive(Default)]
struct ListDiff {
    items: Vec<Value>,
    deleted_scalars: Vec<Value>,
    order: Vec<Value>,
}

impl Differ {
    pub(super) fn document(self, old: &Value, new: &Value, schema: &Schema) -> Result<Object, PatchError> {
        self.object(as_document(old)?, as_document(new)?, schema.root(), false)
    }

    fn object(self, old: &Object, new: &Object, ty: Type<'_>, retain_keys: bool) -> Result<Object, PatchError> {
        let mut patch = Object::new();
        for (key, value) in new {
            self.member(&mut patch, key, old.get(key), value, ty)?;
        }
        let mut deleted = old.iter().filter(|(key, _)| !new.contains_key(*key));
        if self.deletions {
            patch.extend(deleted.clone().map(|(key, _)| (key.clone(), Value::Null)));
        }
        if retain_keys && (!patch.is_empty() || deleted.any(|(_, value)| !value.is_null())) {
            let retained: Vec<&str> = new.iter().filter(|(_, value)| !value.is_null()).map(|(key, _)| &**key).collect();
            if !retained.is_empty() {
                patch.insert(RETAIN_KEYS.into(), retained.into());
            }
        }
        Ok(patch)
    }

    fn member(
        self,
        patch: &mut Object,
        key: &str,
        old: Option<&Value>,
        new: &Value,
        parent: Type<'_>,
    ) -> Result<(), PatchError> {
        let replaced = match (old, new, declared(parent, key)) {
            (Some(Value::Object(_)), Value::Object(_), Ok(field)) if field.patch.replace => true,
            (Some(Value::Object(old)), Value::Object(new), Ok(field)) => {
                let nested = self.object(old, new, field.ty, field.patch.retain_keys)?;
                if !nested.is_empty() {
                    patch.insert(key.into(), nested.into());
                }
                false
            }
            (Some(Value::Array(old)), Value::Array(new), Ok(field)) if field.patch.merge => {
                let ListDiff { items, deleted_scalars, order } = self.list(old, new, field)?;
                let members = [
                    (key.to_owned(), items),
                    (format!("{DELETE_FROM_LIST}/{key}"), deleted_scalars),
                    (format!("{SET_ORDER}/{key}"), order),
                ];
                patch
                    .extend(members.into_iter().filter(|(_, list)| !list.is_empty()).map(|(k, list)| (k, list.into())));
                false
            }
            (Some(Value::Object(_)), Value::Object(_), Err(unknown))
            | (Some(Value::Array(_)), Value::Array(_), Err(unknown))
                if old != Some(new) =>
            {
                return Err(unknown);
            }
            _ => old != Some(new),
        };
        if replaced && self.changes {
            patch.insert(key.into(), new.clone());
        }
        Ok(())
    }

    fn list(self, old: &[Value], new: &[Value], field: Field<'_>) -> Result<ListDiff, PatchError> {
        if old.is_empty() {
            let items = if self.changes { new.to_vec() } else { Vec::new() };
            return Ok(ListDiff { items, ..ListDiff::default() });
        }
        if holds_objects(old, new)? { self.keyed_list(old, new, field) } else { self.scalar_list(old, new) }
    }

    fn scalar_list(self, old: &[Value], new: &[Value]) -> Result<ListDiff, PatchError> {
        let identity = Identity(None);
        let pairs = pair_up(old, new, identity)?;
        let mut diff = ListDiff::default();
        for pair in &pairs {
            match *pair {
                (None, Some(added)) if self.changes => diff.items.push(added.clone()),
                (Some(deleted), None) if self.deletions => diff.deleted_scalars.push(deleted.clone()),
                _ => {}
            }
        }
        diff.deleted_scalars.dedup();
        let ranks = identity.ranks(new);
        diff.items.sort_by_cached_key(|item| ranks.get(item));
        // kubectl compares with the old items in sorted order, so it always restates the order of an unsorted list.
        let reordered = !pairs.iter().filter_map(|pair| pair.0).eq(new);
        if self.order && (!diff.deleted_scalars.is_empty() || self.changes && reordered) {
            diff.order = new.to_vec();
        }
        Ok(diff)
    }

    fn keyed_list(self, old: &[Value], new: &[Value], field: Field<'_>) -> Result<ListDiff, PatchError> {
        let key = field.patch.merge_key.unwrap_or_default();
        let identity = Identity(Some(key));
        let (mut items, mut deletions) = (Vec::new(), Vec::new());
        for pair in pair_up(old, new, identity)? {
            match pair {
                (Some(Value::Object(old)), Some(item @ Value::Object(new))) => {
                    let mut patch = self.object(old, new, field.ty.items(), field.patch.retain_keys)?;
                    if !patch.is_empty() {
                        patch.insert(key.into(), item[key].clone());
                        items.push(Value::Object(patch));
                    }
                }
                (None, Some(added)) if self.changes => items.push(added.clone()),
                (Some(deleted), None) if self.deletions => deletions.push(json!({key: deleted[key], PATCH: "delete"})),
                _ => {}
            }
        }
        let ranks = identity.ranks(new);
        items.sort_by_cached_key(|item| ranks.get(&item[key]));
        items.append(&mut deletions);

        let reordered = !old.iter().map(|item| &item[key]).eq(new.iter().map(|item| &item[key]));
        let states_order = self.order && (!items.is_empty() || self.changes && reordered);
        let order = new.iter().filter(|_| states_order).map(|item| json!({key: item[key]})).collect();
        Ok(ListDiff { items, order, ..ListDiff::default() })
    }
}

type Pair<'a> = (Option<&'a Value>, Option<&'a Value>);

/// Pairs the old and new items of equal identity, in the order of the identities' text. Repeated identities are paired
/// from the last to the first, as kubectl pairs them.
fn pair_up<'a>(old: &'a [Value], new: &'a [Value], identity: Identity<'_>) -> Result<Vec<Pair<'a>>, PatchError> {
    let mut groups: BTreeMap<String, (Vec<&Value>, Vec<&Value>)> = BTreeMap::new();
    for item in old {
        groups.entry(GoText(identity.of(item)?).to_string()).or_default().0.push(item);
    }
    for item in new {
        groups.entry(GoText(identity.of(item)?).to_string()).or_default().1.push(item);
    }
    let mut pairs = Vec::new();
    for (mut old, mut new) in groups.into_values() {
        while !old.is_empty() || !new.is_empty() {
            pairs.push((old.pop(), new.pop()));
        }
    }
    Ok(pairs)
}

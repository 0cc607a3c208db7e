//! Merges a strategic merge patch into a document, or into another patch.

use std::collections::{HashMap, HashSet};
use std::mem::{discriminant, take};

use serde_json::Value;

use super::list::{Identity, Ranks, holds_objects};
use super::{DELETE_FROM_LIST, PATCH, RETAIN_KEYS, SET_ORDER, bad_format, declared};
use crate::patch::{Object, PatchError, drop_nulls};
use crate::schema::{Field, GoText, Type};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Merger {
    /// Directives and nulls are carried out.
    IntoDocument,
    /// Directives and nulls are kept, since the result is a patch again.
    IntoPatch,
}

impl Merger {
    pub(super) fn object(self, target: &mut Object, mut patch: Object, ty: Type<'_>) -> Result<(), PatchError> {
        if let Some(directive) = patch.remove(PATCH) {
            match directive.as_str() {
                Some("replace") => *target = patch,
                Some("delete") => target.clear(),
                _ => return Err(unknown_directive(&directive, patch)),
            }
            return Ok(());
        }
        if let Some(retained) = patch.remove(RETAIN_KEYS) {
            self.retain_keys(target, &patch, retained)?;
        }
        let orders: Vec<String> = patch.keys().filter(|key| key.starts_with(SET_ORDER)).cloned().collect();
        for key in orders {
            self.ordered_list(target, &mut patch, key, ty)?;
        }
        for (key, value) in patch {
            if self == Self::IntoDocument && key.starts_with(DELETE_FROM_LIST) {
                delete_from_list(target, &key, &value)?;
            } else if key.starts_with(DELETE_FROM_LIST) {
                target.insert(key, value);
            } else {
                self.member(target, key, value, ty)?;
            }
        }
        Ok(())
    }

    fn member(self, target: &mut Object, key: String, patch: Value, parent: Type<'_>) -> Result<(), PatchError> {
        match (target.get_mut(&key), patch) {
            (_, Value::Null) if self == Self::IntoDocument => drop(target.remove(&key)),
            (Some(Value::Object(old)), Value::Object(patch)) => match declared(parent, &key)? {
                field if field.patch.replace => *old = patch,
                field => self.object(old, patch, field.ty)?,
            },
            (Some(Value::Array(old)), Value::Array(patch)) => drop(self.list(old, patch, declared(parent, &key)?)?),
            (_, mut value) => {
                if self == Self::IntoDocument {
                    drop_nulls(&mut value);
                }
                if strip_directives(&mut value) {
                    target.insert(key, value);
                } else {
                    target.remove(&key);
                }
            }
        }
        Ok(())
    }

    fn retain_keys(self, target: &mut Object, patch: &Object, retained: Value) -> Result<(), PatchError> {
        if self == Self::IntoPatch {
            target.insert(RETAIN_KEYS.into(), retained);
            return Ok(());
        }
        let retained = retained.as_array().ok_or_else(|| bad_format("retainKeys"))?;
        let retained: HashSet<&str> = retained.iter().filter_map(Value::as_str).collect();
        let sets_a_value = |(key, value): &(&String, &Value)| {
            !value.is_null() && !key.starts_with(DELETE_FROM_LIST) && !key.starts_with(SET_ORDER)
        };
        if patch.iter().filter(sets_a_value).any(|(key, _)| !retained.contains(key.as_str())) {
            return Err(bad_format("retainKeys"));
        }
        target.retain(|key, _| retained.contains(key.as_str()));
        Ok(())
    }

    /// Merges and orders the list that the `$setElementOrder` member `key` is about, taking both out of the patch.
    fn ordered_list(
        self,
        target: &mut Object,
        patch: &mut Object,
        key: String,
        ty: Type<'_>,
    ) -> Result<(), PatchError> {
        let order = into_list(patch.remove(&key).unwrap_or_default())?;
        let name = field_of(&key, SET_ORDER).ok_or_else(|| bad_format("setElementOrder list"))?.to_owned();
        let old = target.remove(&name).map(into_list).transpose()?;
        let items = patch.remove(&name).map(into_list).transpose()?;
        let field = declared(ty, &name)?;
        let identity = Identity(field.patch.merge_key);
        identity.check_order(items.as_deref().unwrap_or_default(), &order)?;

        let merged = match (old, items) {
            (None, None) => None,
            (Some(old), None) => Some((identity.ranks(&old), old)),
            (None, Some(mut items)) => {
                items.retain_mut(strip_directives);
                Some((Ranks::default(), items))
            }
            (Some(mut old), Some(items)) => Some((self.list(&mut old, items, field)?, old)),
        };
        if let Some((former, merged)) = merged {
            order.iter().try_for_each(|item| identity.of(item).map(drop))?;
            target.insert(name, identity.arrange(merged, &identity.ranks(&order), &former)?.into());
        }
        if self == Self::IntoPatch {
            target.insert(key, order.into());
        }
        Ok(())
    }

    /// Merges or replaces a list. Returns the former order, against which `$setElementOrder` places unnamed items.
    fn list(self, target: &mut Vec<Value>, patch: Vec<Value>, field: Field<'_>) -> Result<Ranks, PatchError> {
        let identity = Identity(field.patch.merge_key);
        if !field.patch.merge {
            *target = patch;
            return Ok(Ranks::default());
        }
        if holds_objects(target, &patch)? {
            if identity.0.is_none() {
                return Err(PatchError::Unmergeable("cannot merge lists without merge key".into()));
            }
            return self.keyed_list(target, patch, identity, field.ty.items());
        }
        let (wanted, former) = (identity.ranks(&patch), identity.ranks(target));
        let mut seen = HashSet::new();
        let merged = take(target).into_iter().chain(patch).filter(|item| seen.insert(item.clone())).collect();
        *target = identity.arrange(merged, &wanted, &former)?;
        Ok(former)
    }

    fn keyed_list(
        self,
        target: &mut Vec<Value>,
        patch: Vec<Value>,
        identity: Identity<'_>,
        item_type: Type<'_>,
    ) -> Result<Ranks, PatchError> {
        let ListPatch { items, deleted, replace } = ListPatch::sort_out(patch, identity)?;
        let length_before = target.len();
        target.retain(|item| !identity.of(item).is_ok_and(|id| deleted.contains(id)));
        let mut former = identity.ranks(target);
        let wanted = identity.ranks(&items);
        if replace {
            *target = identity.arrange(items, &wanted, &Ranks::default())?;
            return Ok(former);
        }

        let mut positions = HashMap::new();
        for (position, item) in target.iter().enumerate() {
            positions.entry(identity.of(item)?.clone()).or_insert(position);
        }
        let kept = target.len();
        for item in items {
            let position = *positions.entry(identity.of(&item)?.clone()).or_insert(target.len());
            match (target.get_mut(position), item) {
                (Some(Value::Object(old)), Value::Object(patch)) => self.object(old, patch, item_type)?,
                (_, item) => target.push(item),
            }
        }
        // Upstream lets new items inherit, at the end of the former order, as many places as deletions freed.
        let heirs = target.iter().take(length_before).skip(kept);
        let heirs: Vec<Value> = heirs.filter_map(|item| identity.of(item).ok().cloned()).collect();
        *target = identity.arrange(take(target), &wanted, &former)?;
        heirs.iter().for_each(|id| former.append(id));
        Ok(former)
    }
}

/// The patch of a list of objects, with the directives set apart from the items.
#[derive(Default)]
struct ListPatch {
    items: Vec<Value>,
    deleted: HashSet<Value>,
    replace: bool,
}

impl ListPatch {
    fn sort_out(patch: Vec<Value>, identity: Identity<'_>) -> Result<Self, PatchError> {
        let mut sorted = Self::default();
        for item in patch {
            match item.get(PATCH) {
                None => sorted.items.push(item),
                Some(directive) if directive == "delete" => drop(sorted.deleted.insert(identity.of(&item)?.clone())),
                Some(directive) if directive == "replace" => sorted.replace = true,
                Some(directive) if directive == "merge" => {
                    return Err(PatchError::Unmergeable("merging lists cannot yet be specified in the patch".into()));
                }
                Some(directive) => {
                    return Err(unknown_directive(directive, item.as_object().cloned().unwrap_or_default()));
                }
            }
        }
        Ok(sorted)
    }
}

fn delete_from_list(target: &mut Object, key: &str, values: &Value) -> Result<(), PatchError> {
    let name = field_of(key, DELETE_FROM_LIST).ok_or_else(|| bad_format("primitive list"))?;
    match (target.get_mut(name), values) {
        (_, Value::Null) => drop(target.remove(name)),
        (Some(Value::Array(items)), Value::Array(values)) => {
            if holds_objects(items, values)? {
                return Err(PatchError::Unmergeable(format!("{name} is not a list of scalars")));
            }
            let doomed: HashSet<&Value> = values.iter().collect();
            items.retain(|item| !doomed.contains(item));
        }
        (Some(old), _) if discriminant(&*old) == discriminant(values) => return Err(bad_format("primitive list")),
        _ => {}
    }
    Ok(())
}

/// Drops every object that carries `$patch` from a value that has nothing to merge with. False if `value` is one.
fn strip_directives(value: &mut Value) -> bool {
    match value {
        Value::Object(members) if members.contains_key(PATCH) => return false,
        Value::Object(members) => members.retain(|_, member| strip_directives(member)),
        Value::Array(items) => items.retain_mut(strip_directives),
        _ => {}
    }
    true
}

fn field_of<'k>(key: &'k str, directive: &str) -> Option<&'k str> {
    key.strip_prefix(directive)?.strip_prefix('/')
}

fn into_list(value: Value) -> Result<Vec<Value>, PatchError> {
    match value {
        Value::Array(items) => Ok(items),
        other => Err(PatchError::Unmergeable(format!("expected a list, but received {}", GoText(&other)))),
    }
}

fn unknown_directive(directive: &Value, mut patch: Object) -> PatchError {
    patch.insert(PATCH.into(), directive.clone());
    PatchError::Unmergeable(format!("unknown patch type: {} in map: {}", GoText(directive), GoText(&patch.into())))
}

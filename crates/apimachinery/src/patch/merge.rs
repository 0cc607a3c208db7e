//! JSON merge patch (RFC 7386).

use serde_json::Value;

use super::{Object, PatchError, as_document, drop_nulls};

/// Applies a JSON merge patch. Beyond the RFC, Kubernetes also drops the null members of objects inside lists.
pub fn merge_patch(target: &mut Value, patch: &Value) {
    let mut patch = patch.clone();
    drop_nulls_in_lists(&mut patch);
    json_patch::merge(target, &patch);
}

fn drop_nulls_in_lists(patch: &mut Value) {
    match patch {
        Value::Object(members) => members.values_mut().for_each(drop_nulls_in_lists),
        other => drop_nulls(other),
    }
}

/// The JSON merge patch that turns the object `original` into `modified`.
pub fn create_merge_patch(original: &Value, modified: &Value) -> Result<Value, PatchError> {
    Ok(diff(as_document(original)?, as_document(modified)?).into())
}

/// The JSON merge patch of a client-side apply: it gives `current` the values of `modified`, and deletes what
/// `original`, the previous configuration (`{}` if there is none), had and `modified` has not.
pub fn create_three_way_merge_patch(original: &Value, modified: &Value, current: &Value) -> Result<Value, PatchError> {
    let modified = as_document(modified)?;
    let changes = select(diff(as_document(current)?, modified), Part::Changes);
    let mut patch = Value::Object(select(diff(as_document(original)?, modified), Part::Deletions));
    merge_patch(&mut patch, &changes.into());
    Ok(patch)
}

fn diff(original: &Object, modified: &Object) -> Object {
    let deleted = original.keys().filter(|key| !modified.contains_key(*key));
    let mut patch: Object = deleted.map(|key| (key.clone(), Value::Null)).collect();
    for (key, new) in modified {
        let change = match (original.get(key), new) {
            (Some(Value::Object(old)), Value::Object(new)) => {
                Some(diff(old, new)).filter(|nested| !nested.is_empty()).map(Value::Object)
            }
            (old, new) => (old != Some(new)).then(|| new.clone()),
        };
        patch.extend(change.map(|change| (key.clone(), change)));
    }
    patch
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Changes,
    Deletions,
}

fn select(patch: Object, part: Part) -> Object {
    let keep = |(key, value)| match value {
        Value::Object(nested) if !nested.is_empty() => {
            Some(select(nested, part)).filter(|kept| !kept.is_empty()).map(|kept| (key, kept.into()))
        }
        leaf => (leaf.is_null() == (part == Part::Deletions)).then_some((key, leaf)),
    };
    patch.into_iter().filter_map(keep).collect()
}

//! How kustomize merges a partial object. It differs from the server's strategic merge patch: the patch's items come
//! first in a merged list, `$patch` works in custom resources too, and unknown fields are no error.

use keelson_apimachinery::reflect::{FieldInfo, StructInfo, Type};
use serde_json::Value;

use crate::error::{Result, bail};
use crate::object::ObjectExt;

const DIRECTIVE: &str = "$patch";

/// `None` if the patch deletes the value. Without `fields`, lists are replaced.
pub(super) fn merged(old: Value, patch: &Value, fields: Option<&'static StructInfo>) -> Result<Option<Value>> {
    let Value::Object(changes) = patch else { return Ok(Some(patch.clone()).filter(|new| !new.is_null())) };
    let mut new = match patch[DIRECTIVE].as_str() {
        Some("delete") => return Ok(None),
        Some("replace") => Value::Null,
        Some("merge") | None => old,
        Some(other) => bail!("unknown patch strategy {other:?}"),
    };
    let members = new.map_mut(&[]);
    for (key, change) in changes.iter().filter(|(key, _)| *key != DIRECTIVE) {
        let (field, old) = (fields.and_then(|fields| fields.field(key)), members.remove(key).unwrap_or_default());
        let member = match (change, field) {
            (Value::Array(items), Some(field)) if field.patch_strategy.contains("merge") => list(old, items, field)?,
            _ => merged(old, change, field.and_then(|field| field.ty.struct_info()))?,
        };
        members.extend(member.map(|member| (key.clone(), member)));
    }
    Ok(Some(new))
}

fn list(old: Value, patch: &[Value], field: &FieldInfo) -> Result<Option<Value>> {
    let is_directive = |item: &&Value| item.as_object().is_some_and(|item| item.keys().eq([DIRECTIVE]));
    let mut old = match (patch.iter().find(is_directive).map(|item| item.text("/$patch")), old) {
        (Some("delete"), _) => return Ok(None),
        (None | Some("merge"), Value::Array(items)) => items,
        _ => Vec::new(),
    };
    let fields = if let Type::List(item) = field.ty { item.struct_info() } else { None };
    let mut new = Vec::new();
    for item in patch.iter().filter(|item| !is_directive(item)) {
        let found = old.iter().position(|old| is_same_item(old, item, field));
        new.extend(merged(found.map(|index| old.remove(index)).unwrap_or_default(), item, fields)?);
    }
    new.append(&mut old);
    Ok(Some(new.into()))
}

/// Further keys, such as a port's protocol, tell items apart only if both have them.
fn is_same_item(old: &Value, new: &Value, field: &FieldInfo) -> bool {
    let agree = |key: &&str| old.get(key).zip(new.get(key)).is_none_or(|(old, new)| old == new);
    match field.patch_merge_key {
        "" => old == new,
        key => old[key] == new[key] && field.list_map_keys.iter().all(agree),
    }
}

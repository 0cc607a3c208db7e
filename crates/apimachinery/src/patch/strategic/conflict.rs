//! Finds whether two strategic merge patches give one field different values.

use std::collections::HashMap;

use serde_json::Value;

use super::list::{Identity, holds_objects};
use super::{PATCH, declared};
use crate::patch::{Object, PatchError};
use crate::schema::{Field, Type};

pub(super) fn in_objects(left: &Object, right: &Object, ty: Type<'_>) -> Result<bool, PatchError> {
    if left.get(PATCH) != right.get(PATCH) {
        return Ok(true);
    }
    for (key, left) in left.iter().filter(|(key, _)| !key.starts_with('$')) {
        let conflict = match (left, right.get(key)) {
            (_, None) => false,
            (Value::Object(left), Some(Value::Object(right))) => {
                let field = declared(ty, key)?;
                !field.patch.replace && in_objects(left, right, field.ty)?
            }
            (Value::Array(left), Some(Value::Array(right))) => in_lists(left, right, declared(ty, key)?)?,
            (left, Some(right)) => left != right,
        };
        if conflict {
            return Ok(true);
        }
    }
    Ok(false)
}

fn in_lists(left: &[Value], right: &[Value], field: Field<'_>) -> Result<bool, PatchError> {
    let pairs: Vec<(&Value, &Value)> = match (field.patch.merge, holds_objects(left, right)?) {
        (true, false) => return Ok(false),
        (true, true) => {
            let identity = Identity(field.patch.merge_key);
            let by_id = |items| -> Result<HashMap<&Value, &Value>, PatchError> {
                <[Value]>::iter(items).map(|item| Ok((identity.of(item)?, item))).collect()
            };
            let right = by_id(right)?;
            by_id(left)?.into_iter().filter_map(|(id, item)| Some((item, *right.get(id)?))).collect()
        }
        (false, _) if left.len() != right.len() => return Ok(true),
        (false, true) => left.iter().zip(right).collect(),
        (false, false) => {
            let ranks = Identity(None).ranks(left);
            return Ok(right.iter().any(|item| ranks.get(item).is_none()));
        }
    };
    for pair in pairs {
        if let (Value::Object(left), Value::Object(right)) = pair
            && in_objects(left, right, field.ty.items())?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

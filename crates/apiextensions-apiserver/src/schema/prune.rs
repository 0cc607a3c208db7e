//! Pruning: what a schema does not know is dropped, and so is a `null` that it neither allows nor has a default for.

use keelson_apimachinery::field::FieldPath;
use serde_json::{Map, Value};

use super::{Additional, RESOURCE_FIELDS, Structural};

/// As many as the decoder reports of a built-in kind.
const MAX_UNKNOWN_PATHS: usize = 100;

impl Structural {
    /// Prunes the fields of an object. Returns the paths of the unknown ones, sorted.
    pub(crate) fn prune_fields(&self, fields: &mut Map<String, Value>) -> Vec<String> {
        let mut unknown = Vec::new();
        prune_object(fields, self, self.preserves_unknown, FieldPath::empty(), &mut unknown);
        unknown.sort();
        unknown
    }

    /// Whether pruning would find an unknown field in `value`.
    pub(crate) fn has_unknown_fields(&self, value: &Value) -> bool {
        let mut unknown = Vec::new();
        prune(&mut value.clone(), self, false, FieldPath::empty(), &mut unknown);
        !unknown.is_empty()
    }
}

/// `in_open_list` is whether `value` is an item of a list that preserves unknown fields, which its items then do too.
fn prune(value: &mut Value, schema: &Structural, in_open_list: bool, path: FieldPath<'_>, unknown: &mut Vec<String>) {
    let is_open = in_open_list || schema.preserves_unknown;
    match (value, schema.items()) {
        (Value::Object(fields), _) => prune_object(fields, schema, is_open, path, unknown),
        (Value::Array(items), Some(item_schema)) => {
            for (index, item) in items.iter_mut().enumerate() {
                prune(item, item_schema, is_open, path.index(index), unknown);
            }
        }
        (list @ Value::Array(_), None) if !is_open => empty_objects(list, path, unknown),
        _ => {}
    }
}

fn prune_object(
    fields: &mut Map<String, Value>,
    schema: &Structural,
    is_open: bool,
    path: FieldPath<'_>,
    unknown: &mut Vec<String>,
) {
    fields.retain(|key, value| {
        match schema.child(key) {
            Some(child) if value.is_null() => return child.nullable || child.default.is_some(),
            _ if schema.embeds_resource && RESOURCE_FIELDS.contains(&key.as_str()) => {}
            Some(child) => prune(value, child, false, path.child(key), unknown),
            None if !matches!(schema.additional, Additional::Unspecified) => {
                empty_objects(value, path.child(key), unknown);
            }
            None if is_open => {}
            None => {
                note_unknown(path.child(key), unknown);
                return false;
            }
        }
        true
    });
}

/// Where there is no schema, no field is known.
fn empty_objects(value: &mut Value, path: FieldPath<'_>, unknown: &mut Vec<String>) {
    match value {
        Value::Object(fields) => std::mem::take(fields).keys().for_each(|key| note_unknown(path.child(key), unknown)),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                empty_objects(item, path.index(index), unknown);
            }
        }
        _ => {}
    }
}

pub(super) fn note_unknown(path: FieldPath<'_>, unknown: &mut Vec<String>) {
    if unknown.len() < MAX_UNKNOWN_PATHS {
        unknown.push(path.to_string());
    }
}

//! `x-kubernetes-list-type`, `x-kubernetes-list-map-keys` and `x-kubernetes-map-type`.

use std::collections::HashSet;

use keelson_api::apiextensions::v1::JSONSchemaProps as Schema;
use keelson_apimachinery::field::{FieldErrors, FieldPath};

use super::Leniency;
use super::structural::require_type;
use crate::schema::source;

const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";

pub(super) fn validate(path: FieldPath<'_>, schema: &Schema, leniency: &Leniency<'_>, errors: &mut FieldErrors) {
    if let Some(map_type) = &schema.x_kubernetes_map_type {
        require_type(path, schema, "object", "x-kubernetes-map-type is specified", errors);
        errors.one_of(path.child(MAP_TYPE), map_type, &["atomic", "granular"]);
    }
    let list_type = schema.x_kubernetes_list_type.as_deref();
    if let Some(list_type) = list_type {
        require_type(path, schema, "array", "x-kubernetes-list-type is specified", errors);
        errors.one_of(path.child(LIST_TYPE), list_type, &["atomic", "set", "map"]);
    }
    let needs_map = "must be map if x-kubernetes-list-map-keys is non-empty";
    match list_type {
        Some("map") => validate_map_list(path, schema, errors),
        _ if schema.x_kubernetes_list_map_keys.is_empty() => {}
        Some(other) => errors.invalid(path.child(LIST_TYPE), other, needs_map),
        None => errors.required(path.child(LIST_TYPE), needs_map),
    }
    if !leniency.granular_set_items {
        validate_set_items(path, schema, errors);
    }
    if !leniency.optional_list_keys {
        validate_presence_of_keys(path, schema, errors);
    }
}

/// The items of a set are compared whole, so they must be owned whole.
pub(super) fn validate_set_items(path: FieldPath<'_>, schema: &Schema, errors: &mut FieldErrors) {
    let is_set = schema.type_ == "array" && schema.x_kubernetes_list_type.as_deref() == Some("set");
    let Some(items) = source::items(schema).filter(|_| is_set) else { return };
    let (keyword, given, implied) = match items.type_.as_str() {
        "array" => (LIST_TYPE, items.x_kubernetes_list_type.as_deref(), "atomic"),
        "object" => (MAP_TYPE, items.x_kubernetes_map_type.as_deref(), "granular"),
        _ => return,
    };
    if given.unwrap_or(implied) != "atomic" {
        let detail = "must be atomic as item of a list with x-kubernetes-list-type=set";
        errors.invalid(path.child("items").child(keyword), given, detail);
    }
}

/// What identifies an item must always be there.
pub(super) fn validate_presence_of_keys(path: FieldPath<'_>, schema: &Schema, errors: &mut FieldErrors) {
    let (Some(list_type @ ("set" | "map")), Some(items)) =
        (schema.x_kubernetes_list_type.as_deref(), source::items(schema))
    else {
        return;
    };
    if items.nullable {
        errors.forbidden(
            path.child("items.nullable"),
            format_args!("cannot be nullable when {LIST_TYPE} is {list_type}"),
        );
    }
    let required: HashSet<_> = items.required.iter().collect();
    let properties = path.child("items.properties");
    for name in schema.x_kubernetes_list_map_keys.iter().filter(|_| list_type == "map") {
        let Some(key) = items.properties.get(name) else { continue };
        if !required.contains(name) && key.default.is_none() {
            let detail =
                format!("this property is in {LIST_KEYS}, so it must have a default or be a required property");
            errors.required(properties.key(name).child("default"), detail);
        }
        if key.nullable {
            let detail = format!("this property is in {LIST_KEYS}, so it cannot be nullable");
            errors.forbidden(properties.key(name).child("nullable"), detail);
        }
    }
}

fn validate_map_list(path: FieldPath<'_>, schema: &Schema, errors: &mut FieldErrors) {
    const WHEN: &str = "x-kubernetes-list-type is map";
    let keys = &schema.x_kubernetes_list_map_keys;
    if keys.is_empty() {
        errors.required(path.child(LIST_KEYS), format_args!("must not be empty if {WHEN}"));
    }
    let items = match (&schema.items, source::items(schema)) {
        (None, _) => return errors.required(path.child("items"), format_args!("must have a schema if {WHEN}")),
        (Some(items), None) => {
            return errors.invalid(
                path.child("items"),
                items,
                format_args!("must only have a single schema if {WHEN}"),
            );
        }
        (_, Some(items)) => items,
    };
    if items.type_ != "object" {
        let detail = format!("must be object if parent array's {WHEN}");
        return errors.invalid(path.child("items.type"), &items.type_, detail);
    }
    for (name, key) in keys.iter().filter_map(|name| items.properties.get_key_value(name)) {
        if matches!(key.type_.as_str(), "array" | "object") {
            let detail = format!("must be a scalar type if parent array's {WHEN}");
            errors.invalid(path.child("items.properties").key(name).child("type"), &items.type_, detail);
        }
    }
    if !keys.iter().all(|name| items.properties.contains_key(name)) {
        errors.invalid(path.child(LIST_KEYS), keys, "entries must all be names of item properties");
    }
    if keys.iter().collect::<HashSet<_>>().len() < keys.len() {
        errors.invalid(path.child(LIST_KEYS), keys, "must not contain duplicate entries");
    }
}

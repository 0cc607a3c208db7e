//! A `v1beta1` definition kept every field of its objects and needed no schema. At `v1` its schema has to say so.

use keelson_api::apiextensions::v1::{CustomResourceDefinition, JSONSchemaProps};
use keelson_apimachinery::field::{FieldErrors, FieldPath};

use crate::defaults::waive_approval;

pub(super) fn modernize(definition: &mut CustomResourceDefinition, errors: &mut FieldErrors) {
    waive_approval(definition);
    let spec = &mut definition.spec;
    spec.conversion.take_if(|conversion| conversion.strategy == "None" && conversion.webhook.is_none());
    if !std::mem::take(&mut spec.preserve_unknown_fields) {
        return;
    }
    for (index, version) in spec.versions.iter_mut().enumerate() {
        let root = version.schema.get_or_insert_default().open_api_v3_schema.get_or_insert_default();
        // The server describes the metadata itself, and lets a schema say little about it.
        let metadata = root.properties.remove_entry("metadata");
        let versions = FieldPath::root("spec.versions");
        keep_everything(versions.index(index).child("schema.openAPIV3Schema"), root, errors);
        root.properties
            .extend(metadata.map(|(name, schema)| (name, JSONSchemaProps { type_: "object".into(), ..schema })));
        if root.type_.is_empty() {
            root.type_ = "object".into();
        }
    }
}

/// Makes a schema structural without changing what it accepts, and keeps it from pruning.
fn keep_everything(path: FieldPath<'_>, schema: &mut JSONSchemaProps, errors: &mut FieldErrors) {
    let of_type = |name: &str| JSONSchemaProps { type_: name.into(), ..JSONSchemaProps::default() };
    for choices in [&mut schema.any_of, &mut schema.one_of] {
        if choices.len() == 2 && ["integer", "string"].iter().all(|name| choices.contains(&of_type(name))) {
            choices.clear();
            schema.x_kubernetes_int_or_string = true;
        }
    }
    only_values_in_junctors(path, schema, errors);
    match schema.type_.as_str() {
        "" | "object" if !schema.x_kubernetes_int_or_string => schema.x_kubernetes_preserve_unknown_fields = Some(true),
        "array" if schema.items.is_none() => schema.items.get_or_insert_default().schema = Some(Box::default()),
        _ => {}
    }
    for (name, property) in &mut schema.properties {
        keep_everything(path.child("properties").key(name), property, errors);
    }
    if let Some(values) = schema.additional_properties.as_mut().and_then(|values| values.schema.as_mut()) {
        keep_everything(path.child("additionalProperties"), values, errors);
    }
    match schema.items.as_mut().map(|items| items.schema.as_mut()) {
        Some(Some(item)) => keep_everything(path.child("items"), item, errors),
        Some(None) => errors.forbidden(path.child("items"), "today's version takes one schema for all items"),
        None => {}
    }
}

fn only_values_in_junctors(path: FieldPath<'_>, schema: &JSONSchemaProps, errors: &mut FieldErrors) {
    for (junctor, choices) in [("allOf", &schema.all_of), ("anyOf", &schema.any_of), ("oneOf", &schema.one_of)] {
        for (index, choice) in choices.iter().enumerate() {
            only_values(path.child(junctor).index(index), choice, errors);
        }
    }
    schema.not.iter().for_each(|not| only_values(path.child("not"), not, errors));
}

fn only_values(path: FieldPath<'_>, schema: &JSONSchemaProps, errors: &mut FieldErrors) {
    for (keyword, is_set) in [
        ("type", !schema.type_.is_empty()),
        ("title", !schema.title.is_empty()),
        ("description", !schema.description.is_empty()),
        ("additionalProperties", schema.additional_properties.is_some()),
        ("nullable", schema.nullable),
    ] {
        if is_set {
            errors
                .forbidden(path.child(keyword), "today's version does not allow it inside allOf, anyOf, oneOf or not");
        }
    }
    only_values_in_junctors(path, schema, errors);
    for (name, property) in &schema.properties {
        only_values(path.child("properties").key(name), property, errors);
    }
    schema.items.iter().flat_map(|items| &items.schema).for_each(|item| only_values(path.child("items"), item, errors));
}

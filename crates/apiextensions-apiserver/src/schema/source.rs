//! Reading a schema as its author wrote it.

use keelson_api::apiextensions::v1::{CustomResourceDefinitionVersion, JSONSchemaProps};
use keelson_apimachinery::reflect::Node;

/// The schema of a version.
pub(crate) fn of_version(version: &CustomResourceDefinitionVersion) -> Option<&JSONSchemaProps> {
    version.schema.as_ref()?.open_api_v3_schema.as_deref()
}

/// The one schema of a list's items.
pub(crate) fn items(schema: &JSONSchemaProps) -> Option<&JSONSchemaProps> {
    schema.items.as_ref()?.schema.as_deref()
}

/// The schemas in `items` when that is a list, which is not supported.
pub(crate) fn tuple(schema: &JSONSchemaProps) -> &[JSONSchemaProps] {
    schema.items.as_ref().map_or(&[], |items| &items.json_schemas)
}

/// The schema of a map's values.
pub(crate) fn additional_properties(schema: &JSONSchemaProps) -> Option<&JSONSchemaProps> {
    schema.additional_properties.as_ref()?.schema.as_deref()
}

/// The junctors that hold a list of schemas, by keyword.
pub(crate) fn junctors(schema: &JSONSchemaProps) -> [(&'static str, &[JSONSchemaProps]); 3] {
    [("allOf", &schema.all_of), ("anyOf", &schema.any_of), ("oneOf", &schema.one_of)]
}

/// The keywords that are set.
pub(crate) fn keywords(schema: &JSONSchemaProps) -> Vec<&str> {
    match Node::of(schema) {
        Node::Map(keywords) => keywords.iter().map(|(keyword, _)| keyword).collect(),
        _ => Vec::new(),
    }
}

/// Whether a keyword is prose that neither the structure nor OpenAPI documents keep.
pub(crate) fn is_aside(keyword: &str) -> bool {
    matches!(keyword, "example" | "externalDocs")
}

/// A schema and all the schemas inside it, except under keywords that are not supported.
pub(crate) fn descendants(root: &JSONSchemaProps) -> impl Iterator<Item = &JSONSchemaProps> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let schema = pending.pop()?;
        pending.extend(schema.properties.values().rev());
        pending.extend(items(schema).into_iter().chain(tuple(schema)).chain(additional_properties(schema)));
        pending.extend(junctors(schema).into_iter().flat_map(|(_, branches)| branches).chain(schema.not.as_deref()));
        Some(schema)
    })
}

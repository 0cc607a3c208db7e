//! Whether a schema is structural: it gives every field a type outside `allOf`, `anyOf`, `oneOf` and `not`, which may
//! only restrict values. Pruning, defaulting and merging then need not look into those.

use std::collections::HashMap;

use keelson_api::apiextensions::v1::{CustomResourceDefinitionSpec, JSONSchemaProps as Schema};
use keelson_apimachinery::field::{FieldError, FieldErrors, FieldPath};
use keelson_cel::formats::{Pattern, PatternError};

use crate::schema::source;

/// Why a schema cannot even be judged, if it uses a part of JSON Schema that is not supported.
pub(super) fn unsupported(root: &Schema) -> Option<String> {
    source::descendants(root).find_map(|schema| {
        if schema.x_kubernetes_preserve_unknown_fields == Some(false) {
            return Some("'x-kubernetes-preserve-unknown-fields' must be true or undefined".to_owned());
        }
        if !source::tuple(schema).is_empty() {
            return Some("OpenAPIV3Schema 'items' must be a schema, but is an array".to_owned());
        }
        let keywords = [
            ("id", !schema.id.is_empty()),
            ("schema", !schema.schema.is_empty()),
            ("$ref", schema.ref_.as_ref().is_some_and(|target| !target.is_empty())),
            ("patternProperties", !schema.pattern_properties.is_empty()),
            ("dependencies", !schema.dependencies.is_empty()),
            ("additionalItems", schema.additional_items.is_some()),
            ("definitions", !schema.definitions.is_empty()),
        ];
        keywords
            .iter()
            .find(|(_, is_set)| *is_set)
            .map(|(keyword, _)| format!("OpenAPIV3Schema '{keyword}' is not supported"))
    })
}

/// What keeps the schemas of a stored definition from being structural.
pub(crate) fn violations(spec: &CustomResourceDefinitionSpec) -> FieldErrors {
    let (mut errors, versions) = (FieldErrors::new(), FieldPath::root("spec.versions"));
    for (index, version) in spec.versions.iter().enumerate() {
        let Some(root) = source::of_version(version) else { continue };
        let version = versions.index(index);
        let path = version.child("schema.openAPIV3Schema");
        match unsupported(root) {
            Some(why) => errors.invalid(path, "", why),
            None => validate(path, root, &mut errors),
        }
    }
    errors
}

/// Reports what keeps a schema from being structural, sorted.
pub(super) fn validate(path: FieldPath<'_>, root: &Schema, errors: &mut FieldErrors) {
    let mut check = Check::default();
    check.level(path, root, Level::Root);
    for_each_branch(path, root, &mut |branch_path, branch| check.declared(branch_path, branch, path, root));
    let mut found: Vec<_> = check.errors.into_iter().collect();
    found.sort_by_cached_key(FieldError::to_string);
    errors.extend(found);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Root,
    Item,
    Field,
}

#[derive(Default)]
struct Check<'a> {
    errors: FieldErrors,
    /// Why each pattern seen so far is invalid, if it is. Generated schemas repeat a few patterns many times.
    patterns: HashMap<&'a str, Option<PatternError>>,
}

/// Calls `visit` with each schema that a junctor of this one holds.
pub(super) fn for_each_branch<'a>(
    path: FieldPath<'_>,
    schema: &'a Schema,
    visit: &mut dyn FnMut(FieldPath<'_>, &'a Schema),
) {
    for (junctor, branches) in source::junctors(schema) {
        for (index, branch) in branches.iter().enumerate() {
            visit(path.child(junctor).index(index), branch);
        }
    }
    if let Some(not) = &schema.not {
        visit(path.child("not"), not);
    }
}

impl<'a> Check<'a> {
    fn level(&mut self, path: FieldPath<'_>, schema: &'a Schema, level: Level) {
        if self.errors.is_full() {
            return;
        }
        validate_type(path, schema, level, &mut self.errors);
        validate_extensions(path, schema, level, &mut self.errors);
        if level == Level::Root || schema.x_kubernetes_embedded_resource {
            validate_resource_fields(path.child("properties"), schema, level, &mut self.errors);
        }
        // The two ways to spell out int-or-string are the only types that a junctor may hold.
        let spelled_out = [Some(schema), schema.all_of.first()].into_iter().flatten();
        let exempt: Vec<_> =
            spelled_out.filter(|holder| is_int_or_string(&holder.any_of)).flat_map(|holder| &holder.any_of).collect();
        self.restrictions(path, schema, &exempt);

        for (name, property) in &schema.properties {
            self.level(path.child("properties").key(name), property, Level::Field);
        }
        if let Some(items) = source::items(schema) {
            self.level(path.child("items"), items, Level::Item);
        }
        if let Some(values) = source::additional_properties(schema) {
            self.level(path.child("additionalProperties"), values, Level::Field);
        }
    }

    fn restrictions(&mut self, path: FieldPath<'_>, schema: &'a Schema, exempt: &[&Schema]) {
        if !schema.pattern.is_empty()
            && let Some(why) =
                self.patterns.entry(&schema.pattern).or_insert_with(|| Pattern::new(&schema.pattern).err())
        {
            let detail = format!("must be a valid regular expression, but isn't: {why}");
            self.errors.invalid(path.child("pattern"), &schema.pattern, detail);
        }
        for_each_branch(path, schema, &mut |path, branch| self.inside_junctor(path, branch, exempt));
    }

    fn inside_junctor(&mut self, path: FieldPath<'_>, schema: &'a Schema, exempt: &[&Schema]) {
        if self.errors.is_full() || exempt.iter().any(|exempt| std::ptr::eq(*exempt, schema)) {
            return;
        }
        forbid_structure(path, schema, &mut self.errors);
        self.restrictions(path, schema, exempt);
        for (name, property) in &schema.properties {
            self.inside_junctor(path.child("properties").key(name), property, &[]);
        }
        if let Some(items) = source::items(schema) {
            self.inside_junctor(path.child("items"), items, &[]);
        }
    }

    /// Whatever `branch` restricts must be declared in `outer`. Upstream asks this of the root's junctors only.
    fn declared(&mut self, path: FieldPath<'_>, branch: &Schema, outer_path: FieldPath<'_>, outer: &Schema) {
        for_each_branch(path, branch, &mut |path, branch| self.declared(path, branch, outer_path, outer));
        let mut descend = |path: FieldPath<'_>, branch, outer_path: FieldPath<'_>, outer| match outer {
            Some(outer) => self.declared(path, branch, outer_path, outer),
            None if self.errors.is_full() => {}
            None => self.errors.required(outer_path, format_args!("because it is defined in {path}")),
        };
        if let Some(items) = source::items(branch) {
            descend(path.child("items"), items, outer_path.child("items"), source::items(outer));
        }
        for (name, property) in &branch.properties {
            let declared = outer.properties.get(name);
            descend(path.child("properties").key(name), property, outer_path.child("properties").key(name), declared);
        }
    }
}

fn is_int_or_string(branches: &[Schema]) -> bool {
    let is_only = |branch: &Schema, name| {
        branch.type_ == name
            && source::keywords(branch).iter().all(|keyword| *keyword == "type" || source::is_aside(keyword))
    };
    matches!(branches, [first, second] if is_only(first, "integer") && is_only(second, "string"))
}

/// Reports that `schema` must have the type `wanted`, unless it does.
pub(super) fn require_type(
    path: FieldPath<'_>,
    schema: &Schema,
    wanted: &str,
    because: &str,
    errors: &mut FieldErrors,
) {
    let detail = format_args!("must be {wanted} if {because}");
    match schema.type_.as_str() {
        "" => errors.required(path.child("type"), detail),
        found if found != wanted => errors.invalid(path.child("type"), found, detail),
        _ => {}
    }
}

fn validate_type(path: FieldPath<'_>, schema: &Schema, level: Level, errors: &mut FieldErrors) {
    let may_be_untyped = schema.x_kubernetes_int_or_string || schema.x_kubernetes_preserve_unknown_fields.is_some();
    if schema.x_kubernetes_embedded_resource {
        require_type(path, schema, "object", "x-kubernetes-embedded-resource is true", errors);
    } else if schema.type_.is_empty() && !may_be_untyped {
        let place = match level {
            Level::Root => "at the root",
            Level::Item => "for specified array items",
            Level::Field => "for specified object fields",
        };
        errors.required(path.child("type"), format_args!("must not be empty {place}"));
    }
    if level == Level::Root && !matches!(schema.type_.as_str(), "" | "object") {
        errors.invalid(path.child("type"), &schema.type_, "must be object at the root");
    }
    if schema.type_ == "array" && source::items(schema).is_none() {
        errors.required(path.child("items"), "must be specified");
    }
}

fn validate_extensions(path: FieldPath<'_>, schema: &Schema, level: Level, errors: &mut FieldErrors) {
    let (is_open, is_embedded) =
        (schema.x_kubernetes_preserve_unknown_fields.is_some(), schema.x_kubernetes_embedded_resource);
    for (keyword, is_set) in
        [("x-kubernetes-preserve-unknown-fields", is_open), ("x-kubernetes-embedded-resource", is_embedded)]
    {
        if is_set && schema.x_kubernetes_int_or_string {
            errors.invalid(path.child(keyword), true, "must be false if x-kubernetes-int-or-string is true");
        }
    }
    for (applies, place) in
        [(level == Level::Root, "at the root"), (is_embedded, "if x-kubernetes-embedded-resource is set")]
    {
        if applies && schema.additional_properties.is_some() {
            errors.forbidden(path.child("additionalProperties"), format_args!("must not be used {place}"));
        }
    }
    if is_embedded && !is_open && schema.properties.is_empty() {
        let detail =
            "must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields";
        errors.required(path.child("properties"), detail);
    }
}

fn validate_resource_fields(properties: FieldPath<'_>, schema: &Schema, level: Level, errors: &mut FieldErrors) {
    for (name, wanted) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        if let Some(field) = schema.properties.get(name).filter(|field| field.type_ != wanted) {
            errors.invalid(properties.key(name).child("type"), &field.type_, format_args!("must be {wanted}"));
        }
    }
    let Some(metadata) = schema.properties.get("metadata").filter(|_| level == Level::Root) else { return };
    let is_harmless = |keyword| matches!(keyword, "type" | "properties" | "default") || source::is_aside(keyword);
    if !source::keywords(metadata).into_iter().all(is_harmless)
        || !metadata.properties.keys().all(|name| name == "name" || name == "generateName")
    {
        let detail = "must not specify anything other than name and generateName, but metadata is implicitly specified";
        errors.forbidden(properties.key("metadata"), detail);
    }
}

/// Reports the keywords inside a junctor that belong outside.
fn forbid_structure(path: FieldPath<'_>, schema: &Schema, errors: &mut FieldErrors) {
    for keyword in source::keywords(schema) {
        let unset = match keyword {
            "type" | "title" | "description" | "x-kubernetes-list-map-keys" | "x-kubernetes-validations" => "empty",
            "default" | "x-kubernetes-list-type" | "x-kubernetes-map-type" => "undefined",
            "additionalProperties"
                if schema.additional_properties.as_ref().is_some_and(|it| it.allows || it.schema.is_some()) =>
            {
                "undefined"
            }
            "nullable"
            | "x-kubernetes-preserve-unknown-fields"
            | "x-kubernetes-embedded-resource"
            | "x-kubernetes-int-or-string" => "false",
            _ => continue,
        };
        errors.forbidden(path.child(keyword), format_args!("must be {unset} to be structural"));
    }
    if schema.properties.contains_key("metadata") {
        errors.forbidden(path.child("properties").key("metadata"), "must not be specified in a nested context");
    }
}

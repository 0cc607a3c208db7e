//! Which keywords each level of a schema may use, and in what combinations.

use keelson_api::apiextensions::v1::JSONSchemaProps as Schema;
use keelson_apimachinery::field::{FieldErrors, FieldPath};

use super::rules::{self, RuleCheck};
use super::structural::for_each_branch;
use super::{Leniency, list_types};
use crate::schema::{RESOURCE_FIELDS, Structural, source};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

/// Validates every level. The rules are compiled too if there is a `compiled` schema, at each level that has no fault
/// in or below it.
pub(super) fn validate(
    path: FieldPath<'_>,
    root: &Schema,
    compiled: Option<&Structural>,
    leniency: &Leniency<'_>,
    rules: &mut RuleCheck<'_>,
    errors: &mut FieldErrors,
) {
    let scope = Scope { compiled, is_root: true, occurrences: Some(1), ..Scope::default() };
    Walk { leniency, rules, errors }.level(path, root, scope);
}

/// What the levels above mean for this one.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    compiled: Option<&'a Structural>,
    is_root: bool,
    is_in_metadata: bool,
    /// Where this is, if no default is allowed there.
    without_defaults: Option<&'static str>,
    /// The outermost list above whose items cannot be paired with former ones.
    uncorrelated: Option<FieldPath<'a>>,
    /// How often this level can occur in one object, if the schema bounds that.
    occurrences: Option<u64>,
}

struct Walk<'a, 'b> {
    leniency: &'a Leniency<'a>,
    rules: &'a mut RuleCheck<'b>,
    errors: &'a mut FieldErrors,
}

impl Walk<'_, '_> {
    fn level(&mut self, path: FieldPath<'_>, schema: &Schema, scope: Scope<'_>) {
        if self.errors.is_full() {
            return;
        }
        let before = self.errors.len();
        self.own_keywords(path, schema, scope);
        self.children(path, schema, scope);
        list_types::validate(path, schema, self.leniency, self.errors);
        rules::validate_fields(path, schema, self.errors);
        if let Some(compiled) = scope.compiled.filter(|_| self.errors.len() == before) {
            self.rules.compile(path, compiled.rules(), scope.occurrences, scope.uncorrelated);
        }
    }

    fn children(&mut self, path: FieldPath<'_>, schema: &Schema, outer: Scope<'_>) {
        let occurrences = outer.occurrences.zip(max_children(schema)).map(|(own, each)| own.saturating_mul(each));
        let inner = Scope { compiled: None, is_root: false, occurrences, ..outer };
        if let Some(values) = source::additional_properties(schema) {
            let mut scope = Scope { compiled: outer.compiled.and_then(Structural::additional), ..inner };
            if scope.is_in_metadata {
                scope.without_defaults = Some("inside additionalProperties applying to object metadata");
            }
            self.level(path.child("additionalProperties"), values, scope);
        }
        for (name, property) in &schema.properties {
            let mut scope = Scope { compiled: outer.compiled.and_then(|compiled| compiled.property(name)), ..inner };
            if !matches!(schema.x_kubernetes_map_type.as_deref(), None | Some("atomic" | "granular")) {
                scope.uncorrelated.get_or_insert(path);
            }
            if let Some(index) = RESOURCE_FIELDS.iter().position(|field| field == name) {
                scope.is_in_metadata |= outer.is_root || schema.x_kubernetes_embedded_resource;
                if outer.is_root {
                    scope.without_defaults =
                        Some(["in top-level apiVersion", "in top-level kind", "in top-level metadata"][index]);
                }
            }
            self.level(path.child("properties").key(name), property, scope);
        }
        for_each_branch(path, schema, &mut |path, branch| self.level(path, branch, inner));
        for (name, definition) in &schema.definitions {
            self.level(path.child("definitions").key(name), definition, inner);
        }
        if let Some(items) = source::items(schema) {
            let is_keyed = schema.x_kubernetes_list_type.as_deref() == Some("map");
            let uncorrelated = outer.uncorrelated.or((!is_keyed).then_some(path));
            let scope = Scope { compiled: outer.compiled.and_then(Structural::items), uncorrelated, ..inner };
            self.level(path.child("items"), items, scope);
        }
        for (index, item) in source::tuple(schema).iter().enumerate() {
            self.level(path.child("items").index(index), item, inner);
        }
        for (name, dependency) in &schema.dependencies {
            if let Some(dependency) = &dependency.schema {
                self.level(path.child("dependencies").key(name), dependency, inner);
            }
        }
    }

    fn own_keywords(&mut self, path: FieldPath<'_>, schema: &Schema, scope: Scope<'_>) {
        if !self.leniency.unknown_types {
            validate_type(path, schema, self.errors);
        }
        if let Some(place) = scope.without_defaults.filter(|_| schema.default.is_some()) {
            self.errors.forbidden(path.child("default"), format_args!("must not be set {place}"));
        }
        let restricts_others =
            schema.additional_properties.as_ref().is_some_and(|it| !it.allows || it.schema.is_some());
        for keyword in source::keywords(schema) {
            let why = match keyword {
                "id" | "additionalItems" | "patternProperties" | "definitions" | "dependencies" | "$ref" => {
                    &format!("{keyword} is not supported")
                }
                "type" if schema.type_ == "null" => "type cannot be set to null, use nullable as an alternative",
                "items" if !source::tuple(schema).is_empty() => "items must be a schema object and not an array",
                "x-kubernetes-embedded-resource" if scope.is_in_metadata => "must not be used inside of resource meta",
                "uniqueItems" => "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
                "additionalProperties" if restricts_others && !schema.properties.is_empty() => {
                    "additionalProperties and properties are mutual exclusive"
                }
                _ => continue,
            };
            self.errors.forbidden(path.child(keyword), why);
        }
        if schema.x_kubernetes_preserve_unknown_fields == Some(false) {
            self.errors.invalid(path.child("x-kubernetes-preserve-unknown-fields"), false, "must be true or undefined");
        }
    }
}

pub(super) fn validate_type(path: FieldPath<'_>, schema: &Schema, errors: &mut FieldErrors) {
    if !schema.type_.is_empty() {
        errors.one_of(path.child("type"), &schema.type_, &TYPES);
    }
}

/// How many values one child schema can describe in one value of `schema`, if that is bounded.
fn max_children(schema: &Schema) -> Option<u64> {
    let limit = match schema.type_.as_str() {
        "array" => schema.max_items,
        "object" if schema.additional_properties.is_some() => schema.max_properties,
        _ => Some(1),
    };
    limit.map(|limit| u64::try_from(limit).unwrap_or_default())
}

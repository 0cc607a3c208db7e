//! An update is not held to a rule that the stored definition breaks already: it was written before the rule existed.

use std::collections::{HashMap, HashSet};

use keelson_api::apiextensions::v1::{CustomResourceDefinition, CustomResourceDefinitionSpec as Spec, JSONSchemaProps};
use keelson_apimachinery::field::{FieldErrors, FieldPath};

use super::{conversion, keywords, list_types, structural};
use crate::definition::conditions::{self, ESTABLISHED};
use crate::schema::source;

/// What a definition may get away with.
#[derive(Default)]
pub(super) struct Leniency<'a> {
    pub(super) missing_schemas: bool,
    pub(super) non_structural: bool,
    pub(super) unknown_types: bool,
    pub(super) granular_set_items: bool,
    pub(super) optional_list_keys: bool,
    pub(super) unknown_review_versions: bool,
    pub(super) invalid_ca_bundle: bool,
    /// The rules and message expressions that are stored already.
    pub(super) stored_expressions: HashSet<&'a str>,
    stored_schemas: HashMap<&'a str, &'a JSONSchemaProps>,
}

impl<'a> Leniency<'a> {
    pub(super) fn new(new: &Spec, old: Option<&'a CustomResourceDefinition>) -> Self {
        // A controller often injects the CA bundle after the definition is made.
        let Some(old) = old else { return Self { invalid_ca_bundle: true, ..Self::default() } };
        let spec = &old.spec;
        let breaks = |rule: fn(FieldPath<'_>, &JSONSchemaProps, &mut FieldErrors)| {
            any_schema(spec, |schema| {
                let mut errors = FieldErrors::new();
                rule(FieldPath::empty(), schema, &mut errors);
                !errors.is_empty()
            })
        };
        let rules = all_schemas(spec).flat_map(|schema| &schema.x_kubernetes_validations);
        Self {
            missing_schemas: spec.versions.iter().any(|version| source::of_version(version).is_none()),
            non_structural: !needs_structure(new) && !structural::violations(spec).is_empty(),
            unknown_types: breaks(keywords::validate_type),
            granular_set_items: breaks(list_types::validate_set_items),
            optional_list_keys: breaks(list_types::validate_presence_of_keys),
            unknown_review_versions: conversion::has_only_unknown_review_versions(spec),
            invalid_ca_bundle: !conditions::holds(&old.status, ESTABLISHED) || conversion::has_invalid_ca_bundle(spec),
            stored_expressions: rules.flat_map(|rule| [rule.rule.as_str(), &rule.message_expression]).collect(),
            stored_schemas: (spec.versions.iter())
                .filter_map(|version| Some((version.name.as_str(), source::of_version(version)?)))
                .collect(),
        }
    }

    /// With what `v1beta1` never asked for.
    pub(super) fn at_beta(self, new: &Spec) -> Self {
        Self { missing_schemas: true, non_structural: !needs_structure(new), ..self }
    }

    /// Whether a version had this very schema before, so that the cost of its single rules is not judged anew.
    pub(super) fn is_stored(&self, version: &str, schema: &JSONSchemaProps) -> bool {
        self.stored_schemas.get(version) == Some(&schema)
    }
}

fn all_schemas(spec: &Spec) -> impl Iterator<Item = &JSONSchemaProps> {
    spec.versions.iter().filter_map(source::of_version).flat_map(source::descendants)
}

/// Whether any level of any version's schema passes `test`.
pub(super) fn any_schema(spec: &Spec, test: impl Fn(&JSONSchemaProps) -> bool) -> bool {
    all_schemas(spec).any(test)
}

/// Whether the definition uses something that works only with a structural schema.
fn needs_structure(spec: &Spec) -> bool {
    let needs = |keyword: &str| {
        keyword == "default" || (keyword.starts_with("x-kubernetes-") && keyword != "x-kubernetes-map-type")
    };
    !spec.preserve_unknown_fields || any_schema(spec, |schema| source::keywords(schema).into_iter().any(needs))
}

//! Validation of a CustomResourceDefinition.
//!
//! Upstream validates the form that it stores, and its errors name that form's fields. So a fault in a schema that all
//! versions share is at `spec.validation`, and one in a webhook is at `spec.conversion.webhookClientConfig`.

mod conversion;
mod defaults;
mod keywords;
mod leniency;
mod list_types;
mod names;
mod rules;
mod schema;
mod structural;
mod versions;

use std::collections::{BTreeMap, HashSet};

use keelson_api::apiextensions::v1::{CustomResourceDefinition, CustomResourceDefinitionSpec};
use keelson_apimachinery::MAX_DEPTH;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names::dns1123_subdomain;
use keelson_apimachinery::reflect::Node;

pub(crate) use conversion::has_invalid_ca_bundle;
use leniency::Leniency;
pub(crate) use structural::violations as structural_violations;

use super::approval;
use super::conditions::{self, ESTABLISHED};
use crate::schema::{formats, source};

/// Validates a definition that is created or updated. `is_beta` tells that it comes through `v1beta1`, which asks less.
pub(super) fn validate(
    new: &CustomResourceDefinition,
    old: Option<&CustomResourceDefinition>,
    is_beta: bool,
    errors: &mut FieldErrors,
) {
    let path = FieldPath::root("spec");
    // Protobuf nests less deeply than the JSON that is stored, which must be readable again, also inside a list.
    if nests_deeper_than(&Node::of(new), MAX_DEPTH - 2) {
        return errors.forbidden(path.child("versions"), format_args!("may not nest more than {} deep", MAX_DEPTH - 2));
    }
    if old.is_none() && new.metadata.name != format!("{}.{}", new.spec.names.plural, new.spec.group) {
        names::misnamed(&new.metadata, errors);
    }
    let leniency = Leniency::new(&new.spec, old);
    validate_spec(path, &new.spec, &if is_beta { leniency.at_beta(&new.spec) } else { leniency }, errors);
    if let Some(old) = old {
        validate_unchanged(path, &new.spec, old, errors);
    }
    validate_status(new, errors);
    validate_stored_versions(new, errors);
    if is_beta {
        return;
    }
    approval::validate(new, old, errors);
    if new.spec.preserve_unknown_fields && !old.is_some_and(|old| old.spec.preserve_unknown_fields) {
        let detail =
            "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead";
        errors.invalid(path.child("preserveUnknownFields"), true, detail);
    }
}

/// Validates what a write to `/status` may change.
pub(super) fn validate_status(definition: &CustomResourceDefinition, errors: &mut FieldErrors) {
    names::validate(FieldPath::root("status.acceptedNames"), &definition.status.accepted_names, errors);
}

/// The formats of strings that will not be checked.
pub(super) fn unknown_formats(spec: &CustomResourceDefinitionSpec) -> impl Iterator<Item = &str> {
    let schemas = spec.versions.iter().filter_map(source::of_version).flat_map(source::descendants);
    let formats = schemas.filter(|schema| schema.type_ == "string").map(|schema| schema.format.as_str());
    formats.filter(|format| !format.is_empty() && !formats::is_known(format))
}

fn nests_deeper_than(value: &Node<'_>, limit: usize) -> bool {
    match value {
        Node::List(_) | Node::Map(_) if limit == 0 => true,
        Node::List(items) => items.iter().any(|item| nests_deeper_than(&item, limit - 1)),
        Node::Map(fields) => fields.iter().any(|(_, field)| nests_deeper_than(&field, limit - 1)),
        _ => false,
    }
}

fn validate_spec(
    path: FieldPath<'_>,
    spec: &CustomResourceDefinitionSpec,
    leniency: &Leniency<'_>,
    errors: &mut FieldErrors,
) {
    let group = path.child("group");
    if errors.non_empty(group, &spec.group)
        && names::check(group, &spec.group, dns1123_subdomain, errors)
        && !spec.group.contains('.')
    {
        errors.invalid(group, &spec.group, "should be a domain with at least one dot");
    }
    errors.required_one_of(path.child("scope"), &spec.scope, &["Cluster", "Namespaced"]);
    if spec.preserve_unknown_fields && leniency::any_schema(spec, |schema| schema.default.is_some()) {
        errors.invalid(
            path.child("preserveUnknownFields"),
            true,
            "must be false in order to use defaults in the schema",
        );
    }
    versions::validate(path, spec, leniency, errors);
    names::validate_requested(path.child("names"), &spec.names, errors);
    conversion::validate(path.child("conversion"), spec, leniency, errors);
}

fn validate_unchanged(
    path: FieldPath<'_>,
    spec: &CustomResourceDefinitionSpec,
    old: &CustomResourceDefinition,
    errors: &mut FieldErrors,
) {
    // Until it is established, no object depends on these.
    if conditions::holds(&old.status, ESTABLISHED) {
        errors.unchanged(path.child("scope"), &spec.scope, &old.spec.scope);
        errors.unchanged(path.child("names.kind"), &spec.names.kind, &old.spec.names.kind);
    }
    errors.unchanged(path.child("group"), &spec.group, &old.spec.group);
    errors.unchanged(path.child("names.plural"), &spec.names.plural, &old.spec.names.plural);
}

fn validate_stored_versions(definition: &CustomResourceDefinition, errors: &mut FieldErrors) {
    let (path, stored) = (FieldPath::root("status.storedVersions"), &definition.status.stored_versions);
    if stored.is_empty() {
        return errors.invalid(path, (), "must have at least one stored version");
    }
    let positions: BTreeMap<_, _> = stored.iter().zip(0..).collect();
    let mut defined = HashSet::new();
    for version in &definition.spec.versions {
        let is_repeat = !defined.insert(&version.name);
        // Each fault repeats the whole list.
        if version.storage && (is_repeat || !positions.contains_key(&version.name)) && !errors.is_full() {
            errors.invalid(path, stored, format_args!("must have the storage version {}", version.name));
        }
    }
    for (name, index) in positions.into_iter().filter(|(name, _)| !defined.contains(name)) {
        let detail = format!(
            "missing from spec.versions; {name} was previously a storage version, and must remain in spec.versions until \
             a storage migration ensures no data remains persisted in {name} and removes {name} from status.storedVersions"
        );
        errors.invalid(path.index(index), name, detail);
    }
}

#[cfg(test)]
mod tests {
    use keelson_api::apiextensions::v1::CustomResourceDefinitionVersion as Version;

    use super::*;

    #[test]
    fn huge_stored_versions_are_not_repeated_for_every_version() {
        let (mut definition, mut errors) = (CustomResourceDefinition::default(), FieldErrors::new());
        definition.spec.versions = vec![Version { name: "x".repeat(300_000), storage: true, ..Version::default() }];
        definition.status.stored_versions = vec![definition.spec.versions[0].name.clone()];
        definition.spec.versions.extend(vec![Version { name: "v1".into(), storage: true, ..Version::default() }; 100]);
        validate_stored_versions(&definition, &mut errors);
        assert_eq!(errors.len(), 4);
    }
}

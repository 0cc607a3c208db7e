//! The names of a custom resource.

use keelson_api::apiextensions::v1::CustomResourceDefinitionNames as Names;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::names::dns1035_label;

use crate::schema::validate_kind;

/// Reports all that `rule` finds as one error. Tells whether the name is valid.
pub(super) fn check(path: FieldPath<'_>, name: &str, rule: fn(&str) -> Vec<String>, errors: &mut FieldErrors) -> bool {
    let faults = rule(name);
    if !faults.is_empty() {
        errors.invalid(path, name, faults.join(","));
    }
    faults.is_empty()
}

/// Reports a definition that is not named after its resource.
pub(super) fn misnamed(meta: &ObjectMeta, errors: &mut FieldErrors) {
    for (field, name) in [("metadata.generateName", &meta.generate_name), ("metadata.name", &meta.name)] {
        if !name.is_empty() {
            errors.invalid(FieldPath::root(field), name, r#"must be spec.names.plural+"."+spec.group"#);
        }
    }
}

/// Validates the names in a spec, where the four main ones are required.
pub(super) fn validate_requested(path: FieldPath<'_>, names: &Names, errors: &mut FieldErrors) {
    for (field, name) in [
        ("plural", &names.plural),
        ("singular", &names.singular),
        ("kind", &names.kind),
        ("listKind", &names.list_kind),
    ] {
        errors.non_empty(path.child(field), name);
    }
    validate(path, names, errors);
}

/// Validates the names that are set.
pub(super) fn validate(path: FieldPath<'_>, names: &Names, errors: &mut FieldErrors) {
    for (field, name) in [("plural", &names.plural), ("singular", &names.singular)] {
        if !name.is_empty() {
            check(path.child(field), name, dns1035_label, errors);
        }
    }
    for (field, kind) in [("kind", &names.kind), ("listKind", &names.list_kind)] {
        if !kind.is_empty() {
            validate_kind(path.child(field), kind, errors);
        }
    }
    if !names.kind.is_empty() && names.kind == names.list_kind {
        errors.invalid(path.child("listKind"), &names.list_kind, "kind and listKind may not be the same");
    }
    for (field, list) in [("shortNames", &names.short_names), ("categories", &names.categories)] {
        for (index, name) in list.iter().enumerate() {
            check(path.child(field).index(index), name, dns1035_label, errors);
        }
    }
}

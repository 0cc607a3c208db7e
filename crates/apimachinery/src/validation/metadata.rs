//! The metadata of an object.

use std::collections::BTreeSet;

use super::options::field_manager;
use super::{NameRule, annotations, labels};
use crate::field::{FieldErrors, FieldPath};
use crate::go_format::quote;
use crate::meta::{ManagedFieldsEntry, ObjectMeta, OwnerReference};
use crate::names;

const ORPHAN: &str = "orphan";
const FOREGROUND_DELETION: &str = "foregroundDeletion";
const MAX_SUBRESOURCE_BYTES: usize = 256;
/// The fault of each surplus controller prints all the owners, so reporting every one would take quadratic space.
const MAX_REPORTED_CONTROLLERS: usize = 8;

/// Checks the metadata of an object that is about to be stored.
pub fn object_meta(
    path: FieldPath<'_>,
    meta: &ObjectMeta,
    namespaced: bool,
    name_rule: NameRule,
    errors: &mut FieldErrors,
) {
    if !meta.generate_name.is_empty() {
        errors.check(path.child("generateName"), &meta.generate_name, name_rule(&meta.generate_name, true));
    }
    if meta.name.is_empty() {
        errors.required(path.child("name"), "name or generateName is required");
    } else {
        errors.check(path.child("name"), &meta.name, name_rule(&meta.name, false));
    }
    let namespace = path.child("namespace");
    match (namespaced, meta.namespace.as_str()) {
        (true, "") => errors.required(namespace, ""),
        (true, name) => errors.check(namespace, name, names::dns1123_label(name)),
        (false, "") => {}
        (false, _) => errors.forbidden(namespace, "not allowed on this type"),
    }
    errors.non_negative(path.child("generation"), meta.generation);
    labels(path.child("labels"), &meta.labels, errors);
    annotations(path.child("annotations"), &meta.annotations, errors);
    owner_references(path.child("ownerReferences"), &meta.owner_references, errors);
    finalizers(path.child("finalizers"), &meta.finalizers, errors);
    managed_fields(path.child("managedFields"), &meta.managed_fields, errors);
}

/// Checks a change of metadata.
pub fn object_meta_update(path: FieldPath<'_>, new: &ObjectMeta, old: &ObjectMeta, errors: &mut FieldErrors) {
    if old.deletion_timestamp.is_some() {
        no_new_finalizers(path.child("finalizers"), &new.finalizers, &old.finalizers, errors);
    }
    if new.resource_version.is_empty() {
        errors.invalid(path.child("resourceVersion"), "", "must be specified for an update");
    }
    if new.generation < old.generation {
        errors.invalid(path.child("generation"), new.generation, "must not be decremented");
    }
    errors.unchanged(path.child("name"), &new.name, &old.name);
    errors.unchanged(path.child("namespace"), &new.namespace, &old.namespace);
    errors.unchanged(path.child("uid"), &new.uid, &old.uid);
    errors.unchanged(path.child("creationTimestamp"), &new.creation_timestamp, &old.creation_timestamp);
    errors.unchanged(path.child("deletionTimestamp"), &new.deletion_timestamp, &old.deletion_timestamp);
    errors.unchanged(
        path.child("deletionGracePeriodSeconds"),
        &new.deletion_grace_period_seconds,
        &old.deletion_grace_period_seconds,
    );
    labels(path.child("labels"), &new.labels, errors);
    annotations(path.child("annotations"), &new.annotations, errors);
    owner_references(path.child("ownerReferences"), &new.owner_references, errors);
    managed_fields(path.child("managedFields"), &new.managed_fields, errors);
}

fn no_new_finalizers(path: FieldPath<'_>, new: &[String], old: &[String], errors: &mut FieldErrors) {
    let (new, old) = (BTreeSet::from_iter(new), BTreeSet::from_iter(old));
    let added: Vec<_> = new.difference(&old).map(|name| quote(name)).collect();
    if !added.is_empty() {
        let rule = "no new finalizers can be added if the object is being deleted";
        errors.forbidden(path, format!("{rule}, found new finalizers []string{{{}}}", added.join(", ")));
    }
}

/// Checks the names of finalizers, and that they ask for one way of deleting dependents at most.
pub fn finalizers(path: FieldPath<'_>, finalizers: &[String], errors: &mut FieldErrors) {
    for name in finalizers {
        errors.check(path, name, names::qualified_name(name));
    }
    if [ORPHAN, FOREGROUND_DELETION].iter().all(|wanted| finalizers.iter().any(|name| name == wanted)) {
        errors.invalid(path, finalizers, format!("finalizer {ORPHAN} and {FOREGROUND_DELETION} cannot be both set"));
    }
}

/// The further rule of most built-in kinds: only the standard finalizers may lack a domain.
pub fn qualified_finalizers(path: FieldPath<'_>, finalizers: &[String], errors: &mut FieldErrors) {
    for (index, name) in finalizers.iter().enumerate() {
        if !name.contains('/') && !["kubernetes", ORPHAN, FOREGROUND_DELETION].contains(&name.as_str()) {
            let rule = "name is neither a standard finalizer name nor is it fully qualified";
            errors.invalid(path.index(index), name, rule);
        }
    }
}

/// Checks that each owner is fully named, and that one at most is the controller.
pub fn owner_references(path: FieldPath<'_>, owners: &[OwnerReference], errors: &mut FieldErrors) {
    for owner in owners {
        owner_reference(path, owner, errors);
    }
    let mut controllers = owners.iter().filter(|owner| owner.controller == Some(true));
    let Some(first) = controllers.next() else { return };
    for other in controllers.take(MAX_REPORTED_CONTROLLERS) {
        let both = format!("{}/{} and {}/{}", first.kind, first.name, other.kind, other.name);
        let rule = "Only one reference can have Controller set to true";
        errors.invalid(path, owners, format!("{rule}. Found \"true\" in references for {both}"));
    }
}

fn owner_reference(path: FieldPath<'_>, owner: &OwnerReference, errors: &mut FieldErrors) {
    let (group, version) = owner.api_version.split_once('/').unwrap_or(("", &owner.api_version));
    if version.is_empty() || version.contains('/') {
        errors.invalid(path.child("apiVersion"), &owner.api_version, "version must not be empty");
    }
    for (field, value) in [("kind", &owner.kind), ("name", &owner.name), ("uid", &owner.uid)] {
        if value.is_empty() {
            errors.invalid(path.child(field), value, "must not be empty");
        }
    }
    if (group, version, owner.kind.as_str()) == ("", "v1", "Event") {
        errors.invalid(path, owner, "/v1, Kind=Event is disallowed from being an owner");
    }
}

/// Checks the entries that record who owns which fields.
pub fn managed_fields(path: FieldPath<'_>, entries: &[ManagedFieldsEntry], errors: &mut FieldErrors) {
    for (index, entry) in entries.iter().enumerate() {
        let path = path.index(index);
        if !matches!(entry.operation.as_str(), "Apply" | "Update") {
            errors.invalid(path.child("operation"), &entry.operation, "must be `Apply` or `Update`");
        }
        if !matches!(entry.fields_type.as_str(), "" | "FieldsV1") {
            errors.invalid(path.child("fieldsType"), &entry.fields_type, "must be `FieldsV1`");
        }
        field_manager(path.child("manager"), &entry.manager, errors);
        if entry.subresource.len() > MAX_SUBRESOURCE_BYTES {
            errors.too_long(path.child("subresource"), MAX_SUBRESOURCE_BYTES);
        }
    }
}

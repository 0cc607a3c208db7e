//! Metadata where only part of it may be written.

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::validation;

use super::fields::FieldChecks;

/// The metadata in a template.
pub(crate) fn only_labels_and_annotations(path: FieldPath<'_>, metadata: &ObjectMeta, errors: &mut FieldErrors) {
    validation::annotations(path.child("annotations"), &metadata.annotations, errors);
    validation::labels(path.child("labels"), &metadata.labels, errors);
    let others = [
        ("name", !metadata.name.is_empty()),
        ("generateName", !metadata.generate_name.is_empty()),
        ("namespace", !metadata.namespace.is_empty()),
        ("selfLink", !metadata.self_link.is_empty()),
        ("uID", !metadata.uid.is_empty()),
        ("resourceVersion", !metadata.resource_version.is_empty()),
        ("generation", metadata.generation != 0),
        ("creationTimestamp", !metadata.creation_timestamp.is_zero()),
        ("deletionTimestamp", metadata.deletion_timestamp.is_some()),
        ("deletionGracePeriodSeconds", metadata.deletion_grace_period_seconds.is_some()),
        ("ownerReferences", !metadata.owner_references.is_empty()),
        ("finalizers", !metadata.finalizers.is_empty()),
        ("managedFields", !metadata.managed_fields.is_empty()),
    ];
    errors.all_forbidden(path, &others, "cannot be set");
}

/// Undoes what a write to a subresource may not change.
pub(crate) fn keep_metadata(new: &mut ObjectMeta, old: &ObjectMeta) {
    new.deletion_timestamp = old.deletion_timestamp;
    new.labels.clone_from(&old.labels);
    new.annotations.clone_from(&old.annotations);
    new.finalizers.clone_from(&old.finalizers);
    new.owner_references.clone_from(&old.owner_references);
}

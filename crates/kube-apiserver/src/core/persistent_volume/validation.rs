//! The rules of a PersistentVolume.

use keelson_api::core::v1::{
    NodeSelectorRequirement, PersistentVolume, PersistentVolumeSource, PersistentVolumeSpec, VolumeNodeAffinity,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::sources;
use crate::checks::fields::{FieldChecks, new_faults};
use crate::checks::lists::each;
use crate::checks::{resources, scheduling, storage};

const SPEC: FieldPath<'static> = FieldPath::root("spec");
const POLICY: &str = "persistentVolumeReclaimPolicy";
const MOUNT_OPTIONS_ANNOTATION: &str = "volume.beta.kubernetes.io/mount-options";

pub(super) fn validate(volume: &PersistentVolume, old: Option<&PersistentVolume>, errors: &mut FieldErrors) {
    let spec = &volume.spec;
    access_modes(SPEC, spec, errors);
    capacity(SPEC.child("capacity"), spec, errors);
    errors.one_of(SPEC.child(POLICY), &spec.persistent_volume_reclaim_policy, &["Delete", "Recycle", "Retain"]);
    new_faults(spec, old.map(|old| &old.spec), errors, node_affinity);
    let source = &spec.persistent_volume_source;
    sources::validate(SPEC, source, &volume.metadata.name, spec.node_affinity.is_some(), errors);
    if spec.persistent_volume_reclaim_policy == "Recycle"
        && source.host_path.as_ref().is_some_and(|host| is_root(&host.path))
    {
        errors.forbidden(SPEC.child(POLICY), "may not be 'recycle' for a hostPath mount of '/'");
    }
    errors.optional_format(SPEC.child("storageClassName"), &spec.storage_class_name, names::dns1123_subdomain);
    errors.optional_one_of(SPEC.child("volumeMode"), spec.volume_mode.as_deref(), storage::VOLUME_MODES);
    attributes_class(SPEC, spec, errors);
    if volume.metadata.annotations.contains_key(MOUNT_OPTIONS_ANNOTATION) && !sources::takes_mount_options(source) {
        let path = FieldPath::root("metadata.annotations");
        errors.forbidden(path.child(MOUNT_OPTIONS_ANNOTATION), "may not specify mount options for this volume type");
    }
    if let Some(old) = old {
        change(spec, &old.spec, errors);
    }
}

/// Checks the spec of a volume that a VolumeAttachment holds, which stands for a volume inside a pod.
pub(crate) fn validate_inline_spec(path: FieldPath<'_>, spec: &PersistentVolumeSpec, errors: &mut FieldErrors) {
    const CONTEXT: &str = "in the context of inline volumes";
    let fields = [
        ("claimRef", spec.claim_ref.is_some()),
        ("capacity", !spec.capacity.is_empty()),
        ("nodeAffinity", spec.node_affinity.is_some()),
        ("storageClassName", !spec.storage_class_name.is_empty()),
    ];
    errors.all_forbidden(path, &fields, &format!("may not be specified {CONTEXT}"));
    if spec.persistent_volume_source.csi.is_none() {
        errors.required(path.child("csi"), format_args!("has to be specified {CONTEXT}"));
    }
    access_modes(path, spec, errors);
    if !matches!(spec.persistent_volume_reclaim_policy.as_str(), "" | "Retain") {
        errors.forbidden(path.child(POLICY), format_args!("may only be Retain {CONTEXT}"));
    }
    sources::validate(path, &spec.persistent_volume_source, "", false, errors);
    if spec.volume_mode.as_ref().is_some_and(|mode| mode != "Filesystem") {
        let detail = format!("may not specify volumeMode other than Filesystem {CONTEXT}");
        errors.forbidden(path.child("volumeMode"), detail);
    }
    attributes_class(path, spec, errors);
}

fn access_modes(path: FieldPath<'_>, spec: &PersistentVolumeSpec, errors: &mut FieldErrors) {
    if spec.access_modes.is_empty() {
        errors.required(path.child("accessModes"), "");
    }
    storage::access_modes(path.child("accessModes"), &spec.access_modes, errors);
}

fn capacity(path: FieldPath<'_>, spec: &PersistentVolumeSpec, errors: &mut FieldErrors) {
    if spec.capacity.is_empty() {
        errors.required(path, "");
    }
    if !spec.capacity.keys().eq(["storage"]) {
        errors.not_supported(path, Some(&spec.capacity).filter(|amounts| !amounts.is_empty()), &["storage"]);
    }
    for (name, amount) in &spec.capacity {
        storage::size(path.key(name), amount, errors);
        resources::positive(path.key(name), amount, errors);
    }
}

fn node_affinity(spec: &PersistentVolumeSpec, errors: &mut FieldErrors) {
    let path = SPEC.child("nodeAffinity.required");
    match spec.node_affinity.as_ref().map(|affinity| &affinity.required) {
        None => {}
        Some(None) => errors.required(path, "must specify required node constraints"),
        Some(Some(selector)) => scheduling::node_selector(path, selector, errors),
    }
}

fn is_root(directory: &str) -> bool {
    let depth = directory.split('/').fold(0_usize, |depth, part| match part {
        "" | "." => depth,
        ".." => depth.saturating_sub(1),
        _ => depth + 1,
    });
    directory.starts_with('/') && depth == 0
}

fn attributes_class(path: FieldPath<'_>, spec: &PersistentVolumeSpec, errors: &mut FieldErrors) {
    match spec.volume_attributes_class_name.as_deref() {
        None => return,
        Some("") => errors.required(path.child("volumeAttributesClassName"), "an empty string is disallowed"),
        Some(class) => errors.format(path.child("volumeAttributesClassName"), class, names::dns1123_subdomain),
    }
    if spec.persistent_volume_source.csi.is_none() {
        errors.required(path.child("csi"), "has to be specified when using volumeAttributesClassName");
    }
}

fn change(new: &PersistentVolumeSpec, old: &PersistentVolumeSpec, errors: &mut FieldErrors) {
    if !is_same_source(&new.persistent_volume_source, &old.persistent_volume_source) {
        errors
            .forbidden(SPEC.child("persistentvolumesource"), "spec.persistentvolumesource is immutable after creation");
    }
    errors.unchanged(FieldPath::root("volumeMode"), &new.volume_mode, &old.volume_mode);
    if let Some(old) = &old.node_affinity
        && !new.node_affinity.as_ref().is_some_and(|new| is_same_affinity(new, old))
    {
        errors.invalid(
            FieldPath::root("nodeAffinity"),
            &new.node_affinity,
            "field is immutable, except for updating from beta label to GA",
        );
    }
    if old.volume_attributes_class_name.is_some() && new.volume_attributes_class_name.is_none() {
        errors.forbidden(SPEC.child("volumeAttributesClassName"), "update from non-nil value to nil is forbidden");
    }
}

/// A CSI volume may gain the secret for its expansion.
fn is_same_source(new: &PersistentVolumeSource, old: &PersistentVolumeSource) -> bool {
    let mut expected = old.clone();
    if let (Some(expected), Some(new)) = (&mut expected.csi, &new.csi)
        && expected.controller_expand_secret_ref.is_none()
    {
        expected.controller_expand_secret_ref.clone_from(&new.controller_expand_secret_ref);
    }
    *new == expected
}

/// A requirement may move from a beta label to its successor.
fn is_same_affinity(new: &VolumeNodeAffinity, old: &VolumeNodeAffinity) -> bool {
    fn requirements(affinity: &mut VolumeNodeAffinity) -> impl Iterator<Item = &mut NodeSelectorRequirement> {
        let terms = affinity.required.iter_mut().flat_map(|selector| &mut selector.node_selector_terms);
        terms.flat_map(|term| &mut term.match_expressions)
    }
    let (mut new, mut old) = (new.clone(), old.clone());
    for (new, old) in requirements(&mut new).zip(requirements(&mut old)) {
        // A key that has become empty is reported as invalid, and not also as a change.
        if successor(&old.key).unwrap_or_default() == new.key {
            old.key.clone_from(&new.key);
        }
    }
    new == old
}

fn successor(label: &str) -> Option<&'static str> {
    Some(match label {
        "failure-domain.beta.kubernetes.io/zone" => "topology.kubernetes.io/zone",
        "failure-domain.beta.kubernetes.io/region" => "topology.kubernetes.io/region",
        "beta.kubernetes.io/arch" => "kubernetes.io/arch",
        "beta.kubernetes.io/os" => "kubernetes.io/os",
        "beta.kubernetes.io/instance-type" => "node.kubernetes.io/instance-type",
        _ => return None,
    })
}

pub(super) fn warnings(volume: &PersistentVolume) -> Vec<String> {
    let spec = &volume.spec;
    let mut warnings = Vec::from_iter(storage::class_annotation_warning(&volume.metadata));
    if volume.metadata.annotations.contains_key(MOUNT_OPTIONS_ANNOTATION) {
        warnings.push(format!(
            r#"metadata.annotations[{MOUNT_OPTIONS_ANNOTATION}]: deprecated since v1.31; use "mountOptions" attribute instead"#
        ));
    }
    if spec.persistent_volume_reclaim_policy == "Recycle" {
        warnings.push(format!(
            "spec.{POLICY}: The Recycle reclaim policy is deprecated. Instead, the recommended approach is to use dynamic provisioning."
        ));
    }
    if let Some(selector) = spec.node_affinity.as_ref().and_then(|affinity| affinity.required.as_ref()) {
        each(SPEC.child("nodeAffinity.required.nodeSelectorTerms"), &selector.node_selector_terms, |path, term| {
            scheduling::warn_of_term(path, term, &mut warnings);
        });
    }
    warnings.extend(sources::deprecations(&spec.persistent_volume_source));
    warnings
}

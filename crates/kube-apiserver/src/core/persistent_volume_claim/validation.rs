//! The rules of a PersistentVolumeClaim.

use keelson_api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec, PersistentVolumeClaimStatus};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apimachinery::validation::{self, SelectorOptions};

use super::{CLAIM_KIND, mirror_sources};
use crate::checks::fields::FieldChecks;
use crate::checks::resources;
use crate::checks::storage::{self, CLASS_ANNOTATION, size_in};

const SPEC: FieldPath<'static> = FieldPath::root("spec");
const STORAGE: &str = "storage";
const RESIZE_STATUSES: &[&str] = &[
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

pub(super) fn validate(claim: &PersistentVolumeClaim, old: Option<&PersistentVolumeClaim>, errors: &mut FieldErrors) {
    check_spec(SPEC, &claim.spec, old.map(|old| &old.spec), errors);
    if let Some(old) = old {
        change(claim, old, errors);
    }
}

/// Checks the spec of a new claim, or of a template for claims.
pub(crate) fn validate_spec(path: FieldPath<'_>, spec: &PersistentVolumeClaimSpec, errors: &mut FieldErrors) {
    check_spec(path, spec, None, errors);
}

fn check_spec(
    path: FieldPath<'_>,
    spec: &PersistentVolumeClaimSpec,
    old: Option<&PersistentVolumeClaimSpec>,
    errors: &mut FieldErrors,
) {
    if spec.access_modes.is_empty() {
        errors.required(path.child("accessModes"), "at least 1 access mode is required");
    }
    if let Some(selector) = &spec.selector {
        let options = SelectorOptions::for_update(old.and_then(|old| old.selector.as_deref()));
        validation::label_selector(path.child("selector"), selector, options, errors);
    }
    storage::access_modes(path.child("accessModes"), &spec.access_modes, errors);
    match spec.resources.requests.get(STORAGE) {
        Some(amount) => resources::positive(path.child("resources").key(STORAGE), amount, errors),
        None => errors.required(path.child("resources").key(STORAGE), ""),
    }
    let class = spec.storage_class_name.as_deref().unwrap_or_default();
    errors.optional_format(path.child("storageClassName"), class, names::dns1123_subdomain);
    errors.optional_one_of(path.child("volumeMode"), spec.volume_mode.as_deref(), storage::VOLUME_MODES);
    data_sources(path, spec, old, errors);
    let class = spec.volume_attributes_class_name.as_deref().unwrap_or_default();
    errors.optional_format(path.child("volumeAttributesClassName"), class, names::dns1123_subdomain);
}

/// The group, kind and name of the object from which a volume is filled.
type Source<'a> = (Option<&'a str>, &'a str, &'a str);

/// `dataSource` and `dataSourceRef`.
fn sources(spec: &PersistentVolumeClaimSpec) -> [Option<Source<'_>>; 2] {
    [
        spec.data_source.as_ref().map(|source| (source.api_group.as_deref(), &*source.kind, &*source.name)),
        spec.data_source_ref.as_ref().map(|source| (source.api_group.as_deref(), &*source.kind, &*source.name)),
    ]
}

fn data_sources(
    path: FieldPath<'_>,
    spec: &PersistentVolumeClaimSpec,
    old: Option<&PersistentVolumeClaimSpec>,
    errors: &mut FieldErrors,
) {
    // Groups went unchecked in early releases, and a claim stored then must stay updatable.
    let had_group = old.into_iter().flat_map(sources).flatten().any(|(group, ..)| group.is_some());
    let [local, reference] = sources(spec);
    for (field, source) in [("dataSource", local), ("dataSourceRef", reference)] {
        let (path, Some((group, kind, name))) = (path.child(field), source) else { continue };
        errors.all_required(path, &[("name", name), ("kind", kind)]);
        let group = group.unwrap_or_default();
        if group.is_empty() && kind != CLAIM_KIND {
            errors.invalid(path, kind, "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
        }
        if !had_group {
            errors.optional_format(path.child("apiGroup"), group, names::dns1123_subdomain);
        }
    }
    let namespace = spec.data_source_ref.as_ref().and_then(|source| source.namespace.as_deref()).unwrap_or_default();
    errors.optional_format(path.child("dataSourceRef.namespace"), namespace, names::dns1123_label);
    if local.is_some() && !namespace.is_empty() {
        let detail = "may not be specified when dataSourceRef.namespace is specified";
        errors.invalid(path, serde_json::Map::new(), detail);
    } else if local.is_some() && reference.is_some() && local != reference {
        errors.invalid(path, serde_json::Map::new(), "must match dataSourceRef");
    }
}

fn change(new: &PersistentVolumeClaim, old: &PersistentVolumeClaim, errors: &mut FieldErrors) {
    let [new_class, old_class] = [new, old].map(|claim| claim.metadata.annotations.get(CLASS_ANNOTATION));
    let moves_class_to_field = old.spec.storage_class_name.is_none()
        && old_class.is_some()
        && new.spec.storage_class_name.as_ref() == old_class
        && new_class.is_none();
    if !moves_class_to_field {
        let [new_class, old_class] = [new_class, old_class].map(|class| class.map_or("", String::as_str));
        errors.unchanged(FieldPath::root("metadata.annotations").child(CLASS_ANNOTATION), new_class, old_class);
    }
    if new.spec != with_permitted_changes(old, &new.spec) {
        let detail =
            "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
        errors.forbidden(SPEC, detail);
    }
    // A request may shrink, to recover from a failed expansion, but a volume cannot.
    let requested = size_in(&new.spec.resources.requests);
    if requested < size_in(&old.spec.resources.requests) && requested <= size_in(&old.status.capacity) {
        errors.forbidden(SPEC.child("resources.requests.storage"), "field can not be less than status.capacity");
    }
    errors.unchanged(FieldPath::root("volumeMode"), &new.spec.volume_mode, &old.spec.volume_mode);
    let class = new.spec.volume_attributes_class_name.as_deref();
    if class != old.spec.volume_attributes_class_name.as_deref()
        && class.is_none_or(str::is_empty)
        && old.status.current_volume_attributes_class_name.is_some()
    {
        let value = if class.is_none() { "nil" } else { "empty string" };
        let detail = format!("update to {value} is forbidden when status.currentVolumeAttributesClassName is not nil");
        errors.forbidden(SPEC.child("volumeAttributesClassName"), detail);
    }
}

/// The spec of `old`, with as much of `new` as an update may bring.
fn with_permitted_changes(old: &PersistentVolumeClaim, new: &PersistentVolumeClaimSpec) -> PersistentVolumeClaimSpec {
    let mut spec = old.spec.clone();
    mirror_sources(&mut spec);
    if spec.volume_name.is_empty() {
        spec.volume_name.clone_from(&new.volume_name);
    }
    let annotated = old.metadata.annotations.get(CLASS_ANNOTATION);
    if spec.storage_class_name.is_none() && (annotated.is_none() || annotated == new.storage_class_name.as_ref()) {
        spec.storage_class_name.clone_from(&new.storage_class_name);
    }
    if old.status.phase == "Bound" {
        spec.volume_attributes_class_name.clone_from(&new.volume_attributes_class_name);
        match new.resources.requests.get(STORAGE) {
            Some(size) => spec.resources.requests.insert(STORAGE.into(), size.clone()),
            None if new.resources.requests.is_empty() => None,
            None => spec.resources.requests.remove(STORAGE),
        };
    }
    spec
}

pub(super) fn validate_status(status: &PersistentVolumeClaimStatus, errors: &mut FieldErrors) {
    let root = FieldPath::root("status");
    for (name, amount) in &status.capacity {
        storage::size(root.child("capacity").key(name), amount, errors);
    }
    let path = root.child("allocatedResourceStatuses");
    for (name, state) in &status.allocated_resource_statuses {
        resizable_resource(path, name, errors);
        if !RESIZE_STATUSES.contains(&state.as_str()) {
            errors.not_supported(path, name, RESIZE_STATUSES);
        }
    }
    let path = root.child("allocatedResources");
    for (name, amount) in &status.allocated_resources {
        if resizable_resource(path, name, errors) {
            storage::size(path.key(name), amount, errors);
        }
    }
}

/// Storage, or a third party's resource. Tells whether `name` is one.
fn resizable_resource(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) -> bool {
    let before = errors.len();
    errors.format(path, name, names::qualified_name);
    if errors.len() == before && resources::is_native(name) {
        errors.one_of(path, name, &[STORAGE]);
    }
    errors.len() == before
}

/// The warnings for the spec of a claim, or of a template for claims.
pub(crate) fn spec_warnings(path: FieldPath<'_>, spec: &PersistentVolumeClaimSpec) -> Vec<String> {
    let sizes = [("requests", &spec.resources.requests), ("limits", &spec.resources.limits)];
    sizes
        .into_iter()
        .filter_map(|(field, amounts)| {
            let size = amounts.get(STORAGE).filter(|size| !size.is_whole())?;
            Some(format!(
                r#"{path}.resources.{field}[storage]: fractional byte value "{size}" is invalid, must be an integer"#
            ))
        })
        .collect()
}

//! PersistentVolumeClaims.

mod validation;

use keelson_api::core::v1::{
    PersistentVolumeClaim as Claim, PersistentVolumeClaimSpec, PersistentVolumeClaimStatus, TypedLocalObjectReference,
    TypedObjectReference,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};
pub(crate) use validation::{spec_warnings, validate_spec};

use crate::cells::or_unset;
use crate::checks::storage;

const CLAIM_KIND: &str = "PersistentVolumeClaim";

pub(super) fn resource() -> Resource {
    Resource::new("persistentvolumeclaims", Main)
        .name_rule_on_update()
        .short_names(&["pvc"])
        .returns_deleted()
        .subresource("status", Status)
        .table(table())
}

struct Main;

impl Strategy for Main {
    type Object = Claim;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Claim, _: &Context) {
        new.status = PersistentVolumeClaimStatus { phase: "Pending".into(), ..Default::default() };
        drop_unusable_sources(&mut new.spec);
        mirror_sources(&mut new.spec);
    }

    fn prepare_update(&self, new: &mut Claim, old: &Claim, _: &Context) {
        new.status.clone_from(&old.status);
        if old.spec.data_source.is_none() && old.spec.data_source_ref.is_none() {
            drop_unusable_sources(&mut new.spec);
        }
        mirror_sources(&mut new.spec);
    }

    fn validate(&self, new: &Claim, old: Option<&Claim>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, old, errors);
    }

    fn warn(&self, new: &Claim, _: Option<&Claim>, context: &Context) {
        context.warn_all(storage::class_annotation_warning(&new.metadata));
        context.warn_all(spec_warnings(FieldPath::root("spec"), &new.spec));
    }
}

/// Sources in other namespaces are behind a gate that is off. By itself, `dataSource` has always ignored all but claims
/// and snapshots.
fn drop_unusable_sources(spec: &mut PersistentVolumeClaimSpec) {
    spec.data_source_ref.take_if(|source| is_elsewhere(source));
    if spec.data_source_ref.is_none() {
        spec.data_source.take_if(|source| {
            let kind = (source.api_group.as_deref().unwrap_or_default(), source.kind.as_str());
            !matches!(kind, ("", CLAIM_KIND) | ("snapshot.storage.k8s.io", "VolumeSnapshot"))
        });
    }
}

fn is_elsewhere(source: &TypedObjectReference) -> bool {
    source.namespace.as_ref().is_some_and(|namespace| !namespace.is_empty())
}

/// Fills either of `dataSource` and `dataSourceRef` from the other.
fn mirror_sources(spec: &mut PersistentVolumeClaimSpec) {
    match (spec.data_source.as_deref().cloned(), spec.data_source_ref.as_deref().cloned()) {
        (Some(TypedLocalObjectReference { api_group, kind, name }), None) => {
            spec.data_source_ref = Some(Box::new(TypedObjectReference { api_group, kind, name, namespace: None }));
        }
        (None, Some(source)) if !is_elsewhere(&source) => {
            let TypedObjectReference { api_group, kind, name, .. } = source;
            spec.data_source = Some(Box::new(TypedLocalObjectReference { api_group, kind, name }));
        }
        _ => {}
    }
}

struct Status;

impl Strategy for Status {
    type Object = Claim;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Claim, old: &Claim, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Claim, _: Option<&Claim>, _: &Context, errors: &mut FieldErrors) {
        validation::validate_status(&new.status, errors);
    }
}

fn table() -> Table<Claim> {
    fn of_volume(claim: &Claim, cell: String) -> String {
        if claim.spec.volume_name.is_empty() { String::new() } else { cell }
    }
    Table::<Claim>::named()
        .text("Status", "Its phase.", |claim| storage::shown_phase(&claim.metadata, &claim.status.phase))
        .text("Volume", "The volume to which it is bound.", |claim| claim.spec.volume_name.clone())
        .text("Capacity", "The size of that volume.", |claim| {
            of_volume(claim, storage::size_in(&claim.status.capacity).to_string())
        })
        .text("Access Modes", "How that volume can be mounted.", |claim| {
            of_volume(claim, storage::abbreviated(&claim.status.access_modes))
        })
        .text("StorageClass", "Its storage class.", |claim| {
            storage::class(&claim.metadata, claim.spec.storage_class_name.as_deref().unwrap_or_default()).into()
        })
        .text("VolumeAttributesClass", "The class of its attributes.", |claim| {
            or_unset(claim.spec.volume_attributes_class_name.as_deref())
        })
        .age()
        .wide(true)
        .text("VolumeMode", "Whether it is a file system or a device.", |claim| {
            or_unset(claim.spec.volume_mode.as_deref())
        })
}

//! PersistentVolumes.

mod sources;
mod validation;

use keelson_api::core::v1::{PersistentVolume, PersistentVolumeStatus};
use keelson_apimachinery::field::FieldErrors;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Strategy, now};
pub(crate) use validation::validate_inline_spec;

use crate::cells::or_unset;
use crate::checks::storage;

pub(super) fn resource() -> Resource {
    Resource::new("persistentvolumes", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .short_names(&["pv"])
        .returns_deleted()
        .subresource("status", Status)
        .table(table())
}

struct Main;

impl Strategy for Main {
    type Object = PersistentVolume;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut PersistentVolume, _: &Context) {
        let phase = "Pending".into();
        new.status = PersistentVolumeStatus { phase, last_phase_transition_time: Some(now()), ..Default::default() };
    }

    fn prepare_update(&self, new: &mut PersistentVolume, old: &PersistentVolume, _: &Context) {
        new.status.clone_from(&old.status);
    }

    fn validate(&self, new: &PersistentVolume, old: Option<&PersistentVolume>, _: &Context, errors: &mut FieldErrors) {
        validation::validate(new, old, errors);
    }

    fn warn(&self, new: &PersistentVolume, _: Option<&PersistentVolume>, context: &Context) {
        context.warn_all(validation::warnings(new));
    }
}

struct Status;

impl Strategy for Status {
    type Object = PersistentVolume;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    /// A change of phase is timed here, unless the client gives a time of its own.
    fn prepare_update(&self, new: &mut PersistentVolume, old: &PersistentVolume, _: &Context) {
        new.spec.clone_from(&old.spec);
        let (time, before) = (&mut new.status.last_phase_transition_time, old.status.last_phase_transition_time);
        if time.is_none() || *time == before {
            *time = if new.status.phase == old.status.phase { before } else { Some(now()) };
        }
    }

    /// Upstream takes any status.
    fn validate(&self, _: &PersistentVolume, _: Option<&PersistentVolume>, _: &Context, _: &mut FieldErrors) {}
}

fn table() -> Table<PersistentVolume> {
    Table::<PersistentVolume>::named()
        .text("Capacity", "Its size.", |volume| storage::size_in(&volume.spec.capacity).to_string())
        .text("Access Modes", "How it can be mounted.", |volume| storage::abbreviated(&volume.spec.access_modes))
        .text("Reclaim Policy", "What happens to it after its claim.", |volume| {
            volume.spec.persistent_volume_reclaim_policy.clone()
        })
        .text("Status", "Its phase.", |volume| storage::shown_phase(&volume.metadata, &volume.status.phase))
        .text("Claim", "The claim to which it is bound.", |volume| {
            volume
                .spec
                .claim_ref
                .as_ref()
                .map(|claim| format!("{}/{}", claim.namespace, claim.name))
                .unwrap_or_default()
        })
        .text("StorageClass", "Its storage class.", |volume| {
            storage::class(&volume.metadata, &volume.spec.storage_class_name).into()
        })
        .text("VolumeAttributesClass", "The class of its attributes.", |volume| {
            or_unset(volume.spec.volume_attributes_class_name.as_deref())
        })
        .text("Reason", "Why it has failed.", |volume| volume.status.reason.clone())
        .age()
        .wide(true)
        .text("VolumeMode", "Whether it is a file system or a device.", |volume| {
            or_unset(volume.spec.volume_mode.as_deref())
        })
}

//! VolumeAttachment.

use keelson_api::storage::v1::{VolumeAttachment, VolumeAttachmentSource};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::ResetFields;
use keelson_apiserver::registry::table::Column;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use super::provisioning::map_size;
use crate::checks::fields::FieldChecks;
use crate::checks::metadata::keep_metadata;
use crate::checks::volume_sources::csi_driver_name;
use crate::core::persistent_volume::validate_inline_spec;

const MAX_MESSAGE_BYTES: usize = 1024;

pub(super) fn resource() -> Resource {
    Resource::new("volumeattachments", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .versioned_updates()
        .returns_deleted()
        .subresource("status", Status)
        .table(table())
}

struct Main;

impl Strategy for Main {
    type Object = VolumeAttachment;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Self::Object, _: &Context) {
        new.status = Default::default();
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.status.clone_from(&old.status);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let (path, spec) = (FieldPath::root("spec"), &new.spec);
        source(path.child("source"), &spec.source, errors);
        errors.format(path.child("nodeName"), &spec.node_name, names::dns1123_subdomain);
        if let Some(old) = old {
            errors.non_empty(path.child("attacher"), &spec.attacher);
            return errors.unchanged(path, spec, &old.spec);
        }
        // Objects from before v1 may break these rules, and must stay updatable.
        csi_driver_name(path.child("attacher"), &spec.attacher, errors);
        if let Some(name) = &spec.source.persistent_volume_name {
            errors.format(path.child("source.persistentVolumeName"), name, names::dns1123_subdomain);
        }
    }
}

fn source(path: FieldPath<'_>, source: &VolumeAttachmentSource, errors: &mut FieldErrors) {
    const RULE: &str = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    match (source.persistent_volume_name.as_deref(), &source.inline_volume_spec) {
        (None, None) => errors.required(path, RULE),
        (Some(_), Some(_)) => errors.forbidden(path, RULE),
        (Some(""), None) => {
            errors.required(path.child("persistentVolumeName"), "must specify non empty persistentVolumeName")
        }
        (Some(_), None) => {}
        (None, Some(spec)) => validate_inline_spec(path.child("inlineVolumeSpec"), spec, errors),
    }
}

struct Status;

impl Strategy for Status {
    type Object = VolumeAttachment;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["metadata", "spec"])
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.spec.clone_from(&old.spec);
        keep_metadata(&mut new.metadata, &old.metadata);
        // Its feature gate is off.
        new.status
            .attach_error
            .iter_mut()
            .chain(&mut new.status.detach_error)
            .for_each(|error| error.error_code = None);
    }

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let (path, status) = (FieldPath::root("status"), &new.status);
        map_size(path.child("attachmentMetadata"), &status.attachment_metadata, errors);
        for (name, error) in
            [("attachError.message", &status.attach_error), ("detachError.message", &status.detach_error)]
        {
            if error.as_ref().is_some_and(|error| error.message.len() > MAX_MESSAGE_BYTES) {
                errors.too_long(path.child(name), MAX_MESSAGE_BYTES);
            }
        }
    }
}

fn table() -> Table<VolumeAttachment> {
    let attacher = Column {
        name: "Attacher".into(),
        type_: "string".into(),
        format: "name".into(),
        description: "The driver that attaches it.".into(),
        priority: 0,
    };
    Table::<VolumeAttachment>::named()
        .column(attacher, |it| it.spec.attacher.as_str().into())
        .text("PV", "The volume.", |it| it.spec.source.persistent_volume_name.clone().unwrap_or_default())
        .text("Node", "Where it is attached.", |it| it.spec.node_name.clone())
        .typed("Attached", "boolean", "Whether that has happened.", |it| it.status.attached.into())
        .age()
}

//! Defaults of `storage.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use super::core::default_volume_spec;
use crate::storage::v1::{
    CSIDriver, CSINode, CSIStorageCapacity, StorageClass, VolumeAttachment, VolumeAttributesClass,
};

impl Defaults for StorageClass {
    fn set_defaults(&mut self) {
        self.reclaim_policy.get_or_insert_with(|| "Delete".into());
        self.volume_binding_mode.get_or_insert_with(|| "Immediate".into());
    }
}

impl Defaults for CSIDriver {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        spec.attach_required.get_or_insert(true);
        spec.pod_info_on_mount.get_or_insert(false);
        spec.storage_capacity.get_or_insert(false);
        spec.requires_republish.get_or_insert(false);
        spec.se_linux_mount.get_or_insert(false);
        spec.fs_group_policy.get_or_insert_with(|| "ReadWriteOnceWithFSType".into());
        if spec.volume_lifecycle_modes.is_empty() {
            spec.volume_lifecycle_modes.push("Persistent".into());
        }
    }
}

impl Defaults for VolumeAttachment {
    fn set_defaults(&mut self) {
        self.spec.source.inline_volume_spec.as_deref_mut().into_iter().for_each(default_volume_spec);
    }
}

impl Defaults for CSINode {}

impl Defaults for CSIStorageCapacity {}

impl Defaults for VolumeAttributesClass {}

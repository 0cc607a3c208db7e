//! The places where a PersistentVolume's data can be.

use keelson_api::core::v1::{
    CSIPersistentVolumeSource, GlusterfsPersistentVolumeSource, ISCSIPersistentVolumeSource, PersistentVolumeSource,
    StorageOSPersistentVolumeSource,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use crate::checks::fields::{FieldChecks, Union};
use crate::checks::paths;
use crate::checks::volume_sources as shared;

/// Checks that there is exactly one source, and that it is sound.
pub(super) fn validate(
    spec: FieldPath<'_>,
    source: &PersistentVolumeSource,
    volume_name: &str,
    has_node_affinity: bool,
    errors: &mut FieldErrors,
) {
    Union::new(spec, "volume", errors)
        .member("hostPath", &source.host_path, shared::host_path)
        .misspelt_member(
            "persistentDisk",
            "gcePersistentDisk",
            &source.gce_persistent_disk,
            shared::gce_persistent_disk,
        )
        .member("awsElasticBlockStore", &source.aws_elastic_block_store, shared::aws_elastic_block_store)
        .member("glusterfs", &source.glusterfs, glusterfs)
        .member("flocker", &source.flocker, shared::flocker)
        .member("nfs", &source.nfs, shared::nfs)
        .member("rbd", &source.rbd, |path, rbd, errors| {
            monitors(path, &rbd.monitors, errors);
            errors.non_empty(path.child("image"), &rbd.image);
        })
        .member("quobyte", &source.quobyte, shared::quobyte)
        .misspelt_member("cephfs", "cephFS", &source.cephfs, |path, ceph, errors| {
            monitors(path, &ceph.monitors, errors)
        })
        .member("iscsi", &source.iscsi, |path, source, errors| iscsi(path, source, volume_name, errors))
        .member("cinder", &source.cinder, |path, cinder, errors| {
            errors.non_empty(path.child("volumeID"), &cinder.volume_id);
            if let Some(secret) = &cinder.secret_ref {
                secret_named(path, &secret.name, &secret.namespace, errors);
            }
        })
        .member("fc", &source.fc, shared::fc)
        .tolerated_member("flexVolume", &source.flex_volume, |path, flex, errors| {
            shared::flex(path, &flex.driver, &flex.options, errors);
        })
        .member("azureFile", &source.azure_file, |path, file, errors| {
            errors.all_required(path, &[("secretName", &file.secret_name), ("shareName", &file.share_name)]);
            if let Some(namespace) = &file.secret_namespace {
                errors.non_empty(path.child("secretNamespace"), namespace);
            }
        })
        .member("vsphereVolume", &source.vsphere_volume, shared::vsphere_volume)
        .member("photonPersistentDisk", &source.photon_persistent_disk, shared::photon_persistent_disk)
        .member("portworxVolume", &source.portworx_volume, shared::portworx_volume)
        .member("azureDisk", &source.azure_disk, shared::azure_disk)
        .member("scaleIO", &source.scale_io, |path, source, errors| {
            errors.all_required(
                path,
                &[("gateway", &source.gateway), ("system", &source.system), ("volumeName", &source.volume_name)],
            );
        })
        .member("local", &source.local, |path, local, errors| {
            errors.non_empty(path.child("path"), &local.path);
            paths::no_backsteps(path.child("path"), &local.path, errors);
            if !has_node_affinity {
                errors.required(spec.child("nodeAffinity"), "Local volume requires node affinity");
            }
        })
        .member("storageos", &source.storageos, storageos)
        .member("csi", &source.csi, csi)
        .finish();
}

fn monitors(source: FieldPath<'_>, monitors: &[String], errors: &mut FieldErrors) {
    if monitors.is_empty() {
        errors.required(source.child("monitors"), "");
    }
}

fn secret_named(source: FieldPath<'_>, name: &str, namespace: &str, errors: &mut FieldErrors) {
    errors.all_required(source.child("secretRef"), &[("name", name), ("namespace", namespace)]);
}

fn glusterfs(path: FieldPath<'_>, source: &GlusterfsPersistentVolumeSource, errors: &mut FieldErrors) {
    errors.all_required(path, &[("endpoints", &source.endpoints), ("path", &source.path)]);
    let path = path.child("endpointsNamespace");
    match source.endpoints_namespace.as_deref() {
        None => {}
        Some("") => errors.invalid(path, "", "if the endpointnamespace is set, it must be a valid namespace name"),
        Some(namespace) => errors.format(path, namespace, names::dns1123_label),
    }
}

fn iscsi(path: FieldPath<'_>, source: &ISCSIPersistentVolumeSource, volume_name: &str, errors: &mut FieldErrors) {
    let common = shared::Iscsi {
        volume_name,
        target_portal: &source.target_portal,
        iqn: &source.iqn,
        lun: source.lun,
        uses_chap: source.chap_auth_discovery || source.chap_auth_session,
        has_secret: source.secret_ref.is_some(),
        initiator_name: source.initiator_name.as_deref(),
    };
    shared::iscsi(path, &common, errors);
    if let Some(secret) = &source.secret_ref {
        errors.non_empty(path.child("secretRef.name"), &secret.name);
    }
}

fn storageos(path: FieldPath<'_>, source: &StorageOSPersistentVolumeSource, errors: &mut FieldErrors) {
    errors.required_format(path.child("volumeName"), &source.volume_name, names::dns1123_label);
    errors.optional_format(path.child("volumeNamespace"), &source.volume_namespace, names::dns1123_label);
    if let Some(secret) = &source.secret_ref {
        secret_named(path, &secret.name, &secret.namespace, errors);
    }
}

fn csi(path: FieldPath<'_>, source: &CSIPersistentVolumeSource, errors: &mut FieldErrors) {
    shared::csi_driver_name(path.child("driver"), &source.driver, errors);
    errors.non_empty(path.child("volumeHandle"), &source.volume_handle);
    // Upstream leaves `nodeStageSecretRef` unchecked.
    for (name, secret) in [
        ("controllerPublishSecretRef", &source.controller_publish_secret_ref),
        ("controllerExpandSecretRef", &source.controller_expand_secret_ref),
        ("nodePublishSecretRef", &source.node_publish_secret_ref),
        ("nodeExpandSecretRef", &source.node_expand_secret_ref),
    ] {
        let (path, Some(secret)) = (path.child(name), secret) else { continue };
        errors.required_format(path.child("name"), &secret.name, names::dns1123_subdomain);
        errors.required_format(path.child("namespace"), &secret.namespace, names::dns1123_label);
    }
}

pub(super) fn takes_mount_options(source: &PersistentVolumeSource) -> bool {
    [
        source.aws_elastic_block_store.is_some(),
        source.azure_disk.is_some(),
        source.azure_file.is_some(),
        source.cephfs.is_some(),
        source.cinder.is_some(),
        source.gce_persistent_disk.is_some(),
        source.glusterfs.is_some(),
        source.iscsi.is_some(),
        source.nfs.is_some(),
        source.photon_persistent_disk.is_some(),
        source.quobyte.is_some(),
        source.rbd.is_some(),
        source.vsphere_volume.is_some(),
    ]
    .contains(&true)
}

pub(super) fn deprecations(source: &PersistentVolumeSource) -> impl Iterator<Item = String> {
    [
        (source.cephfs.is_some(), "cephfs", 28, 31),
        (source.photon_persistent_disk.is_some(), "photonPersistentDisk", 11, 16),
        (source.scale_io.is_some(), "scaleIO", 16, 22),
        (source.storageos.is_some(), "storageOS", 22, 25),
        (source.glusterfs.is_some(), "glusterfs", 25, 26),
        (source.rbd.is_some(), "rbd", 28, 31),
    ]
    .into_iter()
    .filter(|(is_used, ..)| *is_used)
    .map(|(_, name, since, gone)| format!("spec.{name}: deprecated in v1.{since}, non-functional in v1.{gone}+"))
}

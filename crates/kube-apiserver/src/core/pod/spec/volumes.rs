//! A pod's volumes and their sources.

use keelson_api::core::v1::{
    CSIVolumeSource, EmptyDirVolumeSource, EphemeralVolumeSource, ISCSIVolumeSource, LocalObjectReference,
    StorageOSVolumeSource, Volume, VolumeSource,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::names;

use super::file_volumes;
use crate::checks::fields::{FieldChecks, Union};
use crate::checks::lists::{Seen, each};
use crate::checks::metadata::only_labels_and_annotations;
use crate::checks::paths;
use crate::checks::volume_sources::{self as shared, ISCSI_NAME_TOO_LONG, Iscsi};
use crate::core::persistent_volume_claim;

/// The names of the volumes that containers may use, which are those without faults.
pub(super) struct Volumes<'a> {
    pub(super) usable: Seen<&'a str>,
    /// Those that come from a claim, and so can be block devices.
    pub(super) claimed: Seen<&'a str>,
}

pub(super) fn validate<'a>(
    path: FieldPath<'_>,
    volumes: &'a [Volume],
    pod_name: Option<&str>,
    errors: &mut FieldErrors,
) -> Volumes<'a> {
    let pod_name = pod_name.filter(|name| !name.is_empty());
    let ephemeral: Seen<_> =
        volumes.iter().filter(|volume| volume.volume_source.ephemeral.is_some()).map(|it| it.name.as_str()).collect();
    let mut found = Volumes { usable: Seen::new(), claimed: Seen::new() };
    each(path, volumes, |path, volume| {
        let Volume { name, volume_source: sources } = volume;
        let faults_before = errors.len();
        source(path, sources, errors);
        derived_names(path.child("name"), volume, pod_name, errors);
        errors.required_format(path.child("name"), name, names::dns1123_label);
        if found.usable.contains(&name.as_str()) {
            errors.duplicate(path.child("name"), name);
        }
        if errors.len() == faults_before {
            found.usable.insert(name);
            if sources.persistent_volume_claim.is_some() || sources.ephemeral.is_some() {
                found.claimed.insert(name);
            }
        }
        if let (Some(claim), Some(pod_name)) = (&sources.persistent_volume_claim, pod_name)
            && let Some(suffix) = claim.claim_name.strip_prefix(pod_name).and_then(|rest| rest.strip_prefix('-'))
            && ephemeral.contains(&suffix)
        {
            let rule = "must not reference a PVC that gets created for an ephemeral volume";
            errors.invalid(path.child("persistentVolumeClaim.claimName"), &claim.claim_name, rule);
        }
    });
    found
}

/// The names that are made from the volume's name must be valid too.
fn derived_names(path: FieldPath<'_>, volume: &Volume, pod_name: Option<&str>, errors: &mut FieldErrors) {
    let Volume { name, volume_source: sources } = volume;
    if sources.iscsi.as_deref().is_some_and(|source| iscsi(source).overflows_interface_name(name)) {
        errors.invalid(path, name, ISCSI_NAME_TOO_LONG);
    }
    // Each fault repeats the name of the pod, which may be of any length.
    if let Some(pod_name) = pod_name.filter(|_| sources.ephemeral.is_some() && !name.is_empty() && !errors.is_full()) {
        let claim = format!("{pod_name}-{name}");
        for message in names::dns1123_subdomain(&claim) {
            errors.invalid(path, name, format_args!("PVC name {}: {message}", quote(&claim)));
        }
    }
}

/// The order is upstream's, and decides which of two sources is the forbidden one.
fn source(path: FieldPath<'_>, source: &VolumeSource, errors: &mut FieldErrors) {
    Union::new(path, "volume", errors)
        .member("emptyDir", &source.empty_dir, empty_dir)
        .member("hostPath", &source.host_path, shared::host_path)
        .member("gitRepo", &source.git_repo, |path, git, errors| {
            errors.non_empty(path.child("repository"), &git.repository);
            paths::local_descending(path.child("directory"), &git.directory, errors);
        })
        .misspelt_member(
            "persistentDisk",
            "gcePersistentDisk",
            &source.gce_persistent_disk,
            shared::gce_persistent_disk,
        )
        .member("awsElasticBlockStore", &source.aws_elastic_block_store, shared::aws_elastic_block_store)
        .member("secret", &source.secret, file_volumes::secret)
        .member("nfs", &source.nfs, shared::nfs)
        .member("iscsi", &source.iscsi, |path, source, errors| shared::iscsi(path, &iscsi(source), errors))
        .member("glusterfs", &source.glusterfs, |path, gluster, errors| {
            errors.all_required(path, &[("endpoints", &gluster.endpoints), ("path", &gluster.path)]);
        })
        .member("flocker", &source.flocker, shared::flocker)
        .member("persistentVolumeClaim", &source.persistent_volume_claim, |path, claim, errors| {
            errors.non_empty(path.child("claimName"), &claim.claim_name);
        })
        .member("rbd", &source.rbd, |path, rbd, errors| {
            ceph_monitors(path, &rbd.monitors, errors);
            errors.non_empty(path.child("image"), &rbd.image);
        })
        .member("cinder", &source.cinder, |path, cinder, errors| {
            errors.non_empty(path.child("volumeID"), &cinder.volume_id);
            secret_ref(path, cinder.secret_ref.as_deref(), errors);
        })
        .misspelt_member("cephfs", "cephFS", &source.cephfs, |path, ceph, errors| {
            ceph_monitors(path, &ceph.monitors, errors);
        })
        .member("quobyte", &source.quobyte, shared::quobyte)
        .misspelt_member("downwardAPI", "downwarAPI", &source.downward_api, file_volumes::downward)
        .member("fc", &source.fc, shared::fc)
        .member("flexVolume", &source.flex_volume, |path, flex, errors| {
            shared::flex(path, &flex.driver, &flex.options, errors);
        })
        .member("configMap", &source.config_map, file_volumes::config_map)
        .member("azureFile", &source.azure_file, |path, file, errors| {
            errors.all_required(path, &[("secretName", &file.secret_name), ("shareName", &file.share_name)]);
        })
        .member("vsphereVolume", &source.vsphere_volume, shared::vsphere_volume)
        .member("photonPersistentDisk", &source.photon_persistent_disk, shared::photon_persistent_disk)
        .member("portworxVolume", &source.portworx_volume, shared::portworx_volume)
        .member("azureDisk", &source.azure_disk, shared::azure_disk)
        .member("storageos", &source.storageos, storage_os)
        .member("projected", &source.projected, file_volumes::projected)
        .member("scaleIO", &source.scale_io, |path, it, errors| {
            errors.all_required(
                path,
                &[("gateway", &it.gateway), ("system", &it.system), ("volumeName", &it.volume_name)],
            );
        })
        .member("csi", &source.csi, csi)
        .member("ephemeral", &source.ephemeral, ephemeral)
        .member("image", &source.image, |_, _, _| {})
        .finish();
}

fn empty_dir(path: FieldPath<'_>, source: &EmptyDirVolumeSource, errors: &mut FieldErrors) {
    if source.size_limit.as_ref().is_some_and(|limit| limit.sign() < 0) {
        errors.forbidden(path.child("sizeLimit"), "SizeLimit field must be a valid resource quantity");
    }
}

fn iscsi(source: &ISCSIVolumeSource) -> Iscsi<'_> {
    Iscsi {
        volume_name: "",
        target_portal: &source.target_portal,
        iqn: &source.iqn,
        lun: source.lun,
        uses_chap: source.chap_auth_discovery || source.chap_auth_session,
        has_secret: source.secret_ref.is_some(),
        initiator_name: source.initiator_name.as_deref(),
    }
}

fn ceph_monitors(source: FieldPath<'_>, monitors: &[String], errors: &mut FieldErrors) {
    if monitors.is_empty() {
        errors.required(source.child("monitors"), "");
    }
}

fn secret_ref(source: FieldPath<'_>, secret: Option<&LocalObjectReference>, errors: &mut FieldErrors) {
    if let Some(secret) = secret {
        errors.non_empty(source.child("secretRef.name"), &secret.name);
    }
}

fn storage_os(path: FieldPath<'_>, source: &StorageOSVolumeSource, errors: &mut FieldErrors) {
    errors.required_format(path.child("volumeName"), &source.volume_name, names::dns1123_label);
    errors.optional_format(path.child("volumeNamespace"), &source.volume_namespace, names::dns1123_label);
    secret_ref(path, source.secret_ref.as_deref(), errors);
}

fn csi(path: FieldPath<'_>, source: &CSIVolumeSource, errors: &mut FieldErrors) {
    shared::csi_driver_name(path.child("driver"), &source.driver, errors);
    if let Some(secret) = &source.node_publish_secret_ref
        && errors.non_empty(path.child("nodePublishSecretRef.name"), &secret.name)
    {
        errors.format(path.child("name"), &secret.name, names::dns1123_subdomain);
    }
}

fn ephemeral(path: FieldPath<'_>, source: &EphemeralVolumeSource, errors: &mut FieldErrors) {
    let path = path.child("volumeClaimTemplate");
    let Some(template) = &source.volume_claim_template else { return errors.required(path, "") };
    only_labels_and_annotations(path.child("metadata"), &template.metadata, errors);
    persistent_volume_claim::validate_spec(path.child("spec"), &template.spec, errors);
}

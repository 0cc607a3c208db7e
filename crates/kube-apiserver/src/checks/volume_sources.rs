//! The volume sources that Pods and PersistentVolumes have in common.

use std::collections::BTreeMap;

use keelson_api::core::v1::{
    AWSElasticBlockStoreVolumeSource, AzureDiskVolumeSource, FCVolumeSource, FlockerVolumeSource,
    GCEPersistentDiskVolumeSource, HostPathVolumeSource, NFSVolumeSource, PhotonPersistentDiskVolumeSource,
    PortworxVolumeSource, QuobyteVolumeSource, VsphereVirtualDiskVolumeSource,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::fields::FieldChecks;
use super::paths;

pub(crate) fn host_path(path: FieldPath<'_>, source: &HostPathVolumeSource, errors: &mut FieldErrors) {
    const TYPES: &[&str] =
        &["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];
    if errors.non_empty(path.child("path"), &source.path) {
        paths::no_backsteps(path.child("path"), &source.path, errors);
        errors.optional_one_of(path.child("type"), source.type_.as_deref(), TYPES);
    }
}

pub(crate) fn nfs(path: FieldPath<'_>, source: &NFSVolumeSource, errors: &mut FieldErrors) {
    errors.all_required(path, &[("server", &source.server), ("path", &source.path)]);
    if !source.path.starts_with('/') {
        errors.invalid(path.child("path"), &source.path, "must be an absolute path");
    }
}

pub(crate) fn gce_persistent_disk(
    path: FieldPath<'_>,
    source: &GCEPersistentDiskVolumeSource,
    errors: &mut FieldErrors,
) {
    errors.non_empty(path.child("pdName"), &source.pd_name);
    partition(path, source.partition, errors);
}

pub(crate) fn aws_elastic_block_store(
    path: FieldPath<'_>,
    source: &AWSElasticBlockStoreVolumeSource,
    errors: &mut FieldErrors,
) {
    errors.non_empty(path.child("volumeID"), &source.volume_id);
    partition(path, source.partition, errors);
}

/// Zero stands for the whole disk.
fn partition(disk: FieldPath<'_>, partition: i32, errors: &mut FieldErrors) {
    if partition != 0 {
        errors.in_range(disk.child("partition"), partition, 1, 255);
    }
}

pub(crate) fn fc(path: FieldPath<'_>, source: &FCVolumeSource, errors: &mut FieldErrors) {
    let targets = path.child("targetWWNs");
    if source.target_wwns.is_empty() {
        if source.wwids.is_empty() {
            errors.required(targets, "must specify either targetWWNs or wwids, but not both");
        }
        return;
    }
    if !source.wwids.is_empty() {
        errors.invalid(targets, &source.target_wwns, "targetWWNs and wwids can not be specified simultaneously");
    }
    match source.lun {
        Some(lun) => errors.in_range(path.child("lun"), lun, 0, 255),
        None => errors.required(path.child("lun"), "lun is required if targetWWNs is specified"),
    }
}

pub(crate) fn flocker(path: FieldPath<'_>, source: &FlockerVolumeSource, errors: &mut FieldErrors) {
    match (source.dataset_name.is_empty(), source.dataset_uuid.is_empty()) {
        (true, true) => errors.required(path, "one of datasetName and datasetUUID is required"),
        (false, false) => {
            errors.invalid(path, "resource", "datasetName and datasetUUID can not be specified simultaneously");
        }
        _ => {}
    }
    if source.dataset_name.contains('/') {
        errors.invalid(path.child("datasetName"), &source.dataset_name, "must not contain '/'");
    }
}

pub(crate) fn quobyte(path: FieldPath<'_>, source: &QuobyteVolumeSource, errors: &mut FieldErrors) {
    const REGISTRY: &str = "must be a host:port pair or multiple pairs separated by commas";
    if source.registry.is_empty() {
        errors.required(path.child("registry"), REGISTRY);
    } else if source.tenant.len() > 64 {
        errors.required(path.child("tenant"), "must be a UUID and may not exceed a length of 64 characters");
    } else if !source.registry.split(',').all(is_host_and_port) {
        errors.invalid(path.child("registry"), &source.registry, REGISTRY);
    }
    errors.non_empty(path.child("volume"), &source.volume);
}

/// `host:port` or `[host]:port`, where either part may be empty.
fn is_host_and_port(text: &str) -> bool {
    let Some((host, port)) = text.rsplit_once(':') else { return false };
    let host_fits = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(inner) => !inner.contains(['[', ']']),
        None => !host.contains([':', '[', ']']),
    };
    host_fits && !port.contains(['[', ']'])
}

pub(crate) fn vsphere_volume(path: FieldPath<'_>, source: &VsphereVirtualDiskVolumeSource, errors: &mut FieldErrors) {
    errors.non_empty(path.child("volumePath"), &source.volume_path);
}

pub(crate) fn photon_persistent_disk(
    path: FieldPath<'_>,
    source: &PhotonPersistentDiskVolumeSource,
    errors: &mut FieldErrors,
) {
    errors.non_empty(path.child("pdID"), &source.pd_id);
}

pub(crate) fn portworx_volume(path: FieldPath<'_>, source: &PortworxVolumeSource, errors: &mut FieldErrors) {
    errors.non_empty(path.child("volumeID"), &source.volume_id);
}

pub(crate) fn azure_disk(path: FieldPath<'_>, source: &AzureDiskVolumeSource, errors: &mut FieldErrors) {
    const MANAGED: &str =
        "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}";
    const BLOB: &str = "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd";
    errors.all_required(path, &[("diskName", &source.disk_name), ("diskURI", &source.disk_uri)]);
    let caching = source.caching_mode.as_deref();
    errors.optional_one_of(path.child("cachingMode"), caching, &["None", "ReadOnly", "ReadWrite"]);
    let Some(kind) = &source.kind else { return };
    errors.one_of(path.child("kind"), kind, &["Dedicated", "Managed", "Shared"]);
    let (start, form) = if kind == "Managed" { ("/subscriptions/", MANAGED) } else { ("https://", BLOB) };
    if !source.disk_uri.starts_with(start) {
        errors.not_supported(path.child("diskURI"), &source.disk_uri, &[form]);
    }
}

/// What the two kinds of iSCSI source have in common.
pub(crate) struct Iscsi<'a> {
    /// The name of the PersistentVolume, whose length is limited if there is an initiator. Empty in a Pod.
    pub(crate) volume_name: &'a str,
    pub(crate) target_portal: &'a str,
    pub(crate) iqn: &'a str,
    pub(crate) lun: i32,
    pub(crate) uses_chap: bool,
    pub(crate) has_secret: bool,
    pub(crate) initiator_name: Option<&'a str>,
}

pub(crate) const ISCSI_NAME_TOO_LONG: &str = "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if iscsi.initiatorName is specified.";

impl Iscsi<'_> {
    /// Whether the name of the interface that a node makes for this volume would be too long.
    pub(crate) fn overflows_interface_name(&self, volume_name: &str) -> bool {
        self.initiator_name.is_some() && volume_name.len() + 1 + self.target_portal.len() > 64
    }
}

pub(crate) fn iscsi(path: FieldPath<'_>, source: &Iscsi<'_>, errors: &mut FieldErrors) {
    let in_pod = source.volume_name.is_empty();
    let name = |path, value: &str, errors: &mut FieldErrors| match is_iscsi_name(value) {
        None if in_pod => errors.invalid(path, value, "must be valid format starting with iqn, eui, or naa"),
        None | Some(false) => errors.invalid(path, value, "must be valid format"),
        Some(true) => {}
    };
    errors.non_empty(path.child("targetPortal"), source.target_portal);
    if !in_pod && source.overflows_interface_name(source.volume_name) {
        errors.invalid(path.child("targetportal"), source.target_portal, ISCSI_NAME_TOO_LONG);
    }
    if errors.non_empty(path.child("iqn"), source.iqn) {
        name(path.child("iqn"), source.iqn, errors);
    }
    errors.in_range(path.child("lun"), source.lun, 0, 255);
    if source.uses_chap && !source.has_secret {
        errors.required(path.child("secretRef"), "");
    }
    if let Some(initiator) = source.initiator_name {
        name(path.child("initiatorname"), initiator, errors);
    }
}

/// Whether a name is well formed, or `None` if it is of none of the three types.
fn is_iscsi_name(name: &str) -> Option<bool> {
    let (name_type, rest) = name.split_at_checked(3)?;
    let is_code =
        |length: usize| rest.len() == 1 + length && rest.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric());
    match name_type {
        "iqn" => Some(is_qualified_iscsi_name(rest).unwrap_or(false)),
        "eui" => Some(is_code(16)),
        "naa" => Some(is_code(32)),
        _ => None,
    }
}

/// `.yyyy-mm.authority:name`.
fn is_qualified_iscsi_name(rest: &str) -> Option<bool> {
    let (date, rest) = rest.strip_prefix('.')?.split_once('.')?;
    let (year, month) = date.split_once('-')?;
    let (authority, name) = rest.split_once(':')?;
    let digits = |text: &str, count| text.len() == count && text.bytes().all(|byte| byte.is_ascii_digit());
    Some(
        digits(year, 4)
            && digits(month, 2)
            && !authority.is_empty()
            && authority.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
            && !name.is_empty()
            && !name.contains(|c: char| ",;*&$|".contains(c) || c.is_ascii_whitespace()),
    )
}

pub(crate) fn flex(path: FieldPath<'_>, driver: &str, options: &BTreeMap<String, String>, errors: &mut FieldErrors) {
    errors.non_empty(path.child("driver"), driver);
    for key in options.keys() {
        let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_lowercase());
        if domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io") {
            errors.invalid(path.child("options").key(key), key, "kubernetes.io and k8s.io namespaces are reserved");
        }
    }
}

pub(crate) fn csi_driver_name(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) {
    errors.non_empty(path, name);
    if name.len() > names::MAX_LABEL_LENGTH {
        errors.too_long(path, names::MAX_LABEL_LENGTH);
    }
    errors.check(path, name, names::dns1123_subdomain(&name.to_lowercase()));
}

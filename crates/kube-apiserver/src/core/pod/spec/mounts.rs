//! How a container uses volumes: as mounts or as block devices.

use keelson_api::core::v1::{Container, VolumeDevice, VolumeMount};
use keelson_apimachinery::field::{FieldErrors, FieldPath};

use super::volumes::Volumes;
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::paths;

/// The volumes that a container uses in one way, and where. As upstream, only a volume's last place counts.
struct Uses<'a> {
    names: Seen<&'a str>,
    places: Seen<&'a str>,
}

impl<'a> Uses<'a> {
    fn new(uses: impl DoubleEndedIterator<Item = (&'a String, &'a String)>) -> Self {
        let mut names = Seen::new();
        let places = uses.rev().filter(|(name, _)| names.insert(name.as_str())).map(|(_, at)| at.as_str()).collect();
        Self { names, places }
    }
}

pub(super) fn validate(path: FieldPath<'_>, container: &Container, volumes: &Volumes<'_>, errors: &mut FieldErrors) {
    mounts(path.child("volumeMounts"), container, volumes, errors);
    if !container.volume_devices.is_empty() {
        devices(path.child("volumeDevices"), container, volumes, errors);
    }
}

fn mounts(list: FieldPath<'_>, container: &Container, volumes: &Volumes<'_>, errors: &mut FieldErrors) {
    let devices = Uses::new(container.volume_devices.iter().map(|device| (&device.name, &device.device_path)));
    let privileged = container.security_context.as_ref().is_some_and(|context| context.privileged == Some(true));
    let mut places = Seen::new();
    each(list, &container.volume_mounts, |path, mount| {
        let (name, place) = (mount.name.as_str(), mount.mount_path.as_str());
        let (name_path, place_path) = (path.child("name"), path.child("mountPath"));
        errors.non_empty(name_path, name);
        if !volumes.usable.contains(&name) {
            errors.not_found(name_path, name);
        }
        errors.non_empty(place_path, place);
        if !places.insert(place) {
            errors.invalid(place_path, place, "must be unique");
        }
        if devices.names.contains(&name) {
            errors.invalid(name_path, name, "must not already exist in volumeDevices");
        }
        if devices.places.contains(&place) {
            errors.invalid(place_path, place, "must not already exist as a path in volumeDevices");
        }
        if !mount.sub_path.is_empty() && !mount.sub_path_expr.is_empty() {
            let rule = "subPathExpr and subPath are mutually exclusive";
            errors.invalid(path.child("subPathExpr"), &mount.sub_path_expr, rule);
        }
        // Upstream reports these with no index.
        mount_options(list, mount, privileged, errors);
    });
}

fn mount_options(path: FieldPath<'_>, mount: &VolumeMount, privileged: bool, errors: &mut FieldErrors) {
    paths::local_descending(path.child("subPath"), &mount.sub_path, errors);
    paths::local_descending(path.child("subPathExpr"), &mount.sub_path_expr, errors);

    let (at, propagation) = (path.child("mountPropagation"), mount.mount_propagation.as_deref());
    errors.optional_one_of(at, propagation, &["Bidirectional", "HostToContainer", "None"]);
    if propagation == Some("Bidirectional") && !privileged {
        errors.forbidden(at, "Bidirectional mount propagation is available only to privileged containers");
    }

    let (at, recursive) = (path.child("recursiveReadOnly"), mount.recursive_read_only.as_deref());
    errors.optional_one_of(at, recursive, &["Disabled", "Enabled", "IfPossible"]);
    if matches!(recursive, Some("Enabled" | "IfPossible")) {
        if !mount.read_only {
            errors.forbidden(at, "may only be specified when readOnly is true");
        }
        if propagation.is_some_and(|propagation| propagation != "None") {
            errors.forbidden(at, "may only be specified when mountPropagation is None or not specified");
        }
    }
}

fn devices(list: FieldPath<'_>, container: &Container, volumes: &Volumes<'_>, errors: &mut FieldErrors) {
    let mounts = Uses::new(container.volume_mounts.iter().map(|mount| (&mount.name, &mount.mount_path)));
    let (mut names, mut places) = (Seen::new(), Seen::new());
    each(list, &container.volume_devices, |path, VolumeDevice { name, device_path }| {
        let (name, place) = (name.as_str(), device_path.as_str());
        let (name_path, place_path) = (path.child("name"), path.child("devicePath"));
        if errors.non_empty(name_path, name) && !names.insert(name) {
            errors.invalid(name_path, name, "must be unique");
        }
        if !volumes.usable.contains(&name) {
            errors.not_found(name_path, name);
        } else if !volumes.claimed.contains(&name) {
            let rule = "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode";
            errors.invalid(name_path, name, rule);
        }
        errors.non_empty(place_path, place);
        if paths::has_backsteps(place) {
            errors.invalid(place_path, place, "can not contain backsteps ('..')");
        } else if !places.insert(place) {
            errors.invalid(place_path, place, "must be unique");
        }
        if mounts.names.contains(&name) {
            errors.invalid(name_path, name, "must not already exist in volumeMounts");
        }
        if mounts.places.contains(&place) {
            errors.invalid(place_path, place, "must not already exist as a path in volumeMounts");
        }
    });
}

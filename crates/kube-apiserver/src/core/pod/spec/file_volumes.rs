//! The volumes whose files the kubelet writes: Secrets, ConfigMaps, the downward API, and projections of these.

use keelson_api::core::v1::{
    ConfigMapVolumeSource, DownwardAPIVolumeFile, DownwardAPIVolumeSource, KeyToPath, ProjectedVolumeSource,
    SecretVolumeSource, ServiceAccountTokenProjection,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};

use super::downward_api::{self, Place};
use crate::checks::lists::{Seen, each};
use crate::checks::paths;

pub(super) fn secret(path: FieldPath<'_>, source: &SecretVolumeSource, errors: &mut FieldErrors) {
    errors.non_empty(path.child("secretName"), &source.secret_name);
    file_mode(path.child("defaultMode"), source.default_mode, errors);
    key_files(path, &source.items, errors);
}

pub(super) fn config_map(path: FieldPath<'_>, source: &ConfigMapVolumeSource, errors: &mut FieldErrors) {
    errors.non_empty(path.child("name"), &source.local_object_reference.name);
    file_mode(path.child("defaultMode"), source.default_mode, errors);
    key_files(path, &source.items, errors);
}

pub(super) fn downward(path: FieldPath<'_>, source: &DownwardAPIVolumeSource, errors: &mut FieldErrors) {
    file_mode(path.child("defaultMode"), source.default_mode, errors);
    for file in &source.items {
        downward_file(path, file, errors);
    }
}

pub(super) fn projected<'a>(volume: FieldPath<'_>, projected: &'a ProjectedVolumeSource, errors: &mut FieldErrors) {
    file_mode(volume.child("defaultMode"), projected.default_mode, errors);
    let mut files = Seen::new();
    let mut claim = |file: &'a str, claimant: &str, errors: &mut FieldErrors| {
        if !file.is_empty() && !files.insert(file) {
            errors.invalid(volume, claimant, "conflicting duplicate paths");
        }
    };
    each(volume.child("sources"), &projected.sources, |path, source| {
        let secret = source.secret.as_ref().map(|it| ("secret", &it.local_object_reference.name, &it.items));
        let map = source.config_map.as_ref().map(|it| ("configMap", &it.local_object_reference.name, &it.items));
        for (field, name, items) in secret.into_iter().chain(map) {
            let path = path.child(field);
            errors.non_empty(path.child("name"), name);
            key_files(path, items, errors);
            items.iter().for_each(|item| claim(&item.path, name, errors));
        }
        for file in source.downward_api.iter().flat_map(|downward| &downward.items) {
            downward_file(path.child("downwardAPI"), file, errors);
            claim(&file.path, &file.path, errors);
        }
        if let Some(token) = &source.service_account_token {
            token_lifetime(path.child("serviceAccountToken.expirationSeconds"), token, errors);
            paths::projected_file(volume.child("path"), &token.path, errors);
        }
        let set =
            [secret.is_some(), map.is_some(), source.downward_api.is_some(), source.service_account_token.is_some()];
        if set.iter().filter(|is_set| **is_set).count() > 1 {
            errors.forbidden(path, "may not specify more than 1 volume type per source");
        }
    });
}

fn token_lifetime(path: FieldPath<'_>, token: &ServiceAccountTokenProjection, errors: &mut FieldErrors) {
    let seconds = token.expiration_seconds.unwrap_or(0);
    if seconds < 10 * 60 {
        errors.invalid(path, seconds, "may not specify a duration less than 10 minutes");
    } else if seconds > 1 << 32 {
        errors.invalid(path, seconds, "may not specify a duration larger than 2^32 seconds");
    }
}

fn key_files(source: FieldPath<'_>, items: &[KeyToPath], errors: &mut FieldErrors) {
    each(source.child("items"), items, |path, item| {
        errors.non_empty(path.child("key"), &item.key);
        paths::projected_file(path.child("path"), &item.path, errors);
        file_mode(path.child("mode"), item.mode, errors);
    });
}

/// Upstream reports a file's faults at its source, with no index.
fn downward_file(source: FieldPath<'_>, file: &DownwardAPIVolumeFile, errors: &mut FieldErrors) {
    paths::projected_file(source.child("path"), &file.path, errors);
    match (&file.field_ref, &file.resource_field_ref) {
        (Some(field), resource) => {
            downward_api::field(source.child("fieldRef"), field, Place::Volume, errors);
            if resource.is_some() {
                errors.invalid(source, "resource", "fieldRef and resourceFieldRef can not be specified simultaneously");
            }
        }
        (None, Some(resource)) => {
            downward_api::resource(source.child("resourceFieldRef"), resource, Place::Volume, errors);
        }
        (None, None) => errors.required(source, "one of fieldRef and resourceFieldRef is required"),
    }
    file_mode(source.child("mode"), file.mode, errors);
}

fn file_mode(path: FieldPath<'_>, mode: Option<i32>, errors: &mut FieldErrors) {
    if let Some(mode @ (..0 | 0o1000..)) = mode {
        errors.invalid(path, mode, "must be a number between 0 and 0777 (octal), both inclusive");
    }
}

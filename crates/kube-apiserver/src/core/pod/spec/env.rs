//! A container's environment.

use keelson_api::core::v1::{Container, EnvFromSource, EnvVar, LocalObjectReference};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::downward_api::{self, Place};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;

const ONLY_ONE: &str = "may not have more than one field specified at a time";

pub(super) fn validate(path: FieldPath<'_>, container: &Container, errors: &mut FieldErrors) {
    each(path.child("env"), &container.env, |path, variable| {
        errors.required_format(path.child("name"), &variable.name, names::relaxed_env_var_name);
        value_from(path.child("valueFrom"), variable, errors);
    });
    env_from(path.child("envFrom"), &container.env_from, errors);
}

fn value_from(path: FieldPath<'_>, variable: &EnvVar, errors: &mut FieldErrors) {
    let Some(source) = &variable.value_from else { return };
    let mut sources = 0;
    if let Some(field) = &source.field_ref {
        sources += 1;
        downward_api::field(path.child("fieldRef"), field, Place::Environment, errors);
    }
    if let Some(resource) = &source.resource_field_ref {
        sources += 1;
        downward_api::resource(path.child("resourceFieldRef"), resource, Place::Environment, errors);
    }
    if let Some(selector) = &source.config_map_key_ref {
        sources += 1;
        key_of_object(path.child("configMapKeyRef"), &selector.local_object_reference, &selector.key, errors);
    }
    if let Some(selector) = &source.secret_key_ref {
        sources += 1;
        key_of_object(path.child("secretKeyRef"), &selector.local_object_reference, &selector.key, errors);
    }
    if sources == 0 {
        let rule = "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`";
        errors.invalid(path, "", rule);
    } else if !variable.value.is_empty() {
        errors.invalid(path, "", "may not be specified when `value` is not empty");
    } else if sources > 1 {
        errors.invalid(path, "", ONLY_ONE);
    }
}

fn key_of_object(path: FieldPath<'_>, object: &LocalObjectReference, key: &str, errors: &mut FieldErrors) {
    errors.format(path.child("name"), &object.name, names::dns1123_subdomain);
    errors.required_format(path.child("key"), key, names::config_map_key);
}

fn env_from(list: FieldPath<'_>, sources: &[EnvFromSource], errors: &mut FieldErrors) {
    each(list, sources, |path, source| {
        errors.optional_format(path.child("prefix"), &source.prefix, names::relaxed_env_var_name);
        let config_map = source.config_map_ref.as_ref().map(|source| &source.local_object_reference);
        let secret = source.secret_ref.as_ref().map(|source| &source.local_object_reference);
        for (field, object) in [("configMapRef.name", config_map), ("secretRef.name", secret)] {
            if let Some(object) = object {
                errors.required_format(path.child(field), &object.name, names::dns1123_subdomain_prefix);
            }
        }
        match (config_map, secret) {
            (None, None) => errors.invalid(list, "", "must specify one of: `configMapRef` or `secretRef`"),
            (Some(_), Some(_)) => errors.invalid(list, "", ONLY_ONE),
            _ => {}
        }
    });
}

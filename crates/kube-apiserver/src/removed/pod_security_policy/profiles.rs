//! Seccomp and AppArmor profiles, which a policy governs through annotations, and by their names in annotations.

use keelson_api::core::v1::{AppArmorProfile, Container, Pod, SeccompProfile};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_removed_api::policy::v1beta1::PodSecurityPolicy;

use crate::core::pod::annotations::{APP_ARMOR, app_armor_field, seccomp_profile};

const SECCOMP_DEFAULT: &str = "seccomp.security.alpha.kubernetes.io/defaultProfileName";
const SECCOMP_ALLOWED: &str = "seccomp.security.alpha.kubernetes.io/allowedProfileNames";
const APP_ARMOR_DEFAULT: &str = "apparmor.security.beta.kubernetes.io/defaultProfileName";
const APP_ARMOR_ALLOWED: &str = "apparmor.security.beta.kubernetes.io/allowedProfileNames";

fn seccomp_field(name: &str) -> Option<SeccompProfile> {
    let (type_, file) = seccomp_profile(name)?;
    Some(SeccompProfile { type_: type_.into(), localhost_profile: file.map(Into::into) })
}

pub(super) fn validate(policy: &PodSecurityPolicy, errors: &mut FieldErrors) {
    for key in [SECCOMP_DEFAULT, SECCOMP_ALLOWED, APP_ARMOR_DEFAULT, APP_ARMOR_ALLOWED] {
        let Some(text) = policy.metadata.annotations.get(key).filter(|text| !text.is_empty()) else { continue };
        let is_valid = match key {
            SECCOMP_DEFAULT => seccomp_field(text).is_some(),
            SECCOMP_ALLOWED => text.split(',').all(|name| matches!(name, "" | "*") || seccomp_field(name).is_some()),
            APP_ARMOR_DEFAULT => app_armor_field(text).is_some(),
            _ => text.split(',').all(|name| app_armor_field(name).is_some()),
        };
        if !is_valid {
            errors.invalid(FieldPath::root("metadata.annotations").key(key), text, "must name valid profiles");
        }
    }
}

/// Defaults go into the fields, since today's nodes ignore the seccomp annotations.
pub(super) fn set_defaults(policy: &PodSecurityPolicy, pod: &mut Pod) {
    let setting = |key| policy.metadata.annotations.get(key);
    if let Some(profile) = setting(SECCOMP_DEFAULT).and_then(|name| seccomp_field(name)) {
        pod.spec.security_context.get_or_insert_default().seccomp_profile.get_or_insert(profile.into());
    }
    if let Some(profile) = setting(APP_ARMOR_DEFAULT).and_then(|name| app_armor_field(name)) {
        let before = pod.clone();
        pod.spec.update_containers(|container| {
            if app_armor_of(&before, container).is_none() {
                container.security_context.get_or_insert_default().app_armor_profile = Some(profile.clone().into());
            }
        });
    }
}

fn app_armor_of(pod: &Pod, container: &Container) -> Option<AppArmorProfile> {
    let own = container.security_context.as_ref().and_then(|context| context.app_armor_profile.as_deref());
    let annotated = || app_armor_field(pod.metadata.annotations.get(&format!("{APP_ARMOR}{}", container.name))?);
    own.cloned()
        .or_else(annotated)
        .or_else(|| pod.spec.security_context.as_ref()?.app_armor_profile.as_deref().cloned())
}

/// `path` is that of the container's `securityContext`.
pub(super) fn check(
    path: FieldPath<'_>,
    policy: &PodSecurityPolicy,
    pod: &Pod,
    container: &Container,
    errors: &mut FieldErrors,
) {
    let setting = |key| policy.metadata.annotations.get(key).filter(|names| !names.is_empty());
    let own = container.security_context.as_ref().and_then(|context| context.seccomp_profile.as_deref());
    let seccomp = own.or_else(|| pod.spec.security_context.as_ref()?.seccomp_profile.as_deref());
    match setting(SECCOMP_ALLOWED) {
        None if seccomp.is_some() => errors.forbidden(path.child("seccompProfile"), "seccomp may not be set"),
        Some(names) if !names.split(',').any(|name| name == "*" || seccomp_field(name).as_ref() == seccomp) => {
            errors.forbidden(path.child("seccompProfile"), format_args!("must be one of {names}"));
        }
        _ => {}
    }
    let app_armor = app_armor_of(pod, container);
    if let Some(names) = setting(APP_ARMOR_ALLOWED)
        && !names.split(',').any(|name| app_armor_field(name) == app_armor)
    {
        errors.forbidden(path.child("appArmorProfile"), format_args!("must be one of {names}"));
    }
}

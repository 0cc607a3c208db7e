//! The security contexts of pods and containers.

use keelson_api::core::v1::{AppArmorProfile, PodSpec, SeccompProfile, SecurityContext, Sysctl};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::{Surroundings, each_container, windows};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::paths;

const PROFILE_TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];
pub(crate) const MAX_APP_ARMOR_NAME_BYTES: usize = 4095;

pub(super) fn of_pod(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    let Some(context) = &spec.security_context else { return };
    unix_id(path.child("fsGroup"), context.fs_group, errors);
    unix_id(path.child("runAsUser"), context.run_as_user, errors);
    unix_id(path.child("runAsGroup"), context.run_as_group, errors);
    each(path.child("supplementalGroups"), &context.supplemental_groups, |path, id| unix_id(path, Some(*id), errors));
    if spec.host_pid && spec.share_process_namespace == Some(true) {
        let rule = "ShareProcessNamespace and HostPID cannot both be enabled";
        errors.invalid(path.child("shareProcessNamespace"), true, rule);
    }
    sysctls(path.child("sysctls"), &context.sysctls, spec, errors);
    let ownership = context.fs_group_change_policy.as_deref();
    errors.optional_one_of(path.child("fsGroupChangePolicy"), ownership, &["Always", "OnRootMismatch"]);
    seccomp_profile(path.child("seccompProfile"), context.seccomp_profile.as_deref(), errors);
    windows::options(path.child("windowsOptions"), context.windows_options.as_deref(), errors);
    app_armor_profile(path.child("appArmorProfile"), context.app_armor_profile.as_deref(), errors);
    let groups = context.supplemental_groups_policy.as_deref();
    errors.optional_one_of(path.child("supplementalGroupsPolicy"), groups, &["Merge", "Strict"]);
    errors.optional_one_of(
        path.child("seLinuxChangePolicy"),
        context.se_linux_change_policy.as_deref(),
        &["Recursive"],
    );
}

pub(super) fn of_container(
    path: FieldPath<'_>,
    context: &SecurityContext,
    pod: &Surroundings<'_>,
    errors: &mut FieldErrors,
) {
    let privileged = context.privileged == Some(true);
    if privileged && !pod.policy.allow_privileged {
        errors.forbidden(path.child("privileged"), "disallowed by cluster policy");
    }
    unix_id(path.child("runAsUser"), context.run_as_user, errors);
    unix_id(path.child("runAsGroup"), context.run_as_group, errors);
    errors.optional_one_of(path.child("procMount"), context.proc_mount.as_deref(), &["Default", "Unmasked"]);
    if context.proc_mount.as_deref() == Some("Unmasked") && pod.spec.host_users != Some(false) {
        errors.invalid(path.child("procMount"), "Unmasked", "`hostUsers` must be false to use `Unmasked`");
    }
    seccomp_profile(path.child("seccompProfile"), context.seccomp_profile.as_deref(), errors);
    if context.allow_privilege_escalation == Some(false) {
        if privileged {
            errors.invalid(path, context, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true");
        }
        if context.capabilities.iter().flat_map(|it| &it.add).any(|capability| capability == "CAP_SYS_ADMIN") {
            let rule = "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN";
            errors.invalid(path, context, rule);
        }
    }
    windows::options(path.child("windowsOptions"), context.windows_options.as_deref(), errors);
    app_armor_profile(path.child("appArmorProfile"), context.app_armor_profile.as_deref(), errors);
}

/// A pod with a user namespace of its own shares no other namespace with the host, and none of its devices.
pub(super) fn user_namespace(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    const WHY: &str = "when `hostUsers` is false";
    if spec.host_users != Some(false) {
        return;
    }
    let shared = [("hostNetwork", spec.host_network), ("HostPID", spec.host_pid), ("HostIPC", spec.host_ipc)];
    errors.all_forbidden(path, &shared, WHY);
    each_container(path, spec, |path, container| {
        errors.all_forbidden(path, &[("volumeDevices", !container.volume_devices.is_empty())], WHY);
    });
}

fn unix_id(path: FieldPath<'_>, id: Option<i64>, errors: &mut FieldErrors) {
    if let Some(id) = id {
        errors.check(path, id, names::user_id(id));
    }
}

fn profile_type(profile: FieldPath<'_>, value: &str, field: &str, errors: &mut FieldErrors) {
    match value {
        "" => errors.required(profile.child("type"), format_args!("type is required when {field} is set")),
        _ => errors.one_of(profile.child("type"), value, PROFILE_TYPES),
    }
}

fn seccomp_profile(path: FieldPath<'_>, profile: Option<&SeccompProfile>, errors: &mut FieldErrors) {
    let Some(profile) = profile else { return };
    profile_type(path, &profile.type_, "seccompProfile", errors);
    let path = path.child("localhostProfile");
    match (profile.type_.as_str(), &profile.localhost_profile) {
        ("Localhost", Some(file)) => paths::local_descending(path, file, errors),
        ("Localhost", None) => errors.required(path, "must be set when seccomp type is Localhost"),
        (_, Some(_)) => errors.invalid(path, profile, "can only be set when seccomp type is Localhost"),
        (_, None) => {}
    }
}

pub(crate) fn app_armor_profile(path: FieldPath<'_>, profile: Option<&AppArmorProfile>, errors: &mut FieldErrors) {
    let Some(profile) = profile else { return };
    profile_type(path, &profile.type_, "appArmorProfile", errors);
    let path = path.child("localhostProfile");
    match (profile.type_.as_str(), profile.localhost_profile.as_deref()) {
        ("Localhost", None | Some("")) => errors.required(path, "must be set when AppArmor type is Localhost"),
        ("Localhost", Some(name)) => {
            if name.trim() != name {
                errors.invalid(path, name, "must not be padded with whitespace");
            }
            if name.len() > MAX_APP_ARMOR_NAME_BYTES {
                errors.too_long(path, MAX_APP_ARMOR_NAME_BYTES);
            }
        }
        ("RuntimeDefault" | "Unconfined", Some(name)) => {
            errors.invalid(path, name, "can only be set when AppArmor type is Localhost");
        }
        _ => {}
    }
}

fn sysctls(path: FieldPath<'_>, sysctls: &[Sysctl], spec: &PodSpec, errors: &mut FieldErrors) {
    const SYNTAX: &str = r"must have at most 253 characters and match regex ^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$";
    let mut seen = Seen::new();
    each(path, sysctls, |path, Sysctl { name, .. }| {
        let path = path.child("name");
        if !errors.non_empty(path, name) {
            return;
        }
        if name.len() > 253 || !name.split(['.', '/']).all(is_sysctl_segment) {
            errors.invalid(path, name, SYNTAX);
        } else if !seen.insert(name) {
            errors.duplicate(path, name);
        }
        if let Some(field) = shared_namespace(name, spec) {
            errors.invalid(path, name, format_args!("may not be specified when '{field}' is true"));
        }
    });
}

fn is_sysctl_segment(segment: &str) -> bool {
    let is_end = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    segment.starts_with(is_end) && segment.ends_with(is_end) && segment.chars().all(|c| is_end(c) || "-_".contains(c))
}

/// The field that puts the namespace of this sysctl in the host's hands, if one does.
fn shared_namespace(sysctl: &str, spec: &PodSpec) -> Option<&'static str> {
    const KERNEL_IPC: &[&str] =
        &["sem", "shm", "shmall", "shmmax", "shmmni", "shm_rmid_forced", "msg", "msgmax", "msgmnb", "msgmni"];
    // The first separator says whether dots or slashes part the name.
    let separator = sysctl.chars().find(|c| matches!(c, '.' | '/'))?;
    match sysctl.split_once(separator)? {
        ("net", _) if spec.host_network => Some("hostNetwork"),
        ("kernel", rest) if spec.host_ipc && KERNEL_IPC.contains(&rest) => Some("hostIPC"),
        ("fs", rest) if spec.host_ipc && rest.split_once(separator)?.0 == "mqueue" => Some("hostIPC"),
        _ => None,
    }
}

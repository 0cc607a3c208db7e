//! Windows options, host processes, and the fields that only one operating system has.

use keelson_api::core::v1::{PodSecurityContext, PodSpec, SecurityContext, WindowsSecurityContextOptions};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::{PodPolicy, each_container};
use crate::checks::fields::FieldChecks;

pub(super) fn options(path: FieldPath<'_>, options: Option<&WindowsSecurityContextOptions>, errors: &mut FieldErrors) {
    let Some(options) = options else { return };
    if let Some(name) = &options.gmsa_credential_spec_name {
        errors.format(path.child("gmsaCredentialSpecName"), name, names::dns1123_subdomain);
    }
    if let Some(spec) = &options.gmsa_credential_spec {
        let path = path.child("gmsaCredentialSpec");
        if spec.is_empty() {
            errors.invalid(path, spec, "gmsaCredentialSpec cannot be an empty string");
        } else if spec.len() > 64 * 1024 {
            errors.invalid(path, spec, "gmsaCredentialSpec size must be under 64 KiB");
        }
    }
    if let Some(name) = &options.run_as_user_name {
        errors.format(path.child("runAsUserName"), name, user_name);
    }
}

/// `user` or `domain\user`.
fn user_name(name: &str) -> Vec<String> {
    let (domain, user) = name.split_once('\\').map_or((None, name), |(domain, user)| (Some(domain), user));
    let of_the_whole = [
        (name.is_empty(), "cannot be an empty string"),
        (name.contains(|c: char| c.is_ascii_control()), "cannot contain control characters"),
        (user.contains('\\'), "cannot contain more than one backslash"),
    ];
    if let Some((_, rule)) = of_the_whole.iter().find(|(broken, _)| *broken) {
        return vec![format!("runAsUserName {rule}")];
    }
    let of_the_parts = [
        (domain.is_some_and(|domain| domain.len() >= 256), "Domain length must be under 256 characters"),
        (domain.is_some_and(|domain| !is_domain(domain)), "Domain doesn't match the NetBios nor the DNS format"),
        (user.is_empty(), "User cannot be empty"),
        (user.len() > 104, "User length must not be longer than 104 characters"),
        (!user.is_empty() && user.chars().all(|c| ". ".contains(c)), "User cannot contain only periods or spaces"),
        (
            user.contains(|c| r#""/:;|=,+*?<>@[]"#.contains(c)),
            r#"User cannot contain the following characters: "/\:;|=,+*?<>@[]"#,
        ),
    ];
    of_the_parts.iter().filter(|(broken, _)| *broken).map(|(_, rule)| format!("runAsUserName's {rule}")).collect()
}

fn is_domain(domain: &str) -> bool {
    let is_netbios = (1..=15).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains(|c| r#"/:*?"<>|"#.contains(c));
    is_netbios || domain.split('.').all(|label| names::dns1123_label(&label.to_ascii_lowercase()).is_empty())
}

/// Either all containers are processes of the host, or none is.
pub(super) fn host_process(path: FieldPath<'_>, spec: &PodSpec, policy: PodPolicy, errors: &mut FieldErrors) {
    let of_pod = spec.security_context.as_ref().and_then(|context| context.windows_options.as_ref()?.host_process);
    let (mut any, mut all) = (false, true);
    each_container(path, spec, |path, container| {
        let own =
            container.security_context.as_ref().and_then(|context| context.windows_options.as_ref()?.host_process);
        if let (Some(of_pod), Some(own)) = (of_pod, own)
            && of_pod != own
        {
            let rule = format_args!("pod hostProcess value must be identical if both are specified, was {of_pod}");
            errors.invalid(path.child("securityContext.windowsOptions.hostProcess"), own, rule);
        }
        let on_host = own.or(of_pod) == Some(true);
        (any, all) = (any || on_host, all && on_host);
    });
    if any && !all {
        let rule = "If pod contains any hostProcess containers then all containers must be HostProcess containers";
        errors.invalid(path, "", rule);
    }
    if any && !spec.host_network {
        let rule = "hostNetwork must be true if pod contains any hostProcess containers";
        errors.invalid(path.child("hostNetwork"), false, rule);
    }
    if any && !policy.allow_privileged {
        errors.forbidden(path, "hostProcess containers are disallowed by cluster policy");
    }
}

pub(super) fn operating_system(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    match spec.os.as_ref().map(|os| os.name.as_str()) {
        None => {}
        Some("") => errors.required(path.child("os.name"), ""),
        Some("linux") => no_windows_fields(path, spec, errors),
        Some("windows") => no_linux_fields(path, spec, errors),
        Some(other) => errors.not_supported(path.child("os"), other, &["linux", "windows"]),
    }
}

fn no_windows_fields(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    const FIELD: &str = "securityContext.windowsOptions";
    const WHY: &str = "windows options cannot be set for a linux pod";
    let is_set = spec.security_context.as_ref().is_some_and(|context| context.windows_options.is_some());
    errors.all_forbidden(path, &[(FIELD, is_set)], WHY);
    each_container(path, spec, |path, container| {
        let is_set = container.security_context.as_ref().is_some_and(|context| context.windows_options.is_some());
        errors.all_forbidden(path, &[(FIELD, is_set)], WHY);
    });
}

fn no_linux_fields(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    const WHY: &str = "cannot be set for a windows pod";
    let namespaces = [
        ("hostUsers", spec.host_users.is_some()),
        ("hostPID", spec.host_pid),
        ("hostIPC", spec.host_ipc),
        ("shareProcessNamespace", spec.share_process_namespace.is_some()),
    ];
    errors.all_forbidden(path, &namespaces, WHY);
    if let Some(context) = &spec.security_context {
        errors.all_forbidden(path.child("securityContext"), &linux_fields_of_pod(context), WHY);
    }
    each_container(path, spec, |path, container| {
        if let Some(context) = &container.security_context {
            errors.all_forbidden(path.child("securityContext"), &linux_fields_of_container(context), WHY);
        }
    });
}

fn linux_fields_of_pod(context: &PodSecurityContext) -> [(&'static str, bool); 11] {
    [
        ("appArmorProfile", context.app_armor_profile.is_some()),
        ("seLinuxOptions", context.se_linux_options.is_some()),
        ("seccompProfile", context.seccomp_profile.is_some()),
        ("fsGroup", context.fs_group.is_some()),
        ("fsGroupChangePolicy", context.fs_group_change_policy.is_some()),
        ("sysctls", !context.sysctls.is_empty()),
        ("runAsUser", context.run_as_user.is_some()),
        ("runAsGroup", context.run_as_group.is_some()),
        ("supplementalGroups", !context.supplemental_groups.is_empty()),
        ("supplementalGroupsPolicy", context.supplemental_groups_policy.is_some()),
        ("seLinuxChangePolicy", context.se_linux_change_policy.is_some()),
    ]
}

fn linux_fields_of_container(context: &SecurityContext) -> [(&'static str, bool); 10] {
    [
        ("appArmorProfile", context.app_armor_profile.is_some()),
        ("seLinuxOptions", context.se_linux_options.is_some()),
        ("seccompProfile", context.seccomp_profile.is_some()),
        ("capabilities", context.capabilities.is_some()),
        ("readOnlyRootFilesystem", context.read_only_root_filesystem.is_some()),
        ("privileged", context.privileged.is_some()),
        ("allowPrivilegeEscalation", context.allow_privilege_escalation.is_some()),
        ("procMount", context.proc_mount.is_some()),
        ("runAsUser", context.run_as_user.is_some()),
        ("runAsGroup", context.run_as_group.is_some()),
    ]
}

//! Whether a pod that has a policy's defaults keeps to that policy.

use std::collections::BTreeSet;

use keelson_api::core::v1::{Container, Pod, PodSecurityContext, SELinuxOptions, SecurityContext, Volume};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::reflect::Node;
use keelson_removed_api::policy::v1beta1::{IDRange, PodSecurityPolicy, PodSecurityPolicySpec as Rules};

use super::{MAY_RUN_AS, MUST_RUN_AS, NON_ROOT, profiles};
use crate::checks::lists::each;
use crate::core::pod::spec::each_container;

const SPEC: FieldPath<'_> = FieldPath::root("spec");
const SAFE_SYSCTLS: [&str; 5] = [
    "kernel.shm_rmid_forced",
    "net.ipv4.ip_local_port_range",
    "net.ipv4.ip_unprivileged_port_start",
    "net.ipv4.ping_group_range",
    "net.ipv4.tcp_syncookies",
];

/// Adds the pod's faults to `errors`, and tells whether it has none.
pub(super) fn allows(policy: &PodSecurityPolicy, pod: &Pod, errors: &mut FieldErrors) -> bool {
    let (rules, before) = (&policy.spec, errors.len());
    let shared = pod.spec.security_context.clone().unwrap_or_default();
    whole_pod(rules, pod, &shared, errors);
    let mut read_only = BTreeSet::new();
    each(SPEC.child("volumes"), &pod.spec.volumes, |path, it| read_only.extend(volume(path, rules, it, errors)));
    each_container(SPEC, &pod.spec, |path, container| {
        let (context, own) = (path.child("securityContext"), container.security_context.clone().unwrap_or_default());
        identity(context, rules, &shared, &own, errors);
        privileges(context, rules, &own, errors);
        profiles::check(context, policy, pod, container, errors);
        host_access(path, rules, container, &read_only, errors);
    });
    errors.len() == before
}

fn lists(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed == "*" || listed == name)
}

/// A pattern is a name, or the start of one followed by `*`.
pub(super) fn covers_sysctl(pattern: &str, name: &str) -> bool {
    // A name may be written with slashes.
    let [pattern, name] = [pattern, name].map(|text| text.replace('/', "."));
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

fn whole_pod(rules: &Rules, pod: &Pod, shared: &PodSecurityContext, errors: &mut FieldErrors) {
    let (path, spec) = (SPEC.child("securityContext"), &pod.spec);
    ids(path.child("fsGroup"), shared.fs_group.as_slice(), &rules.fs_group.rule, &rules.fs_group.ranges, errors);
    let groups = &rules.supplemental_groups;
    ids(path.child("supplementalGroups"), &shared.supplemental_groups, &groups.rule, &groups.ranges, errors);
    se_linux(path, rules, shared.se_linux_options.as_deref(), errors);
    for (field, is_used, is_allowed, why) in [
        ("hostNetwork", spec.host_network, rules.host_network, "Host network is not allowed to be used"),
        ("hostPID", spec.host_pid, rules.host_pid, "Host PID is not allowed to be used"),
        ("hostIPC", spec.host_ipc, rules.host_ipc, "Host IPC is not allowed to be used"),
    ] {
        if is_used && !is_allowed {
            errors.invalid(path.child(field), true, why);
        }
    }
    each(path.child("sysctls"), &shared.sysctls, |path, sysctl| {
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| covers_sysctl(pattern, &sysctl.name));
        if is_in(&rules.forbidden_sysctls)
            || !SAFE_SYSCTLS.contains(&&*sysctl.name) && !is_in(&rules.allowed_unsafe_sysctls)
        {
            errors.forbidden(path, format_args!("sysctl {:?} is not allowed", sysctl.name));
        }
    });
    if let (Some(name), Some(classes)) = (&spec.runtime_class_name, &rules.runtime_class)
        && !lists(&classes.allowed_runtime_class_names, name)
    {
        errors.invalid(SPEC.child("runtimeClassName"), name, "is not allowed to be used");
    }
}

fn ids(path: FieldPath<'_>, ids: &[i64], rule: &str, ranges: &[IDRange], errors: &mut FieldErrors) {
    let is_inside = |id: &i64| ranges.iter().any(|range| (range.min..=range.max).contains(id));
    if rule == MUST_RUN_AS && ids.is_empty() || matches!(rule, MUST_RUN_AS | MAY_RUN_AS) && !ids.iter().all(is_inside) {
        let ranges: Vec<_> = ranges.iter().map(|range| format!("{{{} {}}}", range.min, range.max)).collect();
        errors.invalid(path, ids, format_args!("must be in the ranges: [{}]", ranges.join(" ")));
    }
}

fn se_linux(parent: FieldPath<'_>, rules: &Rules, options: Option<&SELinuxOptions>, errors: &mut FieldErrors) {
    // The order of a level's categories does not matter.
    fn meaning(options: &SELinuxOptions) -> impl PartialEq {
        let (sensitivity, categories) = options.level.split_once(':').unwrap_or((&options.level, ""));
        (&options.user, &options.role, &options.type_, sensitivity, BTreeSet::from_iter(categories.split(',')))
    }
    let wanted = rules.se_linux.se_linux_options.as_deref();
    if rules.se_linux.rule == MUST_RUN_AS && (wanted.is_none() || options.map(meaning) != wanted.map(meaning)) {
        errors.invalid(parent.child("seLinuxOptions"), options, "must be those of the policy");
    }
}

/// A container's own setting counts before its pod's.
fn identity(
    path: FieldPath<'_>,
    rules: &Rules,
    shared: &PodSecurityContext,
    own: &SecurityContext,
    errors: &mut FieldErrors,
) {
    let (user, users) = (own.run_as_user.or(shared.run_as_user), &rules.run_as_user);
    ids(path.child("runAsUser"), user.as_slice(), &users.rule, &users.ranges, errors);
    if users.rule == NON_ROOT && own.run_as_non_root.or(shared.run_as_non_root) == Some(false) {
        errors.invalid(path.child("runAsNonRoot"), false, "must be true");
    } else if users.rule == NON_ROOT && user == Some(0) {
        errors.invalid(path.child("runAsUser"), 0, "running with the root UID is forbidden");
    }
    if let Some(groups) = &rules.run_as_group {
        let group = own.run_as_group.or(shared.run_as_group);
        ids(path.child("runAsGroup"), group.as_slice(), &groups.rule, &groups.ranges, errors);
    }
    if own.se_linux_options.is_some() {
        se_linux(path, rules, own.se_linux_options.as_deref(), errors);
    }
}

fn privileges(path: FieldPath<'_>, rules: &Rules, own: &SecurityContext, errors: &mut FieldErrors) {
    if own.privileged == Some(true) && !rules.privileged {
        errors.invalid(path.child("privileged"), true, "Privileged containers are not allowed");
    }
    if own.allow_privilege_escalation == Some(true) && rules.allow_privilege_escalation == Some(false) {
        let why = "Allowing privilege escalation for containers is not allowed";
        errors.invalid(path.child("allowPrivilegeEscalation"), true, why);
    }
    if own.read_only_root_filesystem == Some(false) && rules.read_only_root_filesystem {
        errors.invalid(path.child("readOnlyRootFilesystem"), false, "ReadOnlyRootFilesystem must be set to true");
    }
    let (mount, mounts) = (own.proc_mount.as_deref().unwrap_or("Default"), &rules.allowed_proc_mount_types);
    if !(lists(mounts, mount) || mounts.is_empty() && mount == "Default") {
        errors.invalid(path.child("procMount"), mount, "ProcMountType is not allowed");
    }
    for added in own.capabilities.iter().flat_map(|capabilities| &capabilities.add) {
        if !lists(&rules.allowed_capabilities, added) && !rules.default_add_capabilities.contains(added) {
            errors.invalid(path.child("capabilities.add"), added, "capability may not be added");
        }
    }
}

fn host_access(
    path: FieldPath<'_>,
    rules: &Rules,
    container: &Container,
    read_only: &BTreeSet<&str>,
    errors: &mut FieldErrors,
) {
    for port in container.ports.iter().map(|port| port.host_port).filter(|port| *port > 0) {
        if !rules.host_ports.iter().any(|range| (range.min..=range.max).contains(&port)) {
            errors.invalid(path.child("hostPort"), port, format_args!("Host port {port} is not allowed to be used"));
        }
    }
    each(path.child("volumeMounts"), &container.volume_mounts, |path, mount| {
        if !mount.read_only && read_only.contains(mount.name.as_str()) {
            errors.invalid(path.child("readOnly"), false, "must be read-only");
        }
    });
}

/// Returns the volume's name if it may only be mounted read-only.
fn volume<'a>(path: FieldPath<'_>, rules: &Rules, volume: &'a Volume, errors: &mut FieldErrors) -> Option<&'a str> {
    let source = &volume.volume_source;
    let Node::Map(types) = Node::of(source) else { return None };
    for type_ in types.iter().map(|(field, _)| if field == "cephfs" { "cephFS" } else { field }) {
        // The token of a service account was once a secret, which is what policies allow.
        let stands_for_secret = type_ == "projected" && is_account_token(volume) && lists(&rules.volumes, "secret");
        if !lists(&rules.volumes, type_) && !stands_for_secret {
            errors.invalid(path, type_, format_args!("{type_} volumes are not allowed to be used"));
        }
    }
    let (flex, csi) = (&rules.allowed_flex_volumes, &rules.allowed_csi_drivers);
    if let Some(used) = source.flex_volume.as_ref().filter(|_| !flex.is_empty())
        && flex.iter().all(|allowed| allowed.driver != used.driver)
    {
        errors.invalid(path.child("driver"), &used.driver, "Flexvolume driver is not allowed to be used");
    }
    if let Some(used) = source.csi.as_ref().filter(|_| !csi.is_empty())
        && csi.iter().all(|allowed| allowed.name != used.driver)
    {
        errors.invalid(path.child("csi.driver"), &used.driver, "Inline CSI driver is not allowed to be used");
    }
    let used = &source.host_path.as_ref().filter(|_| !rules.allowed_host_paths.is_empty())?.path;
    let is_below = |prefix: &str| {
        used.strip_prefix(prefix.trim_end_matches('/')).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let allowing = rules.allowed_host_paths.iter().filter(|allowed| is_below(&allowed.path_prefix));
    let is_read_only = allowing.map(|allowed| allowed.read_only).min();
    if is_read_only.is_none() {
        errors.invalid(path.child("hostPath.pathPrefix"), used, "is not allowed to be used");
    }
    is_read_only?.then_some(&volume.name)
}

/// Whether it projects only what the ServiceAccount plugin does.
fn is_account_token(volume: &Volume) -> bool {
    volume.volume_source.projected.iter().flat_map(|projected| &projected.sources).all(|source| {
        let mut fields = source.downward_api.iter().flat_map(|api| &api.items).map(|item| item.field_ref.as_ref());
        source.service_account_token.as_ref().is_some_and(|token| token.audience.is_empty())
            || source.config_map.as_ref().is_some_and(|map| map.local_object_reference.name == "kube-root-ca.crt")
            || source.downward_api.is_some()
                && fields.all(|it| it.is_some_and(|it| it.field_path == "metadata.namespace"))
    })
}

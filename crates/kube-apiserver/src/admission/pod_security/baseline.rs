//! The controls of the baseline standard, which bar the known ways out of a container.

use std::collections::BTreeSet;

use keelson_api::core::v1::Container;
use keelson_apimachinery::go_format::quote;

use super::subject::{Subject, Violation, gather, named, plural, quoted, violation};

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// With the minor release since which each is allowed.
const SAFE_SYSCTLS: [(&str, u64); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];

/// With the minor release since which each is allowed.
const SE_LINUX_TYPES: [(&str, u64); 5] =
    [("", 0), ("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

fn is_listed(pod: Subject<'_>, allowed: &[(&str, u64)], value: &str) -> bool {
    allowed.iter().any(|&(name, minor)| name == value && pod.since(minor))
}

fn is_unconfined(profile_type: &&String) -> bool {
    !matches!(profile_type.as_str(), "RuntimeDefault" | "Localhost")
}

pub(super) fn app_armor(pod: Subject<'_>) -> Option<Violation> {
    let mut types = BTreeSet::new();
    let setters = pod.setters_where(|it| gather(&mut types, it.app_armor.map(|it| &it.type_).filter(is_unconfined)));
    let mut setters = Vec::from_iter(setters.any().map(|setters| setters.to_string()));
    let annotations: Vec<_> = (pod.metadata.annotations.iter())
        .filter(|(key, _)| key.starts_with("container.apparmor.security.beta.kubernetes.io/"))
        .filter(|(_, value)| !matches!(value.as_str(), "" | "runtime/default") && !value.starts_with("localhost/"))
        .map(|(key, value)| format!("{key}={}", quote(value)))
        .collect();
    if !annotations.is_empty() {
        setters.push(plural("annotation", annotations.len()));
    }
    let reason = match types.len() + annotations.len() {
        0 => return None,
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    };
    let values = quoted(types.into_iter().chain(&annotations));
    violation(reason, format!("{} must not set AppArmor profile type to {values}", setters.join(" and ")))
}

/// Says which containers add capabilities that are not `allowed`.
pub(super) fn added_capabilities(pod: Subject<'_>, allowed: &[&str]) -> Option<String> {
    let mut added = BTreeSet::new();
    let containers = pod.containers_where(|context| {
        let names = context.and_then(|context| context.capabilities.as_ref()).into_iter().flat_map(|it| &it.add);
        gather(&mut added, names.filter(|name| !allowed.contains(&name.as_str())))
    });
    Some(format!("{} must not include {} in securityContext.capabilities.add", containers.any()?, quoted(added)))
}

pub(super) fn capabilities(pod: Subject<'_>) -> Option<Violation> {
    violation("non-default capabilities", added_capabilities(pod, &DEFAULT_CAPABILITIES)?)
}

pub(super) fn host_namespaces(Subject { spec, .. }: Subject<'_>) -> Option<Violation> {
    let shared =
        [("hostNetwork=true", spec.host_network), ("hostPID=true", spec.host_pid), ("hostIPC=true", spec.host_ipc)];
    let shared: Vec<_> = shared.into_iter().filter_map(|(setting, is_set)| is_set.then_some(setting)).collect();
    violation("host namespaces", shared.join(", ")).filter(|_| !shared.is_empty())
}

pub(super) fn host_paths(pod: Subject<'_>) -> Option<Violation> {
    let volumes = pod.spec.volumes.iter().filter(|volume| volume.volume_source.host_path.is_some());
    let volumes: Vec<_> = volumes.map(|volume| &volume.name).collect();
    violation("hostPath volumes", named("volume", &volumes)).filter(|_| !volumes.is_empty())
}

pub(super) fn host_ports(pod: Subject<'_>) -> Option<Violation> {
    let (containers, ports) = pod.containers_with(|container| {
        container.ports.iter().filter(|port| port.host_port != 0).map(|port| port.host_port.to_string()).collect()
    });
    let (containers, noun) = (containers.any()?, plural("hostPort", ports.len()));
    violation("hostPort", format!("{containers} {} {noun} {}", containers.verb(), Vec::from_iter(ports).join(", ")))
}

pub(super) fn probe_hosts(pod: Subject<'_>) -> Option<Violation> {
    const REASON: &str = "probe or lifecycle host";
    let (containers, hosts) = pod.containers_with(contacted_hosts);
    let containers = containers.any().filter(|_| pod.since(34))?;
    violation(REASON, format!("{containers} {} {}", containers.verb(), named(REASON, hosts)))
}

fn contacted_hosts(container: &Container) -> Vec<String> {
    let probes = [&container.liveness_probe, &container.readiness_probe, &container.startup_probe];
    let probes =
        probes.into_iter().flatten().map(|probe| (&probe.probe_handler.http_get, &probe.probe_handler.tcp_socket));
    let hooks = container.lifecycle.iter().flat_map(|lifecycle| [&lifecycle.post_start, &lifecycle.pre_stop]).flatten();
    (probes.chain(hooks.map(|hook| (&hook.http_get, &hook.tcp_socket))))
        .flat_map(|(http, tcp)| http.iter().map(|http| &http.host).chain(tcp.iter().map(|tcp| &tcp.host)))
        .filter(|host| !host.is_empty())
        .cloned()
        .collect()
}

pub(super) fn privileged(pod: Subject<'_>) -> Option<Violation> {
    let containers = pod.containers_where(|context| context.is_some_and(|it| it.privileged == Some(true))).any()?;
    violation("privileged", format!("{containers} must not set securityContext.privileged=true"))
}

pub(super) fn proc_mount(pod: Subject<'_>) -> Option<Violation> {
    let mut types = BTreeSet::new();
    let containers = pod.containers_where(|context| {
        gather(&mut types, context.and_then(|it| it.proc_mount.as_deref()).filter(|type_| *type_ != "Default"))
    });
    violation("procMount", format!("{} must not set securityContext.procMount to {}", containers.any()?, quoted(types)))
}

pub(super) fn se_linux(pod: Subject<'_>) -> Option<Violation> {
    let (mut types, mut has_user, mut has_role) = (BTreeSet::new(), false, false);
    let setters = pod.setters_where(|settings| {
        let Some(options) = settings.se_linux else { return false };
        has_user |= !options.user.is_empty();
        has_role |= !options.role.is_empty();
        let type_ = Some(&options.type_).filter(|type_| !is_listed(pod, &SE_LINUX_TYPES, type_));
        gather(&mut types, type_) || !options.user.is_empty() || !options.role.is_empty()
    });
    let setters = setters.any()?;
    let faults = [
        (!types.is_empty(), &*named("type", &types)),
        (has_user, "user may not be set"),
        (has_role, "role may not be set"),
    ]
    .into_iter()
    .filter_map(|(is_found, fault)| is_found.then_some(fault))
    .collect::<Vec<_>>()
    .join("; ");
    violation("seLinuxOptions", format!("{setters} set forbidden securityContext.seLinuxOptions: {faults}"))
}

pub(super) fn seccomp(pod: Subject<'_>) -> Option<Violation> {
    if !pod.since(19) {
        return seccomp_annotations(pod);
    }
    let mut types = BTreeSet::new();
    let setters =
        pod.setters_where(|it| gather(&mut types, it.seccomp.map(|it| &it.type_).filter(is_unconfined))).any()?;
    violation(
        "seccompProfile",
        format!("{setters} must not set securityContext.seccompProfile.type to {}", quoted(types)),
    )
}

fn seccomp_annotations(pod: Subject<'_>) -> Option<Violation> {
    let keys = pod.contexts().map(|(name, _)| format!("container.seccomp.security.alpha.kubernetes.io/{name}"));
    let forbidden: BTreeSet<_> = (keys.chain(["seccomp.security.alpha.kubernetes.io/pod".to_owned()]))
        .filter_map(|key| pod.metadata.annotations.get_key_value(&key))
        .filter(|(_, value)| {
            !matches!(value.as_str(), "runtime/default" | "docker/default") && !value.starts_with("localhost/")
        })
        .map(|(key, value)| format!("{key}={}", quote(value)))
        .collect();
    let forbidden = Vec::from_iter(forbidden);
    let detail = format!("forbidden {} {}", plural("annotation", forbidden.len()), forbidden.join(", "));
    violation("seccompProfile", detail).filter(|_| !forbidden.is_empty())
}

pub(super) fn sysctls(pod: Subject<'_>) -> Option<Violation> {
    let names = pod.spec.security_context.as_ref()?.sysctls.iter().map(|sysctl| sysctl.name.as_str());
    let forbidden: Vec<_> = names.filter(|name| !is_listed(pod, &SAFE_SYSCTLS, name)).collect();
    violation("forbidden sysctls", forbidden.join(", ")).filter(|_| !forbidden.is_empty())
}

pub(super) fn host_process(pod: Subject<'_>) -> Option<Violation> {
    let setters = pod.setters_where(|it| it.windows.is_some_and(|options| options.host_process == Some(true))).any()?;
    violation("hostProcess", format!("{setters} must not set securityContext.windowsOptions.hostProcess=true"))
}

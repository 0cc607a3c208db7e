//! Which controls make up each standard, in the order in which their violations are reported.

use keelson_api::core::v1::PodSpec;
use keelson_apimachinery::meta::ObjectMeta;

use super::policy::{Level, Standard};
use super::subject::{Subject, Violation};
use super::{baseline, restricted};

type Control = fn(Subject<'_>) -> Option<Violation>;

/// With the minor release, if any, since which a restricted control takes each one's place.
const BASELINE: [(Control, Option<u64>); 12] = [
    (baseline::app_armor, None),
    (baseline::capabilities, Some(22)),
    (baseline::host_namespaces, None),
    (baseline::host_paths, Some(0)),
    (baseline::host_ports, None),
    (baseline::probe_hosts, None),
    (baseline::privileged, None),
    (baseline::proc_mount, None),
    (baseline::se_linux, None),
    (baseline::seccomp, Some(19)),
    (baseline::sysctls, None),
    (baseline::host_process, None),
];

const RESTRICTED: [Control; 6] = [
    restricted::privilege_escalation,
    restricted::capabilities,
    restricted::volumes,
    restricted::non_root,
    restricted::root_user,
    restricted::seccomp,
];

pub(super) fn violations(standard: Standard, metadata: &ObjectMeta, spec: &PodSpec) -> Vec<Violation> {
    let pod = Subject { metadata, spec, version: standard.version };
    match standard.level {
        Level::Privileged => Vec::new(),
        Level::Baseline => BASELINE.iter().filter_map(|(control, _)| control(pod)).collect(),
        Level::Restricted => {
            let kept = BASELINE.iter().filter(|(_, replaced)| !replaced.is_some_and(|minor| pod.since(minor)));
            kept.map(|(control, _)| control).chain(&RESTRICTED).filter_map(|control| control(pod)).collect()
        }
    }
}

/// What to say of a pod that does not meet `standard`: `PodSecurity "baseline:latest": reason (detail), ...`.
pub(super) fn report(standard: Standard, metadata: &ObjectMeta, spec: &PodSpec) -> Option<String> {
    let found = violations(standard, metadata, spec);
    let found: Vec<_> = found.iter().map(|Violation { reason, detail }| format!("{reason} ({detail})")).collect();
    (!found.is_empty()).then(|| format!("PodSecurity \"{standard}\": {}", found.join(", ")))
}

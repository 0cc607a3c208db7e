//! How pods count against a quota.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use keelson_api::core::v1::{Pod, PodAffinityTerm, PodSpec};

use super::consumer::Scope;
use crate::admission::pod_resources::{Side, held};
use crate::checks::resources::{ResourceList, is_cpu_or_memory, is_extended, is_huge_pages, is_native};

fn is_compute(name: &str) -> bool {
    is_cpu_or_memory(name) || name == "ephemeral-storage"
}

/// Splits the name of a quota's entry into the list and the resource that it limits.
fn limited(name: &str) -> (Side, &str) {
    match name.strip_prefix("limits.") {
        Some(resource) => (Side::Limits, resource),
        None => (Side::Requests, name.strip_prefix("requests.").unwrap_or(name)),
    }
}

pub(super) fn is_tracked(name: &str) -> bool {
    match limited(name) {
        (Side::Limits, resource) => is_compute(resource),
        (Side::Requests, resource) => {
            name == "pods" || is_compute(resource) || is_huge_pages(resource) || (name != resource && !is_native(name))
        }
    }
}

pub(super) fn usage(pod: &Pod, now: Timestamp) -> ResourceList {
    if has_ended(pod, now) {
        return ResourceList::new();
    }
    let mut usage = ResourceList::from([("pods".into(), 1.into())]);
    for (name, amount) in held(pod, Side::Requests) {
        let is_standard = is_compute(&name) || is_huge_pages(&name);
        if is_standard || is_extended(&name) {
            usage.insert(format!("requests.{name}"), amount.clone());
        }
        if is_standard {
            usage.insert(name, amount);
        }
    }
    let limits = held(pod, Side::Limits).into_iter().filter(|(name, _)| is_compute(name));
    usage.extend(limits.map(|(name, amount)| (format!("limits.{name}"), amount)));
    usage
}

/// A pod on a lost node may linger past its grace period, and must not keep its replacement out.
fn has_ended(pod: &Pod, now: Timestamp) -> bool {
    let deletion = pod.metadata.deletion_timestamp.zip(pod.metadata.deletion_grace_period_seconds);
    matches!(pod.status.phase.as_str(), "Succeeded" | "Failed")
        || deletion.is_some_and(|(at, grace)| now.duration_since(at.timestamp()) > SignedDuration::from_secs(grace))
}

/// A quota on CPU or memory would be evaded by a container that names no amount.
pub(super) fn require_amounts(pod: &Pod, tracked: &[&str]) -> Result<(), String> {
    let mut whole_pod = pod.spec.resources.iter().flat_map(|it| it.requests.keys().chain(it.limits.keys()));
    if whole_pod.any(|name| is_cpu_or_memory(name) || is_huge_pages(name)) {
        return Ok(());
    }
    let mut missing = BTreeMap::<_, Vec<_>>::new();
    for name in tracked.iter().filter(|name| is_cpu_or_memory(limited(name).1)) {
        let (side, resource) = limited(name);
        for container in pod.spec.containers.iter().chain(&pod.spec.init_containers) {
            if !side.of(&container.resources).contains_key(resource) {
                missing.entry(name).or_default().push(container.name.as_str());
            }
        }
    }
    missing.values_mut().for_each(|containers| containers.sort_unstable());
    let missing: Vec<_> =
        missing.iter().map(|(name, containers)| format!("{name} for: {}", containers.join(","))).collect();
    if missing.is_empty() { Ok(()) } else { Err(format!("must specify {}", missing.join("; "))) }
}

pub(super) fn is_in_scope(pod: &Pod, scope: Scope<'_>) -> bool {
    match scope.name {
        "Terminating" => is_terminating(pod),
        "NotTerminating" => !is_terminating(pod),
        "BestEffort" => is_best_effort(pod),
        "NotBestEffort" => !is_best_effort(pod),
        "PriorityClass" => scope.selects([pod.spec.priority_class_name.as_str()]),
        "CrossNamespacePodAffinity" => {
            affinity_terms(&pod.spec).any(|term| !term.namespaces.is_empty() || term.namespace_selector.is_some())
        }
        _ => false,
    }
}

pub(super) fn is_terminating(pod: &Pod) -> bool {
    pod.spec.active_deadline_seconds.is_some()
}

/// The server has set the class by the time that a pod is validated.
fn is_best_effort(pod: &Pod) -> bool {
    pod.status.qos_class == "BestEffort"
}

fn affinity_terms(spec: &PodSpec) -> impl Iterator<Item = &PodAffinityTerm> {
    let together = spec.affinity.iter().flat_map(|affinity| &affinity.pod_affinity).map(|it| {
        (
            &it.required_during_scheduling_ignored_during_execution,
            &it.preferred_during_scheduling_ignored_during_execution,
        )
    });
    let apart = spec.affinity.iter().flat_map(|affinity| &affinity.pod_anti_affinity).map(|it| {
        (
            &it.required_during_scheduling_ignored_during_execution,
            &it.preferred_during_scheduling_ignored_during_execution,
        )
    });
    let all = together.chain(apart);
    all.flat_map(|(required, preferred)| required.iter().chain(preferred.iter().map(|it| &it.pod_affinity_term)))
}

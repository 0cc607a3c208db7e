//! `pods/status`.

use std::collections::{HashMap, VecDeque};

use keelson_api::core::v1::{ContainerStatus, Pod, PodStatus};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apimachinery::reflect::Described;
use keelson_apiserver::Context;
use keelson_apiserver::registry::{ResetFields, Strategy};

use super::strategy::validate_annotations;
use super::{gates, spec};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

const STATUS: FieldPath<'_> = FieldPath::root("status");

pub(super) struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = Pod;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec", "metadata.deletionTimestamp", "metadata.ownerReferences"])
    }

    fn prepare_update(&self, new: &mut Pod, old: &Pod, _: &Context) {
        if !new.spec.is_identical(&old.spec) {
            new.spec.clone_from(&old.spec);
        }
        new.metadata.deletion_timestamp = old.metadata.deletion_timestamp;
        new.metadata.owner_references.clone_from(&old.metadata.owner_references);
        keep_what_old_kubelets_omit(&mut new.status, &old.status);
        gates::drop_disabled_status(&mut new.status, &old.status);
    }

    fn validate(&self, new: &Pod, old: Option<&Pod>, _: &Context, errors: &mut FieldErrors) {
        validate_annotations(new, old, errors);
        let (status, Some(old)) = (&new.status, old) else { return };
        each(STATUS.child("conditions"), &status.conditions, |path, condition| {
            observed_generation(path, condition.observed_generation, errors);
            errors.format(path.child("Type"), &condition.type_, names::qualified_name);
        });
        if status.nominated_node_name != old.status.nominated_node_name {
            errors.optional_format(
                STATUS.child("nominatedNodeName"),
                &status.nominated_node_name,
                names::dns1123_subdomain,
            );
        }
        observed_generation(STATUS, status.observed_generation, errors);
        errors.unchanged(STATUS.child("qosClass"), &status.qos_class, &old.status.qos_class);
        containers(new, &old.status, errors);
        claims(new, errors);
        addresses(STATUS.child("podIPs"), &status.pod_ips, |it| &it.ip, errors);
        if let Some(first) = status.host_ips.first().filter(|first| first.ip != status.host_ip) {
            errors.invalid(STATUS.child("hostIPs[0].ip"), &first.ip, "must be equal to `hostIP`");
        }
        addresses(STATUS.child("hostIPs"), &status.host_ips, |it| &it.ip, errors);
    }

    fn warn(&self, new: &Pod, _: Option<&Pod>, context: &Context) {
        let warn = |path: FieldPath<'_>, ip| context.warn_all(names::ip_warnings(path.child("ip"), ip));
        each(STATUS.child("podIPs"), &new.status.pod_ips, |path, address| warn(path, &address.ip));
        each(STATUS.child("hostIPs"), &new.status.host_ips, |path, address| warn(path, &address.ip));
    }
}

fn keep_what_old_kubelets_omit(new: &mut PodStatus, old: &PodStatus) {
    if new.qos_class.is_empty() {
        new.qos_class.clone_from(&old.qos_class);
    }
    if new.observed_generation == 0 {
        new.observed_generation = old.observed_generation;
    }
    if new.conditions.iter().all(|condition| condition.observed_generation != 0) {
        return;
    }
    // A type may repeat, and then its conditions pair up in order.
    let mut generations: HashMap<&str, VecDeque<i64>> = HashMap::new();
    for condition in &old.conditions {
        generations.entry(&condition.type_).or_default().push_back(condition.observed_generation);
    }
    for condition in &mut new.conditions {
        let before = generations.get_mut(condition.type_.as_str()).and_then(VecDeque::pop_front);
        if condition.observed_generation == 0 {
            condition.observed_generation = before.unwrap_or(0);
        }
    }
}

fn observed_generation(parent: FieldPath<'_>, generation: i64, errors: &mut FieldErrors) {
    if generation < 0 {
        errors.invalid(parent.child("observedGeneration"), generation, "must be a non-negative integer");
    }
}

fn containers(pod: &Pod, old: &PodStatus, errors: &mut FieldErrors) {
    let (new, policy) = (&pod.status, pod.spec.restart_policy.as_str());
    let sidecars: Seen<_> = pod.spec.init_containers.iter().filter(|it| it.is_sidecar()).map(|it| &it.name).collect();
    for (field, new, old, policy, restarting) in [
        ("containerStatuses", &new.container_statuses, &old.container_statuses, policy, None),
        ("initContainerStatuses", &new.init_container_statuses, &old.init_container_statuses, policy, Some(&sidecars)),
        (
            "ephemeralContainerStatuses",
            &new.ephemeral_container_statuses,
            &old.ephemeral_container_statuses,
            "Never",
            None,
        ),
    ] {
        let alive: Seen<_> = new.iter().filter(|it| it.state.terminated.is_none()).map(|it| &it.name).collect();
        each(STATUS.child(field), old, |path, ContainerStatus { name, state, .. }| {
            let Some(end) = &state.terminated else { return };
            let may_restart = policy == "Always"
                || (policy == "OnFailure" && end.exit_code != 0)
                || restarting.is_some_and(|names| names.contains(&name));
            if !may_restart && alive.contains(&name) {
                errors.forbidden(path.child("state"), "may not be transitioned to non-terminated state");
            }
        });
        each(STATUS.child(field), new, |path, status| linux_user(path.child("user.linux"), status, pod, errors));
    }
}

fn linux_user(path: FieldPath<'_>, status: &ContainerStatus, pod: &Pod, errors: &mut FieldErrors) {
    let Some(user) = status.user.as_ref().and_then(|user| user.linux.as_ref()) else { return };
    if spec::is_windows(&pod.spec) {
        return errors.forbidden(path, "cannot be set for a windows pod");
    }
    errors.check(path.child("uid"), user.uid, names::user_id(user.uid));
    errors.check(path.child("gid"), user.gid, names::group_id(user.gid));
    each(path.child("supplementalGroups"), &user.supplemental_groups, |path, id| {
        errors.check(path, id, names::group_id(*id));
    });
}

fn claims(pod: &Pod, errors: &mut FieldErrors) {
    let declared: Seen<_> = pod.spec.resource_claims.iter().map(|claim| &claim.name).collect();
    let mut reported = Seen::new();
    each(STATUS.child("resourceClaimStatuses"), &pod.status.resource_claim_statuses, |path, status| {
        let path = path.child("name");
        if !declared.contains(&&status.name) {
            errors.invalid(path, &status.name, "must match the name of an entry in `spec.resourceClaims`");
        }
        if !reported.insert(&status.name) {
            errors.duplicate(path, &status.name);
        }
        if let Some(claim) = &status.resource_claim_name {
            errors.format(path, claim, names::dns1123_subdomain);
        }
    });
}

/// One address, or one of each family.
fn addresses<T>(path: FieldPath<'_>, items: &[T], address: fn(&T) -> &str, errors: &mut FieldErrors) {
    each(path, items, |path, item| errors.format(path, address(item), names::legacy_ip));
    let is_ipv4 = |item| names::parse_legacy_ip(address(item)).map(|ip| ip.is_ipv4());
    match items {
        [] | [_] => return,
        [a, b] if is_ipv4(a).zip(is_ipv4(b)).is_some_and(|(a, b)| a != b) => return,
        _ => {}
    }
    if let Some((index, item)) = items.iter().enumerate().find(|(_, item)| is_ipv4(item).is_none()) {
        errors.internal(
            path,
            format!("failed to check for dual stack with error:invalid IP[{index}]: {}", address(item)),
        );
    }
    let shown: Vec<_> = items.iter().map(|item| serde_json::json!({"IP": address(item)})).collect();
    errors.invalid(path, shown, "may specify no more than one IP for each IP family");
}

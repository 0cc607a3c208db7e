//! What a whole pod requests and is limited to, given that its init containers run one after another.

use std::collections::HashMap;

use keelson_api::core::v1::{Container, Pod, ResourceRequirements};

use crate::checks::resources::{ResourceList, is_cpu_or_memory, is_huge_pages};

pub(super) fn add(total: &mut ResourceList, more: &ResourceList) {
    for (name, amount) in more {
        total.entry(name.clone()).and_modify(|sum| *sum += amount).or_insert_with(|| amount.clone());
    }
}

pub(super) fn raise(highest: &mut ResourceList, other: &ResourceList) {
    for (name, amount) in other {
        if highest.get(name).is_none_or(|known| amount > known) {
            highest.insert(name.clone(), amount.clone());
        }
    }
}

/// One of the two lists of a container's resources.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Requests,
    Limits,
}

impl Side {
    pub(super) fn of(self, resources: &ResourceRequirements) -> &ResourceList {
        match self {
            Self::Requests => &resources.requests,
            Self::Limits => &resources.limits,
        }
    }
}

/// The total that the spec asks for.
pub(super) fn declared(pod: &Pod, side: Side) -> ResourceList {
    peak(pod, side, |container| side.of(&container.resources).clone())
}

/// The total that the pod holds, overhead included. During a resize, a container holds the larger of what it has and
/// what it wants.
pub(super) fn held(pod: &Pod, side: Side) -> ResourceList {
    let statuses = pod.status.container_statuses.iter().chain(&pod.status.init_container_statuses);
    let statuses: HashMap<_, _> = statuses.filter_map(|it| Some((&it.name, (it, it.resources.as_ref()?)))).collect();
    let is_infeasible =
        pod.status.conditions.iter().any(|it| it.type_ == "PodResizePending" && it.reason == "Infeasible");
    let mut total = peak(pod, side, |container| {
        let wanted = side.of(&container.resources);
        let Some((status, actual)) = statuses.get(&container.name) else { return wanted.clone() };
        let mut amounts = if is_infeasible { ResourceList::new() } else { wanted.clone() };
        raise(&mut amounts, side.of(actual));
        if side == Side::Requests {
            raise(&mut amounts, &status.allocated_resources);
        }
        amounts
    });
    let mut overhead = pod.spec.overhead.clone();
    if side == Side::Limits {
        // What is unlimited stays so.
        overhead.retain(|name, _| total.get(name).is_some_and(|limit| !limit.is_zero()));
    }
    add(&mut total, &overhead);
    total
}

fn peak(pod: &Pod, side: Side, amounts: impl Fn(&Container) -> ResourceList) -> ResourceList {
    let (mut running, mut starting) = (ResourceList::new(), ResourceList::new());
    for container in &pod.spec.init_containers {
        let mut own = amounts(container);
        if container.restart_policy.as_deref() == Some("Always") {
            add(&mut running, &own);
        } else {
            // Only what it names can reach a new peak, beside the sidecars started so far.
            own.iter_mut()
                .filter_map(|(name, own)| Some((own, running.get(name)?)))
                .for_each(|(own, more)| *own += more);
            raise(&mut starting, &own);
        }
    }
    pod.spec.containers.iter().for_each(|container| add(&mut running, &amounts(container)));
    raise(&mut running, &starting);
    let whole_pod = pod.spec.resources.iter().flat_map(|resources| side.of(resources));
    let whole_pod = whole_pod.filter(|(name, _)| is_cpu_or_memory(name) || is_huge_pages(name));
    running.extend(whole_pod.map(|(name, amount)| (name.clone(), amount.clone())));
    running
}

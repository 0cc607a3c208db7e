//! The quality-of-service class of a pod.

use keelson_api::core::v1::{PodSpec, ResourceRequirements};
use keelson_apimachinery::meta::Quantity;

use crate::checks::resources::ResourceList;

const COUNTED: [&str; 2] = ["cpu", "memory"];

/// The class follows from the resources of the whole pod if it has any, and else from those of its containers.
pub(crate) fn class(spec: &PodSpec) -> &'static str {
    match spec.resources.as_deref() {
        Some(whole) => class_of(std::iter::once(whole)),
        None => class_of(spec.containers.iter().chain(&spec.init_containers).map(|container| &container.resources)),
    }
}

fn class_of<'a>(parts: impl Iterator<Item = &'a ResourceRequirements> + Clone) -> &'static str {
    let amounts = |name, list: fn(&ResourceRequirements) -> &ResourceList| {
        parts.clone().map(move |part| list(part).get(name).filter(|amount| amount.sign() > 0))
    };
    let requests = |name| amounts(name, |part| &part.requests);
    let limits = |name| amounts(name, |part| &part.limits);
    let is_guaranteed = |name| {
        limits(name).all(|limit| limit.is_some())
            && requests(name).flatten().sum::<Quantity>() == limits(name).flatten().sum::<Quantity>()
    };
    if COUNTED.into_iter().all(|name| requests(name).chain(limits(name)).all(|amount| amount.is_none())) {
        "BestEffort"
    } else if COUNTED.into_iter().all(is_guaranteed) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

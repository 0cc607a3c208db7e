//! A pod takes on the overhead and the placement of its RuntimeClass.

use async_trait::async_trait;
use keelson_api::core::v1::{Pod, PodSpec, Toleration};
use keelson_api::node::v1::{self, Scheduling};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::Object;
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Admission, Attributes};

use super::request::{creates, find, typed, typed_mut};

const WRONG_OVERHEAD: &str = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";
/// Each toleration is compared with every other, so a longer list keeps its redundant ones.
const MAX_COMPARED_TOLERATIONS: usize = 512;

pub(super) struct RuntimeClass;

#[async_trait]
impl Admission for RuntimeClass {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        creates(request, "", "pods")
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let Some(pod) = typed_mut::<Pod>(object) else { return Ok(()) };
        let Some(class) = class_of(pod, request).await? else { return Ok(()) };
        if let Some(overhead) = class.overhead {
            if !pod.spec.overhead.is_empty() && pod.spec.overhead != overhead.pod_fixed {
                return Err(request.forbidden(Some(pod), WRONG_OVERHEAD));
            }
            pod.spec.overhead = overhead.pod_fixed;
        }
        let Some(scheduling) = class.scheduling else { return Ok(()) };
        place(&mut pod.spec, *scheduling).map_err(|why| request.forbidden(Some(pod), why))
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let Some(pod) = typed::<Pod>(object) else { return Ok(()) };
        let why = match class_of(pod, request).await?.and_then(|class| class.overhead) {
            Some(overhead) if overhead.pod_fixed != pod.spec.overhead => WRONG_OVERHEAD,
            None if !pod.spec.overhead.is_empty() => {
                "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead"
            }
            _ => return Ok(()),
        };
        Err(request.forbidden(object, why))
    }
}

async fn class_of(pod: &Pod, request: &Attributes<'_>) -> Result<Option<v1::RuntimeClass>> {
    let Some(name) = &pod.spec.runtime_class_name else { return Ok(None) };
    let missing = || request.forbidden(Some(pod), format_args!("pod rejected: RuntimeClass {} not found", quote(name)));
    find(request, "", name).await?.ok_or_else(missing).map(Some)
}

fn place(spec: &mut PodSpec, scheduling: Scheduling) -> Result<(), String> {
    for (key, value) in scheduling.node_selector {
        if let Some(own) = spec.node_selector.get(&key).filter(|own| **own != value) {
            let class = format!("runtimeClass.scheduling.nodeSelector[{key}] = {value}");
            return Err(format!("conflict: {class}; pod.spec.nodeSelector[{key}] = {own}"));
        }
        spec.node_selector.insert(key, value);
    }
    spec.tolerations.extend(scheduling.tolerations);
    if spec.tolerations.len() <= MAX_COMPARED_TOLERATIONS {
        spec.tolerations = without_redundant(&spec.tolerations);
    }
    Ok(())
}

fn without_redundant(all: &[Toleration]) -> Vec<Toleration> {
    let mut kept = Vec::new();
    for (index, toleration) in all.iter().enumerate() {
        let later = all[index..].iter().filter(|other| *other != toleration);
        if !kept.iter().chain(later).any(|other| covers(other, toleration)) {
            kept.push(toleration.clone());
        }
    }
    kept
}

/// Whether `wide` tolerates every taint that `narrow` does, and for as long.
fn covers(wide: &Toleration, narrow: &Toleration) -> bool {
    let taint = match wide.operator.as_str() {
        "Exists" => wide.key.is_empty() || wide.key == narrow.key,
        "Equal" | "" => narrow.operator == "Equal" && (&wide.key, &wide.value) == (&narrow.key, &narrow.value),
        _ => false,
    };
    let effect = wide.effect.is_empty() || wide.effect == narrow.effect;
    let limit = wide.toleration_seconds.filter(|_| wide.effect == "NoExecute");
    let time = limit.is_none_or(|limit| narrow.toleration_seconds.is_some_and(|seconds| seconds <= limit));
    wide == narrow || (taint && effect && time)
}

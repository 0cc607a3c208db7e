//! A node cannot draw pods to itself by changing its own object.

use std::collections::BTreeSet;

use keelson_api::core::v1::Node;
use keelson_apiserver::Result;

use super::Write;

/// The labels of Kubernetes' own domains that a kubelet sets, apart from those in [`KUBELET_DOMAINS`].
const KUBELET_LABELS: [&str; 10] = [
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];
const KUBELET_DOMAINS: [&str; 2] = ["kubelet.kubernetes.io", "node.kubernetes.io"];

pub(super) fn check(write: &Write<'_>) -> Result<()> {
    write.node_must(write.name() == write.node, format_args!("is not allowed to modify node {:?}", write.name()))?;
    let (Some(new), old) = write.objects::<Node>() else { return Ok(()) };
    let source = &new.spec.config_source;
    let keeps_source = source.is_none() || old.is_some_and(|old| old.spec.config_source == *source);
    write.node_must(keeps_source, "is not allowed to set configSource")?;
    if let Some(old) = old {
        write.node_must(new.spec.taints == old.spec.taints, "is not allowed to modify taints")?;
        let keeps_owners = new.metadata.owner_references == old.metadata.owner_references;
        write.node_must(keeps_owners, "is not allowed to modify ownerReferences")?;
    }
    let (labels, old_labels) = (&new.metadata.labels, old.map(|old| &old.metadata.labels));
    let keys = labels.keys().chain(old_labels.into_iter().flat_map(|old| old.keys()));
    let changed = keys.filter(|key| labels.get(*key) != old_labels.and_then(|old| old.get(*key)));
    let reserved: BTreeSet<_> = changed.map(String::as_str).filter(|key| is_reserved(key)).collect();
    let listed = Vec::from_iter(reserved).join(", ");
    match old {
        Some(_) => write.require(listed.is_empty(), format_args!("is not allowed to modify labels: {listed}")),
        None => {
            write.node_must(listed.is_empty(), format_args!("is not allowed to set the following labels: {listed}"))
        }
    }
}

fn is_reserved(label: &str) -> bool {
    let Some((domain, _)) = label.split_once('/') else { return false };
    let is_within =
        |parent: &str| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    (is_within("kubernetes.io") || is_within("k8s.io"))
        && !KUBELET_LABELS.contains(&label)
        && !KUBELET_DOMAINS.into_iter().any(is_within)
}

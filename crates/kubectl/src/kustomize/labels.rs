//! `labels`, `commonLabels` and `commonAnnotations`.

use serde_json::Value;

use super::fields::visit;
use super::file::{Kustomization, Pairs};
use crate::object::ObjectExt;

/// The label selectors in a pod spec by which pods find their own kind.
const PLACEMENT_SELECTORS: [&str; 5] = [
    "affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
    "affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution",
    "affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm",
    "affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution",
    "topologySpreadConstraints",
];

pub(super) fn add(object: &mut Value, kustomization: &Kustomization) {
    let listed =
        kustomization.labels.iter().map(|entry| (&entry.pairs, entry.include_templates, entry.include_selectors));
    for (pairs, in_templates, in_selectors) in listed.chain([(&kustomization.common_labels, true, true)]) {
        extend(object, &["metadata", "labels"], pairs);
        if in_templates || in_selectors {
            add_to_templates(object, "labels", pairs);
        }
        if in_selectors {
            add_to_selectors(object, pairs);
        }
    }
    extend(object, &["metadata", "annotations"], &kustomization.common_annotations);
    add_to_templates(object, "annotations", &kustomization.common_annotations);
}

/// Adds to the map at `path`, which is made only if there is something to add.
pub(super) fn extend(value: &mut Value, path: &[&str], pairs: &Pairs) {
    pairs.iter().for_each(|(key, text)| drop(value.map_mut(path).insert(key.clone(), text.as_str().into())));
}

fn add_to_templates(object: &mut Value, field: &str, pairs: &Pairs) {
    match (object.group(), object.kind()) {
        ("batch", "CronJob") => {
            extend(object, &["spec", "jobTemplate", "metadata", field], pairs);
            extend(object, &["spec", "jobTemplate", "spec", "template", "metadata", field], pairs);
        }
        ("batch", "Job") | (_, "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet" | "ReplicationController") => {
            extend(object, &["spec", "template", "metadata", field], pairs);
        }
        _ => {}
    }
    if (object.kind(), field) == ("StatefulSet", "labels") {
        visit(object, "spec/volumeClaimTemplates", &mut |claim| extend(claim, &["metadata", field], pairs));
    }
}

fn add_to_selectors(object: &mut Value, pairs: &Pairs) {
    // An absent or empty selector may select everything, or be the server's to fill in: it stays so.
    let narrow = |object: &mut Value, selector: &str| {
        visit(object, &format!("{selector}/matchLabels"), &mut |labels| extend(labels, &[], pairs));
    };
    if object.group() == "apps" && matches!(object.kind(), "Deployment" | "StatefulSet") {
        for path in PLACEMENT_SELECTORS {
            narrow(object, &format!("spec/template/spec/{path}/labelSelector"));
        }
    }
    match (object.group(), object.kind()) {
        ("", "Service" | "ReplicationController") => extend(object, &["spec", "selector"], pairs),
        (_, "Deployment" | "ReplicaSet" | "DaemonSet") | ("apps", "StatefulSet") => {
            extend(object, &["spec", "selector", "matchLabels"], pairs);
        }
        ("batch", "Job") | ("policy", "PodDisruptionBudget") => narrow(object, "spec/selector"),
        ("batch", "CronJob") => narrow(object, "spec/jobTemplate/spec/selector"),
        ("networking.k8s.io", "NetworkPolicy") => {
            for path in ["spec", "spec/ingress/from", "spec/egress/to"] {
                narrow(object, &format!("{path}/podSelector"));
            }
        }
        _ => {}
    }
}

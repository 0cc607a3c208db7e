//! The terms by which a pod seeks or avoids other pods.

use std::collections::BTreeMap;

use keelson_api::core::v1::{Affinity, Pod, PodAffinityTerm, WeightedPodAffinityTerm};
use keelson_apimachinery::field::FieldPath;
use keelson_apimachinery::meta::{LabelSelector, LabelSelectorRequirement};

use crate::checks::lists::each;

/// Far beyond a valid label. The labels are not validated yet, and a value is copied for each key that names it.
const MAX_COPIED_BYTES: usize = 256;

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub(super) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Calls `visit` with each term of pod affinity and anti-affinity: its path, itself and, if it is only preferred, the
/// path of the list's item with its weight.
pub(super) fn each_pod_term(
    path: FieldPath<'_>,
    affinity: &Affinity,
    mut visit: impl FnMut(FieldPath<'_>, &PodAffinityTerm, Option<(FieldPath<'_>, i32)>),
) {
    let mut visit_lists = |field, required: &[PodAffinityTerm], preferred: &[WeightedPodAffinityTerm]| {
        let path = path.child(field);
        each(path.child(REQUIRED), required, |path, term| visit(path, term, None));
        each(path.child(PREFERRED), preferred, |path, item| {
            visit(path.child("podAffinityTerm"), &item.pod_affinity_term, Some((path, item.weight)));
        });
    };
    if let Some(seek) = &affinity.pod_affinity {
        let required = &seek.required_during_scheduling_ignored_during_execution;
        visit_lists("podAffinity", required, &seek.preferred_during_scheduling_ignored_during_execution);
    }
    if let Some(avoid) = &affinity.pod_anti_affinity {
        let required = &avoid.required_during_scheduling_ignored_during_execution;
        visit_lists("podAntiAffinity", required, &avoid.preferred_during_scheduling_ignored_during_execution);
    }
}

/// Adds the pod's own values of `matchLabelKeys` and `mismatchLabelKeys` to the selectors beside them.
pub(super) fn merge_label_keys(pod: &mut Pod) {
    let labels = &pod.metadata.labels;
    for constraint in &mut pod.spec.topology_spread_constraints {
        require(&mut constraint.label_selector, "In", &constraint.match_label_keys, labels);
    }
    let Some(affinity) = &mut pod.spec.affinity else { return };
    let merge_lists = |required: &mut [PodAffinityTerm], preferred: &mut [WeightedPodAffinityTerm]| {
        for term in required.iter_mut().chain(preferred.iter_mut().map(|item| &mut item.pod_affinity_term)) {
            require(&mut term.label_selector, "In", &term.match_label_keys, labels);
            require(&mut term.label_selector, "NotIn", &term.mismatch_label_keys, labels);
        }
    };
    if let Some(seek) = affinity.pod_affinity.as_deref_mut() {
        let required = &mut seek.required_during_scheduling_ignored_during_execution;
        merge_lists(required, &mut seek.preferred_during_scheduling_ignored_during_execution);
    }
    if let Some(avoid) = affinity.pod_anti_affinity.as_deref_mut() {
        let required = &mut avoid.required_during_scheduling_ignored_during_execution;
        merge_lists(required, &mut avoid.preferred_during_scheduling_ignored_during_execution);
    }
}

fn require(
    selector: &mut Option<Box<LabelSelector>>,
    operator: &str,
    keys: &[String],
    labels: &BTreeMap<String, String>,
) {
    let Some(selector) = selector else { return };
    selector.match_expressions.extend(keys.iter().filter_map(|key| {
        let values = vec![labels.get(key).filter(|value| value.len() <= MAX_COPIED_BYTES)?.clone()];
        Some(LabelSelectorRequirement { key: key.clone(), operator: operator.into(), values })
    }));
}

/// Whether two affinities say the same of other pods.
pub(crate) fn differ_only_in_nodes(a: Option<&Affinity>, b: Option<&Affinity>) -> bool {
    let of_pods =
        |affinity: Option<&Affinity>| affinity.map(|it| (it.pod_affinity.clone(), it.pod_anti_affinity.clone()));
    of_pods(a).unwrap_or_default() == of_pods(b).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_label_is_not_copied_for_each_key_that_names_it() {
        let labels = BTreeMap::from([("huge".into(), "x".repeat(1000)), ("app".into(), "web".into())]);
        let mut selector = Some(Box::default());
        require(&mut selector, "In", &["huge", "app", "huge"].map(String::from), &labels);
        let wanted = LabelSelectorRequirement { key: "app".into(), operator: "In".into(), values: vec!["web".into()] };
        assert_eq!(selector.unwrap().match_expressions, [wanted]);
    }
}

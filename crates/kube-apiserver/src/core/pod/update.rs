//! The few changes that an update may make to a pod's spec.

use std::collections::BTreeMap;

use keelson_api::core::v1::{NodeSelectorTerm, PodSpec, Toleration};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::reflect::{Node, Struct};

use super::affinity::{REQUIRED, differ_only_in_nodes};
use crate::checks::lists::{Seen, each};

const SPEC: FieldPath<'_> = FieldPath::root("spec");
const UPDATABLE: &str = "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,\
    `spec.tolerations` (only additions to existing tolerations),\
    `spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub(super) fn validate(new: &PodSpec, old: &PodSpec, errors: &mut FieldErrors) {
    if new == old {
        return;
    }
    for (field, new, old) in [
        ("containers", &new.containers, &old.containers),
        ("initContainers", &new.init_containers, &old.init_containers),
    ] {
        if new.len() != old.len() {
            return errors.forbidden(SPEC.child(field), "pod updates may not add or remove containers");
        }
    }
    if !deadline_only_shrinks(new.active_deadline_seconds, old.active_deadline_seconds, errors) {
        return;
    }
    tolerations_only_grow(&new.tolerations, &old.tolerations, errors);
    gates_only_open(new, old, errors);

    // What is left once the permitted changes are undone must be as it was.
    let mut rest = new.clone();
    let old_containers = old.containers.iter().chain(&old.init_containers);
    for (container, old) in rest.containers.iter_mut().chain(&mut rest.init_containers).zip(old_containers) {
        container.image.clone_from(&old.image);
    }
    rest.active_deadline_seconds = old.active_deadline_seconds;
    rest.tolerations.clone_from(&old.tolerations);
    rest.scheduling_gates.clone_from(&old.scheduling_gates);
    if !old.scheduling_gates.is_empty() {
        node_selector_only_narrows(&new.node_selector, &old.node_selector, errors);
        node_affinity_only_narrows(required_terms(new), required_terms(old), errors);
        rest.node_selector.clone_from(&old.node_selector);
        if differ_only_in_nodes(new.affinity.as_deref(), old.affinity.as_deref()) {
            rest.affinity.clone_from(&old.affinity);
        }
    }
    if rest != *old {
        let changed = changed_fields(&rest, old).join(", ");
        errors.forbidden(SPEC, format!("pod updates may not change fields other than {UPDATABLE}\nchanged: {changed}"));
    }
}

fn changed_fields(new: &PodSpec, old: &PodSpec) -> Vec<&'static str> {
    let value = |spec: &PodSpec, name: &str| Node::of(spec).get(name).map(|field| field.to_value());
    new.info().fields.iter().map(|field| field.name).filter(|name| value(new, name) != value(old, name)).collect()
}

/// Tells whether the remaining checks are to be made.
fn deadline_only_shrinks(new: Option<i64>, old: Option<i64>, errors: &mut FieldErrors) -> bool {
    let (path, faults_before) = (SPEC.child("activeDeadlineSeconds"), errors.len());
    match (new, old) {
        (Some(seconds), Some(before)) if seconds > before && seconds <= i32::MAX.into() => {
            errors.invalid(path, seconds, "must be less than or equal to previous value");
        }
        (Some(seconds), _) => errors.in_range(path, seconds, 0, i32::MAX.into()),
        (None, Some(_)) => errors.invalid(path, new, "must not update from a positive integer to nil value"),
        (None, None) => {}
    }
    new.is_none() || errors.len() == faults_before
}

fn tolerations_only_grow(new: &[Toleration], old: &[Toleration], errors: &mut FieldErrors) {
    fn identity(toleration: &Toleration) -> [&str; 4] {
        [&toleration.key, &toleration.operator, &toleration.value, &toleration.effect]
    }
    let kept: Seen<_> = new.iter().map(identity).collect();
    if !old.iter().all(|toleration| kept.contains(&identity(toleration))) {
        let why = "existing toleration can not be modified except its tolerationSeconds";
        errors.forbidden(SPEC.child("tolerations"), why);
    }
}

fn gates_only_open(new: &PodSpec, old: &PodSpec, errors: &mut FieldErrors) {
    let known: Seen<_> = old.scheduling_gates.iter().map(|gate| &gate.name).collect();
    each(SPEC.child("schedulingGates"), &new.scheduling_gates, |path, gate| {
        if !known.contains(&&gate.name) {
            let why = format!("only deletion is allowed, but found new scheduling gate '{}'", gate.name);
            errors.forbidden(path.child("name"), why);
        }
    });
}

fn node_selector_only_narrows(
    new: &BTreeMap<String, String>,
    old: &BTreeMap<String, String>,
    errors: &mut FieldErrors,
) {
    if old.iter().any(|(key, value)| new.get(key) != Some(value)) {
        let rule = "only additions to spec.nodeSelector are allowed (no mutations or deletions)";
        errors.invalid(SPEC.child("nodeSelector"), new, rule);
    }
}

fn required_terms(spec: &PodSpec) -> &[NodeSelectorTerm] {
    let nodes = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
    let required = nodes.and_then(|nodes| nodes.required_during_scheduling_ignored_during_execution.as_ref());
    required.map_or(&[], |selector| &selector.node_selector_terms)
}

/// Terms are alternatives, so one more would widen the choice, as would filling in an empty one.
fn node_affinity_only_narrows(new: &[NodeSelectorTerm], old: &[NodeSelectorTerm], errors: &mut FieldErrors) {
    let required = FieldPath::root("spec.affinity.nodeAffinity");
    let required = required.child(REQUIRED);
    let path = required.child("nodeSelectorTerms");
    if !old.is_empty() && old.len() != new.len() {
        return errors.invalid(path, new, "no additions/deletions to non-empty NodeSelectorTerms list are allowed");
    }
    for (index, (new, old)) in new.iter().zip(old).enumerate() {
        let extends = *old != NodeSelectorTerm::default()
            && new.match_expressions.starts_with(&old.match_expressions)
            && new.match_fields.starts_with(&old.match_fields);
        if new != old && !extends {
            errors.invalid(path.index(index), new, "only additions are allowed (no mutations or deletions)");
        }
    }
}

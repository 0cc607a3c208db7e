//! Affinities and the spread over a topology.

use std::collections::HashMap;

use keelson_api::core::v1::{Affinity, NodeAffinity, PodAffinityTerm, TopologySpreadConstraint};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::LabelSelector;
use keelson_apimachinery::names;
use keelson_apimachinery::validation::{self, SelectorOptions};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::scheduling;
use crate::core::pod::affinity::{PREFERRED, REQUIRED, each_pod_term};

pub(super) fn validate(path: FieldPath<'_>, affinity: &Affinity, errors: &mut FieldErrors) {
    if let Some(nodes) = &affinity.node_affinity {
        node_affinity(path.child("nodeAffinity"), nodes, errors);
    }
    each_pod_term(path, affinity, |path, term, weighted| {
        if let Some((path, value)) = weighted {
            weight(path, value, errors);
        }
        pod_term(path, term, errors);
    });
}

fn node_affinity(path: FieldPath<'_>, affinity: &NodeAffinity, errors: &mut FieldErrors) {
    if let Some(required) = &affinity.required_during_scheduling_ignored_during_execution {
        scheduling::node_selector(path.child(REQUIRED), required, errors);
    }
    each(path.child(PREFERRED), &affinity.preferred_during_scheduling_ignored_during_execution, |path, term| {
        weight(path, term.weight, errors);
        scheduling::preferred_term(path.child("preference"), &term.preference, errors);
    });
}

fn weight(term: FieldPath<'_>, weight: i32, errors: &mut FieldErrors) {
    if !(1..=100).contains(&weight) {
        errors.invalid(term.child("weight"), weight, "must be in the range 1-100");
    }
}

fn selector(path: FieldPath<'_>, selector: Option<&LabelSelector>, errors: &mut FieldErrors) {
    if let Some(selector) = selector {
        validation::label_selector(path, selector, SelectorOptions::default(), errors);
    }
}

fn topology_key(term: FieldPath<'_>, key: &str, errors: &mut FieldErrors) {
    if key.is_empty() {
        errors.required(term.child("topologyKey"), "can not be empty");
    }
}

fn pod_term(path: FieldPath<'_>, term: &PodAffinityTerm, errors: &mut FieldErrors) {
    let pods = term.label_selector.as_deref();
    selector(path.child("labelSelector"), pods, errors);
    selector(path.child("namespaceSelector"), term.namespace_selector.as_deref(), errors);
    for namespace in &term.namespaces {
        errors.format(path.child("namespace"), namespace, names::dns1123_label);
    }
    label_keys(path, &term.match_label_keys, &term.mismatch_label_keys, pods, errors);
    topology_key(path, &term.topology_key, errors);
    errors.format(path.child("topologyKey"), &term.topology_key, names::qualified_name);
}

fn label_keys(
    term: FieldPath<'_>,
    matching: &[String],
    mismatching: &[String],
    selector: Option<&LabelSelector>,
    errors: &mut FieldErrors,
) {
    for (field, keys) in [("matchLabelKeys", matching), ("mismatchLabelKeys", mismatching)] {
        if selector.is_some() {
            each(term.child(field), keys, |path, key| errors.format(path, key, names::qualified_name));
        } else if !keys.is_empty() {
            errors.forbidden(term.child(field), "must not be specified when labelSelector is not set");
        }
    }
    if let Some(selector) = selector.filter(|_| !matching.is_empty()) {
        // A Pod's keys have been added to its selector by now, so only a second mention is the user's own.
        let positions: HashMap<_, _> = matching.iter().zip(0..).collect();
        let mut mentioned: Seen<_> = selector.match_labels.keys().collect();
        for key in selector.match_expressions.iter().map(|expression| &expression.key) {
            if let (false, Some(position)) = (mentioned.insert(key), positions.get(key)) {
                errors.invalid(term.index(*position), key, "exists in both matchLabelKeys and labelSelector");
            }
        }
    }
    let mismatching: Seen<_> = mismatching.iter().collect();
    each(term.child("matchLabelKeys"), matching, |path, key| {
        if mismatching.contains(&key) {
            errors.invalid(path, key, "exists in both matchLabelKeys and mismatchLabelKeys");
        }
    });
}

pub(super) fn topology_spread(list: FieldPath<'_>, constraints: &[TopologySpreadConstraint], errors: &mut FieldErrors) {
    each(list, constraints, |path, constraint| spread_constraint(path, constraint, errors));
    // Of two alike, upstream names the earlier.
    let mut later = Seen::new();
    for (index, constraint) in constraints.iter().enumerate().rev() {
        let (key, action) = (&constraint.topology_key, &constraint.when_unsatisfiable);
        if !later.insert((key, action)) {
            errors
                .duplicate(list.index(index).child("{topologyKey, whenUnsatisfiable}"), format!("{{{key}, {action}}}"));
        }
    }
}

fn spread_constraint(path: FieldPath<'_>, constraint: &TopologySpreadConstraint, errors: &mut FieldErrors) {
    const NODE_POLICIES: &[&str] = &["Honor", "Ignore"];
    let action = &constraint.when_unsatisfiable;
    errors.positive(path.child("maxSkew"), constraint.max_skew);
    topology_key(path, &constraint.topology_key, errors);
    errors.one_of(path.child("whenUnsatisfiable"), action, &["DoNotSchedule", "ScheduleAnyway"]);
    if let Some(domains) = constraint.min_domains {
        errors.positive(path.child("minDomains"), domains);
        if action != "DoNotSchedule" {
            let rule = format_args!("can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}");
            errors.invalid(path.child("minDomains"), domains, rule);
        }
    }
    errors.optional_one_of(path.child("nodeAffinityPolicy"), constraint.node_affinity_policy.as_deref(), NODE_POLICIES);
    errors.optional_one_of(path.child("nodeTaintsPolicy"), constraint.node_taints_policy.as_deref(), NODE_POLICIES);
    label_keys(path, &constraint.match_label_keys, &[], constraint.label_selector.as_deref(), errors);
    selector(path.child("labelSelector"), constraint.label_selector.as_deref(), errors);
}

//! Selectors of nodes, tolerations and preemption.

use keelson_api::core::v1::{NodeSelector, NodeSelectorRequirement, NodeSelectorTerm, Toleration};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::fields::FieldChecks;
use super::lists::each;

pub(crate) fn node_selector(path: FieldPath<'_>, selector: &NodeSelector, errors: &mut FieldErrors) {
    let path = path.child("nodeSelectorTerms");
    if selector.node_selector_terms.is_empty() {
        errors.required(path, "must have at least one node selector term");
    }
    each(path, &selector.node_selector_terms, |path, term| node_selector_term(path, term, errors));
}

pub(crate) fn node_selector_term(path: FieldPath<'_>, term: &NodeSelectorTerm, errors: &mut FieldErrors) {
    each(path.child("matchExpressions"), &term.match_expressions, |path, requirement| {
        node_selector_requirement(path, requirement, errors);
    });
    each(path.child("matchFields"), &term.match_fields, |path, field| field_requirement(path, field, errors));
}

/// A term that is only preferred, whose values need not be ones that a label can have.
pub(crate) fn preferred_term(path: FieldPath<'_>, term: &NodeSelectorTerm, errors: &mut FieldErrors) {
    each(path.child("matchExpressions"), &term.match_expressions, |path, requirement| {
        key_and_operator(path, requirement, errors);
    });
    each(path.child("matchFields"), &term.match_fields, |path, field| field_requirement(path, field, errors));
}

pub(crate) fn node_selector_requirement(
    path: FieldPath<'_>,
    requirement: &NodeSelectorRequirement,
    errors: &mut FieldErrors,
) {
    key_and_operator(path, requirement, errors);
    each(path.child("values"), &requirement.values, |path, value| errors.format(path, value, names::label_value));
}

fn key_and_operator(path: FieldPath<'_>, requirement: &NodeSelectorRequirement, errors: &mut FieldErrors) {
    let values = path.child("values");
    match (requirement.operator.as_str(), requirement.values.len()) {
        ("In" | "NotIn", 1..) | ("Exists" | "DoesNotExist", 0) | ("Gt" | "Lt", 1) => {}
        ("In" | "NotIn", _) => errors.required(values, "must be specified when `operator` is 'In' or 'NotIn'"),
        ("Exists" | "DoesNotExist", _) => {
            errors.forbidden(values, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        ("Gt" | "Lt", _) => errors.required(values, "must be specified single value when `operator` is 'Lt' or 'Gt'"),
        (other, _) => errors.invalid(path.child("operator"), other, "not a valid selector operator"),
    }
    errors.format(path.child("key"), &requirement.key, names::qualified_name);
}

fn field_requirement(path: FieldPath<'_>, requirement: &NodeSelectorRequirement, errors: &mut FieldErrors) {
    let values = path.child("values");
    match (requirement.operator.as_str(), requirement.values.len()) {
        ("In" | "NotIn", 1) => {}
        ("In" | "NotIn", _) => {
            errors
                .required(values, "must be only one value when `operator` is 'In' or 'NotIn' for node field selector");
        }
        (other, _) => errors.invalid(path.child("operator"), other, "not a valid selector operator"),
    }
    if requirement.key == "metadata.name" {
        each(values, &requirement.values, |path, name| errors.format(path, name, names::dns1123_subdomain));
    } else {
        errors.invalid(path.child("key"), &requirement.key, "not a valid field selector key");
    }
}

pub(crate) fn tolerations(path: FieldPath<'_>, tolerations: &[Toleration], errors: &mut FieldErrors) {
    each(path, tolerations, |path, item| toleration(path, item, errors));
}

fn toleration(path: FieldPath<'_>, toleration: &Toleration, errors: &mut FieldErrors) {
    let Toleration { key, operator, value, effect, toleration_seconds } = toleration;
    let operator_path = path.child("operator");
    errors.optional_format(path.child("key"), key, names::qualified_name);
    if key.is_empty() && operator != "Exists" {
        let rule = "operator must be Exists when `key` is empty, which means \"match all values and all keys\"";
        errors.invalid(operator_path, operator, rule);
    }
    if toleration_seconds.is_some() && effect != "NoExecute" {
        errors.invalid(path.child("effect"), effect, "effect must be 'NoExecute' when `tolerationSeconds` is set");
    }
    match operator.as_str() {
        "" | "Equal" => {
            let messages = names::label_value(value);
            if !messages.is_empty() {
                errors.invalid(operator_path, value, messages.join(";"));
            }
        }
        "Exists" if value.is_empty() => {}
        "Exists" => errors.invalid(operator_path, value, "value must be empty when `operator` is 'Exists'"),
        other => errors.not_supported(operator_path, other, &["Equal", "Exists"]),
    }
    if !effect.is_empty() {
        taint_effect(path.child("effect"), effect, errors);
    }
}

pub(crate) fn taint_effect(path: FieldPath<'_>, effect: &str, errors: &mut FieldErrors) {
    errors.required_one_of(path, effect, &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
}

pub(crate) fn preemption_policy(path: FieldPath<'_>, policy: &str, errors: &mut FieldErrors) {
    errors.required_one_of(path, policy, &["PreemptLowerPriority", "Never"]);
}

/// What to say of a node label that should no longer be used.
pub(crate) fn deprecated_node_label(key: &str) -> Option<&'static str> {
    Some(match key {
        "beta.kubernetes.io/arch" => r#"deprecated since v1.14; use "kubernetes.io/arch" instead"#,
        "beta.kubernetes.io/os" => r#"deprecated since v1.14; use "kubernetes.io/os" instead"#,
        "beta.kubernetes.io/instance-type" => {
            r#"deprecated since v1.17; use "node.kubernetes.io/instance-type" instead"#
        }
        "failure-domain.beta.kubernetes.io/region" => {
            r#"deprecated since v1.17; use "topology.kubernetes.io/region" instead"#
        }
        "failure-domain.beta.kubernetes.io/zone" => {
            r#"deprecated since v1.17; use "topology.kubernetes.io/zone" instead"#
        }
        "app.kubernetes.io/created-by" => "deprecated since v1.9",
        "scheduler.alpha.kubernetes.io/preferAvoidPods" => "deprecated since v1.22; use Taints and Tolerations instead",
        "node-role.kubernetes.io/master" => r#"use "node-role.kubernetes.io/control-plane" instead"#,
        _ => return None,
    })
}

/// Warns of deprecated labels in a term.
pub(crate) fn warn_of_term(path: FieldPath<'_>, term: &NodeSelectorTerm, warnings: &mut Vec<String>) {
    each(path.child("matchExpressions"), &term.match_expressions, |path, NodeSelectorRequirement { key, .. }| {
        warnings.extend(deprecated_node_label(key).map(|advice| format!("{path}.key: {key} is {advice}")));
    });
}

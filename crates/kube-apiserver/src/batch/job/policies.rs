//! What a Job does when pods fail, and when it counts as done.

use keelson_api::batch::v1::{
    JobSpec, PodFailurePolicyOnExitCodesRequirement, PodFailurePolicyRule, SuccessPolicyRule,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::names;

use super::{indexes, is_indexed};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

const MAX_RULES: usize = 20;
const MAX_PATTERNS: usize = 20;
const MAX_EXIT_CODES: usize = 255;
const MAX_INDEXES_LENGTH: usize = 64 * 1024;

pub(super) fn validate(path: FieldPath<'_>, spec: &JobSpec, errors: &mut FieldErrors) {
    if let Some(policy) = &spec.pod_failure_policy {
        let (path, pod) = (path.child("podFailurePolicy.rules"), &spec.template.spec);
        let containers = pod.containers.iter().chain(&pod.init_containers).map(|it| it.name.as_str()).collect();
        at_most(path, policy.rules.len(), MAX_RULES, errors);
        each(path, &policy.rules, |path, rule| failure_rule(path, rule, spec, &containers, errors));
    }
    match &spec.success_policy {
        Some(policy) if is_indexed(spec) => {
            let path = path.child("successPolicy.rules");
            if policy.rules.is_empty() {
                errors.required(path, "at least one rules must be specified when the successPolicy is specified");
            }
            at_most(path, policy.rules.len(), MAX_RULES, errors);
            each(path, &policy.rules, |path, rule| {
                success_rule(path, rule, spec.completions.unwrap_or(i32::MAX), errors)
            });
        }
        Some(policy) => errors.invalid(path.child("successPolicy"), policy, "requires indexed completion mode"),
        None => {}
    }
    let supported: &[_] =
        if spec.pod_failure_policy.is_some() { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    errors.optional_one_of(path.child("podReplacementPolicy"), spec.pod_replacement_policy.as_deref(), supported);
}

fn at_most(path: FieldPath<'_>, count: usize, max: usize, errors: &mut FieldErrors) {
    if count > max {
        errors.too_many(path, count, max);
    }
}

/// As `required_one_of`, also listing the values where there is none.
fn choice(path: FieldPath<'_>, value: &str, supported: &[&str], errors: &mut FieldErrors) {
    if value.is_empty() {
        let quoted: Vec<_> = supported.iter().map(|value| quote(value)).collect();
        errors.required(path, format_args!("valid values: [{}]", quoted.join(" ")));
    } else {
        errors.one_of(path, value, supported);
    }
}

fn failure_rule(
    path: FieldPath<'_>,
    rule: &PodFailurePolicyRule,
    spec: &JobSpec,
    containers: &Seen<&str>,
    errors: &mut FieldErrors,
) {
    choice(path.child("action"), &rule.action, &["Count", "FailIndex", "FailJob", "Ignore"], errors);
    if rule.action == "FailIndex" && spec.backoff_limit_per_index.is_none() {
        errors.invalid(path.child("action"), &rule.action, "requires the backoffLimitPerIndex to be set");
    }
    if let Some(requirement) = &rule.on_exit_codes {
        exit_codes(path.child("onExitCodes"), requirement, containers, errors);
    }
    at_most(path.child("onPodConditions"), rule.on_pod_conditions.len(), MAX_PATTERNS, errors);
    each(path.child("onPodConditions"), &rule.on_pod_conditions, |path, pattern| {
        errors.format(path.child("type"), &pattern.type_, names::qualified_name);
        choice(path.child("status"), &pattern.status, &["False", "True", "Unknown"], errors);
    });
    match (rule.on_exit_codes.is_some(), !rule.on_pod_conditions.is_empty()) {
        (true, true) => {
            errors.invalid_unshown(path, "specifying both OnExitCodes and OnPodConditions is not supported")
        }
        (false, false) => errors.invalid_unshown(path, "specifying one of OnExitCodes and OnPodConditions is required"),
        _ => {}
    }
}

fn exit_codes(
    path: FieldPath<'_>,
    PodFailurePolicyOnExitCodesRequirement { container_name, operator, values }: &PodFailurePolicyOnExitCodesRequirement,
    containers: &Seen<&str>,
    errors: &mut FieldErrors,
) {
    choice(path.child("operator"), operator, &["In", "NotIn"], errors);
    if let Some(name) = container_name.as_deref().filter(|name| !containers.contains(name)) {
        let rule = "must be one of the container or initContainer names in the pod template";
        errors.invalid(path.child("containerName"), name, rule);
    }
    let path = path.child("values");
    if values.is_empty() {
        errors.invalid(path, (), "at least one value is required");
    }
    at_most(path, values.len(), MAX_EXIT_CODES, errors);
    let mut seen = Seen::new();
    each(path, values, |path, code| {
        if operator == "In" && *code == 0 {
            errors.invalid(path, code, "must not be 0 for the In operator");
        }
        if !seen.insert(code) {
            errors.duplicate(path, code);
        }
    });
    if !values.is_sorted() {
        errors.invalid(path, values, "must be ordered");
    }
}

fn success_rule(path: FieldPath<'_>, rule: &SuccessPolicyRule, completions: i32, errors: &mut FieldErrors) {
    if rule.succeeded_count.is_none() && rule.succeeded_indexes.is_none() {
        errors.required(path, "at least one of succeededCount or succeededIndexes must be specified");
    }
    let listed = rule.succeeded_indexes.as_ref().map(|text| {
        let path = path.child("succeededIndexes");
        if text.len() > MAX_INDEXES_LENGTH {
            errors.too_long(path, MAX_INDEXES_LENGTH);
        }
        indexes::count(text, completions).unwrap_or_else(|fault| {
            errors.invalid(path, text, format_args!("error parsing succeededIndexes: {fault}"));
            0
        })
    });
    let (path, Some(count)) = (path.child("succeededCount"), rule.succeeded_count) else { return };
    errors.non_negative(path, count);
    for (max, what) in
        [(Some(completions), "specified completions"), (listed, "indexes in the specified succeededIndexes field")]
    {
        if let Some(max) = max.filter(|max| count > *max) {
            errors.invalid(path, count, format_args!("must be less than or equal to {max} (the number of {what})"));
        }
    }
}

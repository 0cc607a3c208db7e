//! The rules of a Job's spec, whether in a Job or in a CronJob.

use keelson_api::batch::v1::JobSpec;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;

use super::{is_indexed, policies};
use crate::checks::fields::FieldChecks;
use crate::core::pod::PodPolicy;
use crate::core::pod_template;

/// The status lists indexes as text, whose length these limits bound.
const MAX_TRACKED: i32 = 100_000;
const MAX_TRACKED_OF_MANY: i32 = 10_000;
const MAX_MANAGER_LENGTH: usize = 63;

pub(crate) fn validate(
    path: FieldPath<'_>,
    spec: &JobSpec,
    old: Option<&JobSpec>,
    policy: PodPolicy,
    errors: &mut FieldErrors,
) {
    let counts = [
        ("parallelism", spec.parallelism),
        ("completions", spec.completions),
        ("backoffLimit", spec.backoff_limit),
        ("ttlSecondsAfterFinished", spec.ttl_seconds_after_finished),
        ("backoffLimitPerIndex", spec.backoff_limit_per_index),
        ("maxFailedIndexes", spec.max_failed_indexes),
    ];
    errors.all_non_negative(path, &counts);
    errors.non_negative(path.child("activeDeadlineSeconds"), spec.active_deadline_seconds.unwrap_or(0));
    if spec.max_failed_indexes.is_some() && spec.backoff_limit_per_index.is_none() {
        errors.required(path.child("backoffLimitPerIndex"), "when maxFailedIndexes is specified");
    }
    if let Some(manager) = &spec.managed_by {
        names::domain_prefixed_path(path.child("managedBy"), manager, errors);
        if manager.len() > MAX_MANAGER_LENGTH {
            errors.too_long(path.child("managedBy"), MAX_MANAGER_LENGTH);
        }
    }
    match spec.completion_mode.as_deref() {
        Some("Indexed") => indexed(path, spec, errors),
        None | Some("NonIndexed") => not_indexed(path, spec, errors),
        Some(other) => errors.not_supported(path.child("completionMode"), other, &["NonIndexed", "Indexed"]),
    }
    policies::validate(path, spec, errors);
    pod_template::validate(path, &spec.template, old.map(|old| &old.template), policy, errors);
    restart_policy(path.child("template.spec.restartPolicy"), spec, errors);
}

fn indexed(path: FieldPath<'_>, spec: &JobSpec, errors: &mut FieldErrors) {
    let at_most = |field, value: Option<i32>, max, when, errors: &mut FieldErrors| {
        if let Some(value) = value.filter(|value| *value > max) {
            errors.invalid(path.child(field), value, format_args!("must be less than or equal to {max}{when}"));
        }
    };
    if spec.completions.is_none() {
        errors.required(path.child("completions"), "when completion mode is Indexed");
    }
    at_most("parallelism", spec.parallelism, MAX_TRACKED, " when completion mode is Indexed", errors);
    if spec.completions.is_some() && spec.max_failed_indexes > spec.completions {
        errors.invalid(
            path.child("maxFailedIndexes"),
            spec.max_failed_indexes,
            "must be less than or equal to completions",
        );
    }
    at_most("maxFailedIndexes", spec.max_failed_indexes, MAX_TRACKED, "", errors);
    if spec.completions > Some(MAX_TRACKED) && spec.backoff_limit_per_index.is_some() {
        if spec.max_failed_indexes.is_none() {
            errors.required(path.child("maxFailedIndexes"), "must be specified when completions is above 100000");
        }
        let when = " when completions are above 100000 and used with backoff limit per index";
        at_most("parallelism", spec.parallelism, MAX_TRACKED_OF_MANY, when, errors);
        at_most("maxFailedIndexes", spec.max_failed_indexes, MAX_TRACKED_OF_MANY, when, errors);
    }
}

fn not_indexed(path: FieldPath<'_>, spec: &JobSpec, errors: &mut FieldErrors) {
    for (field, value) in
        [("backoffLimitPerIndex", spec.backoff_limit_per_index), ("maxFailedIndexes", spec.max_failed_indexes)]
    {
        if value.is_some() {
            errors.invalid(path.child(field), value, "requires indexed completion mode");
        }
    }
}

fn restart_policy(path: FieldPath<'_>, spec: &JobSpec, errors: &mut FieldErrors) {
    match spec.template.spec.restart_policy.as_str() {
        // The default, so probably not what was written.
        "Always" => errors.required(path, r#"valid values: "OnFailure", "Never""#),
        policy @ "OnFailure" if spec.pod_failure_policy.is_some() => {
            errors.invalid(path, policy, r#"only "Never" is supported when podFailurePolicy is specified"#);
        }
        policy => errors.one_of(path, policy, &["OnFailure", "Never"]),
    }
}

pub(crate) fn warn(path: FieldPath<'_>, spec: &JobSpec, context: &Context) {
    if is_indexed(spec) && spec.completions > Some(MAX_TRACKED) && spec.parallelism > Some(MAX_TRACKED_OF_MANY) {
        context.warn(format!(
            "{path}: In Indexed Jobs with a number of completions higher than 10^5 and a parallelism higher than 10^4, \
             Kubernetes might not be able to track completedIndexes when a big number of indexes fail"
        ));
    }
    pod_template::warn(path, &spec.template, context);
}

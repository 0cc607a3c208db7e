//! `jobs/status`. Its rules hold any controller named in `managedBy` to what clients expect of the built-in one.

use keelson_api::batch::v1::{Job, UncountedTerminatedPods};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::{ResetFields, Strategy};

use super::{indexes, is, is_indexed};
use crate::checks::fields::{FieldChecks, new_faults};
use crate::checks::lists::{Seen, each};

const STATUS: FieldPath<'_> = FieldPath::root("status");
const CONDITIONS: FieldPath<'_> = FieldPath::root("status.conditions");
const COMPLETE: &str = "Complete";
const SUSPENDED: &str = "Suspended";
const FAILED: &str = "Failed";
const FAILURE_TARGET: &str = "FailureTarget";
const SUCCESS_CRITERIA_MET: &str = "SuccessCriteriaMet";

pub(super) struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = Job;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Job, old: &Job, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Job, old: Option<&Job>, _: &Context, errors: &mut FieldErrors) {
        // Scaling a Job down puts its stored status at fault until the controller catches up.
        new_faults(new, old, errors, |job, errors| {
            counts(job, errors);
            conditions(job, errors);
            times(job, errors);
            if is(job, COMPLETE) || is(job, FAILED) {
                finished(job, errors);
            }
            index_sets(job, errors);
        });
        if let Some(old) = old {
            never_goes_back(new, old, errors);
        }
    }
}

fn counts(Job { status, .. }: &Job, errors: &mut FieldErrors) {
    let counts = [
        ("active", Some(status.active)),
        ("succeeded", Some(status.succeeded)),
        ("failed", Some(status.failed)),
        ("ready", status.ready),
        ("terminating", status.terminating),
    ];
    errors.all_non_negative(STATUS, &counts);
    if status.ready > Some(status.active) {
        errors.invalid(STATUS.child("ready"), status.ready, "cannot set more ready pods than active");
    }
    let Some(uncounted) = &status.uncounted_terminated_pods else { return };
    let mut seen = Seen::new();
    for (field, uids) in [("succeeded", &uncounted.succeeded), ("failed", &uncounted.failed)] {
        each(STATUS.child("uncountedTerminatedPods").child(field), uids, |path, uid| {
            if uid.is_empty() {
                errors.invalid(path, uid, "must not be empty");
            } else if !seen.insert(uid) {
                errors.duplicate(path, uid);
            }
        });
    }
}

fn conditions(job: &Job, errors: &mut FieldErrors) {
    for success in [COMPLETE, SUCCESS_CRITERIA_MET] {
        for failure in [FAILED, FAILURE_TARGET] {
            if is(job, success) && is(job, failure) {
                errors.invalid_unshown(
                    CONDITIONS,
                    format_args!("cannot set {success}=True and {failure}=true conditions"),
                );
            }
        }
    }
    for (end, herald) in [(FAILED, FAILURE_TARGET), (COMPLETE, SUCCESS_CRITERIA_MET)] {
        if is(job, end) && !is(job, herald) {
            let fault = format_args!("cannot set {end}=True condition without the {herald}=true condition");
            errors.invalid_unshown(CONDITIONS, fault);
        }
    }
}

fn times(job: &Job, errors: &mut FieldErrors) {
    let path = STATUS.child("completionTime");
    match (job.status.completion_time, is(job, COMPLETE)) {
        (None, true) => errors.required(path, "completionTime is required for Complete jobs"),
        (Some(time), false) => {
            errors.invalid(path, time, "cannot set completionTime when there is no Complete=True condition")
        }
        _ => {}
    }
    if job.status.completion_time.is_some() && job.status.completion_time < job.status.start_time {
        errors.invalid(path, job.status.completion_time, "must be equal to or after `startTime`");
    }
}

fn finished(Job { spec, status, .. }: &Job, errors: &mut FieldErrors) {
    for (field, pods) in [("active", status.active), ("terminating", status.terminating.unwrap_or(0))] {
        if pods > 0 {
            errors.invalid(STATUS.child(field), pods, format_args!("{field}>0 is invalid for finished job"));
        }
    }
    let had_nothing_to_do = spec.suspend == Some(true) && spec.completions == Some(0);
    if status.start_time.is_none() && !had_nothing_to_do {
        errors.required(STATUS.child("startTime"), "startTime is required for finished job");
    }
    if let Some(pods) =
        status.uncounted_terminated_pods.as_deref().filter(|pods| **pods != UncountedTerminatedPods::default())
    {
        errors.invalid(STATUS.child("uncountedTerminatedPods"), pods, "must be empty for finished job");
    }
}

fn index_sets(Job { spec, status, .. }: &Job, errors: &mut FieldErrors) {
    let well_formed = |field, text: &str, errors: &mut FieldErrors| {
        if let Some(Err(fault)) = spec.completions.map(|completions| indexes::count(text, completions)) {
            errors.invalid(STATUS.child(field), text, format_args!("error parsing {field}: {fault}"));
        }
    };
    let completed = &status.completed_indexes;
    well_formed("completedIndexes", completed, errors);
    if !completed.is_empty() && !is_indexed(spec) {
        let fault = "cannot set non-empty completedIndexes when non-indexed completion mode";
        errors.invalid(STATUS.child("completedIndexes"), completed, fault);
    }
    let (path, Some(failed)) = (STATUS.child("failedIndexes"), &status.failed_indexes) else { return };
    match spec.backoff_limit_per_index {
        Some(_) => well_formed("failedIndexes", failed, errors),
        None => errors.invalid(path, failed, "cannot set non-null failedIndexes when backoffLimitPerIndex is null"),
    }
    if let Some(index) = spec.completions.and_then(|completions| indexes::first_in_both(completed, failed, completions))
    {
        errors.invalid(path, failed, format_args!("failedIndexes and completedIndexes overlap at index: {index}"));
    }
}

fn never_goes_back(job: &Job, before: &Job, errors: &mut FieldErrors) {
    let (spec, new, old) = (&job.spec, &job.status, &before.status);
    for (condition, adjective) in
        [(FAILED, "terminal "), (COMPLETE, "terminal "), (FAILURE_TARGET, "terminal "), (SUCCESS_CRITERIA_MET, "")]
    {
        if is(before, condition) && !is(job, condition) {
            errors
                .invalid_unshown(CONDITIONS, format_args!("cannot disable the {adjective}{condition}=True condition"));
        }
    }
    if is(before, COMPLETE) && !is(before, SUCCESS_CRITERIA_MET) && is(job, SUCCESS_CRITERIA_MET) {
        errors.invalid_unshown(
            CONDITIONS,
            "cannot set SuccessCriteriaMet=True for Job already has Complete=true conditions",
        );
    }
    if new.failed < old.failed {
        errors.invalid(STATUS.child("failed"), new.failed, "cannot decrease the failed counter");
    }
    let can_shrink = is_indexed(spec) && spec.completions == spec.parallelism;
    if new.succeeded < old.succeeded && !can_shrink {
        errors.invalid(STATUS.child("succeeded"), new.succeeded, "cannot decrease the succeeded counter");
    }
    if new.completion_time.zip(old.completion_time).is_some_and(|(new, old)| new != old) {
        errors.invalid(STATUS.child("completionTime"), new.completion_time, "field is immutable");
    }
    let is_resuming =
        is(before, SUSPENDED) && new.conditions.iter().any(|it| it.type_ == SUSPENDED && it.status == "False");
    if old.start_time.is_some() && new.start_time != old.start_time && spec.suspend != Some(true) && !is_resuming {
        errors.required(STATUS.child("startTime"), "startTime cannot be removed for unsuspended job");
    }
}

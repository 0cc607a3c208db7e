//! Job.

mod indexes;
mod policies;
mod selector;
pub(super) mod spec;
mod status;

use async_trait::async_trait;
use jiff::Timestamp;
use keelson_api::batch::v1::{Job, JobSpec, JobStatus};
use keelson_api::core::v1::PodTemplateSpec;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::DeleteOptions;
use keelson_apimachinery::selector::format_label_selector;
use keelson_apimachinery::{duration, names};
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Hooks, Propagation, ResetFields, Resource, Strategy};
use keelson_apiserver::{Context, Options, Result};

use crate::core::pod::{PodPolicy, affinity, warnings};
use crate::core::pod_template::{self, IN_POD_NAMES};

const SPEC: FieldPath<'_> = FieldPath::root("spec");

pub(super) fn resource(policy: PodPolicy) -> Resource {
    Resource::new("jobs", JobStrategy(policy))
        .name_rule_on_update()
        .categories(&["all"])
        .propagation(Propagation::Orphan)
        .hooks(OrphanWarning)
        .field("status.successful", |job: &Job| job.status.succeeded.to_string())
        .subresource("status", status::StatusStrategy)
        .table(table())
}

/// Whether the Job has this condition, and it is true.
fn is(job: &Job, condition: &str) -> bool {
    job.status.conditions.iter().any(|it| it.type_ == condition && it.status == "True")
}

fn is_indexed(spec: &JobSpec) -> bool {
    spec.completion_mode.as_deref() == Some("Indexed")
}

struct JobStrategy(PodPolicy);

impl Strategy for JobStrategy {
    type Object = Job;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Job, context: &Context) {
        new.metadata.generation = 1;
        new.status = JobStatus::default();
        selector::generate(new, context.notes().has_default_labels());
        pod_template::prepare(&mut new.spec.template, None);
    }

    fn prepare_update(&self, new: &mut Job, old: &Job, _: &Context) {
        new.status.clone_from(&old.status);
        pod_template::prepare(&mut new.spec.template, Some(&old.spec.template));
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &Job, old: Option<&Job>, _: &Context, errors: &mut FieldErrors) {
        selector::validate_generated(new, old, errors);
        spec::validate(SPEC, &new.spec, old.map(|old| &old.spec), self.0, errors);
        selector::validate(&new.spec, old.map(|old| &old.spec), errors);
        longest_hostname(new, errors);
        if let Some(old) = old {
            validate_update(&new.spec, old, errors);
        }
    }

    fn warn(&self, new: &Job, old: Option<&Job>, context: &Context) {
        if old.is_none() {
            warnings::of_name(&new.metadata.name, IN_POD_NAMES, context);
        }
        if pod_template::is_new_generation(&new.metadata, old.map(|old| &old.metadata)) {
            spec::warn(SPEC, &new.spec, context);
        }
    }
}

/// Tells a client that has not chosen what becomes of the pods that they stay.
struct OrphanWarning;

#[async_trait]
impl Hooks for OrphanWarning {
    type Object = Job;

    async fn before_delete(&self, _: &Job, context: &Context) -> Result<()> {
        if let Options::Delete(DeleteOptions { propagation_policy: None, orphan_dependents: None, .. }) =
            context.options()
        {
            context.warn(
                "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove \
                 them or set propagationPolicy=Orphan to suppress this warning",
            );
        }
        Ok(())
    }
}

/// The pods of an indexed Job have its name and their index as their hostname.
fn longest_hostname(job: &Job, errors: &mut FieldErrors) {
    if let Some(completions @ 1..) = job.spec.completions.filter(|_| is_indexed(&job.spec)) {
        let hostname = format!("{}-{}", job.metadata.name, completions - 1);
        if !names::dns1123_label(&hostname).is_empty() {
            let fault = format_args!("will not able to create pod with invalid DNS label: {hostname}");
            errors.invalid(FieldPath::root("metadata.name"), &job.metadata.name, fault);
        }
    }
}

fn validate_update(new: &JobSpec, Job { spec: old, status, .. }: &Job, errors: &mut FieldErrors) {
    if !is_indexed(new) {
        errors.unchanged(SPEC.child("completions"), &new.completions, &old.completions);
    } else if new.completions.is_some() && new.completions != old.completions && new.completions != new.parallelism {
        errors.invalid(
            SPEC.child("completions"),
            new.completions,
            "can only be modified in tandem with spec.parallelism",
        );
    }
    errors.unchanged(SPEC.child("selector"), &new.selector, &old.selector);
    let has_never_run = old.suspend == Some(true) && status.start_time.is_none();
    if !has_never_run || !differ_only_in_placement(&new.template, &old.template) {
        errors.unchanged(SPEC.child("template"), &new.template, &old.template);
    }
    errors.unchanged(SPEC.child("completionMode"), &new.completion_mode, &old.completion_mode);
    errors.unchanged(SPEC.child("podFailurePolicy"), &new.pod_failure_policy, &old.pod_failure_policy);
    errors.unchanged(SPEC.child("backoffLimitPerIndex"), &new.backoff_limit_per_index, &old.backoff_limit_per_index);
    errors.unchanged(SPEC.child("managedBy"), &new.managed_by, &old.managed_by);
    errors.unchanged(SPEC.child("successPolicy"), &new.success_policy, &old.success_policy);
}

/// Whether only those fields differ by which a queue steers a Job before it lets it start.
fn differ_only_in_placement(new: &PodTemplateSpec, old: &PodTemplateSpec) -> bool {
    let mut steered = old.clone();
    steered.metadata.labels.clone_from(&new.metadata.labels);
    steered.metadata.annotations.clone_from(&new.metadata.annotations);
    steered.spec.affinity.clone_from(&new.spec.affinity);
    steered.spec.node_selector.clone_from(&new.spec.node_selector);
    steered.spec.tolerations.clone_from(&new.spec.tolerations);
    steered.spec.scheduling_gates.clone_from(&new.spec.scheduling_gates);
    steered == *new && affinity::differ_only_in_nodes(new.spec.affinity.as_deref(), old.spec.affinity.as_deref())
}

fn table() -> Table<Job> {
    let table = Table::<Job>::named()
        .text("Status", "Its state, in a word.", |job| state(job).into())
        .text("Completions", "The pods that have succeeded, of those needed.", completions)
        .text("Duration", "How long it has run.", |Job { status, .. }| {
            let end = status.completion_time.map_or_else(Timestamp::now, |time| time.timestamp());
            status.start_time.map_or_else(String::new, |start| duration::human(end.duration_since(start.timestamp())))
        })
        .age();
    pod_template::container_columns(table, true, |job| &job.spec.template.spec.containers).text(
        "Selector",
        "What selects its pods.",
        |job| format_label_selector(job.spec.selector.as_deref()),
    )
}

fn state(job: &Job) -> &'static str {
    let first = |conditions: &[&'static str]| conditions.iter().copied().find(|condition| is(job, condition));
    first(&["Complete", "Failed"])
        .or(job.metadata.deletion_timestamp.map(|_| "Terminating"))
        .or_else(|| first(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]))
        .unwrap_or("Running")
}

fn completions(job: &Job) -> String {
    match (job.spec.completions, job.spec.parallelism) {
        (None, Some(parallelism @ 2..)) => format!("{}/1 of {parallelism}", job.status.succeeded),
        (needed, _) => format!("{}/{}", job.status.succeeded, needed.unwrap_or(1)),
    }
}

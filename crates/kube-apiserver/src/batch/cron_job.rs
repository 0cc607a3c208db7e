//! CronJob.

use keelson_api::batch::v1::{CronJob, CronJobSpec, CronJobStatus};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apimachinery::selector::format_label_selector;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::{Table, age, or_none};
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};

use super::{job, schedule};
use crate::core::pod::{PodPolicy, warnings};
use crate::core::pod_template::{self, IN_POD_NAMES};

/// A Job's name has at most 63 characters, of which the time of its run takes 11.
const MAX_NAME_LENGTH: usize = 52;
const SPEC: FieldPath<'_> = FieldPath::root("spec");
const JOB_SPEC: FieldPath<'_> = FieldPath::root("spec.jobTemplate.spec");

pub(super) fn resource(policy: PodPolicy) -> Resource {
    Resource::new("cronjobs", CronJobStrategy(policy))
        .short_names(&["cj"])
        .categories(&["all"])
        .subresource("status", StatusStrategy)
        .table(table())
}

struct CronJobStrategy(PodPolicy);

impl Strategy for CronJobStrategy {
    type Object = CronJob;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut CronJob, _: &Context) {
        new.metadata.generation = 1;
        new.status = CronJobStatus::default();
        pod_template::prepare(&mut new.spec.job_template.spec.template, None);
    }

    fn prepare_update(&self, new: &mut CronJob, old: &CronJob, _: &Context) {
        new.status.clone_from(&old.status);
        pod_template::prepare(&mut new.spec.job_template.spec.template, Some(&old.spec.job_template.spec.template));
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &CronJob, old: Option<&CronJob>, _: &Context, errors: &mut FieldErrors) {
        let (spec, job, old) = (&new.spec, &new.spec.job_template.spec, old.map(|old| &old.spec));
        timing(spec, old, errors);
        errors.required_one_of(
            SPEC.child("concurrencyPolicy"),
            &spec.concurrency_policy,
            &["Allow", "Forbid", "Replace"],
        );
        job::spec::validate(JOB_SPEC, job, old.map(|old| &old.job_template.spec), self.0, errors);
        if let Some(selector) = &job.selector {
            errors.invalid(JOB_SPEC.child("selector"), selector, "`selector` will be auto-generated");
        }
        if job.manual_selector == Some(true) {
            errors.not_supported(JOB_SPEC.child("manualSelector"), true, &["nil", "false"]);
        }
        errors.non_negative(SPEC.child("successfulJobsHistoryLimit"), spec.successful_jobs_history_limit.unwrap_or(0));
        errors.non_negative(SPEC.child("failedJobsHistoryLimit"), spec.failed_jobs_history_limit.unwrap_or(0));
        if old.is_none() && new.metadata.name.len() > MAX_NAME_LENGTH {
            errors.invalid(
                FieldPath::root("metadata.name"),
                &new.metadata.name,
                names::max_length_message(MAX_NAME_LENGTH),
            );
        }
    }

    fn warn(&self, new: &CronJob, old: Option<&CronJob>, context: &Context) {
        if old.is_none() {
            warnings::of_name(&new.metadata.name, IN_POD_NAMES, context);
        }
        if pod_template::is_new_generation(&new.metadata, old.map(|old| &old.metadata)) {
            job::spec::warn(JOB_SPEC, &new.spec.job_template.spec, context);
        }
        if names_a_zone(&new.spec) {
            context.warn(
                "cannot use TZ or CRON_TZ in spec.schedule, use timeZone instead, \
                 see https://kubernetes.io/docs/concepts/workloads/controllers/cron-jobs/ for more details",
            );
        }
    }
}

fn names_a_zone(spec: &CronJobSpec) -> bool {
    spec.schedule.contains("TZ")
}

fn timing(new: &CronJobSpec, old: Option<&CronJobSpec>, errors: &mut FieldErrors) {
    let (path, text) = (SPEC.child("schedule"), &new.schedule);
    if errors.non_empty(path, text)
        && let Err(fault) = schedule::check(text)
    {
        errors.invalid(path, text, fault);
    }
    // Only a schedule that has always named its zone may go on doing so.
    if names_a_zone(new) && !old.is_some_and(names_a_zone) {
        errors.invalid(path, text, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
    } else if names_a_zone(new) && new.time_zone.is_some() {
        errors.invalid(path, text, "cannot use both timeZone field and TZ or CRON_TZ in schedule");
    }
    errors.non_negative(SPEC.child("startingDeadlineSeconds"), new.starting_deadline_seconds.unwrap_or(0));
    if let Some(zone) = new.time_zone.as_ref().filter(|_| old.is_none_or(|old| old.time_zone != new.time_zone))
        && let Err(fault) = schedule::check_time_zone(zone)
    {
        errors.invalid(SPEC.child("timeZone"), zone, fault);
    }
}

struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = CronJob;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut CronJob, old: &CronJob, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    /// Any status is valid.
    fn validate(&self, _: &CronJob, _: Option<&CronJob>, _: &Context, _: &mut FieldErrors) {}
}

fn table() -> Table<CronJob> {
    let table = Table::<CronJob>::named()
        .text("Schedule", "When it runs.", |it| it.spec.schedule.clone())
        .text("Timezone", "The time zone of its schedule.", |it| or_none(it.spec.time_zone.clone().unwrap_or_default()))
        .typed("Suspend", "boolean", "Whether new runs are held back.", |it| {
            if it.spec.suspend == Some(true) { "True" } else { "False" }.into()
        })
        .typed("Active", "integer", "The Jobs that are running.", |it| it.status.active.len().into())
        .text("Last Schedule", "How long ago it last ran.", |it| {
            it.status.last_schedule_time.map_or_else(|| or_none(""), age)
        })
        .age();
    pod_template::container_columns(table, true, |it| &it.spec.job_template.spec.template.spec.containers).text(
        "Selector",
        "What selects its Jobs' pods.",
        |it| format_label_selector(it.spec.job_template.spec.selector.as_deref()),
    )
}

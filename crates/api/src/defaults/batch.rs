//! The group `batch`.

use keelson_apimachinery::scheme::Defaults;

use super::pod::{default_template, default_text};
use crate::batch::v1::{CronJob, Job, JobSpec};

impl Defaults for Job {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        if spec.parallelism.is_none() {
            spec.parallelism = Some(1);
            spec.completions.get_or_insert(1);
        }
        spec.backoff_limit.get_or_insert(if spec.backoff_limit_per_index.is_some() { i32::MAX } else { 6 });
        spec.completion_mode.get_or_insert_with(|| "NonIndexed".into());
        spec.suspend.get_or_insert(false);
        spec.manual_selector.get_or_insert(false);
        let replacement = if spec.pod_failure_policy.is_some() { "Failed" } else { "TerminatingOrFailed" };
        spec.pod_replacement_policy.get_or_insert_with(|| replacement.into());
        if self.metadata.labels.is_empty() {
            self.metadata.labels.clone_from(&spec.template.metadata.labels);
        }
        default_job_template(spec);
    }
}

impl Defaults for CronJob {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        default_text(&mut spec.concurrency_policy, "Allow");
        spec.suspend.get_or_insert(false);
        spec.successful_jobs_history_limit.get_or_insert(3);
        spec.failed_jobs_history_limit.get_or_insert(1);
        default_job_template(&mut spec.job_template.spec);
    }
}

/// The defaults that do not wait until a Job is made.
fn default_job_template(spec: &mut JobSpec) {
    let rules = spec.pod_failure_policy.iter_mut().flat_map(|policy| &mut policy.rules);
    for pattern in rules.flat_map(|rule| &mut rule.on_pod_conditions) {
        default_text(&mut pattern.status, "True");
    }
    default_template(&mut spec.template);
}

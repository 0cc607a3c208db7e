//! The selector and labels that tie a Job to its pods.

use std::collections::BTreeMap;

use keelson_api::batch::v1::{Job, JobSpec};
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::validation::{self, SelectorOptions};

use super::SPEC;
use crate::checks::workloads;

const CONTROLLER_UID: &str = "batch.kubernetes.io/controller-uid";
const JOB_NAME: &str = "batch.kubernetes.io/job-name";

/// The two labels of early releases come first.
fn generated_labels(job: &ObjectMeta) -> [(&'static str, &String); 4] {
    [("controller-uid", &job.uid), ("job-name", &job.name), (CONTROLLER_UID, &job.uid), (JOB_NAME, &job.name)]
}

/// Adds what is missing. A value of the user's own stays, for validation to refuse.
pub(super) fn generate(Job { metadata, spec, .. }: &mut Job, has_default_labels: bool) {
    if spec.manual_selector == Some(true) {
        return;
    }
    let labels = &mut spec.template.metadata.labels;
    // Labels that were defaulted from the template's go on following them.
    let inherits_labels = has_default_labels && metadata.labels == *labels;
    for (key, value) in generated_labels(metadata) {
        labels.entry(key.into()).or_insert_with(|| value.clone());
    }
    if inherits_labels {
        metadata.labels.clone_from(labels);
    }
    let selected = &mut spec.selector.get_or_insert_default().match_labels;
    selected.entry(CONTROLLER_UID.into()).or_insert_with(|| metadata.uid.clone());
}

pub(super) fn validate_generated(new: &Job, old: Option<&Job>, errors: &mut FieldErrors) {
    let Some(selector) = new.spec.selector.as_deref().filter(|_| new.spec.manual_selector != Some(true)) else {
        return;
    };
    let has_all =
        |job: &Job| [CONTROLLER_UID, JOB_NAME].iter().all(|key| job.spec.template.metadata.labels.contains_key(*key));
    let generated = generated_labels(&new.metadata);
    let expected = if old.is_none_or(has_all) { &generated[..] } else { &generated[..2] };
    let (path, labels) = (SPEC.child("template.metadata.labels"), &new.spec.template.metadata.labels);
    for &(key, value) in expected {
        match labels.get(key) {
            None => errors.required(path.key(key), format_args!("must be '{value}'")),
            Some(actual) if actual != value => errors.invalid(path.key(key), labels, format_args!("must be '{value}'")),
            Some(_) => {}
        }
    }
    let expected: BTreeMap<_, _> = expected.iter().map(|&(key, value)| (key.to_owned(), value.clone())).collect();
    if workloads::selects(Some(selector), &expected) == Some(false) {
        errors.invalid(SPEC.child("selector"), selector, "`selector` not auto-generated");
    }
}

pub(super) fn validate(new: &JobSpec, old: Option<&JobSpec>, errors: &mut FieldErrors) {
    let options = SelectorOptions::for_update(old.and_then(|old| old.selector.as_deref()));
    match &new.selector {
        Some(selector) => validation::label_selector(SPEC.child("selector"), selector, options, errors),
        None => errors.required(SPEC.child("selector"), ""),
    }
    workloads::selects_template(SPEC, new.selector.as_deref(), &new.template, errors);
}

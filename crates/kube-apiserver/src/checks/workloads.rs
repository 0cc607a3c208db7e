//! What the kinds that run pods from a template have in common.

use std::collections::BTreeMap;

use keelson_api::core::v1::{PodSpec, PodTemplateSpec};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{IntOrString, LabelSelector};
use keelson_apimachinery::names;
use keelson_apimachinery::selector::Selector;
use keelson_apimachinery::validation::{self, SelectorOptions};

/// A number that is not negative, or a percentage.
pub(crate) fn int_or_percent(path: FieldPath<'_>, value: &IntOrString, errors: &mut FieldErrors) {
    match value {
        IntOrString::Int(number) => errors.non_negative(path, *number),
        IntOrString::String(text) => errors.check(path, text, names::percent(text)),
    }
}

pub(crate) fn at_most_100_percent(path: FieldPath<'_>, value: &IntOrString, errors: &mut FieldErrors) {
    if percentage(value).is_some_and(|percentage| percentage > 100) {
        errors.invalid(path, value, "must not be greater than 100%");
    }
}

fn percentage(value: &IntOrString) -> Option<u64> {
    let IntOrString::String(text) = value else { return None };
    let digits = text.strip_suffix('%').filter(|_| names::percent(text).is_empty())?;
    Some(digits.parse().unwrap_or(u64::MAX))
}

/// Whether a number or percentage is zero, as text that is neither counts too.
pub(crate) fn is_zero(value: &IntOrString) -> bool {
    match (value, percentage(value)) {
        (_, Some(percentage)) => percentage == 0,
        (IntOrString::Int(number), _) => *number == 0,
        (IntOrString::String(text), _) => text.parse().unwrap_or(0_i64) == 0,
    }
}

/// Checks a selector that is set, which may not select everything.
pub(crate) fn narrow_selector(path: FieldPath<'_>, selector: &LabelSelector, owner: &str, errors: &mut FieldErrors) {
    validation::label_selector(path, selector, SelectorOptions::default(), errors);
    if selector.match_labels.is_empty() && selector.match_expressions.is_empty() {
        errors.invalid(path, selector, format_args!("empty selector is invalid for {owner}"));
    }
}

/// Whether a selector selects these labels, or `None` if it is malformed. An absent one selects nothing.
pub(crate) fn selects(selector: Option<&LabelSelector>, labels: &BTreeMap<String, String>) -> Option<bool> {
    selector.map_or(Some(false), |selector| Some(Selector::try_from(selector).ok()?.matches_labels(labels)))
}

/// Checks that the selector in `spec` selects the pods of its template. Tells whether the selector is well formed.
pub(crate) fn selects_template(
    spec: FieldPath<'_>,
    selector: Option<&LabelSelector>,
    template: &PodTemplateSpec,
    errors: &mut FieldErrors,
) -> bool {
    let selected = selects(selector, &template.metadata.labels);
    if selected == Some(false) {
        unselected_template(spec, template, errors);
    }
    selected.is_some()
}

pub(crate) fn unselected_template(spec: FieldPath<'_>, template: &PodTemplateSpec, errors: &mut FieldErrors) {
    let labels = Some(&template.metadata.labels).filter(|labels| !labels.is_empty());
    errors.invalid(spec.child("template.metadata.labels"), labels, "`selector` does not match template `labels`");
}

/// The pods of a `kind` that keeps them running may never finish.
pub(crate) fn runs_for_ever(spec: FieldPath<'_>, pod: &PodSpec, kind: &str, errors: &mut FieldErrors) {
    let path = spec.child("template.spec");
    errors.one_of(path.child("restartPolicy"), &pod.restart_policy, &["Always"]);
    if pod.active_deadline_seconds.is_some() {
        let why = format_args!("activeDeadlineSeconds in {kind} is not Supported");
        errors.forbidden(path.child("activeDeadlineSeconds"), why);
    }
}

/// The numbers in the status of a kind that keeps replicas.
pub(crate) struct Counts<'a> {
    pub(crate) observed_generation: i64,
    pub(crate) replicas: i32,
    pub(crate) ready: i32,
    pub(crate) available: i32,
    /// The kind's other counts of some of its replicas.
    pub(crate) others: &'a [(&'a str, i32)],
    /// What the kind's messages call `readyReplicas`.
    pub(crate) ready_name: &'a str,
}

impl Counts<'_> {
    pub(crate) fn validate(&self, errors: &mut FieldErrors) {
        let status = FieldPath::root("status");
        errors.non_negative(status.child("observedGeneration"), self.observed_generation);
        errors.non_negative(status.child("replicas"), self.replicas);
        let common = [("readyReplicas", self.ready), ("availableReplicas", self.available)];
        for &(name, count) in self.others.iter().chain(&common) {
            errors.non_negative(status.child(name), count);
            if count > self.replicas {
                errors.invalid(status.child(name), count, "cannot be greater than status.replicas");
            }
        }
        if self.available > self.ready {
            let rule = format_args!("cannot be greater than {}", self.ready_name);
            errors.invalid(status.child("availableReplicas"), self.available, rule);
        }
    }
}

/// The count of hash collisions only grows.
pub(crate) fn collision_count(new: Option<i32>, old: Option<i32>, errors: &mut FieldErrors) {
    let (path, shown) = (FieldPath::root("status.collisionCount"), new.unwrap_or(0));
    errors.non_negative(path, shown);
    if new < old {
        errors.invalid(path, shown, "cannot be decremented");
    }
}

//! The rules of an Event. The core group keeps the lax ones that its clients rely on; `events.k8s.io` adds to them.

use keelson_api::core::v1::{Event, EventSeries};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use crate::checks::fields::FieldChecks;

const MAX_WORD_LENGTH: usize = 128;
const MAX_MESSAGE_LENGTH: usize = 1024;

const fn field(name: &str) -> FieldPath<'_> {
    FieldPath::root(name)
}

/// The rules of both groups, which differ in what they call the `reporter`.
pub(super) fn validate(event: &Event, reporter: &str, errors: &mut FieldErrors) {
    let (namespace, subject_namespace) = (event.metadata.namespace.as_str(), &event.involved_object.namespace);
    // Only clients of the newer design set `eventTime`.
    let is_modern = !event.event_time.is_zero();
    let is_in_place = match subject_namespace.as_str() {
        "" => namespace == "default" || (is_modern && namespace == "kube-system"),
        _ => is_modern || namespace == subject_namespace,
    };
    if !is_in_place {
        errors.invalid(field("involvedObject.namespace"), subject_namespace, "does not match event.namespace");
    }
    if is_modern {
        errors.non_empty(field(reporter), &event.reporting_component);
        errors.format(field(reporter), &event.reporting_component, names::qualified_name);
        let words =
            [("reportingInstance", &event.reporting_instance), ("action", &event.action), ("reason", &event.reason)];
        for (name, value) in words {
            errors.non_empty(field(name), value);
            no_longer_than(name, value, MAX_WORD_LENGTH, errors);
        }
        no_longer_than("message", &event.message, MAX_MESSAGE_LENGTH, errors);
    }
    errors.format(field("namespace"), namespace, names::dns1123_subdomain);
}

fn no_longer_than(name: &str, value: &str, max: usize, errors: &mut FieldErrors) {
    if value.len() > max {
        errors.invalid(field(name), "", format_args!("can have at most {max} characters"));
    }
}

/// The further rules for creating an event through `events.k8s.io`.
pub(super) fn validate_modern(event: &Event, errors: &mut FieldErrors) {
    series(event.series.as_deref(), errors);
    if event.event_time.is_zero() {
        errors.required(field("eventTime"), "");
    }
    if !matches!(event.type_.as_str(), "Normal" | "Warning") {
        errors.invalid(field("type"), "", format_args!("has invalid value: {}", event.type_));
    }
    for (name, is_set) in [
        ("firstTimestamp", !event.first_timestamp.is_zero()),
        ("lastTimestamp", !event.last_timestamp.is_zero()),
        ("count", event.count != 0),
        ("source", event.source != Default::default()),
    ] {
        if is_set {
            errors.invalid(field(name), "", "needs to be unset");
        }
    }
}

/// Through `events.k8s.io`, only the series and the metadata can change.
pub(super) fn validate_modern_change(new: &Event, old: &Event, errors: &mut FieldErrors) {
    if new.series != old.series {
        series(new.series.as_deref(), errors);
    }
    errors.unchanged(field("involvedObject"), &new.involved_object, &old.involved_object);
    errors.unchanged(field("reason"), &new.reason, &old.reason);
    errors.unchanged(field("message"), &new.message, &old.message);
    errors.unchanged(field("source"), &new.source, &old.source);
    errors.unchanged(field("firstTimestamp"), &new.first_timestamp, &old.first_timestamp);
    errors.unchanged(field("lastTimestamp"), &new.last_timestamp, &old.last_timestamp);
    errors.unchanged(field("count"), &new.count, &old.count);
    errors.unchanged(field("type"), &new.type_, &old.type_);
    errors.unchanged(field("eventTime"), &new.event_time, &old.event_time);
    errors.unchanged(field("action"), &new.action, &old.action);
    errors.unchanged(field("related"), &new.related, &old.related);
    errors.unchanged(field("reportingController"), &new.reporting_component, &old.reporting_component);
    errors.unchanged(field("reportingInstance"), &new.reporting_instance, &old.reporting_instance);
}

fn series(series: Option<&EventSeries>, errors: &mut FieldErrors) {
    let Some(series) = series else { return };
    if series.count < 2 {
        errors.invalid(field("series.count"), "", "should be at least 2");
    }
    if series.last_observed_time.is_zero() {
        errors.required(field("series.lastObservedTime"), "");
    }
}

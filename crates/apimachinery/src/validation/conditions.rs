//! The standard form of status conditions.

use std::collections::HashSet;

use crate::field::{FieldErrors, FieldPath};
use crate::meta::Condition;
use crate::names;

const MAX_REASON_BYTES: usize = 1024;
const MAX_MESSAGE_BYTES: usize = 32 * 1024;

/// Checks a list of conditions, whose types must differ.
pub fn conditions(path: FieldPath<'_>, conditions: &[Condition], errors: &mut FieldErrors) {
    let mut types = HashSet::new();
    for (index, item) in conditions.iter().enumerate() {
        let path = path.index(index);
        if !types.insert(&item.type_) {
            errors.duplicate(path.child("type"), &item.type_);
        }
        condition(path, item, errors);
    }
}

fn condition(path: FieldPath<'_>, condition: &Condition, errors: &mut FieldErrors) {
    errors.check(path.child("type"), &condition.type_, names::qualified_name(&condition.type_));
    errors.one_of(path.child("status"), &condition.status, &["False", "True", "Unknown"]);
    if condition.observed_generation < 0 {
        let rule = "must be greater than or equal to zero";
        errors.invalid(path.child("observedGeneration"), condition.observed_generation, rule);
    }
    if condition.last_transition_time.is_zero() {
        errors.required(path.child("lastTransitionTime"), "");
    }
    if errors.non_empty(path.child("reason"), &condition.reason) {
        reason(path.child("reason"), &condition.reason, errors);
    }
    if condition.message.len() > MAX_MESSAGE_BYTES {
        errors.too_long(path.child("message"), MAX_MESSAGE_BYTES);
    }
}

fn reason(path: FieldPath<'_>, reason: &str, errors: &mut FieldErrors) {
    let well_formed = reason.starts_with(|c: char| c.is_ascii_alphabetic())
        && reason.chars().all(|c| c.is_ascii_alphanumeric() || "_,:".contains(c))
        && !reason.ends_with([',', ':']);
    if !well_formed {
        let message = names::regex_message(
            "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'",
            "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?",
            &["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"],
        );
        errors.invalid(path, reason, message);
    }
    if reason.len() > MAX_REASON_BYTES {
        errors.too_long(path, MAX_REASON_BYTES);
    }
}

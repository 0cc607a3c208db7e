//! Labels, annotations and label selectors.

use std::collections::BTreeMap;

use crate::field::{FieldErrors, FieldPath};
use crate::meta::{LabelSelector, LabelSelectorRequirement};
use crate::names;

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

/// Checks the keys and values of labels.
pub fn labels(path: FieldPath<'_>, labels: &BTreeMap<String, String>, errors: &mut FieldErrors) {
    for (key, value) in labels {
        errors.check(path, key, names::qualified_name(key));
        errors.check(path, value, names::label_value(value));
    }
}

/// Checks the keys of annotations, whatever their case, and their total size.
pub fn annotations(path: FieldPath<'_>, annotations: &BTreeMap<String, String>, errors: &mut FieldErrors) {
    for key in annotations.keys() {
        errors.check(path, key, names::qualified_name(&key.to_lowercase()));
    }
    if annotations.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        errors.too_long(path, MAX_ANNOTATION_BYTES);
    }
}

/// What [`label_selector`] lets pass. The default is strict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SelectorOptions {
    /// The values of `matchExpressions` need not be label values.
    pub allow_invalid_values: bool,
    /// Operators other than the four known ones are accepted.
    pub allow_unknown_operators: bool,
}

impl SelectorOptions {
    /// The options for replacing `old`. Values went unchecked in early releases, and an object stored then must stay
    /// updatable.
    pub fn for_update(old: Option<&LabelSelector>) -> Self {
        let mut errors = FieldErrors::new();
        if let Some(old) = old {
            label_selector(FieldPath::empty(), old, Self::default(), &mut errors);
        }
        Self { allow_invalid_values: !errors.is_empty(), ..Self::default() }
    }
}

/// Checks a label selector.
pub fn label_selector(
    path: FieldPath<'_>,
    selector: &LabelSelector,
    options: SelectorOptions,
    errors: &mut FieldErrors,
) {
    labels(path.child("matchLabels"), &selector.match_labels, errors);
    for (index, expression) in selector.match_expressions.iter().enumerate() {
        requirement(path.child("matchExpressions").index(index), expression, options, errors);
    }
}

fn requirement(
    path: FieldPath<'_>,
    requirement: &LabelSelectorRequirement,
    options: SelectorOptions,
    errors: &mut FieldErrors,
) {
    let values = path.child("values");
    match (requirement.operator.as_str(), requirement.values.is_empty()) {
        ("In" | "NotIn", true) => errors.required(values, "must be specified when `operator` is 'In' or 'NotIn'"),
        ("Exists" | "DoesNotExist", false) => {
            errors.forbidden(values, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
        _ if options.allow_unknown_operators => {}
        (operator, _) => errors.invalid(path.child("operator"), operator, "not a valid selector operator"),
    }
    errors.check(path.child("key"), &requirement.key, names::qualified_name(&requirement.key));
    if !options.allow_invalid_values {
        for (index, value) in requirement.values.iter().enumerate() {
            errors.check(values.index(index), value, names::label_value(value));
        }
    }
}

//! The checks that the two kinds of class share.

use std::collections::BTreeMap;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use crate::checks::fields::FieldChecks;

const MAX_PARAMETERS: usize = 512;
const MAX_MAP_BYTES: usize = 256 * 1024;

pub(super) fn provisioner(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) {
    if errors.non_empty(path, name) {
        errors.format(path, &name.to_lowercase(), names::qualified_name);
    }
}

pub(super) fn parameters(parameters: &BTreeMap<String, String>, errors: &mut FieldErrors) {
    let path = FieldPath::root("parameters");
    if parameters.len() > MAX_PARAMETERS {
        return errors.too_long(path, MAX_PARAMETERS);
    }
    if parameters.contains_key("") {
        errors.invalid(path, "", "field can not be empty.");
    }
    map_size(path, parameters, errors);
}

/// Bounds the text that is passed to a driver or kept for it.
pub(super) fn map_size(path: FieldPath<'_>, map: &BTreeMap<String, String>, errors: &mut FieldErrors) {
    if map.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_MAP_BYTES {
        errors.too_long(path, MAX_MAP_BYTES);
    }
}

/// Forbids each of these top-level fields that has changed.
pub(super) fn forbid_changes(fields: &[(&str, bool)], errors: &mut FieldErrors) {
    for (name, _) in fields.iter().filter(|(_, has_changed)| *has_changed) {
        errors.forbidden(FieldPath::root(name), format_args!("updates to {name} are forbidden."));
    }
}

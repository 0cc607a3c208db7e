//! Paths of files on a node.

use keelson_apimachinery::field::{FieldErrors, FieldPath};

pub(crate) fn has_backsteps(value: &str) -> bool {
    value.split('/').any(|part| part == "..")
}

/// A path without `..` among its parts.
pub(crate) fn no_backsteps(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    if has_backsteps(value) {
        errors.invalid(path, value, "must not contain '..'");
    }
}

/// A path that stays below the directory where it starts.
pub(crate) fn local_descending(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    if value.starts_with('/') {
        errors.invalid(path, value, "must be a relative path");
    }
    no_backsteps(path, value, errors);
}

/// The required path of a file that the kubelet writes into a volume, where it keeps names starting `..` for itself.
pub(crate) fn projected_file(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    errors.non_empty(path, value);
    local_descending(path, value, errors);
    if value.starts_with("..") && !value.starts_with("../") {
        errors.invalid(path, value, "must not start with '..'");
    }
}

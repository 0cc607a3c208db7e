//! What ConfigMaps and Secrets have in common.

use std::collections::BTreeMap;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::fields::FieldChecks;

/// The most bytes in all the values of one object.
pub(crate) const MAX_BYTES: usize = 1024 * 1024;

/// Checks the keys, and returns the size of the values.
pub(crate) fn entries<V: AsRef<[u8]>>(
    path: FieldPath<'_>,
    data: &BTreeMap<String, V>,
    errors: &mut FieldErrors,
) -> usize {
    data.keys().for_each(|key| errors.format(path.key(key), key, names::config_map_key));
    data.values().map(|value| value.as_ref().len()).sum()
}

/// Refuses the changed ones among the top-level fields of an immutable object.
pub(crate) fn frozen(changes: &[(&str, bool)], errors: &mut FieldErrors) {
    errors.all_forbidden(FieldPath::empty(), changes, "field is immutable when `immutable` is set");
}

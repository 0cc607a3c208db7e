//! What volumes and claims have in common.

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{ObjectMeta, Quantity};

use super::resources::ResourceList;

/// The annotation that preceded `storageClassName`, and overrides it.
pub(crate) const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
pub(crate) const VOLUME_MODES: &[&str] = &["Block", "Filesystem"];
const ACCESS_MODES: [&str; 4] = ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", ONE_POD];
const ONE_POD: &str = "ReadWriteOncePod";

pub(crate) fn access_modes(path: FieldPath<'_>, modes: &[String], errors: &mut FieldErrors) {
    modes.iter().for_each(|mode| errors.one_of(path, mode, &ACCESS_MODES));
    let is_shared = |mode: &String| mode != ONE_POD && ACCESS_MODES.contains(&mode.as_str());
    if modes.iter().any(|mode| mode == ONE_POD) && modes.iter().any(is_shared) {
        errors.forbidden(path, "may not use ReadWriteOncePod with other access modes");
    }
}

/// A size that is not negative.
pub(crate) fn size(path: FieldPath<'_>, amount: &Quantity, errors: &mut FieldErrors) {
    if amount.sign() < 0 {
        errors.invalid(path, amount.value(), "must be a valid resource quantity");
    }
}

pub(crate) fn class_annotation_warning(metadata: &ObjectMeta) -> Option<String> {
    metadata.annotations.contains_key(CLASS_ANNOTATION).then(|| {
        format!(
            r#"metadata.annotations[{CLASS_ANNOTATION}]: deprecated since v1.8; use "storageClassName" attribute instead"#
        )
    })
}

/// The access modes as tables show them.
pub(crate) fn abbreviated(modes: &[String]) -> String {
    let known = [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), (ONE_POD, "RWOP")];
    let present = known.into_iter().filter(|(name, _)| modes.iter().any(|mode| mode == name));
    present.map(|(_, short)| short).collect::<Vec<_>>().join(",")
}

/// The phase as tables show it.
pub(crate) fn shown_phase(metadata: &ObjectMeta, phase: &str) -> String {
    if metadata.deletion_timestamp.is_some() { "Terminating" } else { phase }.into()
}

/// The storage class, of which `field` is the spec's.
pub(crate) fn class<'a>(metadata: &'a ObjectMeta, field: &'a str) -> &'a str {
    metadata.annotations.get(CLASS_ANNOTATION).map_or(field, String::as_str)
}

/// The amount of storage in a list, or zero.
pub(crate) fn size_in(amounts: &ResourceList) -> Quantity {
    amounts.get("storage").cloned().unwrap_or_default()
}

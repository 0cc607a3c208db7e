//! Server-side apply, and the record of who owns which field in `metadata.managedFields`.
//!
//! An update takes over the fields that it changes. An apply claims the fields that it states, gives up those that it
//! no longer states, and may not change another manager's without force.

mod apply;
mod compare;
mod conflict;
mod element;
mod encoding;
mod fields;
mod last_applied;
mod manager;
mod merge;
mod owners;
mod prune;
mod reset;
mod scale;
mod set;
#[cfg(test)]
mod tests;
mod validate;

use std::mem::replace;

pub use manager::FieldManager;
pub use reset::ResetFields;
pub use scale::{from_scale, to_scale};

use self::set::FieldSet;
use crate::meta::{ManagedFieldsEntry, Object};

/// The members of `metadata` that identify an object or that the server keeps.
const UNOWNED_METADATA: [&str; 8] =
    ["name", "namespace", "creationTimestamp", "selfLink", "uid", "generation", "managedFields", "resourceVersion"];

/// Takes out the fields that nobody can own.
fn strip_unowned(fields: &mut FieldSet) {
    fields.edit_children(|element, child| match element.as_field() {
        Some("apiVersion" | "kind") => child.member = false,
        Some("metadata") => {
            child.member = false;
            child.edit_children(|element, field| {
                field.member &= !element.as_field().is_some_and(|name| UNOWNED_METADATA.contains(&name));
            });
        }
        _ => {}
    });
}

/// Whether every entry is well-formed.
pub fn is_decodable(entries: &[ManagedFieldsEntry]) -> bool {
    owners::decode(entries).is_some()
}

/// Gives `new` the entries of `old` if the two objects differ in nothing but the times of those entries, so that a
/// write which changes nothing else is no change. Both must have the same version.
pub fn keep_times_if_unchanged(new: &mut dyn Object, old: &dyn Object) {
    fn timeless(entry: &ManagedFieldsEntry) -> impl PartialEq {
        (&entry.manager, &entry.operation, &entry.api_version, &entry.subresource, &entry.fields_v1)
    }
    let (entries, earlier) = (&new.meta().managed_fields, &old.meta().managed_fields);
    if entries == earlier || !entries.iter().map(timeless).eq(earlier.iter().map(timeless)) {
        return;
    }
    let entries = replace(&mut new.meta_mut().managed_fields, earlier.clone());
    if !new.eq_object(old) {
        new.meta_mut().managed_fields = entries;
    }
}

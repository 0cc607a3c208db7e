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
mod overlay;
mod owners;
mod prune;
mod reset;
mod scale;
mod set;
mod shared;
mod template;
#[cfg(test)]
mod tests;
mod validate;

use std::mem::replace;

pub use manager::FieldManager;
pub use reset::ResetFields;
#[doc(hidden)]
pub use scale::{from_scale, to_scale};

use self::element::Element;
use self::set::FieldSet;
use crate::meta::{ManagedFieldsEntry, Object};

/// The members of `metadata` that identify an object or that the server keeps.
const UNOWNED_METADATA: [&str; 8] =
    ["name", "namespace", "creationTimestamp", "selfLink", "uid", "generation", "managedFields", "resourceVersion"];

/// Those of `fields` that nobody can own.
fn unowned_part(fields: &FieldSet) -> FieldSet {
    let is_unowned = |element: &Element| element.as_field().is_some_and(|name| UNOWNED_METADATA.contains(&name));
    let part = |(element, child): &(Element, FieldSet)| {
        let below = match element.as_field()? {
            "apiVersion" | "kind" => Vec::new(),
            "metadata" => {
                let unowned = child.children().iter().filter(|(element, field)| field.member && is_unowned(element));
                unowned.map(|(element, _)| (element.clone(), FieldSet::LEAF)).collect()
            }
            _ => return None,
        };
        Some((element.clone(), FieldSet::new(child.member, below)))
    };
    FieldSet::new(false, fields.children().iter().filter_map(part).collect())
}

/// Whether every entry is well-formed.
#[doc(hidden)]
pub fn is_decodable(entries: &[ManagedFieldsEntry]) -> bool {
    owners::decode(entries).is_some()
}

/// Gives `new` the entries of `old` if the two objects differ in nothing but the times of those entries, so that a
/// write which changes nothing else is no change. Both must have the same version.
#[doc(hidden)]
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

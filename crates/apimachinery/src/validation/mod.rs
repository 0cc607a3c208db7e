//! The rules for what all kinds share: metadata, label selectors, conditions and the options of requests.
//!
//! Each function adds the faults that it finds to `errors`, with upstream's paths and messages.

mod conditions;
mod labels;
mod metadata;
mod options;
#[cfg(test)]
mod tests;

pub use conditions::conditions;
pub use labels::{SelectorOptions, annotations, label_selector, labels};
pub use metadata::{
    finalizers, managed_fields, object_meta, object_meta_update, owner_references, qualified_finalizers,
};
pub use options::{ListOptions, create_options, delete_options, list_options, patch_options, update_options};

use crate::names;

/// Says what is wrong with the name of an object or, if `is_prefix`, with its `generateName`.
pub type NameRule = fn(name: &str, is_prefix: bool) -> Vec<String>;

/// The [`NameRule`] of most kinds: a DNS subdomain.
pub fn subdomain_name(name: &str, is_prefix: bool) -> Vec<String> {
    if is_prefix { names::dns1123_subdomain_prefix(name) } else { names::dns1123_subdomain(name) }
}

/// The [`NameRule`] for a DNS label.
pub fn label_name(name: &str, is_prefix: bool) -> Vec<String> {
    if is_prefix { names::dns1123_label_prefix(name) } else { names::dns1123_label(name) }
}

/// The [`NameRule`] for a DNS label that starts with a letter.
pub fn dns1035_name(name: &str, is_prefix: bool) -> Vec<String> {
    if is_prefix { names::dns1035_label_prefix(name) } else { names::dns1035_label(name) }
}

/// The loosest [`NameRule`]: whatever fits in one segment of a URL's path.
pub fn path_segment_name(name: &str, is_prefix: bool) -> Vec<String> {
    if is_prefix { names::path_segment_prefix(name) } else { names::path_segment_name(name) }
}

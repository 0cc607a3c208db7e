//! JSON patch, JSON merge patch and strategic merge patch, with the results and the classes of error that
//! kube-apiserver gives, and the creation of the patches that kubectl sends.
//!
//! Documents and patches are expected to nest no deeper than [`MAX_DEPTH`](crate::MAX_DEPTH), as the codecs ensure.
//! After an error the target is left partly patched.

mod excerpt;
mod json;
mod merge;
mod strategic;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub use excerpt::Remainder;
pub use json::json_patch;
pub use merge::{create_merge_patch, create_three_way_merge_patch, merge_patch};
pub use strategic::{create_strategic_merge_patch, create_three_way_strategic_merge_patch, strategic_merge_patch};

type Object = Map<String, Value>;

/// Why a patch could not be applied or created. Each variant stands for one HTTP status.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PatchError {
    /// The patch does not have the form of its type (400).
    #[error("{0}")]
    Malformed(String),
    /// A JSON patch has this many operations, which is over the limit (413).
    #[error("The allowed maximum operations in a JSON patch is {max}, got {0}", max = json::MAX_OPERATIONS)]
    TooManyOperations(usize),
    /// The patch is well formed but does not apply to this document (422).
    #[error("{0}")]
    Inapplicable(String),
    /// A strategic merge patch does not fit the schema, as when an item lacks its merge key (upstream answers 500).
    #[error("{0}")]
    Unmergeable(String),
    /// A three-way patch would overwrite what someone else changed.
    #[error("patch:\n{patch}\nconflicts with changes made from original to current:\n{changes}\n")]
    Conflict {
        /// The patch that would have been sent.
        patch: Value,
        /// The changes that it contradicts.
        changes: Value,
    },
}

fn as_document(value: &Value) -> Result<&Object, PatchError> {
    value.as_object().ok_or_else(invalid_document)
}

fn invalid_document() -> PatchError {
    PatchError::Malformed("invalid JSON document".into())
}

/// Removes the null members of every object in `value`. Null items of lists stay.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

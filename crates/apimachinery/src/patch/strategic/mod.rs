//! Strategic merge patch: a merge patch in which the schema says which lists merge, and by which key, and in which
//! members that start with `$` direct the merge.

mod apply;
mod conflict;
mod create;
mod list;

use serde_json::Value;

use super::{PatchError, as_document, invalid_document};
use crate::schema::{Field, Schema, Type};
use apply::Merger;
use create::Differ;

/// `replace` or `delete`, for the object or list that holds it.
const PATCH: &str = "$patch";
/// The members to keep; all others are cleared.
const RETAIN_KEYS: &str = "$retainKeys";
/// With `/field` appended: the values to take out of that list of scalars.
const DELETE_FROM_LIST: &str = "$deleteFromPrimitiveList";
/// With `/field` appended: the order of that list's items.
const SET_ORDER: &str = "$setElementOrder";

/// Applies a strategic merge patch to an object.
pub fn strategic_merge_patch(target: &mut Value, patch: &Value, schema: &Schema) -> Result<(), PatchError> {
    let target = target.as_object_mut().ok_or_else(invalid_document)?;
    if patch.is_null() {
        return Ok(());
    }
    Merger::IntoDocument.object(target, as_document(patch)?.clone(), schema.root())
}

/// The strategic merge patch that turns the object `original` into `modified`, as `kubectl edit` sends it.
pub fn create_strategic_merge_patch(original: &Value, modified: &Value, schema: &Schema) -> Result<Value, PatchError> {
    let differ = Differ { changes: true, deletions: true, order: true };
    Ok(differ.document(original, modified, schema)?.into())
}

/// The strategic merge patch of a client-side apply: it gives `current` the values of `modified`, and deletes what
/// `original`, the previous configuration (`{}` if there is none), had and `modified` has not.
///
/// Unless `overwrite` is set, a patch that contradicts a change from `original` to `current` is a
/// [`PatchError::Conflict`].
pub fn create_three_way_strategic_merge_patch(
    original: &Value,
    modified: &Value,
    current: &Value,
    schema: &Schema,
    overwrite: bool,
) -> Result<Value, PatchError> {
    let changes = Differ { changes: true, deletions: false, order: true }.document(current, modified, schema)?;
    let mut patch = Differ { changes: false, deletions: true, order: true }.document(original, modified, schema)?;
    Merger::IntoPatch.object(&mut patch, changes, schema.root())?;
    if !overwrite {
        let drift = Differ { changes: true, deletions: true, order: false }.document(original, current, schema)?;
        if conflict::in_objects(&patch, &drift, schema.root())? {
            return Err(PatchError::Conflict { patch: patch.into(), changes: drift.into() });
        }
    }
    Ok(patch.into())
}

/// The declared field that says how a nested object or list merges. The values of maps have none.
fn declared<'a>(parent: Type<'a>, name: &str) -> Result<Field<'a>, PatchError> {
    parent
        .map()
        .and_then(|map| map.field(name))
        .ok_or_else(|| PatchError::Unmergeable(format!("unable to find api field {name:?}")))
}

fn bad_format(of: &str) -> PatchError {
    PatchError::Malformed(format!("invalid patch format of {of}"))
}

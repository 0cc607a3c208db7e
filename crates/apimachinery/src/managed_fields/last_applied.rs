//! The move between kubectl's client-side apply and its server-side apply, in either direction.

use serde_json::Value;

use super::compare::compare;
use super::fields;
use super::set::FieldSet;
use super::validate::validate;
use crate::codec::json;
use crate::meta::{Object, ObjectMeta};
use crate::reflect::Node;
use crate::schema::Type;

/// The one manager to which these rules apply.
pub(super) const KUBECTL: &str = "kubectl";
const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// What all annotations of an object may add up to.
const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

/// The fields that still have the value which client-side apply gave them. Taking these over is no conflict.
pub(super) fn untouched_fields(live: &dyn Object, ty: Type<'_>) -> Option<FieldSet> {
    let applied: Value = json::from_slice(live.meta().annotations.get(ANNOTATION)?.as_bytes()).ok()?;
    if applied["apiVersion"] != live.types().api_version || validate(&applied, ty).is_err() {
        return None;
    }
    let applied = Node::from(&applied);
    let changes = compare(Some(&applied), Some(&Node::of(live)), ty).ok()?;
    let mut untouched = fields::of_value(&applied, ty);
    untouched.subtract(&changes.written);
    untouched.subtract(&changes.removed);
    Some(untouched)
}

/// Keeps the annotation current on an object that has it, so that client-side apply can take over again.
pub(super) fn refresh(meta: &mut ObjectMeta, config: &Value) {
    let Some(text) = meta.annotations.get_mut(ANNOTATION).filter(|text| !text.is_empty()) else { return };
    let mut config = config.clone();
    if let Some(Value::Object(annotations)) = config.pointer_mut("/metadata/annotations") {
        annotations.remove(ANNOTATION);
    }
    *text = json::to_string(&config) + "\n";
    if meta.annotations.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_ANNOTATION_BYTES {
        meta.annotations.remove(ANNOTATION);
    }
}

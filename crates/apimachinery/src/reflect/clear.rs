//! Emptying a value in place.

use serde_json::Value;

use super::{Reflect, ViewMut};

/// Gives `value` the zero value of its type. `None` if a hand-written type does not allow that.
pub(crate) fn clear(value: &mut dyn Reflect) -> Option<()> {
    match value.view_mut() {
        ViewMut::Bool(flag) => *flag = false,
        ViewMut::Int32(number) => *number = 0,
        ViewMut::Int64(number) => *number = 0,
        ViewMut::Float(number) => *number = 0.0,
        ViewMut::String(text) => text.clear(),
        ViewMut::Bytes(bytes) => bytes.clear(),
        ViewMut::Pointer(pointer) => pointer.clear(),
        ViewMut::List(list) => list.remove_all(),
        ViewMut::Map(map) => map.remove_all(),
        ViewMut::Json(value) => *value = Value::Null,
        ViewMut::Opaque(opaque) => opaque.read_protobuf(&[]).ok()?,
        ViewMut::Struct(fields) => {
            for (index, _) in fields.filled().select(fields.info().fields) {
                clear(fields.get_mut(index)?)?;
            }
        }
    }
    Some(())
}

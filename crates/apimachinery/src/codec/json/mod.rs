//! JSON as upstream reads and writes it.

mod read;
mod report;
mod series;
mod text;
mod transcode;
mod write;

pub(crate) use read::{Key, member_mut};
pub use report::Finding;
use serde::de::DeserializeSeed;
use serde_json::Value;
#[doc(hidden)]
pub use series::Transcoder;
pub use text::indent;
pub(crate) use text::{compact, is_tree_of_objects};
#[doc(hidden)]
pub use transcode::transcode;
pub use write::write;
pub(crate) use write::{escaped, write_node};

use self::read::Seed;
use self::report::{Place, Report};
use super::DecodeError;
use crate::reflect::{Node, Reflect};

/// Fills in `target` from JSON, and returns its unknown and duplicate fields. As in Go, invalid UTF-8 and unpaired
/// surrogates become U+FFFD.
pub fn read(bytes: &[u8], target: &mut dyn Reflect) -> Result<Vec<Finding>, DecodeError> {
    let text = super::lossy_text(bytes);
    let text = text::without_lone_surrogates(&text);
    let mut source = serde_json::Deserializer::from_str(&text);
    // The seed has a limit of its own.
    source.disable_recursion_limit();
    let mut report = Report::default();
    let result = Seed::new(target, &Place::ROOT, &mut report).deserialize(&mut source).and_then(|()| source.end());
    report.finish(result)
}

/// Fills in `target` from a value tree, and returns its unknown fields.
pub fn read_value(value: &Value, target: &mut dyn Reflect) -> Result<Vec<Finding>, DecodeError> {
    let mut report = Report::default();
    let result = Seed::new(target, &Place::ROOT, &mut report).deserialize(value);
    report.finish(result)
}

/// Reads JSON as a `T`, ignoring unknown fields. `T` may be [`Value`].
pub fn from_slice<T: Reflect + Default>(bytes: &[u8]) -> Result<T, DecodeError> {
    let mut value = T::default();
    read(bytes, &mut value)?;
    Ok(value)
}

/// Reads a value tree as a `T`, ignoring unknown fields.
pub fn from_value<T: Reflect + Default>(tree: &Value) -> Result<T, DecodeError> {
    let mut value = T::default();
    read_value(tree, &mut value)?;
    Ok(value)
}

/// The compact JSON of `value`.
pub fn to_vec(value: &dyn Reflect) -> Vec<u8> {
    let mut out = Vec::with_capacity(1024);
    write(value, &mut out);
    out
}

/// The compact JSON of `value`, as text.
pub fn to_string(value: &dyn Reflect) -> String {
    String::from_utf8_lossy(&to_vec(value)).into_owned()
}

/// The JSON of `value`, as a value tree.
pub fn to_value(value: &dyn Reflect) -> Value {
    Node::of(value).to_value()
}

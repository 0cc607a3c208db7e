//! Reflection: one piece of code reads and writes every API type.
//!
//! API types are plain structs with Go's zero values. [`Reflect`] exposes their layout, [`StructInfo`] the facts about
//! their fields, and [`Node`] the JSON that they stand for.

mod clear;
mod containers;
mod equality;
mod info;
mod mask;
mod node;
mod scalars;
#[doc(hidden)]
pub mod support;

use std::any::Any;

pub(crate) use clear::clear;
pub use info::{Described, FieldInfo, StructInfo, Type};
pub use keelson_apimachinery_derive::Reflect;
pub use mask::FieldMask;
pub use node::{ListNode, MapNode, Node};
pub(crate) use node::{printed, untagged_choice};
use serde_json::Value;

/// A value whose layout can be inspected and filled in at run time.
pub trait Reflect: Any + Send + Sync {
    /// What the value is, for reading.
    fn view(&self) -> View<'_>;
    /// What the value is, for writing.
    fn view_mut(&mut self) -> ViewMut<'_>;
}

/// A value, for reading.
#[derive(Clone, Copy)]
pub enum View<'a> {
    /// An unset pointer, or JSON's `null`.
    Null,
    /// A boolean.
    Bool(bool),
    /// An integer of either width.
    Int(i64),
    /// A floating-point number.
    Float(f64),
    /// Text.
    String(&'a str),
    /// Bytes, which are base64 in JSON.
    Bytes(&'a [u8]),
    /// A pointer that is set.
    Pointer(&'a dyn Reflect),
    /// A list.
    List(&'a dyn List),
    /// A map with string keys.
    Map(&'a dyn Map),
    /// A struct.
    Struct(&'a dyn Struct),
    /// A type with an encoding of its own.
    Opaque(&'a dyn Opaque),
}

/// A value, for writing.
pub enum ViewMut<'a> {
    /// A boolean.
    Bool(&'a mut bool),
    /// A 32-bit integer.
    Int32(&'a mut i32),
    /// A 64-bit integer.
    Int64(&'a mut i64),
    /// A floating-point number.
    Float(&'a mut f64),
    /// Text.
    String(&'a mut String),
    /// Bytes.
    Bytes(&'a mut Vec<u8>),
    /// A pointer, set or not.
    Pointer(&'a mut dyn Pointer),
    /// A list.
    List(&'a mut dyn List),
    /// A map with string keys.
    Map(&'a mut dyn Map),
    /// A struct.
    Struct(&'a mut dyn Struct),
    /// A type with an encoding of its own.
    Opaque(&'a mut dyn Opaque),
    /// Any JSON.
    Json(&'a mut Value),
}

/// A struct with a field table.
pub trait Struct: Reflect {
    /// The field table.
    fn info(&self) -> &'static StructInfo;
    /// The field at `index` of the table.
    fn get(&self, index: usize) -> Option<&dyn Reflect>;
    /// The field at `index` of the table, for writing.
    fn get_mut(&mut self, index: usize) -> Option<&mut dyn Reflect>;
    /// At least the fields that are not [blank](Described::is_blank).
    #[doc(hidden)]
    fn filled(&self) -> FieldMask {
        FieldMask::ALL
    }
    /// Whether `other` has this type and [is identical](Described::is_identical).
    #[doc(hidden)]
    fn is_copy_of(&self, _other: &dyn Any) -> bool {
        false
    }
}

/// An optional value.
pub trait Pointer {
    /// The value, set to its zero value first if it was unset.
    fn fill(&mut self) -> &mut dyn Reflect;
    /// Unsets the value.
    fn clear(&mut self);
}

/// A list of values of one type.
pub trait List: Send + Sync {
    /// How many elements there are.
    fn count(&self) -> usize;
    /// The element at `index`.
    fn element(&self, index: usize) -> Option<&dyn Reflect>;
    /// The element at `index`, for writing, if the list allows that.
    #[doc(hidden)]
    fn element_mut(&mut self, _index: usize) -> Option<&mut dyn Reflect> {
        None
    }
    /// Appends a zero value and returns it.
    fn append_zero(&mut self) -> &mut dyn Reflect;
    /// Removes all elements.
    fn remove_all(&mut self);
}

/// A map from strings to values of one type.
pub trait Map: Any + Send + Sync {
    /// How many entries there are.
    fn count(&self) -> usize;
    /// The value under `key`.
    fn value(&self, key: &str) -> Option<&dyn Reflect>;
    /// The entries.
    fn entries(&self) -> Box<dyn Iterator<Item = (&str, &dyn Reflect)> + '_>;
    /// Puts a zero value under `key`, in place of any other, and returns it.
    fn insert_zero(&mut self, key: String) -> &mut dyn Reflect;
    /// Removes all entries.
    fn remove_all(&mut self);
    /// Whether `other` has this type and [is identical](Described::is_identical).
    #[doc(hidden)]
    fn is_copy_of(&self, _other: &dyn Any) -> bool {
        false
    }
}

/// A type with an encoding of its own, such as a time or a quantity. In protobuf it is always a message.
pub trait Opaque: Any + Send + Sync {
    /// Its JSON form.
    fn node(&self) -> Node<'_>;
    /// Its JSON text, if it is held as text.
    fn json_text(&self) -> Option<&str> {
        None
    }
    /// Whether it can be told, without making either's JSON, that `other` has the same.
    fn is_copy_of(&self, _other: &dyn Any) -> bool {
        false
    }
    /// Replaces it with what this well-formed JSON text says.
    fn read_json(&mut self, text: &str) -> Result<(), String>;
    /// Appends the fields of its message.
    fn write_protobuf(&self, out: &mut Vec<u8>);
    /// Replaces it with what this message says.
    fn read_protobuf(&mut self, message: &[u8]) -> Result<(), String>;
}

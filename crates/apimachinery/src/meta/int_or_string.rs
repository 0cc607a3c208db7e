//! A field that takes a number or text.

use std::any::Any;
use std::fmt;

use crate::codec::protobuf::wire;
use crate::codec::{DecodeError, json};
use crate::reflect::support::opaque;
use crate::reflect::{Node, Opaque};

/// A number or text, such as a port that is given by number or by name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum IntOrString {
    /// A number.
    Int(i32),
    /// Text.
    String(String),
}

opaque!(IntOrString, "IntOrString");

impl Default for IntOrString {
    fn default() -> Self {
        Self::Int(0)
    }
}

impl From<i32> for IntOrString {
    fn from(number: i32) -> Self {
        Self::Int(number)
    }
}

impl From<&str> for IntOrString {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl fmt::Display for IntOrString {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(number) => number.fmt(formatter),
            Self::String(text) => text.fmt(formatter),
        }
    }
}

impl IntOrString {
    fn from_message(message: &[u8]) -> Result<Self, DecodeError> {
        Ok(match wire::find_int(message, 1)? {
            0 => Self::Int(wire::find_int(message, 2)? as i32),
            _ => Self::String(String::from_utf8_lossy(wire::find_bytes(message, 3)?).into_owned()),
        })
    }
}

impl Opaque for IntOrString {
    fn node(&self) -> Node<'_> {
        match self {
            Self::Int(number) => Node::of(number),
            Self::String(text) => Node::of(text),
        }
    }

    fn is_copy_of(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn read_json(&mut self, text: &str) -> Result<(), String> {
        let value = match text.starts_with('"') {
            true => json::from_slice(text.as_bytes()).map(Self::String),
            false => json::from_slice(text.as_bytes()).map(Self::Int),
        };
        *self = value.map_err(|error| error.to_string())?;
        Ok(())
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        let (is_text, number, text) = match self {
            Self::Int(number) => (false, *number, ""),
            Self::String(text) => (true, 0, text.as_str()),
        };
        wire::write_int(1, is_text.into(), out);
        wire::write_int(2, number.into(), out);
        wire::write_bytes(3, text.as_bytes(), out);
    }

    fn read_protobuf(&mut self, message: &[u8]) -> Result<(), String> {
        *self = Self::from_message(message).map_err(|error| error.to_string())?;
        Ok(())
    }
}

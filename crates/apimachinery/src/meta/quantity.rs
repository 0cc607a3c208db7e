//! The encodings of a quantity.

use std::any::Any;

use crate::codec::protobuf::wire;
use crate::quantity::Quantity;
use crate::reflect::support::opaque;
use crate::reflect::{Node, Opaque};

opaque!(Quantity, "Quantity");

impl Opaque for Quantity {
    fn node(&self) -> Node<'_> {
        Node::String(self.text())
    }

    fn is_copy_of(&self, other: &dyn Any) -> bool {
        other.downcast_ref().is_some_and(|other| self.prints_like(other))
    }

    fn read_json(&mut self, text: &str) -> Result<(), String> {
        let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        *self = match text {
            "null" => Self::default(),
            _ => parse(unquoted.unwrap_or(text).trim())?,
        };
        Ok(())
    }

    fn write_protobuf(&self, out: &mut Vec<u8>) {
        wire::write_bytes(1, self.text().as_bytes(), out);
    }

    fn read_protobuf(&mut self, message: &[u8]) -> Result<(), String> {
        *self = match wire::find_bytes(message, 1).map_err(|error| error.to_string())? {
            [] => Self::default(),
            text => parse(&String::from_utf8_lossy(text))?,
        };
        Ok(())
    }
}

fn parse(text: &str) -> Result<Quantity, String> {
    text.parse::<Quantity>().map_err(|error| error.to_string())
}

//! Fields that hold any JSON, and keep it as text.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::codec::protobuf::wire;
use crate::codec::{json, lossy_text};
use crate::reflect::support::opaque;
use crate::reflect::{Node, Opaque, Reflect};

/// Compact, well-formed JSON within the limit on depth; or no text at all, which stands for `null`.
#[derive(Clone, Default)]
struct Raw {
    text: Arc<str>,
    parsed: OnceLock<Box<Value>>,
}

impl Raw {
    fn of_compact(text: &str) -> Self {
        Self { text: if text == "null" { Arc::default() } else { text.into() }, parsed: OnceLock::new() }
    }

    fn of_well_formed(text: &str) -> Result<Self, String> {
        Ok(Self::of_compact(&json::compact(text).map_err(|error| error.to_string())?))
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() || json::is_tree_of_objects(text.as_bytes()) {
            return Ok(Self::of_compact(text));
        }
        serde_json::from_str::<IgnoredAny>(text).map_err(|error| format!("invalid JSON: {error}"))?;
        Self::of_well_formed(text)
    }

    fn text(&self) -> &str {
        if self.text.is_empty() { "null" } else { &self.text }
    }

    fn value(&self) -> &Value {
        self.parsed.get_or_init(|| json::from_slice(self.text().as_bytes()).unwrap_or_default())
    }
}

macro_rules! raw_json {
    ($(#[$doc:meta])* $name:ident, $upstream:literal) => {
        $(#[$doc])*
        #[derive(Clone, Default)]
        pub struct $name(Raw);

        opaque!($name, $upstream);

        impl $name {
            /// Holds the JSON of `value`, which may be a [`Value`] or any API type.
            pub fn of(value: &dyn Reflect) -> Self {
                Self(Raw::of_compact(&json::to_string(value)))
            }

            /// Holds this JSON text, or says why it is none.
            pub fn parse(text: &str) -> Result<Self, String> {
                Raw::parse(text).map(Self)
            }

            /// The compact text.
            pub fn text(&self) -> &str {
                self.0.text()
            }

            /// The value tree, which is parsed on first use.
            pub fn value(&self) -> &Value {
                self.0.value()
            }

            /// Whether it is unset or `null`.
            pub fn is_null(&self) -> bool {
                self.0.text.is_empty()
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                Arc::ptr_eq(&self.0.text, &other.0.text) || self.0.text == other.0.text
            }
        }

        impl Eq for $name {}

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(self.text())
            }
        }

        impl Opaque for $name {
            fn node(&self) -> Node<'_> {
                Node::of(self.value())
            }

            fn json_text(&self) -> Option<&str> {
                Some(self.text())
            }

            fn is_copy_of(&self, other: &dyn Any) -> bool {
                other.downcast_ref() == Some(self)
            }

            fn read_json(&mut self, text: &str) -> Result<(), String> {
                self.0 = Raw::of_well_formed(text)?;
                Ok(())
            }

            fn write_protobuf(&self, out: &mut Vec<u8>) {
                if !self.is_null() {
                    wire::write_bytes(1, self.0.text.as_bytes(), out);
                }
            }

            fn read_protobuf(&mut self, message: &[u8]) -> Result<(), String> {
                let bytes = wire::find_bytes(message, 1).map_err(|error| error.to_string())?;
                self.0 = Raw::parse(&lossy_text(bytes))?;
                Ok(())
            }
        }
    };
}

raw_json!(
    /// An embedded object of a type that its holder does not know.
    RawExtension,
    "RawExtension"
);
raw_json!(
    /// A set of fields, as `managedFields` records it.
    FieldsV1,
    "FieldsV1"
);
raw_json!(
    /// Any value in a schema, such as a default.
    Json,
    "JSON"
);

impl FieldsV1 {
    /// Holds text that is known to be compact, well-formed and within the limit on depth.
    pub(crate) fn of_compact(text: &str) -> Self {
        Self(Raw::of_compact(text))
    }
}

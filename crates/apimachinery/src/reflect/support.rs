//! What derived code calls. This is no public interface.

use std::fmt;

pub use serde;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Node, Reflect, Struct};
use crate::codec::json;

/// Prints a struct as its name and its JSON.
pub fn debug(value: &dyn Struct, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    write!(formatter, "{} ", value.info().name)?;
    fmt::Debug::fmt(&Node::of(value), formatter)
}

/// Fills in `target` from any self-describing format.
pub fn deserialize<'de, D: Deserializer<'de>>(target: &mut dyn Reflect, source: D) -> Result<(), D::Error> {
    json::read_value(&Value::deserialize(source)?, target).map(drop).map_err(D::Error::custom)
}

/// Implements `Serialize` and `Deserialize` for a type that has `Reflect` and `Default`.
#[doc(hidden)]
#[macro_export]
macro_rules! serde_by_reflection {
    ($name:ty) => {
        const _: () = {
            use $crate::reflect::support::{self, serde};

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    serde::Serialize::serialize(&$crate::reflect::Node::of(self), serializer)
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                    let mut value = Self::default();
                    support::deserialize(&mut value, source)?;
                    Ok(value)
                }
            }
        };
    };
}

/// Makes an implementer of `Opaque` a field type, known by upstream's name for it.
macro_rules! opaque {
    ($rust:ty, $name:literal) => {
        impl $crate::reflect::Described for $rust {
            const TYPE: $crate::reflect::Type = $crate::reflect::Type::Opaque($name);

            fn is_identical(&self, other: &Self) -> bool {
                $crate::reflect::Opaque::is_copy_of(self, other)
            }
        }

        impl $crate::reflect::Reflect for $rust {
            fn view(&self) -> $crate::reflect::View<'_> {
                $crate::reflect::View::Opaque(self)
            }

            fn view_mut(&mut self) -> $crate::reflect::ViewMut<'_> {
                $crate::reflect::ViewMut::Opaque(self)
            }
        }

        $crate::serde_by_reflection!($rust);
    };
}
pub(crate) use opaque;

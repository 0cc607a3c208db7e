//! Reflection for the leaves: scalars and JSON values.

use serde_json::Value;

use super::{Described, Reflect, Type, View, ViewMut};

macro_rules! scalar {
    ($rust:ty, $variant:ident, |$value:ident| $view:expr, $is_blank:expr) => {
        impl Described for $rust {
            const TYPE: Type = Type::$variant;

            #[inline]
            fn is_blank(&self) -> bool {
                let $value = self;
                $is_blank
            }

            #[inline]
            fn is_identical(&self, other: &Self) -> bool {
                // Most texts are empty, and comparing even those would be a call.
                self.is_blank() && other.is_blank() || self == other
            }
        }

        impl Reflect for $rust {
            fn view(&self) -> View<'_> {
                let $value = self;
                $view
            }

            fn view_mut(&mut self) -> ViewMut<'_> {
                ViewMut::$variant(self)
            }
        }
    };
}

scalar!(bool, Bool, |value| View::Bool(*value), !*value);
scalar!(i32, Int32, |value| View::Int(i64::from(*value)), *value == 0);
scalar!(i64, Int64, |value| View::Int(*value), *value == 0);
scalar!(f64, Float, |value| View::Float(*value), *value == 0.0);
scalar!(String, String, |value| View::String(value), value.is_empty());
scalar!(Vec<u8>, Bytes, |value| View::Bytes(value), value.is_empty());
scalar!(Value, Json, |value| view_of_tree(value), value.is_null());

fn view_of_tree(value: &Value) -> View<'_> {
    match value {
        Value::Null => View::Null,
        Value::Bool(flag) => View::Bool(*flag),
        Value::Number(number) => number.as_i64().map_or_else(|| View::Float(number.as_f64().unwrap_or(0.0)), View::Int),
        Value::String(text) => View::String(text),
        Value::Array(elements) => View::List(elements),
        Value::Object(entries) => View::Map(entries),
    }
}

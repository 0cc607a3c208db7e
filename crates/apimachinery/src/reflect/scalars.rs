//! Reflection for the leaves: scalars and JSON values.

use serde_json::Value;

use super::{Described, Reflect, Type, View, ViewMut};

macro_rules! scalar {
    ($rust:ty, $variant:ident, |$value:ident| $view:expr) => {
        impl Described for $rust {
            const TYPE: Type = Type::$variant;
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

scalar!(bool, Bool, |value| View::Bool(*value));
scalar!(i32, Int32, |value| View::Int(i64::from(*value)));
scalar!(i64, Int64, |value| View::Int(*value));
scalar!(f64, Float, |value| View::Float(*value));
scalar!(String, String, |value| View::String(value));
scalar!(Vec<u8>, Bytes, |value| View::Bytes(value));
scalar!(Value, Json, |value| match value {
    Value::Null => View::Null,
    Value::Bool(flag) => View::Bool(*flag),
    Value::Number(number) => number.as_i64().map_or_else(|| View::Float(number.as_f64().unwrap_or(0.0)), View::Int),
    Value::String(text) => View::String(text),
    Value::Array(elements) => View::List(elements),
    Value::Object(entries) => View::Map(entries),
});

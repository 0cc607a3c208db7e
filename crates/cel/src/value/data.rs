//! From the caller's JSON to values, and back.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use keelson_apimachinery::reflect::Node;
use serde_json::Value;

use super::{List, Map, Outcome, Text, Time, Val};
use crate::cost::Meter;
use crate::error::{Fault, fault};
use crate::formats;
use crate::types::{Leaf, Shape, Type};

/// Longer text is not read as a time or a duration, so that taking one from the data is always quick.
const MAX_TIME_LENGTH: usize = 256;

impl<'a> Val<'a> {
    /// The value of `node`, read as `ty` says if there is one. The parts of a list or map are converted when used.
    pub(crate) fn of(node: Node<'a>, ty: Option<&'a Type>) -> Outcome<'a> {
        let Some(declared) = ty.filter(|ty| !matches!(ty.shape(), Shape::Untyped)) else {
            return Ok(Self::plain(node));
        };
        match (declared.shape(), node) {
            (_, Node::Null) if declared.is_nullable() => Ok(Self::Null),
            (_, Node::Null) => Err(fault("invalid data, got null for schema with nullable=false")),
            (Shape::List(..), Node::List(list)) => Ok(Self::List(List::Data(list, ty))),
            (Shape::Map { .. } | Shape::Object { .. }, Node::Map(map)) => Ok(Self::Map(Map::Data(map, ty))),
            (Shape::Leaf(Leaf::Double), Node::Int(number)) => Ok(Self::Double(number as f64)),
            (Shape::Leaf(Leaf::Int) | Shape::IntOrString, Node::Float(number)) if number.fract() == 0.0 => {
                Ok(Self::Int(number as i64))
            }
            (
                shape @ (Shape::Date | Shape::Leaf(Leaf::Timestamp | Leaf::Duration | Leaf::Bytes)),
                Node::String(text),
            ) => formatted(shape, &text),
            (Shape::Leaf(Leaf::Dyn | Leaf::Any), node)
            | (Shape::Leaf(Leaf::Bool), node @ Node::Bool(_))
            | (Shape::Leaf(Leaf::Double), node @ Node::Float(_))
            | (Shape::Leaf(Leaf::Int) | Shape::IntOrString, node @ Node::Int(_))
            | (Shape::Leaf(Leaf::String) | Shape::IntOrString, node @ Node::String(_)) => Ok(Self::plain(node)),
            (shape, node) => Err(mismatch(shape, &node)),
        }
    }

    fn plain(node: Node<'a>) -> Self {
        match node {
            Node::Null => Self::Null,
            Node::Bool(flag) => Self::Bool(flag),
            Node::Int(number) => Self::Int(number),
            Node::Float(number) => Self::Double(number),
            Node::String(Cow::Borrowed(text)) => Self::Str(Text::Borrowed(text)),
            Node::String(Cow::Owned(text)) => Self::text(&text),
            Node::List(list) => Self::List(List::Data(list, None)),
            Node::Map(map) => Self::Map(Map::Data(map, None)),
        }
    }

    pub(crate) fn to_json(&self, meter: &mut Meter) -> Result<Value, Fault> {
        meter.allocate(size_of::<Value>() + self.byte_length())?;
        match self {
            Self::List(list) => {
                let mut items = Vec::new();
                for item in list.iter() {
                    items.push(item?.to_json(meter)?);
                }
                Ok(Value::Array(items))
            }
            Self::Map(map) => {
                let mut members = serde_json::Map::new();
                for (key, value) in map.entries(meter)? {
                    meter.allocate(key.byte_length())?;
                    members.insert(key.to_string(), value?.to_json(meter)?);
                }
                Ok(Value::Object(members))
            }
            _ => self.scalar_to_json(),
        }
    }

    fn scalar_to_json(&self) -> Result<Value, Fault> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Int(number) => (*number).into(),
            Self::Uint(number) => (*number).into(),
            Self::Double(number) if number.is_finite() => (*number).into(),
            Self::Bytes(bytes) => BASE64_STANDARD.encode(bytes).into(),
            Self::Str(_) | Self::Time(_) | Self::Duration(_) => self.to_string().into(),
            _ => return Err(fault(format!("a value of type {} cannot be converted to JSON", self.type_name()))),
        })
    }
}

fn formatted<'a>(shape: &Shape, text: &str) -> Outcome<'a> {
    let short = Some(text).filter(|text| text.len() <= MAX_TIME_LENGTH);
    let (value, format) = match shape {
        Shape::Date => (short.and_then(Time::parse_date).map(Val::Time), "date formatted string"),
        Shape::Leaf(Leaf::Timestamp) => {
            let time = short.and_then(|text| Time::parse(text).or_else(|| Time::parse(&format!("{text}Z"))));
            (time.map(Val::Time), "date-time formatted string")
        }
        Shape::Leaf(Leaf::Duration) => (short.and_then(formats::parse_duration).map(Val::Duration), "duration"),
        _ => (BASE64_URL_SAFE.decode(text).ok().map(|bytes| Val::Bytes(bytes.into())), "byte formatted string"),
    };
    value.ok_or_else(|| fault(format!("Invalid {format} {}", &text[..text.floor_char_boundary(MAX_TIME_LENGTH)])))
}

fn mismatch(shape: &Shape, node: &Node) -> Fault {
    let found = match node {
        Node::Null => "<nil>",
        Node::Bool(_) => "bool",
        Node::Int(_) => "int64",
        Node::Float(_) => "float64",
        Node::String(_) => "string",
        Node::List(_) => "[]interface {}",
        Node::Map(_) => "map[string]interface {}",
    };
    let expected = match shape {
        Shape::IntOrString => "XIntOrString value to be either a string or integer".to_owned(),
        Shape::List(..) => "an array for the provided schema with type=array".to_owned(),
        Shape::Map { .. } | Shape::Object { .. } => "a map for the provided schema with type=object".to_owned(),
        Shape::Leaf(Leaf::Double) => format!("float, got {found}"),
        Shape::Leaf(leaf @ (Leaf::Bool | Leaf::Int)) => format!("{}, got {found}", leaf.name()),
        _ => format!("string, got {found}"),
    };
    fault(format!("invalid data, expected {expected}"))
}

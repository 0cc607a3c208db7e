//! The field types that have a JSON form of their own. A quantity is a string, such as `500m`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::support::Field;

/// A number or text, such as a port that is given by number or by name.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum IntOrString {
    /// A number.
    Int(i64),
    /// Text.
    String(String),
}

impl Default for IntOrString {
    fn default() -> Self {
        Self::Int(0)
    }
}

impl Field for IntOrString {
    fn into_json(self) -> Value {
        match self {
            Self::Int(number) => number.into(),
            Self::String(text) => text.into(),
        }
    }
}

/// Bytes, which are base64 in JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Bytes(pub Vec<u8>);

impl Field for Bytes {
    fn into_json(self) -> Value {
        BASE64_STANDARD.encode(self.0).into()
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(source)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// A point in time, which is sent to the second.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Time(pub Timestamp);

impl Field for Time {
    fn into_json(self) -> Value {
        format!("{:.0}", self.0).into()
    }
}

/// A point in time, which is sent to the microsecond.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MicroTime(pub Timestamp);

impl Field for MicroTime {
    fn into_json(self) -> Value {
        format!("{:.6}", self.0).into()
    }
}

macro_rules! from {
    ($($source:ty),+ => $target:ty, $make:expr) => {$(
        impl From<$source> for $target {
            fn from(value: $source) -> Self {
                $make(value.into())
            }
        }
    )+};
}

from!(i32, i64 => IntOrString, Self::Int);
from!(&str, String => IntOrString, Self::String);
from!(Vec<u8>, &[u8], &str, String => Bytes, Self);
from!(Timestamp => Time, Self);
from!(Timestamp => MicroTime, Self);

//! Values at run time. They borrow the caller's data, and are cheap to clone.

mod compare;
mod data;
mod list;
mod map;
mod time;

use std::fmt;
use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

use ipnet::IpNet;
use keelson_apimachinery::quantity::Quantity;
use keelson_apimachinery::{duration, go_format};
pub(crate) use list::List;
pub(crate) use map::{Map, MapBuilder};
pub(crate) use time::{Time, parse_duration};

use crate::authorizer::{AccessCheck, Decision};
use crate::error::{Fault, fault};
use crate::formats::Url;
use crate::library::NamedFormat;
use crate::types::{Generic, Leaf};

/// How deep the values that an expression builds may nest. It bounds the recursion that frees them.
const MAX_NESTING: u16 = 256;

pub(crate) type Outcome<'a> = Result<Val<'a>, Fault>;

#[derive(Clone)]
pub(crate) enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Str(Text<'a>),
    Bytes(Arc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Time(Time),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Arc<Val<'a>>>),
    Type(&'static str),
    Native(Arc<Native>),
}

#[derive(Clone)]
pub(crate) enum Text<'a> {
    Borrowed(&'a str),
    Shared(Arc<str>),
}

impl Deref for Text<'_> {
    type Target = str;
    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Shared(text) => text,
        }
    }
}

/// A value of one of the libraries' types.
#[derive(PartialEq)]
pub(crate) enum Native {
    Quantity(Quantity),
    Url(Url),
    Ip(IpAddr),
    Cidr(IpNet),
    /// Without build metadata, which counts for nothing.
    Semver(semver::Version),
    Format(&'static NamedFormat),
    /// A question for the authorizer, and the stage that building it has reached.
    Check(Leaf, AccessCheck),
    Decision(Decision),
    /// A policy's `variables`.
    Variables,
}

impl From<Native> for Val<'_> {
    fn from(native: Native) -> Self {
        Self::Native(Arc::new(native))
    }
}

impl<'a> Val<'a> {
    pub(crate) fn text(text: &str) -> Self {
        Self::Str(Text::Shared(text.into()))
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }

    pub(crate) fn optional(content: Option<Self>) -> Outcome<'a> {
        nesting_around(content.iter())?;
        Ok(Self::Optional(content.map(Arc::new)))
    }

    /// The type, if it has no parameters.
    pub(crate) fn leaf(&self) -> Option<Leaf> {
        Some(match self {
            Self::Null => Leaf::Null,
            Self::Bool(_) => Leaf::Bool,
            Self::Int(_) => Leaf::Int,
            Self::Uint(_) => Leaf::Uint,
            Self::Double(_) => Leaf::Double,
            Self::Str(_) => Leaf::String,
            Self::Bytes(_) => Leaf::Bytes,
            Self::Duration(_) => Leaf::Duration,
            Self::Time(_) => Leaf::Timestamp,
            Self::List(_) | Self::Map(_) | Self::Optional(_) | Self::Type(_) => return None,
            Self::Native(native) => match **native {
                Native::Quantity(_) => Leaf::Quantity,
                Native::Url(_) => Leaf::Url,
                Native::Ip(_) => Leaf::Ip,
                Native::Cidr(_) => Leaf::Cidr,
                Native::Semver(_) => Leaf::Semver,
                Native::Format(_) => Leaf::Format,
                Native::Check(stage, _) => stage,
                Native::Decision(_) => Leaf::Decision,
                Native::Variables => return None,
            },
        })
    }

    pub(crate) fn generic(&self) -> Option<Generic> {
        match self {
            Self::List(_) => Some(Generic::List),
            Self::Map(_) => Some(Generic::Map),
            Self::Optional(_) => Some(Generic::Optional),
            Self::Type(_) => Some(Generic::Type),
            _ => None,
        }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        self.leaf().map(Leaf::name).or(self.generic().map(Generic::name)).unwrap_or("kubernetes.variables")
    }

    pub(crate) fn native(&self) -> Option<&Native> {
        if let Self::Native(native) = self { Some(native) } else { None }
    }

    /// What `size()` gives.
    pub(crate) fn size(&self) -> Option<usize> {
        match self {
            Self::Str(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) => Some(list.len()),
            Self::Map(map) => Some(map.len()),
            _ => None,
        }
    }

    /// The bytes that it takes to read this value, not counting the values inside it.
    pub(crate) fn byte_length(&self) -> usize {
        match (self, self.native()) {
            (Self::Str(text), _) => text.len(),
            (Self::Bytes(bytes), _) => bytes.len(),
            (_, Some(Native::Url(url))) => url.length(),
            (_, Some(Native::Semver(version))) => version.pre.len(),
            _ => 0,
        }
    }

    /// The bytes that may have been encoded or decoded when this value was taken from the caller's data.
    pub(crate) fn copied_length(&self) -> usize {
        if matches!(self, Self::Str(Text::Borrowed(_))) { 0 } else { self.byte_length() }
    }

    /// This value as an index into a list. There is none for a negative number.
    pub(crate) fn position(&self) -> Result<Option<usize>, Fault> {
        match *self {
            Self::Int(index) => Ok(index.try_into().ok()),
            Self::Uint(index) => Ok(index.try_into().ok()),
            Self::Double(index) if index.fract() == 0.0 => Ok((index as i64).try_into().ok()),
            Self::Double(_) => Err(fault(format!("unsupported index value {self} in list"))),
            _ => Err(fault(format!("unsupported index type '{}' in list", self.type_name()))),
        }
    }

    fn nesting(&self) -> u16 {
        let (mut value, mut optionals) = (self, 0);
        while let Self::Optional(Some(inner)) = value {
            (value, optionals) = (inner, optionals + 1);
        }
        match value {
            Self::List(List::Built(list)) => optionals + list.nesting,
            Self::Map(Map::Built(map)) => optionals + map.nesting,
            _ => optionals,
        }
    }
}

/// The nesting of a value that holds `parts`.
fn nesting_around<'v>(parts: impl Iterator<Item = &'v Val<'v>>) -> Result<u16, Fault> {
    let nesting = parts.map(Val::nesting).max().unwrap_or(0) + 1;
    if nesting > MAX_NESTING { Err(fault("max nesting depth of values exceeded")) } else { Ok(nesting) }
}

/// A scalar as messages show it. Anything else shows as its type.
impl fmt::Display for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Uint(number) => number.fmt(f),
            Self::Double(number) => f.write_str(&go_format::float(*number)),
            Self::Str(text) => f.write_str(text),
            Self::Bytes(bytes) => f.write_str(&String::from_utf8_lossy(bytes)),
            Self::Duration(nanos) => f.write_str(&duration::format(jiff::SignedDuration::from_nanos(*nanos))),
            Self::Time(time) => time.fmt(f),
            Self::Type(name) => f.write_str(name),
            _ => f.write_str(self.type_name()),
        }
    }
}

impl fmt::Debug for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

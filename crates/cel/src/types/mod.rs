//! Static types: as the checker sees them ([`Ty`]), and as callers declare them, with sizes ([`Type`]).

mod declared;
mod escape;
mod schema;

use std::fmt;
use std::sync::Arc;

pub use declared::Type;
pub(crate) use declared::{ListKind, Shape};
pub(crate) use escape::{escape, unescape};

/// A type without parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Leaf {
    Dyn,
    /// Like `Dyn`, except that it cannot be looped over or selected from for free.
    Any,
    /// The type of what has already been reported. It fits everywhere.
    Error,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    Quantity,
    Url,
    Ip,
    Cidr,
    Semver,
    Format,
    Authorizer,
    PathCheck,
    GroupCheck,
    ResourceCheck,
    Decision,
}

impl Leaf {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Dyn => "dyn",
            Self::Any => "google.protobuf.Any",
            Self::Error => "!error!",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::Quantity => "kubernetes.Quantity",
            Self::Url => "kubernetes.URL",
            Self::Ip => "net.IP",
            Self::Cidr => "net.CIDR",
            Self::Semver => "kubernetes.Semver",
            Self::Format => "kubernetes.NamedFormat",
            Self::Authorizer => "kubernetes.authorization.Authorizer",
            Self::PathCheck => "kubernetes.authorization.PathCheck",
            Self::GroupCheck => "kubernetes.authorization.GroupCheck",
            Self::ResourceCheck => "kubernetes.authorization.ResourceCheck",
            Self::Decision => "kubernetes.authorization.Decision",
        }
    }

    pub(crate) fn is_primitive(self) -> bool {
        matches!(self, Self::Bool | Self::Int | Self::Uint | Self::Double | Self::String | Self::Bytes)
    }
}

/// A type that takes parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Generic {
    List,
    Map,
    Optional,
    Type,
}

impl Generic {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Map => "map",
            Self::Optional => "optional_type",
            Self::Type => "type",
        }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum Ty {
    Leaf(Leaf),
    Of(Generic, Arc<[Ty]>),
    /// Two objects have the same type only if they come from the same declaration.
    Object(Type),
    /// A type that is still to be inferred.
    Var(usize),
}

impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Leaf(a), Self::Leaf(b)) => a == b,
            (Self::Of(a, a_parameters), Self::Of(b, b_parameters)) => a == b && a_parameters == b_parameters,
            (Self::Object(a), Self::Object(b)) => a.is_same_declaration(b),
            (Self::Var(a), Self::Var(b)) => a == b,
            _ => false,
        }
    }
}

impl Ty {
    pub(crate) const DYN: Self = Self::Leaf(Leaf::Dyn);
    pub(crate) const ERROR: Self = Self::Leaf(Leaf::Error);
    pub(crate) const BOOL: Self = Self::Leaf(Leaf::Bool);

    pub(crate) fn list(item: Self) -> Self {
        Self::Of(Generic::List, Arc::new([item]))
    }

    pub(crate) fn map(key: Self, value: Self) -> Self {
        Self::Of(Generic::Map, Arc::new([key, value]))
    }

    pub(crate) fn optional(inner: Self) -> Self {
        Self::Of(Generic::Optional, Arc::new([inner]))
    }

    pub(crate) fn leaf(&self) -> Option<Leaf> {
        if let Self::Leaf(leaf) = self { Some(*leaf) } else { None }
    }

    /// The parameters if this is a `generic`, else none.
    pub(crate) fn parameters(&self, generic: Generic) -> &[Self] {
        match self {
            Self::Of(own, parameters) if *own == generic => parameters,
            _ => &[],
        }
    }

    pub(crate) fn inside_optional(&self) -> Option<&Self> {
        self.parameters(Generic::Optional).first()
    }

    pub(crate) fn is_dyn(&self) -> bool {
        matches!(self, Self::Leaf(Leaf::Dyn | Leaf::Any))
    }

    /// The name without parameters.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Leaf(leaf) => leaf.name(),
            Self::Of(generic, _) => generic.name(),
            Self::Object(object) => object.object_name(),
            Self::Var(_) => "dyn",
        }
    }
}

/// The checker's short names; with `{:#}`, the full names of well-known types.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.leaf().filter(|_| !f.alternate()) {
            Some(Leaf::Any) => "any",
            Some(Leaf::Null) => "null",
            Some(Leaf::Duration) => "duration",
            Some(Leaf::Timestamp) => "timestamp",
            _ => self.name(),
        })?;
        let Self::Of(_, parameters) = self else { return Ok(()) };
        for (index, parameter) in parameters.iter().enumerate() {
            f.write_str(if index == 0 { "(" } else { ", " })?;
            parameter.fmt(f)?;
        }
        f.write_str(if parameters.is_empty() { "" } else { ")" })
    }
}

/// A type in a function's declaration.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Sig {
    Is(Leaf),
    Of(Generic, &'static [Sig]),
    /// The first of a declaration's two type parameters.
    A,
    B,
}

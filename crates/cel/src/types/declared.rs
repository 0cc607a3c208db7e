//! Types as callers declare them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::{Generic, Leaf, Ty, escape, unescape};
use crate::syntax::RESERVED;

/// The type of a variable, with the sizes from which costs are estimated. Clones share one declaration.
///
/// Build one from its parts, or from a CRD's schema with [`Type::from_schema`].
#[derive(Clone)]
pub struct Type(pub(super) Arc<Declaration>);

#[derive(Clone)]
pub(super) struct Declaration {
    pub(super) shape: Shape,
    /// The most bytes, items or entries that a value can have.
    pub(super) max_size: u64,
    /// The fewest bytes that a value takes in JSON.
    pub(super) min_json_size: u64,
    pub(super) is_nullable: bool,
}

#[derive(Clone)]
pub(crate) enum Shape {
    Leaf(Leaf),
    /// A timestamp that is written without a time of day.
    Date,
    IntOrString,
    List(Type, ListKind),
    Map {
        key: Type,
        value: Type,
    },
    /// The fields are keyed by their names in JSON.
    Object {
        name: Box<str>,
        fields: BTreeMap<Box<str>, Type>,
        escapes_names: bool,
    },
    Optional(Type),
    /// A schema without a type. Expressions cannot name such a value, only compare what contains it.
    Untyped,
}

/// `x-kubernetes-list-type`, which decides what `==` and `+` mean.
#[derive(Debug, Clone)]
pub(crate) enum ListKind {
    Atomic,
    Set,
    Map(Box<[String]>),
}

impl Type {
    pub(super) fn new(shape: Shape, max_size: u64) -> Self {
        Self(Arc::new(Declaration { shape, max_size, min_json_size: 1, is_nullable: false }))
    }

    pub(crate) fn leaf(leaf: Leaf) -> Self {
        Self::new(Shape::Leaf(leaf), 0)
    }

    /// `bool`.
    pub fn bool() -> Self {
        Self::leaf(Leaf::Bool)
    }

    /// `int`.
    pub fn int() -> Self {
        Self::leaf(Leaf::Int)
    }

    /// `double`.
    pub fn double() -> Self {
        Self::leaf(Leaf::Double)
    }

    /// `string`, of any length.
    pub fn string() -> Self {
        Self::new(Shape::Leaf(Leaf::String), u64::MAX)
    }

    /// `null_type`.
    pub fn null() -> Self {
        Self::leaf(Leaf::Null)
    }

    /// `dyn`: a value whose type is known only at run time.
    pub fn dynamic() -> Self {
        Self::new(Shape::Leaf(Leaf::Dyn), u64::MAX)
    }

    /// `google.protobuf.Any`: like [`Type::dynamic`], but it cannot be looped over.
    pub fn any() -> Self {
        Self::new(Shape::Leaf(Leaf::Any), u64::MAX)
    }

    /// A list of any length.
    pub fn list(item: Self) -> Self {
        Self::new(Shape::List(item, ListKind::Atomic), u64::MAX)
    }

    /// A map of any size.
    pub fn map(key: Self, value: Self) -> Self {
        Self::new(Shape::Map { key, value }, u64::MAX)
    }

    /// `optional_type(inner)`, which is estimated to be as large as `inner`.
    pub(crate) fn optional(inner: Self) -> Self {
        let max_size = inner.max_size();
        Self::new(Shape::Optional(inner), max_size)
    }

    /// An object with these fields. `name` appears in messages.
    pub(crate) fn object<'f>(name: &str, fields: impl IntoIterator<Item = (&'f str, Self)>) -> Self {
        let fields = fields.into_iter().map(|(name, field)| (name.into(), field)).collect();
        Self::new(Shape::Object { name: name.into(), fields, escapes_names: false }, 0)
    }

    /// Tells the cost estimator that a value has at most `size` bytes, items or entries.
    #[must_use]
    pub(crate) fn with_max_size(mut self, size: u64) -> Self {
        Arc::make_mut(&mut self.0).max_size = size;
        self
    }

    /// The type of an object's property, by its name in JSON.
    pub fn property(&self, name: &str) -> Option<&Self> {
        if let Shape::Object { fields, .. } = self.shape() { fields.get(name) } else { None }
    }

    /// The type of a list's items or of a map's values.
    pub fn element(&self) -> Option<&Self> {
        match self.shape() {
            Shape::List(element, _) | Shape::Map { value: element, .. } => Some(element),
            _ => None,
        }
    }

    /// Whether an expression can refer to a value of this type: false for a schema without a type, and for lists and
    /// maps of those.
    #[doc(hidden)]
    pub fn is_usable(&self) -> bool {
        let mut innermost = self;
        while let Some(element) = innermost.element() {
            innermost = element;
        }
        !matches!(innermost.shape(), Shape::Untyped)
    }

    pub(crate) fn shape(&self) -> &Shape {
        &self.0.shape
    }

    pub(crate) fn max_size(&self) -> u64 {
        self.0.max_size
    }

    pub(crate) fn is_nullable(&self) -> bool {
        self.0.is_nullable
    }

    pub(crate) fn is_same_declaration(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn object_name(&self) -> &str {
        if let Shape::Object { name, .. } = self.shape() { name } else { "" }
    }

    pub(crate) fn add_field(&mut self, name: &str, field: Self) {
        if let Shape::Object { fields, .. } = &mut Arc::make_mut(&mut self.0).shape {
            fields.insert(name.into(), field);
        }
    }

    /// The field that an expression reaches with `identifier`. A reserved word may be written plainly.
    pub(crate) fn field(&self, identifier: &str) -> Option<&Self> {
        if !matches!(self.shape(), Shape::Object { escapes_names: true, .. }) {
            return self.property(identifier);
        }
        let property = unescape(identifier);
        let is_spelled_right = RESERVED.contains(&identifier) || escape(&property)? == identifier;
        self.property(&property).filter(|field| is_spelled_right && field.is_usable())
    }

    pub(crate) fn ty(&self) -> Ty {
        match self.shape() {
            Shape::Leaf(leaf) => Ty::Leaf(*leaf),
            Shape::Date => Ty::Leaf(Leaf::Timestamp),
            Shape::IntOrString | Shape::Untyped => Ty::DYN,
            Shape::List(item, _) => Ty::list(item.ty()),
            Shape::Map { key, value } => Ty::map(key.ty(), value.ty()),
            Shape::Optional(inner) => Ty::optional(inner.ty()),
            Shape::Object { .. } => Ty::Object(self.clone()),
        }
    }

    /// The type of a policy's variable whose expression has type `ty`: only plain data keeps its type.
    pub(crate) fn of_variable(ty: &Ty) -> Self {
        match (ty, ty.parameters(Generic::List), ty.parameters(Generic::Map)) {
            (Ty::Leaf(leaf @ (Leaf::Any | Leaf::Null | Leaf::Duration | Leaf::Timestamp)), ..) => Self::leaf(*leaf),
            (Ty::Leaf(leaf), ..) if leaf.is_primitive() => Self::leaf(*leaf),
            (_, [item], _) => Self::list(Self::of_variable(item)),
            (_, _, [key, value]) => Self::map(Self::of_variable(key), Self::of_variable(value)),
            _ => Self::dynamic(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.ty())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

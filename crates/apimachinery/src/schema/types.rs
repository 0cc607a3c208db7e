//! The one view of a schema that the merging code walks, whatever the schema came from.

use serde_json::Value;

use super::openapi::{Definition, Definitions, MapDefinition};
use super::tables;
use crate::meta::ObjectMeta;
use crate::reflect::{self, Described, FieldInfo, Node, StructInfo};

/// A place in a schema.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Type<'a> {
    /// Anything. Its objects merge member by member; its lists are atomic.
    Deduced,
    /// Anything, and atomic.
    Opaque,
    Scalar(Scalar),
    /// A type from OpenAPI, and whether the place where it is used makes it an atomic map or a granular one.
    Defined(&'a Definitions, &'a Definition, Option<bool>),
    /// A Rust struct, and whether the field that holds it makes it atomic or granular.
    Struct(&'static StructInfo, Option<bool>),
    /// A Rust map of these values, and whether it is atomic.
    MapOf(&'static reflect::Type, bool),
    /// A Rust list of these items, and the field that holds it.
    ListOf(&'static reflect::Type, Option<&'static FieldInfo>),
}

/// What a type makes of a value.
pub(crate) enum Shape<'a> {
    Scalar(Scalar),
    List(ListType<'a>),
    Map(MapType<'a>),
}

pub(crate) struct ListType<'a> {
    pub(crate) items: Type<'a>,
    pub(crate) topology: Topology<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scalar {
    String,
    Number,
    Boolean,
    /// Any of the three, as for quantities, times and int-or-string.
    Any,
}

/// A struct or a map.
#[derive(Clone, Copy)]
pub(crate) struct MapType<'a> {
    pub(crate) atomic: bool,
    fields: Fields<'a>,
    /// The type of the members that are not declared fields, if there may be any.
    pub(crate) others: Option<Type<'a>>,
}

#[derive(Clone, Copy)]
enum Fields<'a> {
    None,
    Defined(&'a Definitions, &'a MapDefinition),
    Table(&'static StructInfo),
}

/// A declared field.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) ty: Type<'a>,
    pub(crate) patch: PatchRule<'a>,
}

/// How strategic merge patch treats a field.
#[derive(Clone, Copy, Default)]
pub(crate) struct PatchRule<'a> {
    /// A list that merges, though lists are normally replaced.
    pub(crate) merge: bool,
    /// An object that is replaced, though objects normally merge.
    pub(crate) replace: bool,
    /// A union, whose patches list the members to keep.
    pub(crate) retain_keys: bool,
    pub(crate) merge_key: Option<&'a str>,
}

/// How server-side apply tells the items of a list apart.
pub(crate) enum Topology<'a> {
    Atomic,
    Set,
    /// By these fields, which are sorted by name.
    Keyed(Vec<ListKey<'a>>),
}

pub(crate) struct ListKey<'a> {
    pub(crate) name: &'a str,
    pub(crate) default: Option<Value>,
}

impl<'a> Type<'a> {
    pub(super) fn object_meta() -> Self {
        tables::resolve(ObjectMeta::TYPE, None)
    }

    /// The shape that fits `value` if the type allows it, and otherwise the shape that the type prefers.
    pub(crate) fn shape(self, value: &Node<'_>) -> Shape<'a> {
        let fitting = match value {
            Node::Null | Node::Map(_) => None,
            Node::List(_) => self.list().map(Shape::List),
            _ => self.scalar().map(Shape::Scalar),
        };
        fitting
            .or_else(|| self.map().map(Shape::Map))
            .or_else(|| self.scalar().map(Shape::Scalar))
            .or_else(|| self.list().map(Shape::List))
            .unwrap_or(Shape::Scalar(Scalar::Any))
    }

    fn scalar(self) -> Option<Scalar> {
        match self {
            Self::Deduced | Self::Opaque => Some(Scalar::Any),
            Self::Scalar(scalar) => Some(scalar),
            Self::Defined(_, definition, _) => definition.scalar,
            Self::Struct(..) | Self::MapOf(..) | Self::ListOf(..) => None,
        }
    }

    pub(crate) fn list(self) -> Option<ListType<'a>> {
        let topology = match self {
            Self::Deduced | Self::Opaque | Self::ListOf(_, None) => Topology::Atomic,
            Self::Defined(_, definition, _) => match &definition.list.as_ref()?.keys {
                Some(keys) => {
                    Topology::by(keys.iter().map(|(name, default)| ListKey { name, default: default.clone() }))
                }
                None => Topology::Atomic,
            },
            Self::ListOf(item, Some(field)) => tables::topology(*item, field),
            Self::Scalar(_) | Self::Struct(..) | Self::MapOf(..) => return None,
        };
        Some(ListType { items: self.items(), topology })
    }

    pub(crate) fn map(self) -> Option<MapType<'a>> {
        match self {
            Self::Deduced => Some(MapType { atomic: false, fields: Fields::None, others: Some(self) }),
            Self::Opaque => Some(MapType { atomic: true, fields: Fields::None, others: Some(self) }),
            Self::Scalar(_) | Self::ListOf(..) => None,
            Self::Struct(info, atomic) => Some(MapType {
                atomic: atomic.unwrap_or(info.map_type == "atomic"),
                fields: Fields::Table(info),
                others: info.fields.is_empty().then_some(Self::Deduced),
            }),
            Self::MapOf(values, atomic) => {
                Some(MapType { atomic, fields: Fields::None, others: Some(tables::resolve(*values, None)) })
            }
            Self::Defined(definitions, definition, atomic) => definition.map.as_ref().map(|map| MapType {
                atomic: atomic.unwrap_or(map.atomic),
                fields: if map.properties.is_empty() { Fields::None } else { Fields::Defined(definitions, map) },
                others: map.others.map(|link| definitions.resolve(link)),
            }),
        }
    }

    /// The type of a list's items.
    pub(crate) fn items(self) -> Self {
        match self {
            Self::Defined(definitions, Definition { list: Some(list), .. }, _) => definitions.resolve(list.items),
            Self::ListOf(item, _) => tables::resolve(*item, None),
            _ => Self::Opaque,
        }
    }
}

impl<'a> MapType<'a> {
    pub(crate) fn field(self, name: &str) -> Option<Field<'a>> {
        match self.fields {
            Fields::None => None,
            Fields::Defined(definitions, map) => definitions.field(map, name),
            Fields::Table(info) => info.field(name).map(|field| Field {
                ty: tables::resolve(field.ty, Some(field)),
                patch: PatchRule::new(field.patch_strategy, field.patch_merge_key),
            }),
        }
    }

    /// The type of the field `name`, if it is declared.
    pub(crate) fn declared(self, name: &str) -> Option<Type<'a>> {
        match self.fields {
            Fields::Table(info) => info.field(name).map(|field| tables::resolve(field.ty, Some(field))),
            _ => self.field(name).map(|field| field.ty),
        }
    }

    /// The type of the member `name`, declared or not. `None` if there may be no such member.
    pub(crate) fn member(self, name: &str) -> Option<Type<'a>> {
        self.declared(name).or(self.others)
    }
}

impl<'a> Topology<'a> {
    /// A list with these keys, or a set if there are none.
    pub(super) fn by(keys: impl Iterator<Item = ListKey<'a>>) -> Self {
        let mut keys: Vec<_> = keys.collect();
        keys.sort_unstable_by_key(|key| key.name);
        keys.dedup_by_key(|key| key.name);
        if keys.is_empty() { Self::Set } else { Self::Keyed(keys) }
    }

    pub(crate) fn is_atomic(&self) -> bool {
        matches!(self, Self::Atomic)
    }
}

impl<'a> PatchRule<'a> {
    /// From the texts of `x-kubernetes-patch-strategy` and `x-kubernetes-patch-merge-key`.
    pub(super) fn new(strategy: &str, merge_key: &'a str) -> Self {
        let has = |wanted| !strategy.is_empty() && strategy.split(',').any(|name| name == wanted);
        Self {
            merge: has("merge"),
            replace: has("replace"),
            retain_keys: has("retainKeys"),
            merge_key: Some(merge_key).filter(|key| !key.is_empty()),
        }
    }
}

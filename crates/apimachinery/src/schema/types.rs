//! The one view of a schema that the merging code walks, whatever the schema came from.

use serde_json::Value;

use super::openapi::{Definition, Definitions, MapDefinition};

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
        Self::Deduced
    }

    pub(crate) fn map(self) -> Option<MapType<'a>> {
        match self {
            Self::Deduced => Some(MapType { atomic: false, fields: Fields::None, others: Some(self) }),
            Self::Opaque => Some(MapType { atomic: true, fields: Fields::None, others: Some(self) }),
            Self::Scalar(_) => None,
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
            _ => Self::Opaque,
        }
    }
}

impl<'a> MapType<'a> {
    pub(crate) fn field(self, name: &str) -> Option<Field<'a>> {
        match self.fields {
            Fields::None => None,
            Fields::Defined(definitions, map) => definitions.field(map, name),
        }
    }
}

impl<'a> PatchRule<'a> {
    /// From the texts of `x-kubernetes-patch-strategy` and `x-kubernetes-patch-merge-key`.
    pub(super) fn new(strategy: &str, merge_key: &'a str) -> Self {
        let has = |wanted| strategy.split(',').any(|name| name == wanted);
        Self {
            merge: has("merge"),
            replace: has("replace"),
            retain_keys: has("retainKeys"),
            merge_key: Some(merge_key).filter(|key| !key.is_empty()),
        }
    }
}

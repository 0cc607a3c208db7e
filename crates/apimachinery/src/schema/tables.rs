//! Reads the merge rules off the static field tables of Rust types.

use super::types::{ListKey, PatchRule, Scalar, Topology, Type};
use crate::reflect::{self, FieldInfo};

/// The place that a Rust type stands for, given the field that holds it directly.
pub(super) fn resolve(ty: reflect::Type, field: Option<&'static FieldInfo>) -> Type<'static> {
    let atomic = field.map(|field| field.map_type).filter(|name| !name.is_empty()).map(|name| name == "atomic");
    match ty {
        reflect::Type::Bool => Type::Scalar(Scalar::Boolean),
        reflect::Type::Int32 | reflect::Type::Int64 | reflect::Type::Float => Type::Scalar(Scalar::Number),
        reflect::Type::String | reflect::Type::Bytes => Type::Scalar(Scalar::String),
        reflect::Type::Pointer(inner) => resolve(*inner, field),
        reflect::Type::List(item) => Type::ListOf(item, field),
        reflect::Type::Map(values) => Type::MapOf(values, atomic == Some(true)),
        reflect::Type::Struct(info) if info().untagged => Type::Deduced,
        reflect::Type::Struct(info) => Type::Struct(info(), atomic),
        reflect::Type::Opaque("RawExtension") => Type::Opaque,
        reflect::Type::Opaque("FieldsV1" | "JSON") | reflect::Type::Json => Type::Deduced,
        reflect::Type::Opaque(_) => Type::Scalar(Scalar::Any),
    }
}

/// A list that states no type of its own follows its patch strategy.
pub(super) fn topology(item: reflect::Type, field: &'static FieldInfo) -> Topology<'static> {
    let key = |name: &'static str| {
        let declared = item.struct_info().and_then(|info| info.field(name));
        let default = declared.map(|key| key.default).filter(|text| !text.is_empty());
        ListKey { name, default: default.and_then(|text| serde_json::from_str(text).ok()) }
    };
    match field.list_type {
        "map" => Topology::by(field.list_map_keys.iter().copied().map(key)),
        "set" => Topology::Set,
        "" if let PatchRule { merge: true, merge_key, .. } =
            PatchRule::new(field.patch_strategy, field.patch_merge_key) =>
        {
            Topology::by(merge_key.into_iter().map(key))
        }
        _ => Topology::Atomic,
    }
}

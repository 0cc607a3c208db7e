//! The static facts about types and their fields.

use super::FieldMask;

/// The type of a field.
#[derive(Debug, Clone, Copy)]
pub enum Type {
    /// `bool`.
    Bool,
    /// `i32`.
    Int32,
    /// `i64`.
    Int64,
    /// `f64`.
    Float,
    /// `String`.
    String,
    /// `Vec<u8>`.
    Bytes,
    /// An `Option`.
    Pointer(&'static Type),
    /// A `Vec`.
    List(&'static Type),
    /// A map with string keys.
    Map(&'static Type),
    /// A struct. Its table is behind a function because types may contain themselves.
    Struct(fn() -> &'static StructInfo),
    /// A type with an encoding of its own, by upstream's name: `Time`, `MicroTime`, `Quantity`, `IntOrString`,
    /// `RawExtension`, `FieldsV1` or `JSON`.
    Opaque(&'static str),
    /// Any JSON.
    Json,
}

impl Type {
    /// The type behind the pointer, or else this one.
    pub fn pointee(self) -> Self {
        match self {
            Self::Pointer(inner) => *inner,
            other => other,
        }
    }

    /// The field table, if this is a struct or a pointer to one.
    pub fn struct_info(self) -> Option<&'static StructInfo> {
        match self.pointee() {
            Self::Struct(info) => Some(info()),
            _ => None,
        }
    }
}

/// A type that can describe itself without a value at hand.
pub trait Described {
    /// The description.
    const TYPE: Type;

    /// Whether the value is known to be unset, or an empty or zero scalar, list or map.
    #[doc(hidden)]
    #[inline]
    fn is_blank(&self) -> bool {
        false
    }

    /// Whether `other` is known to have the same JSON. Unlike `==`, it tells `1Ki` from `1024`.
    #[doc(hidden)]
    #[inline]
    fn is_identical(&self, _other: &Self) -> bool {
        false
    }
}

/// The facts about a struct. Text that does not apply is empty. Build one only from [`StructInfo::of`]: more facts
/// may be added.
#[derive(Debug)]
pub struct StructInfo {
    /// The type's name, such as `PodSpec`.
    pub name: &'static str,
    /// What precedes the name in OpenAPI, such as `io.k8s.api.core.v1`.
    pub package: &'static str,
    /// The `apiVersion` of a type that is sent on its own.
    pub api_version: &'static str,
    /// The `kind` of a type that is sent on its own.
    pub kind: &'static str,
    /// `atomic` if a field manager owns it as a whole.
    pub map_type: &'static str,
    /// Its `x-kubernetes-unions`, as JSON.
    pub unions: &'static str,
    /// Whether its JSON form is that of just one field: the last that is not empty, else the first.
    pub untagged: bool,
    /// The fields, in the order of JSON output.
    pub fields: &'static [FieldInfo],
    /// Protobuf numbers in rising order, each with its index in `fields`.
    pub by_tag: &'static [(u32, usize)],
    #[doc(hidden)]
    pub digest: Digest,
}

/// What the codecs ask about every field, in so little memory that they need not go through the table.
#[doc(hidden)]
#[derive(Debug)]
pub struct Digest {
    /// The fields that JSON shows even if they are blank.
    pub(crate) always_printed: FieldMask,
    /// The fields that protobuf holds even if they are blank.
    pub(crate) always_sent: FieldMask,
    /// Those of them that are text, and those that are integers or booleans.
    pub(crate) texts: FieldMask,
    pub(crate) varints: FieldMask,
    name_hashes: [u8; FieldMask::WIDTH],
}

/// The hash of an inlined field, which may hold any name.
const ANY_NAME: u8 = 0;

#[inline]
const fn name_hash(name: &str) -> u8 {
    match name.as_bytes() {
        [first, .., last] => ((name.len() * 38 + *first as usize * 14 + *last as usize * 2) | 1) as u8,
        _ => 1,
    }
}

impl Digest {
    const fn of(fields: &[FieldInfo]) -> Self {
        let [mut always_printed, mut always_sent, mut texts, mut varints] = [FieldMask::NONE; 4];
        let (mut name_hashes, mut index) = ([ANY_NAME; FieldMask::WIDTH], 0);
        while index < fields.len() && index < FieldMask::WIDTH {
            let field = &fields[index];
            let is_scalar = matches!(field.ty, Type::Bool | Type::Int32 | Type::Int64 | Type::Float | Type::String);
            always_printed = always_printed.with(index, !field.omit_empty);
            always_sent = always_sent.with(index, is_scalar || field.wrapped);
            texts = texts.with(index, matches!(field.ty, Type::String));
            varints = varints.with(index, matches!(field.ty, Type::Bool | Type::Int32 | Type::Int64));
            name_hashes[index] = if field.inline { ANY_NAME } else { name_hash(field.name) };
            index += 1;
        }
        Self { always_printed, always_sent, texts, varints, name_hashes }
    }
}

impl StructInfo {
    /// A struct with no special facts.
    pub const fn of(name: &'static str, fields: &'static [FieldInfo], by_tag: &'static [(u32, usize)]) -> Self {
        let (untagged, digest) = (false, Digest::of(fields));
        Self {
            name,
            package: "",
            api_version: "",
            kind: "",
            map_type: "",
            unions: "",
            untagged,
            fields,
            by_tag,
            digest,
        }
    }

    /// The field with this JSON name, looking into inlined structs too.
    pub fn field(&self, name: &str) -> Option<&'static FieldInfo> {
        self.holders_of(name).find_map(|(_, field)| match field.inline {
            true => field.ty.struct_info()?.field(name),
            false => Some(field),
        })
    }

    /// The field with this JSON name and the inlined fields, in order and with their indexes.
    #[inline]
    pub(crate) fn holders_of(&self, name: &str) -> impl Iterator<Item = (usize, &'static FieldInfo)> {
        let (hash, hashes) = (name_hash(name), &self.digest.name_hashes);
        self.fields.iter().enumerate().filter(move |(index, field)| {
            hashes.get(*index).is_none_or(|&own| own == hash || own == ANY_NAME) && (field.inline || field.name == name)
        })
    }
}

/// The facts about a field. Text that does not apply is empty. Build one only from [`FieldInfo::of`]: more facts may
/// be added.
#[derive(Debug)]
// Keeps what the codecs read, which comes first, together.
#[repr(C)]
pub struct FieldInfo {
    /// Its name in JSON.
    pub name: &'static str,
    /// Its type.
    pub ty: Type,
    /// Its number in protobuf, or 0 if it is not sent there.
    pub tag: u32,
    /// Whether, in JSON, its own fields or entries appear in its place.
    pub inline: bool,
    /// Whether JSON leaves it out if it is unset, or an empty or zero scalar, list or map.
    pub omit_empty: bool,
    /// Whether JSON leaves it out in place of printing `null`.
    pub omit_zero: bool,
    /// Whether protobuf wraps this list in a message.
    pub wrapped: bool,
    /// Whether OpenAPI lists it as required.
    pub required: bool,
    /// Its strategies in a strategic merge patch, separated by commas.
    pub patch_strategy: &'static str,
    /// The field by which a strategic merge patch matches its elements.
    pub patch_merge_key: &'static str,
    /// `atomic`, `set` or `map`.
    pub list_type: &'static str,
    /// The fields that identify an element of a list of type `map`.
    pub list_map_keys: &'static [&'static str],
    /// `atomic` or `granular`.
    pub map_type: &'static str,
    /// The values that it, or each of its elements, may take.
    pub one_of: &'static [&'static str],
    /// The default that OpenAPI publishes, as JSON. The `{}` of every struct that is no pointer is left out.
    pub default: &'static str,
}

impl FieldInfo {
    /// A field with no special facts.
    pub const fn of(ty: Type) -> Self {
        Self {
            name: "",
            tag: 0,
            ty,
            inline: false,
            omit_empty: false,
            omit_zero: false,
            wrapped: false,
            required: false,
            patch_strategy: "",
            patch_merge_key: "",
            list_type: "",
            list_map_keys: &[],
            map_type: "",
            one_of: &[],
            default: "",
        }
    }
}

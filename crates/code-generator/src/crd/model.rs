//! The Rust items that stand for schemas.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::pascal_case;

/// What the generated code takes from the prelude, and so cannot declare.
const RESERVED: [&str; 11] =
    ["Default", "FnMut", "FnOnce", "From", "Into", "IntoIterator", "Option", "S", "Self", "String", "Vec"];

pub(super) struct Resource {
    pub(super) group: String,
    pub(super) version: String,
    pub(super) kind: String,
    pub(super) plural: String,
    pub(super) is_namespaced: bool,
}

impl Resource {
    pub(super) fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }
}

pub(super) enum Type {
    /// `bool`, `i32`, `i64` or `f64`.
    Primitive(&'static str),
    String,
    Bytes,
    IntOrString,
    Json,
    Metadata,
    Enum(String),
    Struct(String),
    List(Box<Type>),
    Map(Box<Type>),
    Nullable(Box<Type>),
}

impl Type {
    pub(super) fn non_null(&self) -> &Self {
        if let Self::Nullable(inner) = self { inner } else { self }
    }
}

pub(super) struct Field {
    pub(super) json: String,
    pub(super) description: String,
    pub(super) ty: Type,
    /// Whether it may be left out.
    pub(super) is_optional: bool,
    /// Whether a field manager owns it as a whole.
    pub(super) is_atomic: bool,
}

pub(super) struct Struct {
    pub(super) name: String,
    pub(super) description: String,
    /// If it is a whole object.
    pub(super) resource: Option<Resource>,
    pub(super) fields: Vec<Field>,
    pub(super) keeps_unknown_fields: bool,
    pub(super) is_atomic: bool,
}

pub(super) struct Enum {
    pub(super) name: String,
    /// The name of each, and its text.
    pub(super) variants: Vec<(String, String)>,
}

/// The items of one version of one group.
#[derive(Default)]
pub(super) struct Module {
    pub(super) structs: Vec<Struct>,
    pub(super) enums: Vec<Enum>,
    names: BTreeSet<String>,
    /// How many types have wanted each name.
    wishes: BTreeMap<String, usize>,
}

impl Module {
    /// The name of a kind's type, which must be free.
    pub(super) fn claim_kind(&mut self, resource: &Resource) -> Result<String, String> {
        let name = pascal_case(&resource.kind);
        if RESERVED.contains(&name.as_str()) || name.starts_with(|first: char| first.is_ascii_digit()) {
            return Err(format!("a generated type cannot be called {name}"));
        }
        match self.names.insert(name.clone()) {
            true => Ok(name),
            false => Err(format!("{name} is defined twice for {}", resource.api_version())),
        }
    }

    /// `wanted`, with a number if that is taken.
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let count = self.wishes.entry(wanted.into()).or_default();
        loop {
            *count += 1;
            let name = if *count == 1 { wanted.into() } else { format!("{wanted}{count}") };
            if !RESERVED.contains(&name.as_str()) && self.names.insert(name.clone()) {
                return name;
            }
        }
    }
}

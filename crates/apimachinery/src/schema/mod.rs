//! How a type merges: what strategic merge patch and server-side apply need to know about it.

mod go_text;
mod openapi;
mod tables;
mod types;

use std::sync::Arc;

use serde_json::Value;

pub(crate) use go_text::GoText;
use openapi::Definitions;
pub(crate) use types::{Field, ListKey, ListType, MapType, Scalar, Shape, Topology, Type};

use crate::reflect::StructInfo;

/// A description of how a type merges. Cloning it is cheap.
#[derive(Debug, Clone)]
pub struct Schema(Source);

#[derive(Debug, Clone)]
enum Source {
    OpenApi(Arc<Definitions>),
    Struct(&'static StructInfo),
}

impl Schema {
    /// The schema of a Rust type.
    pub fn of(info: &'static StructInfo) -> Self {
        Self(Source::Struct(info))
    }

    /// The schema of a custom resource, from its `openAPIV3Schema`. The root and every embedded resource get
    /// `apiVersion`, `kind` and the standard `metadata`. An empty schema, `{}`, merges whatever it is given.
    pub fn from_openapi(schema: &Value) -> Self {
        Self(Source::OpenApi(Arc::new(Definitions::of_custom_resource(schema))))
    }

    /// The schema called `name` in an OpenAPI v2 or v3 document, with all that it refers to. `None` if there is none.
    pub fn from_openapi_document(document: &Value, name: &str) -> Option<Self> {
        Some(Self(Source::OpenApi(Arc::new(Definitions::of_document(document, name)?))))
    }

    pub(crate) fn root(&self) -> Type<'_> {
        match &self.0 {
            Source::OpenApi(definitions) => definitions.root(),
            Source::Struct(info) => Type::Struct(info, None),
        }
    }
}

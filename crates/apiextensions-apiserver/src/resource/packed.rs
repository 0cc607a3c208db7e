//! A version's schema, kept compressed. Most definitions of a large operator are never used, and each form that a
//! request needs is made only then.

use std::io::{self, Read};
use std::sync::OnceLock;

use flate2::Compression;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use keelson_api::apiextensions::v1::JSONSchemaProps;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::schema::Schema;
use keelson_apiserver::registry::SchemaForm;
use serde_json::{Value, json};

use crate::schema::{Structural, published};

pub(super) struct PackedSchema {
    deflated_json: Box<[u8]>,
    /// Whether unknown fields are dropped. Only a definition from before `apiextensions.k8s.io/v1` can say no.
    pub(super) prunes: bool,
    /// Likewise, only such a definition can lack a structural schema.
    is_structural: bool,
    compiled: OnceLock<Box<Structural>>,
    for_merging: OnceLock<Schema>,
}

/// Reads from memory, which cannot fail.
fn read_all(source: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = io::copy(&mut { source }, &mut bytes);
    bytes
}

impl PackedSchema {
    pub(super) fn new(schema: Option<&JSONSchemaProps>, prunes: bool, is_structural: bool) -> Self {
        let text = schema.map(|schema| json::to_vec(schema)).unwrap_or_else(|| b"{}".to_vec());
        Self {
            deflated_json: read_all(DeflateEncoder::new(text.as_slice(), Compression::fast())).into(),
            prunes,
            is_structural: is_structural && schema.is_some(),
            compiled: OnceLock::new(),
            for_merging: OnceLock::new(),
        }
    }

    /// The text was written from a schema that had been read, so it reads again.
    fn unpack<T: Reflect + Default>(&self) -> T {
        json::from_slice(&read_all(DeflateDecoder::new(&*self.deflated_json))).unwrap_or_default()
    }

    pub(super) fn compiled(&self) -> &Structural {
        self.compiled.get_or_init(|| Structural::of_resource(&self.unpack()))
    }

    pub(super) fn for_merging(&self) -> &Schema {
        self.for_merging.get_or_init(|| {
            let mut schema: Value = if self.is_structural { self.unpack() } else { json!({}) };
            if !self.prunes || !self.is_structural {
                schema["x-kubernetes-preserve-unknown-fields"] = true.into();
            }
            Schema::from_openapi(&schema)
        })
    }

    pub(super) fn published(&self, form: SchemaForm) -> Value {
        let is_shown = self.is_structural && (self.prunes || form == SchemaForm::V3);
        published::publish(is_shown.then(|| self.unpack()), form)
    }
}

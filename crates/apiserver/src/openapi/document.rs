//! Puts a document together.

use std::collections::BTreeMap;

use bytes::Bytes;
use keelson_apimachinery::codec::json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::definitions::Definitions;
use super::operation::path_item;
use super::parts::Part;
use super::{Descriptions, printed, protobuf};
use crate::registry::SchemaForm;

type Printed = BTreeMap<String, Box<RawValue>>;

/// The bulk of a document, under the names that version 2 gives it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Document {
    paths: Printed,
    definitions: Printed,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    parameters: Printed,
}

impl Document {
    /// `api_versions` are those at which options and watch events are understood.
    pub(super) fn of<'a>(
        parts: impl Iterator<Item = (&'a String, &'a Part)>,
        form: SchemaForm,
        descriptions: &Descriptions,
        api_versions: &[String],
    ) -> Self {
        let mut definitions = Definitions::new(form, descriptions, api_versions);
        let mut paths = Printed::new();
        for (name, part) in parts {
            for (path, operations) in part.paths(name, &mut definitions, form) {
                paths.insert(path, printed(&path_item(operations, form)));
            }
        }
        Self { paths, definitions: definitions.finish(), parameters: Printed::new() }
    }

    /// Adds the paths of one group version from another server's document, and the definitions that are new here.
    pub(super) fn include(&mut self, api_version: &str, remote: &Bytes) {
        let Ok(remote) = serde_json::from_slice::<Self>(remote) else { return };
        let prefix = format!("/apis/{api_version}/");
        self.paths.extend(remote.paths.into_iter().filter(|(path, _)| path.starts_with(&prefix)));
        for (own, others) in [(&mut self.definitions, remote.definitions), (&mut self.parameters, remote.parameters)] {
            for (name, value) in others {
                own.entry(name).or_insert(value);
            }
        }
    }

    pub(super) fn to_v3(&self) -> Vec<u8> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Components<'a> {
            schemas: &'a Printed,
            security_schemes: Value,
        }
        #[derive(Serialize)]
        struct V3<'a> {
            openapi: &'a str,
            info: Value,
            paths: &'a Printed,
            components: Components<'a>,
        }
        let components = Components { schemas: &self.definitions, security_schemes: security_schemes() };
        serde_json::to_vec(&V3 { openapi: "3.0.0", info: info(), paths: &self.paths, components }).unwrap_or_default()
    }

    pub(super) fn to_v2(&self) -> Vec<u8> {
        #[derive(Serialize)]
        struct V2<'a> {
            #[serde(flatten)]
            head: Value,
            #[serde(flatten)]
            bulk: &'a Document,
        }
        serde_json::to_vec(&V2 { head: v2_head(), bulk: self }).unwrap_or_default()
    }

    pub(super) fn to_v2_protobuf(&self) -> Vec<u8> {
        fn trees(printed: &Printed) -> impl Iterator<Item = (&str, Value)> {
            printed.iter().map(|(name, raw)| (&**name, json::from_slice(raw.get().as_bytes()).unwrap_or_default()))
        }
        let mut head = v2_head();
        head["parameters"] = trees(&self.parameters).collect();
        protobuf::document(&head, trees(&self.paths), trees(&self.definitions))
    }
}

fn info() -> Value {
    json!({"title": "Kubernetes", "version": "1.34"})
}

fn security_schemes() -> Value {
    json!({"BearerToken": {"type": "apiKey", "name": "authorization", "in": "header"}})
}

fn v2_head() -> Value {
    json!({"swagger": "2.0", "info": info(), "securityDefinitions": security_schemes(), "security": [{"BearerToken": []}]})
}

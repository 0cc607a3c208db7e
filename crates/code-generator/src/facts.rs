//! The files in `api/`, one for each version of a group.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub(crate) struct StructFacts {
    pub(crate) name: String,
    pub(crate) openapi_package: String,
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) map_type: String,
    pub(crate) unions: Option<Box<RawValue>>,
    pub(crate) untagged: bool,
    pub(crate) fields: Vec<FieldFacts>,
}

impl StructFacts {
    pub(crate) fn is_object(&self) -> bool {
        !self.kind.is_empty() && self.fields.iter().any(|field| field.r#type == "meta.v1.ObjectMeta")
    }
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub(crate) struct FieldFacts {
    pub(crate) name: String,
    pub(crate) tag: u32,
    pub(crate) r#type: String,
    pub(crate) inline: bool,
    pub(crate) omit_empty: bool,
    pub(crate) omit_zero: bool,
    pub(crate) wrapped: bool,
    pub(crate) required: bool,
    pub(crate) patch_strategy: String,
    pub(crate) patch_merge_key: String,
    pub(crate) list_type: String,
    pub(crate) list_map_keys: Vec<String>,
    pub(crate) map_type: String,
    pub(crate) r#enum: Vec<String>,
    pub(crate) default: Option<Box<RawValue>>,
}

/// The structs of each package in a folder, by a name such as `apps.v1`.
pub(crate) fn read_facts(folder: &Path) -> Result<BTreeMap<String, Vec<StructFacts>>> {
    let mut packages = BTreeMap::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".json") {
            let structs = serde_json::from_slice(&fs::read(entry.path())?);
            packages.insert(name.to_owned(), structs.with_context(|| format!("reading {name}.json"))?);
        }
    }
    Ok(packages)
}

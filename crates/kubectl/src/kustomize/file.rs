//! The fields of `kustomization.yaml`. Any other is refused by name.

use std::collections::BTreeMap;

use keelson_apimachinery::patch::merge_patch;
use serde::Deserialize;
use serde_json::{Value, json};

use super::folder::Folder;
use crate::documents::documents;
use crate::error::{Result, bail};

pub(super) type Pairs = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
pub(super) enum Kind {
    #[default]
    Kustomization,
    Component,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Kustomization {
    api_version: String,
    pub(super) kind: Kind,
    /// Describes the file, and has no effect.
    #[serde(rename = "metadata")]
    _metadata: Value,
    pub(super) resources: Vec<String>,
    pub(super) bases: Vec<String>,
    pub(super) components: Vec<String>,
    pub(super) config_map_generator: Vec<Generator>,
    pub(super) secret_generator: Vec<Generator>,
    pub(super) generator_options: GeneratorOptions,
    pub(super) namespace: String,
    pub(super) name_prefix: String,
    pub(super) name_suffix: String,
    pub(super) labels: Vec<Labels>,
    pub(super) common_labels: Pairs,
    pub(super) common_annotations: Pairs,
    pub(super) patches: Vec<Patch>,
    pub(super) patches_strategic_merge: Vec<String>,
    pub(super) patches_json6902: Vec<Patch>,
    pub(super) replicas: Vec<Replicas>,
    pub(super) images: Vec<Image>,
    pub(super) sort_options: SortOptions,
}

impl Kustomization {
    pub(super) fn read(folder: &Folder, name: &str) -> Result<Self> {
        // A field without a value counts as absent.
        let mut fields = json!({});
        match documents(&folder.read(name)?, name)?.as_slice() {
            [] => {}
            [document] => merge_patch(&mut fields, document),
            _ => bail!("it holds more than one document"),
        }
        if fields.as_object().is_none_or(|fields| fields.keys().all(|key| key == "apiVersion" || key == "kind")) {
            bail!("it is empty, or not a mapping");
        }
        let kustomization: Self = serde_path_to_error::deserialize(fields)?;
        let version = match kustomization.kind {
            Kind::Kustomization => "kustomize.config.k8s.io/v1beta1",
            Kind::Component => "kustomize.config.k8s.io/v1alpha1",
        };
        if !["", version].contains(&kustomization.api_version.as_str()) {
            bail!("apiVersion for {:?} should be {version}", kustomization.kind);
        }
        Ok(kustomization)
    }

    /// Those that it uses, each with its successor.
    pub(super) fn deprecated_fields(&self) -> impl Iterator<Item = (&str, &str)> {
        let fields = [
            (self.bases.len(), "bases", "resources"),
            (self.common_labels.len(), "commonLabels", "labels"),
            (self.patches_strategic_merge.len(), "patchesStrategicMerge", "patches"),
            (self.patches_json6902.len(), "patchesJson6902", "patches"),
        ];
        fields.into_iter().filter(|(entries, ..)| *entries > 0).map(|(_, old, new)| (old, new))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Generator {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) behavior: Behavior,
    pub(super) literals: Vec<String>,
    pub(super) files: Vec<String>,
    pub(super) envs: Vec<String>,
    pub(super) env: Option<String>,
    #[serde(rename = "type")]
    pub(super) secret_type: Option<String>,
    pub(super) options: GeneratorOptions,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Behavior {
    #[default]
    Create,
    Merge,
    Replace,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct GeneratorOptions {
    pub(super) labels: Pairs,
    pub(super) annotations: Pairs,
    pub(super) disable_name_suffix_hash: bool,
    pub(super) immutable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Labels {
    pub(super) pairs: Pairs,
    pub(super) include_selectors: bool,
    pub(super) include_templates: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Patch {
    pub(super) path: Option<String>,
    pub(super) patch: Option<String>,
    pub(super) target: Option<Target>,
    pub(super) options: PatchOptions,
}

impl Patch {
    pub(super) fn from_path_or_text(entry: &str) -> Self {
        let (is_text, entry) = (entry.contains(['\n', '{']), Some(entry.to_owned()));
        if is_text { Self { patch: entry, ..Self::default() } } else { Self { path: entry, ..Self::default() } }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct PatchOptions {
    pub(super) allow_name_change: bool,
    pub(super) allow_kind_change: bool,
}

/// All but the selectors are regular expressions. What is empty matches everything.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Target {
    pub(super) group: String,
    pub(super) version: String,
    pub(super) kind: String,
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) label_selector: String,
    pub(super) annotation_selector: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Replicas {
    pub(super) name: String,
    pub(super) count: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Image {
    pub(super) name: String,
    pub(super) new_name: String,
    pub(super) new_tag: String,
    pub(super) tag_suffix: String,
    pub(super) digest: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct SortOptions {
    pub(super) order: Order,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Order {
    #[default]
    Legacy,
    Fifo,
}

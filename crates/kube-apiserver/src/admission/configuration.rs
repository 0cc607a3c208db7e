//! The file that `--admission-control-config-file` names.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use keelson_apimachinery::yaml;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::AdmissionError;

/// The type that a configuration must declare.
pub(super) struct DocumentType {
    pub(super) kind: &'static str,
    pub(super) api_versions: &'static [&'static str],
}

const ADMISSION: DocumentType = DocumentType {
    kind: "AdmissionConfiguration",
    api_versions: &["apiserver.config.k8s.io/v1", "apiserver.k8s.io/v1alpha1"],
};

impl DocumentType {
    /// Checks a document's type, and reads the rest of it.
    pub(super) fn read<T: DeserializeOwned>(&self, mut document: Value) -> Result<T, String> {
        let mut take = |key| document.as_object_mut().and_then(|fields| fields.remove(key)).unwrap_or_default();
        let (kind, api_version) = (take("kind"), take("apiVersion"));
        if kind != self.kind || !self.api_versions.iter().any(|known| api_version == *known) {
            let wanted = format!("the kind {} of {}", self.kind, self.api_versions.join(" or "));
            return Err(format!("expected {wanted}, but found {kind} of {api_version}"));
        }
        serde_json::from_value(document).map_err(|error| error.to_string())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Configurations {
    plugins: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: String,
    path: Option<PathBuf>,
    configuration: Option<Value>,
}

impl Configurations {
    pub(super) fn read(path: &Path) -> Result<Self, AdmissionError> {
        let mut all: Self = ADMISSION.read(document(path)?).map_err(|cause| in_file(path, cause))?;
        for entry in &mut all.plugins {
            let own = entry.path.take().filter(|own| !own.as_os_str().is_empty());
            entry.path = own.map(|own| path.parent().unwrap_or(path).join(own));
        }
        Ok(all)
    }

    /// The configuration of one plugin, given in place or in a file of its own.
    pub(super) fn of(&self, plugin: &str) -> Result<Option<Value>, AdmissionError> {
        match self.plugins.iter().find(|entry| entry.name == plugin) {
            Some(Entry { configuration: Some(inline), .. }) => Ok(Some(inline.clone())),
            Some(Entry { path: Some(path), .. }) => document(path).map(Some),
            _ => Ok(None),
        }
    }
}

fn document(path: &Path) -> Result<Value, AdmissionError> {
    let bytes = std::fs::read(path).map_err(|error| in_file(path, error))?;
    let document = yaml::first_document(&bytes).map_err(|error| in_file(path, error))?;
    document.strict_error().map_or(Ok(document.value), |error| Err(in_file(path, error)))
}

fn in_file(path: &Path, cause: impl Display) -> AdmissionError {
    AdmissionError::File { path: path.into(), cause: cause.to_string() }
}

//! The objects in a file, each checked for what every manifest needs.

use serde_json::Value;

use crate::documents::parse;
use crate::error::{Error, Errors, Result};
use crate::object::{ObjectExt, take_items};

/// An object as a file has it.
#[derive(Debug, Clone)]
pub(crate) struct Manifest {
    pub(crate) object: Value,
    pub(crate) source: String,
    /// Where its document starts.
    pub(crate) line: usize,
}

impl Manifest {
    pub(crate) fn unknown_kind(&self) -> Error {
        let Self { object, source, line, .. } = self;
        Error::new(format!(
            "resource mapping not found for name: {:?} namespace: {:?} from {source:?}, line {line}: \
             no matches for kind {:?} in version {:?}\nensure CRDs are installed first",
            object.name(),
            object.namespace(),
            object.kind(),
            object.api_version(),
        ))
    }

    pub(super) fn check(&self) -> Result {
        let (object, metadata) = (&self.object, &self.object["metadata"]);
        let is_text = |value: &Value| value.is_string() || value.is_null();
        let not_text = |field: &'static str| {
            let (key, value) = metadata[field].as_object()?.iter().find(|(_, value)| !is_text(value))?;
            Some(format!("metadata.{field}.{key} must be a string: put {value} in quotes"))
        };
        let cause = match (object.api_version(), object.kind()) {
            _ if object.is_array() => "the document is a list, not an object: put its items in a `kind: List`".into(),
            _ if !object.is_object() => "the document is text, not an object: is a space missing after a colon?".into(),
            ("", "") => "[apiVersion not set, kind not set]".into(),
            ("", _) => "apiVersion not set".into(),
            (_, "") => "kind not set".into(),
            _ if !metadata.is_object() && !metadata.is_null() => "metadata must be a mapping".into(),
            _ if let Some(field) = ["name", "namespace"].into_iter().find(|field| !is_text(&metadata[field])) => {
                format!("metadata.{field} must be a string: put {} in quotes", metadata[field])
            }
            _ if let Some(cause) = not_text("labels").or_else(|| not_text("annotations")) => cause,
            _ => return Ok(()),
        };
        Err(Error::new(format!("error validating {:?}: line {}: {cause}", self.source, self.line)))
    }
}

/// Adds the objects of a file. Those before a fault in its syntax count, as they do for kubectl.
pub(super) fn read(content: &[u8], source: &str, validate: bool, manifests: &mut Vec<Manifest>, errors: &mut Errors) {
    let (documents, fault) = parse(content, source);
    let mut pending: Vec<_> = documents.into_iter().rev().collect();
    while let Some((line, mut object)) = pending.pop() {
        if object.kind().ends_with("List") && object.get("items").is_some() {
            pending.extend(take_items(&mut object).into_iter().rev().map(|item| (line, item)));
            continue;
        }
        let manifest = Manifest { object, source: source.to_owned(), line };
        if errors.keep(manifest.check()).is_some() {
            manifests.push(manifest);
        } else if validate && (manifest.object.kind().is_empty() || manifest.object.api_version().is_empty()) {
            return;
        }
    }
    errors.keep(fault.map_or(Ok(()), Err));
}

//! From the bytes of a file to objects, or to an error that gives the file, the line and the cause.

use keelson_apimachinery::yaml::{self, Cause, YamlError};
use serde_json::Value;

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

/// The documents of a YAML or JSON file, whatever they hold.
pub(crate) fn documents(content: &[u8], source: &str) -> Result<Vec<Value>> {
    let (documents, fault) = parse(content, source);
    fault.map_or_else(|| Ok(documents.into_iter().map(|(_, value)| value).collect()), Err)
}

/// Each document with its line, up to the first fault.
fn parse(content: &[u8], source: &str) -> (Vec<(usize, Value)>, Option<Error>) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(content);
    let as_json = (!malformed && text.trim_start().starts_with('{')).then(|| json_stream(&text));
    let json_fault = match as_json {
        Some(Ok(documents)) => return (documents, None),
        Some(Err(fault)) if source.ends_with(".json") => Some(format!("json: {fault}")),
        _ => None,
    };
    let located =
        |documents: Vec<yaml::Document>| documents.into_iter().map(|found| (found.line, found.value)).collect();
    // The last line counts as ended, which shows in a block scalar.
    let ended = (!malformed && !text.ends_with('\n')).then(|| format!("{text}\n"));
    match yaml::documents(ended.as_ref().map_or(content, String::as_bytes)) {
        Ok(documents) => (located(documents), None),
        Err(fault) => {
            let cause = json_fault.unwrap_or_else(|| describe(&fault, &text));
            let sound = if malformed { "" } else { before_document_at(&text, fault.line) };
            let documents = yaml::documents(sound.as_bytes()).map(located).unwrap_or_default();
            (documents, Some(Error::new(format!("error parsing {source}: {cause}"))))
        }
    }
}

fn json_stream(text: &str) -> Result<Vec<(usize, Value)>, serde_json::Error> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut documents, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let Some(value) = stream.next() else { return Ok(documents) };
        documents.push((line, value?));
    }
}

/// The text before the document that holds this line.
fn before_document_at(text: &str, line: usize) -> &str {
    let (mut offset, mut end) = (0, 0);
    for content in text.split_inclusive('\n').take(line.saturating_sub(1)) {
        if content.starts_with("---") {
            end = offset;
        }
        offset += content.len();
    }
    &text[..end]
}

/// Names the usual causes, which a YAML parser reports only by their effects.
fn describe(fault: &YamlError, text: &str) -> String {
    let content = text.lines().nth(fault.line.saturating_sub(1)).unwrap_or_default();
    let indentation = &content[..content.len() - content.trim_start().len()];
    let advice = match fault.cause {
        Cause::Encoding | Cause::ControlCharacter('\0') => {
            "save the file as UTF-8, or as UTF-16 with a byte order mark"
        }
        Cause::Syntax(_) if indentation.contains('\t') => "the line is indented with a tab, where YAML needs spaces",
        Cause::Syntax(_) if content.starts_with("```") => "remove the Markdown code fence",
        Cause::Syntax(_) | Cause::BadKey if content.contains("{{") => {
            "the line holds a template that has not been filled in"
        }
        _ => return fault.to_string(),
    };
    format!("{fault}: {advice}")
}

//! From the bytes of a file to text or documents, or to an error that gives the file, the line and the cause.

use keelson_apimachinery::yaml::{self, Cause, YamlError};
use serde_json::Value;

use crate::error::{Error, Result, bail};

/// A text file's content, which is UTF-8 unless a byte order mark says otherwise.
pub(crate) fn decode(content: &[u8], source: &str) -> Result<String> {
    match encoding_rs::UTF_8.decode(content) {
        (text, _, false) => Ok(text.into_owned()),
        _ => bail!("{source} is not valid text: save it as UTF-8"),
    }
}

/// The documents of a YAML or JSON file, whatever they hold.
pub(crate) fn documents(content: &[u8], source: &str) -> Result<Vec<Value>> {
    let (documents, fault) = parse(content, source);
    fault.map_or_else(|| Ok(documents.into_iter().map(|(_, value)| value).collect()), Err)
}

/// Each document with its line, up to the first fault.
pub(crate) fn parse(content: &[u8], source: &str) -> (Vec<(usize, Value)>, Option<Error>) {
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

//! YAML as Kubernetes reads and writes it: version 1.1 (`yes` is true, `0644` is octal, `<<` merges), as a notation
//! for JSON values.
//!
//! Input may be UTF-8, or UTF-16 with a byte order mark. It may nest [`MAX_DEPTH`](crate::MAX_DEPTH) levels deep, and
//! its aliases may stand for 4 MiB plus four times its own size.

mod emit;
mod events;
mod key_order;
mod read;
mod scalar;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

pub use emit::to_string;
use events::Events;

/// Why input could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("yaml: line {line}: {cause}")]
#[non_exhaustive]
pub struct YamlError {
    /// The line at fault, from 1.
    pub line: usize,
    /// What is wrong there.
    pub cause: Cause,
}

/// What is wrong with a line of YAML.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The bytes are not text.
    #[error("invalid UTF-8")]
    Encoding,
    /// The text holds a character that YAML allows only as an escape.
    #[error("control characters are not allowed (found U+{:04X})", u32::from(*.0))]
    ControlCharacter(char),
    /// A no-break space stands where YAML needs a space, as happens to text copied from a web page.
    #[error("found a no-break space (U+00A0) where a space is needed")]
    NoBreakSpace,
    /// The text is not YAML.
    #[error("{0}")]
    Syntax(String),
    /// Collections nest too deeply.
    #[error("exceeded max depth of {}", crate::MAX_DEPTH)]
    TooDeep,
    /// Aliases stand for too much.
    #[error("document contains excessive aliasing")]
    ExcessiveAliasing,
    /// An alias is inside the value that it names.
    #[error("anchor value contains itself")]
    RecursiveAlias,
    /// `<<` is given something other than mappings.
    #[error("map merge requires map or sequence of maps as the value")]
    BadMerge,
    /// A key is null or a collection.
    #[error("invalid map key: it must be a string, a number or a boolean")]
    BadKey,
    /// A scalar is not of the type that its tag names.
    #[error("cannot decode `{text}` as a !!{tag}")]
    WrongTag {
        /// The scalar.
        text: String,
        /// The tag, such as `int`.
        tag: String,
    },
    /// JSON has no infinity and no NaN.
    #[error("unsupported value: {0}")]
    NotFinite(String),
}

impl Cause {
    fn at(self, line: usize) -> YamlError {
        YamlError { line, cause: self }
    }
}

/// A key that a mapping sets more than once. The last value counts. It displays as upstream's strict decoding reports it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DuplicateKey {
    /// The line of the later value.
    pub line: usize,
    /// The key.
    pub key: String,
}

impl fmt::Display for DuplicateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: key {} already set in map", self.line, crate::go_format::quote(&self.key))
    }
}

/// One document of a stream.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Document {
    /// The content.
    pub value: Value,
    /// The line on which the content starts, from 1.
    pub line: usize,
    /// The keys that were set twice.
    pub duplicates: Vec<DuplicateKey>,
}

impl Document {
    /// Upstream's message for the [`duplicates`](Self::duplicates) under strict field validation, if there are any.
    #[doc(hidden)]
    pub fn strict_error(&self) -> Option<String> {
        let lines: Vec<_> = self.duplicates.iter().map(DuplicateKey::to_string).collect();
        (!lines.is_empty()).then(|| format!("yaml: unmarshal errors:\n  {}", lines.join("\n  ")))
    }
}

/// Reads a request's body: the first document, or null if there is none.
pub fn from_slice(bytes: &[u8]) -> Result<Value, YamlError> {
    first_document(bytes).map(|document| document.value)
}

/// As [`from_slice`], also reporting duplicate keys.
pub fn first_document(bytes: &[u8]) -> Result<Document, YamlError> {
    let text = decode(bytes)?;
    Ok(read::document(&mut Events::new(&text))?.unwrap_or_default())
}

/// Reads a file: every document that is not empty. A no-break space in the place of indentation, or of the space after
/// a key, is refused, where [`from_slice`] takes it for content as upstream's server does.
pub fn documents(bytes: &[u8]) -> Result<Vec<Document>, YamlError> {
    read_file(bytes, |events| events)
}

/// As [`documents`], but `yes`, `no`, `on`, `off`, `y` and `n` are text, as they are in YAML 1.2.
#[doc(hidden)]
pub fn documents_with_strict_booleans(bytes: &[u8]) -> Result<Vec<Document>, YamlError> {
    read_file(bytes, |events| events.with_strict_booleans())
}

fn read_file(bytes: &[u8], adjust: fn(Events<'_>) -> Events<'_>) -> Result<Vec<Document>, YamlError> {
    // Files that were joined keep their byte order marks.
    let text = decode(bytes)?.replace("\n\u{feff}", "\n");
    let mut events = adjust(Events::new(&text).refusing_no_break_spaces());
    let mut documents = Vec::new();
    while let Some(document) = read::document(&mut events)? {
        if !document.value.is_null() {
            documents.push(document);
        }
    }
    Ok(documents)
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, YamlError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let is_refused = |c: char| match c {
        char::REPLACEMENT_CHARACTER => malformed,
        '\t' | '\n' | '\r' | '\u{85}' => false,
        _ => c.is_control(),
    };
    let Some((offset, c)) = text.char_indices().find(|(_, c)| is_refused(*c)) else { return Ok(text) };
    let cause = if c.is_control() { Cause::ControlCharacter(c) } else { Cause::Encoding };
    Err(cause.at(text[..offset].matches('\n').count() + 1))
}

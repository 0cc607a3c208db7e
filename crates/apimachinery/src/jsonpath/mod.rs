//! Kubernetes' dialect of JSONPath, as in `kubectl -o jsonpath` and the printer columns of custom resources.
//!
//! ```
//! use keelson_apimachinery::jsonpath::JsonPath;
//! use serde_json::json;
//!
//! let path: JsonPath = r#"{range .items[?(@.n>1)]}{.name}{"\n"}{end}"#.parse()?;
//! let list = json!({"items": [{"name": "a", "n": 1}, {"name": "b", "n": 2}]});
//! assert_eq!(path.render(&list)?, "b\n");
//! # Ok::<(), keelson_apimachinery::jsonpath::JsonPathError>(())
//! ```

mod eval;
mod parse;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use serde_json::Value;

use crate::go_format;

/// Why a template could not be read, or could not be applied to a value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum JsonPathError {
    /// The template is malformed.
    #[error("{0}")]
    Syntax(String),
    /// No value has this key.
    #[error("{0} is not found")]
    NotFound(String),
    /// An index lies outside a list.
    #[error("array index out of bounds: index {index}, length {length}")]
    OutOfBounds {
        /// The index.
        index: i64,
        /// The length of the list.
        length: i64,
    },
    /// A step does not suit the value that it meets.
    #[error("{0}")]
    Mismatch(String),
    /// The template visits the values of its input about a hundred times over.
    #[error("the JSONPath expression is too costly to evaluate")]
    TooCostly,
}

/// A template: text with expressions in braces. Parse one with [`str::parse`].
#[derive(Clone, Debug)]
pub struct JsonPath {
    parts: Vec<Part>,
    allow_missing_keys: bool,
}

#[derive(Clone, Debug)]
enum Part {
    Expression(Vec<Step>),
    Range { over: Vec<Step>, body: Vec<Part> },
}

#[derive(Clone, Debug)]
enum Step {
    Literal(Value),
    Field(String),
    Wildcard,
    Descendants,
    Index(i64),
    Slice {
        start: Option<i64>,
        end: Option<i64>,
        step: Option<i64>,
    },
    Union(Vec<Vec<Step>>),
    Filter {
        left: Vec<Step>,
        comparison: Option<(String, Vec<Step>)>,
    },
    /// A bare word. Those that are not a well-placed `range` or `end` fail when they are evaluated.
    Word(String),
}

impl FromStr for JsonPath {
    type Err = JsonPathError;

    fn from_str(template: &str) -> Result<Self, JsonPathError> {
        Ok(Self { parts: parse::template(template)?, allow_missing_keys: false })
    }
}

impl JsonPath {
    /// Reads one expression whose braces and leading dot are optional, as in `--sort-by` and custom columns.
    pub fn relaxed(expression: &str) -> Result<Self, JsonPathError> {
        let bare = expression.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(expression);
        if expression.is_empty() {
            return expression.parse();
        }
        if bare.is_empty() || bare.contains(['{', '}']) {
            let forms = "'name1.name2' or '.name1.name2' or '{name1.name2}' or '{.name1.name2}'";
            return Err(JsonPathError::Syntax(format!("unexpected path string, expected a {forms}")));
        }
        format!("{{.{}}}", bare.strip_prefix('.').unwrap_or(bare)).parse()
    }

    /// Makes a missing key yield nothing, rather than an error.
    #[must_use]
    pub fn allow_missing_keys(self, allow: bool) -> Self {
        Self { allow_missing_keys: allow, ..self }
    }

    /// The results in order: a group for each expression or piece of text that is reached.
    pub fn find<'a>(&'a self, root: &'a Value) -> Result<Vec<Vec<&'a Value>>, JsonPathError> {
        eval::template(self, root)
    }

    /// The text that kubectl prints: each group's values, separated by spaces.
    pub fn render(&self, root: &Value) -> Result<String, JsonPathError> {
        let group_text = |group: Vec<&Value>| group.into_iter().map(value_text).collect::<Vec<_>>().join(" ");
        Ok(self.find(root)?.into_iter().map(group_text).collect())
    }
}

/// One result as text: a string without quotes, a collection as JSON.
pub fn value_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().map(go_format::float).unwrap_or_default(),
        _ => go_format::escape_html(&value.to_string()),
    }
}

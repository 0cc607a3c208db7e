//! The simple JSON paths in a rule's `fieldPath` and in `selectableFields`: `.name` and `['name']`, checked against a
//! schema.

use std::fmt::Write;

use keelson_api::apiextensions::v1::JSONSchemaProps;

use super::source;

const DELIMITERS: [char; 3] = ['.', '[', ']'];
const UNFINISHED: &str = "unexpected end of JSON path";
const NO_FIELD: &str = "does not refer to a valid field";

/// Where a path leads.
pub(crate) struct Target<'a> {
    /// The path as an error would name it, such as `ports[http].name`.
    pub(crate) path: String,
    /// The schema there, unless it is the value of a map that has none.
    pub(crate) schema: Option<&'a JSONSchemaProps>,
}

/// Whether `['name']` may be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Brackets {
    Allowed,
    Refused,
}

/// Follows `text` down from `root`, or says why that fails.
pub(crate) fn resolve<'a>(text: &str, root: &'a JSONSchemaProps, brackets: Brackets) -> Result<Target<'a>, String> {
    let mut target = Target { path: String::new(), schema: Some(root) };
    let mut tokens = Tokens(text);
    while let Some(token) = tokens.next() {
        match token {
            "." => target.descend(tokens.next().ok_or(UNFINISHED)?)?,
            "[" if brackets == Brackets::Refused => return Err("array notation is not allowed".to_owned()),
            "[" => {
                target.descend(&unquote(tokens.next().ok_or(UNFINISHED)?)?)?;
                match tokens.next().ok_or(UNFINISHED)? {
                    "]" => {}
                    other => return Err(format!("expected ] but got {other}")),
                }
            }
            other => return Err(format!("expected [ or . but got: {other}")),
        }
    }
    Ok(target)
}

impl Target<'_> {
    fn descend(&mut self, name: &str) -> Result<(), &'static str> {
        let parent = self.schema.ok_or(NO_FIELD)?;
        let separator = if self.path.is_empty() { "" } else { "." };
        // Writing to a String cannot fail.
        let _ = if parent.properties.is_empty() && parent.additional_properties.is_some() {
            self.schema = source::additional_properties(parent);
            write!(self.path, "[{name}]")
        } else {
            self.schema = Some(parent.properties.get(name).ok_or(NO_FIELD)?);
            write!(self.path, "{separator}{name}")
        };
        Ok(())
    }
}

/// Delimiters, quoted strings, and the names between them.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0;
        let end = match text.chars().next()? {
            '\'' => text.as_bytes().windows(2).position(|pair| pair[0] != b'\\' && pair[1] == b'\'').map(|at| at + 2),
            _ => text.find(DELIMITERS).map(|at| at.max(1)),
        };
        let (token, rest) = text.split_at(end.unwrap_or(text.len()));
        self.0 = rest;
        Some(token)
    }
}

fn unquote(token: &str) -> Result<String, String> {
    let quoted = token.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let mut chars = quoted.ok_or_else(|| format!("expected single quoted string but got {token}"))?.chars();
    let mut name = String::new();
    while let Some(c) = chars.next() {
        name.push(match (c == '\\').then(|| chars.next()).flatten() {
            None => c,
            Some('a') => '\x07',
            Some('b') => '\x08',
            Some('f') => '\x0c',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('v') => '\x0b',
            Some(literal @ ('\'' | '\\')) => literal,
            Some(other) => return Err(format!("invalid string literal: invalid escape char \\{other}")),
        });
    }
    Ok(name)
}

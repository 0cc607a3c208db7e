//! Field selectors.

use std::fmt::{self, Write};
use std::str::FromStr;

use super::SelectorError;

const ESCAPED: [char; 3] = ['\\', ',', '='];

/// One condition on one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldRequirement {
    /// The field, such as `spec.nodeName`.
    pub field: String,
    /// Whether the field must differ from the value, rather than equal it.
    pub negated: bool,
    /// The value, unescaped.
    pub value: String,
}

impl FieldRequirement {
    /// Whether a field with this value meets the requirement.
    pub fn allows(&self, value: &str) -> bool {
        (self.value == value) != self.negated
    }
}

impl fmt::Display for FieldRequirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.field, if self.negated { "!=" } else { "=" })?;
        self.value.chars().try_for_each(|c| if ESCAPED.contains(&c) { write!(f, "\\{c}") } else { f.write_char(c) })
    }
}

/// Requirements that an object's fields must all meet. The default has none, and selects everything.
///
/// To rename fields, collect a new selector from the [`requirements`](Self::requirements).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldSelector {
    requirements: Vec<FieldRequirement>,
}

impl FieldSelector {
    /// Selects objects whose `field` equals `value`.
    pub fn equals(field: impl Into<String>, value: impl Into<String>) -> Self {
        Self { requirements: vec![FieldRequirement { field: field.into(), negated: false, value: value.into() }] }
    }

    /// Whether this selects everything.
    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    /// The requirements.
    pub fn requirements(&self) -> &[FieldRequirement] {
        &self.requirements
    }

    /// Whether an object is selected, given a function that looks up its fields. An absent field is empty.
    pub fn matches<'a>(&self, field: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.requirements.iter().all(|requirement| requirement.allows(field(&requirement.field).unwrap_or_default()))
    }

    /// The one value that `field` must have, if there is one.
    pub fn exact_match(&self, field: &str) -> Option<&str> {
        let found = self.requirements.iter().find(|requirement| requirement.field == field && !requirement.negated);
        found.map(|requirement| requirement.value.as_str())
    }
}

impl FromIterator<FieldRequirement> for FieldSelector {
    fn from_iter<I: IntoIterator<Item = FieldRequirement>>(requirements: I) -> Self {
        Self { requirements: Vec::from_iter(requirements) }
    }
}

impl fmt::Display for FieldSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.requirements.iter().map(FieldRequirement::to_string).collect::<Vec<_>>().join(","))
    }
}

impl FromStr for FieldSelector {
    type Err = SelectorError;

    fn from_str(text: &str) -> Result<Self, SelectorError> {
        let mut escaped = false;
        let is_separator = |c| {
            let separates = c == ',' && !escaped;
            escaped = c == '\\' && !escaped;
            separates
        };
        let mut terms: Vec<_> = text.split(is_separator).filter(|term| !term.is_empty()).collect();
        terms.sort_unstable();
        let mut requirements = Vec::new();
        for term in terms {
            let Some((left, right)) = term.split_once('=') else {
                return Err(SelectorError::BadTerm { selector: text.to_owned(), term: term.to_owned() });
            };
            let (field, negated, value) = match left.strip_suffix('!') {
                Some(field) => (field, true, right),
                None => (left, false, right.strip_prefix('=').unwrap_or(right)),
            };
            if !(field.is_empty() && value.is_empty()) {
                requirements.push(FieldRequirement { field: field.to_owned(), negated, value: unescape(value)? });
            }
        }
        Ok(Self { requirements })
    }
}

fn unescape(value: &str) -> Result<String, SelectorError> {
    let mut unescaped = String::with_capacity(value.len());
    let mut chars = value.chars();
    while let Some(c) = chars.next() {
        unescaped.push(match c {
            '\\' => match chars.next() {
                Some(next) if ESCAPED.contains(&next) => next,
                next => return Err(SelectorError::BadEscape(std::iter::once(c).chain(next).collect())),
            },
            '=' => return Err(SelectorError::Unescaped(c)),
            _ => c,
        });
    }
    Ok(unescaped)
}

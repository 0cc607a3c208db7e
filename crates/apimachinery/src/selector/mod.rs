//! Selection of objects by their labels (`app=web,tier notin (db)`) and by their fields (`spec.nodeName=a`).

mod fields;
mod labels;
mod parse;
mod structured;
#[cfg(test)]
mod tests;

pub use fields::{FieldRequirement, FieldSelector};
pub use labels::{Operator, Requirement, Selector, format_labels};
pub use structured::format_label_selector;

use crate::field::FieldErrors;
use crate::go_format::quote;

/// Why something is not a selector. The messages are upstream's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SelectorError {
    /// A label selector has the wrong token somewhere.
    #[error("found '{found}', expected: {expected}")]
    Unexpected {
        /// The token, empty at the end of the text.
        found: String,
        /// What may stand there.
        expected: &'static str,
    },
    /// `in` or `notin` is not followed by a list.
    #[error("found '{0}' expected: '('")]
    MissingList(String),
    /// A key or value is not one that a label can have, or the values do not suit the operator.
    #[error(transparent)]
    Invalid(#[from] FieldErrors),
    /// One requirement of a label selector's text is at fault.
    #[error("unable to parse requirement: {0}")]
    InRequirement(Box<SelectorError>),
    /// A `matchExpressions` entry has an unknown operator.
    #[error("{} is not a valid label selector operator", quote(.0))]
    UnknownOperator(String),
    /// A term of a field selector has no operator.
    #[error("invalid selector: '{selector}'; can't understand '{term}'")]
    BadTerm {
        /// The whole text.
        selector: String,
        /// The term.
        term: String,
    },
    /// A backslash in a field selector escapes something other than `\`, `,` or `=`.
    #[error("invalid field selector: invalid escape sequence: {0}")]
    BadEscape(String),
    /// A value in a field selector holds a bare `=`.
    #[error("invalid field selector: unescaped character in value: {}", u32::from(*.0))]
    Unescaped(char),
}

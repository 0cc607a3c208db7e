//! One fault of one field.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use super::FieldPath;
use crate::go_format;

/// What is wrong with a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorType {
    /// It refers to something that does not exist.
    NotFound,
    /// It is missing.
    Required,
    /// It repeats a value that must be unique.
    Duplicate,
    /// It breaks a rule.
    Invalid,
    /// It is not among the supported values.
    NotSupported,
    /// It may not be set, or not now.
    Forbidden,
    /// It has too many bytes.
    TooLong,
    /// It has too many items.
    TooMany,
    /// The check itself failed.
    Internal,
    /// It has the wrong type.
    TypeInvalid,
}

impl ErrorType {
    /// The `reason` of a `Status` cause, such as `FieldValueInvalid`.
    pub(crate) fn cause_type(self) -> &'static str {
        match self {
            Self::NotFound => "FieldValueNotFound",
            Self::Required => "FieldValueRequired",
            Self::Duplicate => "FieldValueDuplicate",
            Self::Invalid => "FieldValueInvalid",
            Self::NotSupported => "FieldValueNotSupported",
            Self::Forbidden => "FieldValueForbidden",
            Self::TooLong => "FieldValueTooLong",
            Self::TooMany => "FieldValueTooMany",
            Self::Internal => "InternalError",
            Self::TypeInvalid => "FieldValueTypeInvalid",
        }
    }
}

impl fmt::Display for ErrorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFound => "Not found",
            Self::Required => "Required value",
            Self::Duplicate => "Duplicate value",
            Self::Invalid | Self::TypeInvalid => "Invalid value",
            Self::NotSupported => "Unsupported value",
            Self::Forbidden => "Forbidden",
            Self::TooLong => "Too long",
            Self::TooMany => "Too many",
            Self::Internal => "Internal error",
        })
    }
}

/// One fault of one field. It displays as `field: body`. The adders of [`FieldErrors`](super::FieldErrors) make the
/// usual ones.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{field}: {}", self.body())]
pub struct FieldError {
    error_type: ErrorType,
    field: String,
    bad_value: Option<String>,
    detail: String,
}

impl FieldError {
    /// An error that shows no value.
    pub fn new(error_type: ErrorType, path: FieldPath<'_>, detail: impl Into<String>) -> Self {
        Self { error_type, field: path.to_string(), bad_value: None, detail: detail.into() }
    }

    /// Shows `value`: a string in Go's quotes, a number or boolean as it is, anything else as JSON.
    #[must_use]
    pub fn with_value(self, value: impl Serialize) -> Self {
        self.with_printed_value(print_value(serde_json::to_string(&value)))
    }

    /// Shows `text` unquoted in the place of the value.
    #[must_use]
    pub fn with_printed_value(self, text: String) -> Self {
        Self { bad_value: Some(text), ..self }
    }

    /// Moves the error to another field.
    #[must_use]
    pub fn with_field(self, field: String) -> Self {
        Self { field, ..self }
    }

    /// Replaces the explanation.
    #[must_use]
    pub fn with_detail(self, detail: String) -> Self {
        Self { detail, ..self }
    }

    /// What is wrong.
    pub fn error_type(&self) -> ErrorType {
        self.error_type
    }

    /// The `reason` of a `Status` cause, such as `FieldValueInvalid`.
    pub(crate) fn cause_type(&self) -> &'static str {
        self.error_type.cause_type()
    }

    /// The path of the field.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// The value at fault, as the message prints it.
    pub fn bad_value(&self) -> Option<&str> {
        self.bad_value.as_deref()
    }

    /// The explanation, which may be empty.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    pub(super) fn size(&self) -> usize {
        self.field.len() + self.bad_value().map_or(0, str::len) + self.detail.len()
    }

    /// The `message` of a `Status` cause, such as `Invalid value: -1: must be greater than or equal to 0`.
    pub fn body(&self) -> String {
        let detail = Some(self.detail()).filter(|detail| !detail.is_empty());
        self.bad_value().into_iter().chain(detail).fold(self.error_type.to_string(), |body, part| body + ": " + part)
    }
}

/// Goes by way of JSON text, which unlike a value tree keeps the order of a struct's fields.
fn print_value(json: serde_json::Result<String>) -> String {
    let json = json.unwrap_or_else(|error| format!("<{error}>"));
    if !json.starts_with(['{', '[']) {
        match serde_json::from_str(&json) {
            Ok(Value::String(text)) => return go_format::quote(&text),
            Ok(Value::Number(number)) if number.is_f64() => return number.as_f64().map_or(json, go_format::float),
            _ => return json,
        }
    }
    go_format::escape_html(&json)
}

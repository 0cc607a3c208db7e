//! All the faults of an object, and the vocabulary in which validation states them.

use std::collections::HashSet;
use std::fmt::{self, Display};

use serde::Serialize;

use super::{ErrorType, FieldError, FieldPath};
use crate::{go_format, names};

const FULL_BYTES: usize = 1 << 20;

/// The faults found so far, in order. It displays as upstream's aggregate: one message, or `[first, second]`, without
/// repeats.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldErrors {
    errors: Vec<FieldError>,
    /// The length of all their text.
    bytes: usize,
}

impl FieldErrors {
    /// No faults.
    pub const fn new() -> Self {
        Self { errors: Vec::new(), bytes: 0 }
    }

    /// Whether nothing is wrong.
    pub fn is_empty(&self) -> bool {
        self.errors.is_empty()
    }

    /// The number of faults.
    pub fn len(&self) -> usize {
        self.errors.len()
    }

    /// Whether there is more to report than anyone will read. A walk over outside input stops then: each fault repeats
    /// its path, so a long key above many faults would multiply.
    pub fn is_full(&self) -> bool {
        self.bytes > FULL_BYTES
    }

    /// The faults, in the order found.
    pub fn iter(&self) -> std::slice::Iter<'_, FieldError> {
        self.errors.iter()
    }

    /// Adds a fault.
    pub fn push(&mut self, error: FieldError) {
        self.bytes += error.size();
        self.errors.push(error);
    }

    /// Keeps only the faults that `keep` accepts.
    pub fn retain(&mut self, keep: impl FnMut(&FieldError) -> bool) {
        self.errors.retain(keep);
        self.bytes = self.iter().map(FieldError::size).sum();
    }

    /// `Ok` if nothing is wrong.
    pub fn into_result(self) -> Result<(), Self> {
        if self.is_empty() { Ok(()) } else { Err(self) }
    }
}

/// Adders, which always record a fault. A `detail` may be empty.
impl FieldErrors {
    /// `Required value: detail`.
    pub fn required(&mut self, path: FieldPath<'_>, detail: impl Display) {
        self.push(FieldError::new(ErrorType::Required, path, detail.to_string()));
    }

    /// `Invalid value: value: detail`.
    pub fn invalid(&mut self, path: FieldPath<'_>, value: impl Serialize, detail: impl Display) {
        self.push(FieldError::new(ErrorType::Invalid, path, detail.to_string()).with_value(value));
    }

    /// `Invalid value: value: detail`, with the cause type `FieldValueTypeInvalid`.
    pub fn type_invalid(&mut self, path: FieldPath<'_>, value: impl Serialize, detail: impl Display) {
        self.push(FieldError::new(ErrorType::TypeInvalid, path, detail.to_string()).with_value(value));
    }

    /// `Forbidden: detail`.
    pub fn forbidden(&mut self, path: FieldPath<'_>, detail: impl Display) {
        self.push(FieldError::new(ErrorType::Forbidden, path, detail.to_string()));
    }

    /// `Unsupported value: value: supported values: "a", "b"`, in the order given.
    pub fn not_supported(&mut self, path: FieldPath<'_>, value: impl Serialize, supported: &[&str]) {
        self.push(FieldError::new(ErrorType::NotSupported, path, supported_values(supported)).with_value(value));
    }

    /// `Duplicate value: value`.
    pub fn duplicate(&mut self, path: FieldPath<'_>, value: impl Serialize) {
        self.push(FieldError::new(ErrorType::Duplicate, path, "").with_value(value));
    }

    /// `Not found: value`.
    pub fn not_found(&mut self, path: FieldPath<'_>, value: impl Serialize) {
        self.push(FieldError::new(ErrorType::NotFound, path, "").with_value(value));
    }

    /// `Too long: may not be more than max bytes`.
    pub fn too_long(&mut self, path: FieldPath<'_>, max: usize) {
        let unit = if max == 1 { "byte" } else { "bytes" };
        self.push(FieldError::new(ErrorType::TooLong, path, format!("may not be more than {max} {unit}")));
    }

    /// `Too many: actual: must have at most max items`.
    pub fn too_many(&mut self, path: FieldPath<'_>, actual: usize, max: usize) {
        let unit = if max == 1 { "item" } else { "items" };
        self.push(
            FieldError::new(ErrorType::TooMany, path, format!("must have at most {max} {unit}")).with_value(actual),
        );
    }

    /// `Internal error: cause`.
    pub fn internal(&mut self, path: FieldPath<'_>, cause: impl Display) {
        self.push(FieldError::new(ErrorType::Internal, path, cause.to_string()));
    }
}

/// Checks, which record a fault only if there is one.
impl FieldErrors {
    /// One `Invalid value` for each of `messages`, which come from a check in [`names`].
    pub fn check(&mut self, path: FieldPath<'_>, value: impl Serialize, messages: Vec<String>) {
        for message in messages {
            self.invalid(path, &value, message);
        }
    }

    /// `must be greater than or equal to 0`.
    pub fn non_negative(&mut self, path: FieldPath<'_>, value: impl Into<i64>) {
        let value = value.into();
        if value < 0 {
            self.invalid(path, value, "must be greater than or equal to 0");
        }
    }

    /// `must be greater than zero`.
    pub fn positive(&mut self, path: FieldPath<'_>, value: impl Into<i64>) {
        let value = value.into();
        if value <= 0 {
            self.invalid(path, value, "must be greater than zero");
        }
    }

    /// `must be between min and max, inclusive`.
    pub fn in_range(&mut self, path: FieldPath<'_>, value: impl Into<i64>, min: i64, max: i64) {
        let value = value.into();
        self.check(path, value, names::in_range(value, min, max));
    }

    /// `field is immutable`, showing the new value.
    pub fn unchanged<T: PartialEq + Serialize + ?Sized>(&mut self, path: FieldPath<'_>, new: &T, old: &T) {
        if new != old {
            self.invalid(path, new, "field is immutable");
        }
    }

    /// `Unsupported value`, unless `value` is among `supported`.
    pub fn one_of(&mut self, path: FieldPath<'_>, value: &str, supported: &[&str]) {
        if !supported.contains(&value) {
            self.not_supported(path, value, supported);
        }
    }

    /// `Required value` if `value` is empty, and otherwise as [`one_of`](Self::one_of).
    pub fn required_one_of(&mut self, path: FieldPath<'_>, value: &str, supported: &[&str]) {
        if self.non_empty(path, value) {
            self.one_of(path, value, supported);
        }
    }

    /// `Required value` if `value` is empty. Tells whether there is a value to check further.
    pub fn non_empty(&mut self, path: FieldPath<'_>, value: &str) -> bool {
        if value.is_empty() {
            self.required(path, "");
        }
        !value.is_empty()
    }
}

fn supported_values(supported: &[&str]) -> String {
    if supported.is_empty() {
        return String::new();
    }
    let quoted: Vec<_> = supported.iter().map(|value| go_format::quote(value)).collect();
    format!("supported values: {}", quoted.join(", "))
}

impl Display for FieldErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<_> = self.iter().map(FieldError::to_string).collect();
        let mut seen = HashSet::new();
        let distinct: Vec<_> = messages.iter().map(String::as_str).filter(|message| seen.insert(*message)).collect();
        match distinct.as_slice() {
            [] => Ok(()),
            [only] => f.write_str(only),
            several => write!(f, "[{}]", several.join(", ")),
        }
    }
}

impl std::error::Error for FieldErrors {}

impl From<FieldError> for FieldErrors {
    fn from(error: FieldError) -> Self {
        Self::from_iter([error])
    }
}

impl Extend<FieldError> for FieldErrors {
    fn extend<I: IntoIterator<Item = FieldError>>(&mut self, errors: I) {
        errors.into_iter().for_each(|error| self.push(error));
    }
}

impl FromIterator<FieldError> for FieldErrors {
    fn from_iter<I: IntoIterator<Item = FieldError>>(errors: I) -> Self {
        let mut all = Self::new();
        all.extend(errors);
        all
    }
}

impl IntoIterator for FieldErrors {
    type Item = FieldError;
    type IntoIter = std::vec::IntoIter<FieldError>;
    fn into_iter(self) -> Self::IntoIter {
        self.errors.into_iter()
    }
}

impl<'a> IntoIterator for &'a FieldErrors {
    type Item = &'a FieldError;
    type IntoIter = std::slice::Iter<'a, FieldError>;
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

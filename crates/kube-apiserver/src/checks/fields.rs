//! Shorthands for checks of single fields and of unions.

use std::fmt::Display;

use keelson_apimachinery::field::{ErrorType, FieldError, FieldErrors, FieldPath};

/// A check from [`keelson_apimachinery::names`].
pub(crate) type Format = fn(&str) -> Vec<String>;

/// More of the vocabulary of [`FieldErrors`].
pub(crate) trait FieldChecks {
    /// The value must have this format.
    fn format(&mut self, path: FieldPath<'_>, value: &str, format: Format);
    /// The value must be set, and have this format.
    fn required_format(&mut self, path: FieldPath<'_>, value: &str, format: Format);
    /// The value must be empty or have this format.
    fn optional_format(&mut self, path: FieldPath<'_>, value: &str, format: Format);
    /// The value must be absent or among `supported`.
    fn optional_one_of(&mut self, path: FieldPath<'_>, value: Option<&str>, supported: &[&str]);
    /// Each of these children of `path` must be set.
    fn all_required(&mut self, path: FieldPath<'_>, fields: &[(&str, &str)]);
    /// Each of these children of `path` is forbidden if it is set.
    fn all_forbidden(&mut self, path: FieldPath<'_>, fields: &[(&str, bool)], why: &str);
    /// Each of these children of `path` must be absent or not negative.
    fn all_non_negative(&mut self, path: FieldPath<'_>, fields: &[(&str, Option<i32>)]);
    /// `Invalid value: detail`, where the value is too large to show.
    fn invalid_unshown(&mut self, path: FieldPath<'_>, detail: impl Display);
}

impl FieldChecks for FieldErrors {
    fn format(&mut self, path: FieldPath<'_>, value: &str, format: Format) {
        self.check(path, value, format(value));
    }

    fn required_format(&mut self, path: FieldPath<'_>, value: &str, format: Format) {
        if self.non_empty(path, value) {
            self.format(path, value, format);
        }
    }

    fn optional_format(&mut self, path: FieldPath<'_>, value: &str, format: Format) {
        if !value.is_empty() {
            self.format(path, value, format);
        }
    }

    fn optional_one_of(&mut self, path: FieldPath<'_>, value: Option<&str>, supported: &[&str]) {
        if let Some(value) = value {
            self.one_of(path, value, supported);
        }
    }

    fn all_required(&mut self, path: FieldPath<'_>, fields: &[(&str, &str)]) {
        for (name, value) in fields {
            self.non_empty(path.child(name), value);
        }
    }

    fn all_forbidden(&mut self, path: FieldPath<'_>, fields: &[(&str, bool)], why: &str) {
        for (name, _) in fields.iter().filter(|(_, is_set)| *is_set) {
            self.forbidden(path.child(name), why);
        }
    }

    fn all_non_negative(&mut self, path: FieldPath<'_>, fields: &[(&str, Option<i32>)]) {
        for (name, value) in fields {
            self.non_negative(path.child(name), value.unwrap_or(0));
        }
    }

    fn invalid_unshown(&mut self, path: FieldPath<'_>, detail: impl Display) {
        self.push(FieldError::new(ErrorType::Invalid, path, detail.to_string()));
    }
}

/// A struct of which exactly one member must be set. The first member found is checked; later ones are forbidden.
pub(crate) struct Union<'a> {
    path: FieldPath<'a>,
    /// What a member is called in messages, such as `volume`.
    noun: &'static str,
    found: bool,
    errors: &'a mut FieldErrors,
}

impl<'a> Union<'a> {
    pub(crate) fn new(path: FieldPath<'a>, noun: &'static str, errors: &'a mut FieldErrors) -> Self {
        Self { path, noun, found: false, errors }
    }

    pub(crate) fn member<T>(
        self,
        name: &str,
        value: &Option<Box<T>>,
        check: impl FnOnce(FieldPath<'_>, &T, &mut FieldErrors),
    ) -> Self {
        self.misspelt_member(name, name, value, check)
    }

    /// A member that upstream spells differently where it forbids it.
    pub(crate) fn misspelt_member<T>(
        mut self,
        name: &str,
        spelling: &str,
        value: &Option<Box<T>>,
        check: impl FnOnce(FieldPath<'_>, &T, &mut FieldErrors),
    ) -> Self {
        match value {
            Some(_) if self.found => self.forbid(spelling),
            Some(value) => check(self.path.child(name), value, self.errors),
            None => {}
        }
        self.found |= value.is_some();
        self
    }

    /// A member that upstream accepts even after another.
    pub(crate) fn tolerated_member<T>(
        mut self,
        name: &str,
        value: &Option<Box<T>>,
        check: impl FnOnce(FieldPath<'_>, &T, &mut FieldErrors),
    ) -> Self {
        self.found &= value.is_none();
        self.member(name, value, check)
    }

    fn forbid(&mut self, name: &str) {
        self.errors.forbidden(self.path.child(name), format_args!("may not specify more than 1 {} type", self.noun));
    }

    /// Reports it if no member was set.
    pub(crate) fn finish(self) {
        if !self.found {
            self.errors.required(self.path, format_args!("must specify a {} type", self.noun));
        }
    }
}

/// Runs `check` on `new`, and reports only the faults that `old` does not have too, so that an object stored under
/// laxer rules can still be updated.
pub(crate) fn new_faults<T>(new: &T, old: Option<&T>, errors: &mut FieldErrors, check: impl Fn(&T, &mut FieldErrors)) {
    let (mut found, mut stored) = (FieldErrors::new(), FieldErrors::new());
    check(new, &mut found);
    if found.is_empty() {
        return;
    }
    if let Some(old) = old {
        check(old, &mut stored);
    }
    let stored: std::collections::HashSet<_> = stored.into_iter().collect();
    errors.extend(found.into_iter().filter(|error| !stored.contains(error)));
}

//! The expressions in webhooks and policies must compile.

use std::collections::HashSet;

use keelson_api::admissionregistration::v1::MatchCondition;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_cel::{CompileError, Environment, Type};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

const MAX_CONDITIONS: usize = 64;

pub(super) struct Compiler<'a> {
    pub(super) environment: Environment,
    /// The expressions of the object that is being replaced. They may use more of the language than new ones.
    pub(super) stored: &'a HashSet<&'a str>,
}

impl Compiler<'_> {
    pub(super) fn check(&self, path: FieldPath<'_>, source: &str, results: &[Type], errors: &mut FieldErrors) {
        if let Err(error) = self.environment.compile(source, results) {
            self.report(path, source, results, error, errors);
        }
    }

    /// Checks a variable's expression, and lets later expressions use it.
    pub(super) fn add_variable(&mut self, path: FieldPath<'_>, name: &str, source: &str, errors: &mut FieldErrors) {
        if let Err(error) = self.environment.add_variable(name, source) {
            self.report(path, source, &[], error, errors);
        }
    }

    fn report(
        &self,
        path: FieldPath<'_>,
        source: &str,
        results: &[Type],
        error: CompileError,
        errors: &mut FieldErrors,
    ) {
        match error {
            _ if self.stored.contains(source.trim())
                && self.environment.clone().stored().compile(source, results).is_ok() => {}
            CompileError::Constant(_) => errors.internal(path, error),
            _ => errors.invalid(path, source, error),
        }
    }

    pub(super) fn match_conditions(
        &self,
        path: FieldPath<'_>,
        conditions: &[MatchCondition],
        errors: &mut FieldErrors,
    ) {
        if conditions.len() > MAX_CONDITIONS {
            errors.too_many(path, conditions.len(), MAX_CONDITIONS);
        }
        let mut seen = Seen::new();
        each(path, conditions, |path, MatchCondition { name, expression }| {
            if errors.non_empty(path.child("expression"), expression.trim()) {
                self.check(path.child("expression"), expression.trim(), &[Type::bool()], errors);
            }
            errors.required_format(path.child("name"), name, names::qualified_name);
            if !name.is_empty() && !seen.insert(name) {
                errors.duplicate(path.child("name"), name);
            }
        });
    }
}

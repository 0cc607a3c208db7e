//! `x-kubernetes-validations`: CEL rules, bound to the level of the schema that declares them.

use std::cell::OnceCell;
use std::ops::ControlFlow;
use std::sync::OnceLock;

use keelson_api::apiextensions::v1::{JSONSchemaProps, ValidationRule};
use keelson_apimachinery::field::{ErrorType, FieldError, FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::reflect::Node;
use keelson_cel::{Bindings, Budget, CompileError, Environment, EvalError, Program, Type};
use serde_json::Value;

use super::field_path::{self, Brackets};
use super::{Previous, Structural};

const OLD_SELF: &str = "oldSelf";
const MAX_MESSAGE_BYTES: usize = 5 * 1024;
const NO_FURTHER_RULES: &str = "no further validation rules will be run";

/// One rule, compiled when it is first run.
pub(crate) struct Rule {
    source: ValidationRule,
    self_type: Type,
    /// The field that a failure blames, relative to `self`. Empty for `self`.
    blamed: String,
    programs: OnceLock<Result<Programs, String>>,
}

struct Programs {
    rule: Program,
    message: Option<Program>,
}

impl Rule {
    pub(super) fn new(source: &ValidationRule, schema: &JSONSchemaProps, self_type: &Type) -> Self {
        let target = field_path::resolve(&source.field_path, schema, Brackets::Allowed);
        let blamed = target.map(|target| target.path).unwrap_or_default();
        Self { source: source.clone(), self_type: self_type.clone(), blamed, programs: OnceLock::new() }
    }

    /// The rule as written.
    pub(crate) fn source(&self) -> &ValidationRule {
        &self.source
    }

    /// The type of `self`.
    pub(crate) fn self_type(&self) -> &Type {
        &self.self_type
    }

    /// Compiles the rule. One that `is_stored` already may use more of the language than a new one.
    pub(crate) fn compile(&self, is_stored: bool) -> Result<Program, String> {
        self.environment(is_stored).compile(&self.source.rule, &[Type::bool()]).map_err(|error| match error {
            CompileError::ResultType { .. } => "cel expression must evaluate to a bool".to_owned(),
            other => other.to_string(),
        })
    }

    /// Compiles the `messageExpression`, if there is one.
    pub(crate) fn compile_message(&self, is_stored: bool) -> Option<Result<Program, String>> {
        let source = Some(&self.source.message_expression).filter(|source| !source.is_empty())?;
        Some(self.environment(is_stored).compile(source, &[Type::string()]).map_err(|error| match error {
            CompileError::ResultType { .. } => "messageExpression must evaluate to a string".to_owned(),
            other => format!("messageExpression {other}"),
        }))
    }

    /// Whether a compiled rule compares the value with the one before it.
    pub(crate) fn is_transition(program: &Program) -> bool {
        program.uses(OLD_SELF)
    }

    fn has_optional_old_self(&self) -> bool {
        self.source.optional_old_self == Some(true)
    }

    fn environment(&self, is_stored: bool) -> Environment {
        let environment = Environment::validation_rule(&self.self_type, self.has_optional_old_self());
        if is_stored { environment.stored() } else { environment }
    }

    fn programs(&self) -> &Result<Programs, String> {
        let message = || self.compile_message(true).and_then(Result::ok);
        self.programs.get_or_init(|| Ok(Programs { rule: self.compile(true)?, message: message() }))
    }

    fn bindings<'a>(&'a self, value: Node<'a>, old: Option<Node<'a>>) -> Bindings<'a> {
        let mut bindings = Bindings::new();
        bindings.bind_typed("self", value, &self.self_type);
        if self.has_optional_old_self() {
            bindings.bind_optional(OLD_SELF, old, &self.self_type);
        } else if let Some(old) = old {
            bindings.bind_typed(OLD_SELF, old, &self.self_type);
        }
        bindings
    }

    /// What messages call the rule.
    fn label(&self) -> &str {
        if self.source.message.is_empty() { self.source.rule.trim() } else { self.source.message.trim() }
    }

    fn plain_message(&self) -> String {
        let prefix = if self.source.message.is_empty() { "failed rule: " } else { "" };
        format!("{prefix}{}", self.label())
    }

    /// The message of a failure, or why there was no budget left for it.
    fn message(&self, programs: &Programs, bindings: &Bindings<'_>, budget: &mut Budget) -> Result<String, String> {
        let is_fit = |text: &str| !text.is_empty() && text.len() <= MAX_MESSAGE_BYTES && !text.contains('\n');
        match programs.message.as_ref().map(|program| program.evaluate(bindings, budget)) {
            Some(Ok(Value::String(text))) if is_fit(text.trim()) => Ok(text.trim().to_owned()),
            Some(Err(EvalError::OutOfBudget)) => Err(format!(
                "messageExpression evaluation failed due to running out of cost budget, {NO_FURTHER_RULES}"
            )),
            Some(Err(EvalError::CostLimit)) => Err(format!(
                "{NO_FURTHER_RULES} due to call cost exceeds limit for messageExpression: {}",
                quote(&self.source.message_expression)
            )),
            _ => Ok(self.plain_message()),
        }
    }

    fn failure(&self, path: FieldPath<'_>, type_name: &str, message: String) -> FieldError {
        match self.source.reason.as_deref() {
            Some("FieldValueForbidden") => FieldError::new(ErrorType::Forbidden, path, message),
            Some("FieldValueRequired") => FieldError::new(ErrorType::Required, path, message),
            Some("FieldValueDuplicate") => FieldError::new(ErrorType::Duplicate, path, "").with_value(type_name),
            _ => FieldError::new(ErrorType::Invalid, path, message).with_value(type_name),
        }
    }

    /// Why the rule gave no answer.
    fn explain(&self, error: &EvalError) -> String {
        let rule = self.label();
        match error {
            EvalError::OutOfBudget => {
                format!("validation failed due to running out of cost budget, {NO_FURTHER_RULES}")
            }
            EvalError::CostLimit => {
                format!("'{error}': {NO_FURTHER_RULES} due to call cost exceeds limit for rule: {rule}")
            }
            _ if error.to_string().starts_with("no such overload") => format!(
                "'{error}': call arguments did not match a supported operator, function or macro signature for rule: {rule}"
            ),
            _ => format!("{error} evaluating rule: {rule}"),
        }
    }
}

/// The running of rules against one object, under one budget.
pub(crate) struct RuleRun {
    budget: Budget,
    ratchets: bool,
    /// The failures that block the write.
    pub(crate) errors: FieldErrors,
    /// The failures of values that did not change, which are only warnings.
    pub(crate) ratcheted: FieldErrors,
}

/// The nearest value, at or above the current one, that has a past. Whether it changed decides on ratcheting.
struct Anchor<'a> {
    previous: &'a Previous<'a>,
    value: &'a Node<'a>,
    is_unchanged: OnceCell<bool>,
}

impl Anchor<'_> {
    fn is_unchanged(&self) -> bool {
        *self.is_unchanged.get_or_init(|| self.previous.is_unchanged(self.value))
    }
}

/// A value, and all that its rules need to know of it.
#[derive(Clone, Copy)]
struct Site<'a> {
    schema: &'a Structural,
    path: FieldPath<'a>,
    value: &'a Node<'a>,
    previous: Option<&'a Previous<'a>>,
    is_anchor_unchanged: &'a dyn Fn() -> bool,
}

impl RuleRun {
    /// A run for a custom resource.
    pub(crate) fn ratcheting() -> Self {
        Self { ratchets: true, ..Self::strict() }
    }

    /// A run that forgives nothing.
    pub(crate) fn strict() -> Self {
        Self { budget: Budget::VALIDATION, ratchets: false, errors: FieldErrors::new(), ratcheted: FieldErrors::new() }
    }

    /// Runs the rules at and below `schema`. Breaks if they ran over a cost limit, or too many failed.
    pub(crate) fn run(
        &mut self,
        schema: &Structural,
        path: FieldPath<'_>,
        value: &Node<'_>,
        previous: Option<&Previous<'_>>,
    ) -> ControlFlow<()> {
        self.visit(Site { schema, path, value, previous, is_anchor_unchanged: &|| false })
    }

    fn visit(&mut self, site: Site<'_>) -> ControlFlow<()> {
        let Site { schema, path, value, previous, .. } = site;
        if !schema.contains.rules || matches!(value, Node::Null) {
            return ControlFlow::Continue(());
        }
        let anchor = previous.map(|previous| Anchor { previous, value, is_unchanged: OnceCell::new() });
        let is_anchor_unchanged: &dyn Fn() -> bool =
            &|| anchor.as_ref().map_or_else(site.is_anchor_unchanged, Anchor::is_unchanged);
        for rule in &schema.rules {
            self.evaluate(rule, Site { is_anchor_unchanged, ..site })?;
        }
        match (value, schema.items()) {
            (Node::Map(fields), _) => {
                for (key, value) in fields.iter() {
                    let Some(child) = schema.child(key).filter(|child| child.contains.rules) else { continue };
                    let previous = previous.and_then(|previous| previous.child(key));
                    let (path, previous) = (schema.child_path(&path, key), previous.as_ref());
                    self.visit(Site { schema: child, path, value: &value, previous, is_anchor_unchanged })?;
                }
            }
            (Node::List(items), Some(schema)) if schema.contains.rules => {
                let previous = previous.and_then(Previous::items);
                for (index, item) in items.iter().enumerate() {
                    let previous = previous.as_ref().and_then(|previous| previous.of(&item));
                    let (path, previous) = (path.index(index), previous.as_ref());
                    self.visit(Site { schema, path, value: &item, previous, is_anchor_unchanged })?;
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn evaluate(&mut self, rule: &Rule, site: Site<'_>) -> ControlFlow<()> {
        if self.errors.is_full() {
            return ControlFlow::Break(());
        }
        let type_name = site.schema.type_name.as_str();
        let programs = match rule.programs() {
            Ok(programs) => programs,
            Err(_) if rule.source.rule.trim().is_empty() => return ControlFlow::Continue(()),
            Err(why) => {
                self.errors.invalid(site.path, type_name, format_args!("rule compile error: {why}"));
                return ControlFlow::Continue(());
            }
        };
        let old = site.previous.map(Previous::value).filter(|old| !matches!(old, Node::Null));
        let is_transition = Rule::is_transition(&programs.rule);
        if is_transition && old.is_none() && !rule.has_optional_old_self() {
            return ControlFlow::Continue(());
        }
        let bindings = rule.bindings(site.value.clone(), old.cloned());
        match programs.rule.evaluate(&bindings, &mut self.budget) {
            Ok(Value::Bool(true)) => return ControlFlow::Continue(()),
            Ok(_) => {}
            Err(error) => {
                self.errors.invalid(site.path, type_name, rule.explain(&error));
                let is_too_costly = matches!(error, EvalError::CostLimit | EvalError::OutOfBudget);
                return if is_too_costly { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
            }
        }
        let path = if rule.blamed.is_empty() { site.path } else { site.path.child(&rule.blamed) };
        match rule.message(programs, &bindings, &mut self.budget) {
            Ok(message) => {
                let is_forgiven = self.ratchets && !is_transition && (site.is_anchor_unchanged)();
                let failures = if is_forgiven { &mut self.ratcheted } else { &mut self.errors };
                if !failures.is_full() {
                    failures.push(rule.failure(path, type_name, message));
                }
                ControlFlow::Continue(())
            }
            // Never forgiven, since the rules after this one stay unchecked.
            Err(why) => {
                self.errors.invalid(path, type_name, why);
                ControlFlow::Break(())
            }
        }
    }
}

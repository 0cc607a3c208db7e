//! `x-kubernetes-validations` as written: each rule must compile, and its worst case must fit the cost limits.

use std::cmp::Reverse;

use keelson_api::apiextensions::v1::{JSONSchemaProps, ValidationRule};
use keelson_apimachinery::field::{FieldErrors, FieldPath};

use super::schema::Options;
use crate::schema::Rule;
use crate::schema::field_path::{self, Brackets};

const RULES: &str = "x-kubernetes-validations";
const REASONS: [&str; 4] = ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const EXPRESSION_COST_LIMIT: u64 = 10_000_000;
const SCHEMA_COST_LIMIT: u64 = 100_000_000;
/// When a schema is over its limit, up to this many expressions are named, each of at least a hundredth of the limit.
const MAX_BLAMED: usize = 4;

/// Validates what can be told of a level's rules without compiling them.
pub(super) fn validate_fields(path: FieldPath<'_>, schema: &JSONSchemaProps, errors: &mut FieldErrors) {
    for (index, rule) in schema.x_kubernetes_validations.iter().enumerate() {
        if !errors.is_full() {
            validate_rule_fields(path.child(RULES).index(index), rule, schema, errors);
        }
    }
}

fn validate_rule_fields(
    path: FieldPath<'_>,
    rule: &ValidationRule,
    schema: &JSONSchemaProps,
    errors: &mut FieldErrors,
) {
    const NOT_BLANK: &str = "must be non-empty if specified";
    const ONE_LINE: &str = "must not contain line breaks";
    let is_blank = |text: &str| !text.is_empty() && text.trim().is_empty();
    let has_break = |text: &str| text.contains(['\n', '\r']);
    if rule.rule.trim().is_empty() {
        errors.required(path.child("rule"), "rule is not specified");
    } else if is_blank(&rule.message) {
        errors.invalid(path.child("message"), &rule.message, NOT_BLANK);
    } else if has_break(rule.message.trim()) {
        errors.invalid(path.child("message"), &rule.message, ONE_LINE);
    } else if has_break(rule.rule.trim()) && rule.message.is_empty() {
        errors.required(path.child("message"), "message must be specified if rule contains line breaks");
    }
    if is_blank(&rule.message_expression) {
        errors.required(path.child("messageExpression"), format_args!("messageExpression {NOT_BLANK}"));
    }
    if let Some(reason) = &rule.reason {
        errors.one_of(path.child("reason"), reason, &REASONS);
    }
    for (is_at_fault, detail) in [
        (is_blank(&rule.field_path), NOT_BLANK),
        (has_break(&rule.field_path), ONE_LINE),
        (field_path::resolve(&rule.field_path, schema, Brackets::Allowed).is_err(), "must be a valid path"),
    ] {
        if is_at_fault {
            errors.invalid(path.child("fieldPath"), &rule.field_path, detail);
        }
    }
}

/// The compiling of all the rules of one schema.
pub(super) struct RuleCheck<'a> {
    options: Options<'a>,
    errors: FieldErrors,
    total_cost: u64,
    /// The cost and the path of each expression that is worth blaming.
    costly: Vec<(u64, String)>,
}

impl<'a> RuleCheck<'a> {
    pub(super) fn new(options: Options<'a>) -> Self {
        Self { options, errors: FieldErrors::new(), total_cost: 0, costly: Vec::new() }
    }

    /// Compiles the rules of one level, which has so many `occurrences` in an object if that is bounded, and lies within
    /// the `uncorrelated` list if any.
    pub(super) fn compile(
        &mut self,
        path: FieldPath<'_>,
        rules: &[Rule],
        occurrences: Option<u64>,
        uncorrelated: Option<FieldPath<'_>>,
    ) {
        let list = path.child(RULES);
        if rules.first().is_some_and(|rule| !rule.self_type().is_usable()) {
            return self.errors.internal(list, "rules are declared on a schema that has no type in CEL");
        }
        for (index, rule) in rules.iter().enumerate() {
            if self.errors.is_full() {
                return;
            }
            let occurrences = occurrences.unwrap_or_else(|| rule.self_type().max_occurrences());
            self.compile_rule(list.index(index), rule, occurrences, uncorrelated);
        }
    }

    fn compile_rule(
        &mut self,
        path: FieldPath<'_>,
        rule: &Rule,
        occurrences: u64,
        uncorrelated: Option<FieldPath<'_>>,
    ) {
        let (source, stored) = (rule.source(), &self.options.leniency.stored_expressions);
        let mut is_transition = false;
        match rule.compile(stored.contains(source.rule.as_str())) {
            Err(why) => self.errors.invalid(path.child("rule"), source, why),
            Ok(program) => {
                is_transition = Rule::is_transition(&program);
                self.charge(path, "rule", program.max_cost().saturating_mul(occurrences));
                match rule.compile_message(stored.contains(source.message_expression.as_str())) {
                    Some(Ok(message)) => self.charge(path, "messageExpression", message.max_cost()),
                    Some(Err(why)) => self.errors.invalid(path.child("messageExpression"), source, why),
                    None => {}
                }
            }
        }
        if let Some(list) = uncorrelated.filter(|_| is_transition) {
            let detail = format!("oldSelf cannot be used on the uncorrelatable portion of the schema within {list}");
            self.errors.invalid(path.child("rule"), &source.rule, detail);
        }
        if let Some(optional) = source.optional_old_self.filter(|_| !is_transition) {
            self.errors.invalid(
                path.child("optionalOldSelf"),
                optional,
                "may not be set if oldSelf is not used in rule",
            );
        }
    }

    fn charge(&mut self, rule: FieldPath<'_>, field: &str, cost: u64) {
        let path = rule.child(field);
        if cost > EXPRESSION_COST_LIMIT && !self.options.is_stored {
            self.errors.forbidden(path, format_args!("estimated {field} cost {}", excess(cost, EXPRESSION_COST_LIMIT)));
        }
        self.total_cost = self.total_cost.saturating_add(cost);
        if cost >= SCHEMA_COST_LIMIT / 100 {
            self.costly.push((cost, path.to_string()));
        }
    }

    /// Reports all that was found, and judges the cost of the schema at `root` as a whole.
    pub(super) fn finish(mut self, root: FieldPath<'_>, errors: &mut FieldErrors) {
        const WHOLE: &str = "for entire OpenAPIv3 schema";
        errors.extend(self.errors);
        if self.total_cost <= SCHEMA_COST_LIMIT {
            return;
        }
        self.costly.sort_by_key(|(cost, _)| Reverse(*cost));
        for (_, path) in self.costly.iter().take(MAX_BLAMED) {
            let detail = format!("contributed to estimated rule cost total exceeding cost limit {WHOLE}");
            errors.forbidden(FieldPath::from_text(path), detail);
        }
        let excess = excess(self.total_cost, SCHEMA_COST_LIMIT);
        errors.forbidden(root, format_args!("{RULES} estimated rule cost total {WHOLE} {excess}"));
    }
}

fn excess(cost: u64, limit: u64) -> String {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".to_owned(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    format!(
        "exceeds budget by factor of {factor}x (try simplifying the rule, or adding maxItems, maxProperties, and \
         maxLength where arrays, maps, and strings are declared)"
    )
}

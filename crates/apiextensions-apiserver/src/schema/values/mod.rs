//! OpenAPI validation of a value, with upstream's messages and its ratcheting.

mod junctors;

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::OnceLock;

use keelson_api::apiextensions::v1::JSONSchemaProps;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::reflect::{ListNode, MapNode, Node};
use keelson_cel::formats::{Pattern, PatternError};
use serde_json::Value;

use super::numbers::{Bounds, Breach, is_whole};
use super::{Additional, Previous, Structural, formats};

/// The keywords that restrict a value without describing its shape.
#[derive(Default)]
pub(super) struct Checks {
    format: String,
    allowed: Vec<Value>,
    bounds: Bounds,
    pattern: String,
    compiled_pattern: OnceLock<Result<Pattern, PatternError>>,
    length: Span,
    items: Span,
    properties: Span,
    required: Vec<String>,
    all_of: Vec<Structural>,
    any_of: Vec<Structural>,
    one_of: Vec<Structural>,
    not: Option<Box<Structural>>,
}

/// The least and the greatest count that is allowed.
#[derive(Default)]
struct Span(Option<i64>, Option<i64>);

impl Span {
    /// The minimum, if `count` is below it.
    fn unreached(&self, count: usize) -> Option<i64> {
        self.0.filter(|min| usize::try_from(*min).is_ok_and(|min| count < min))
    }

    /// The maximum, if `count` is above it.
    fn exceeded(&self, count: usize) -> Option<usize> {
        self.1.map(usize::try_from).filter(|max| !max.is_ok_and(|max| count <= max)).map(Result::unwrap_or_default)
    }
}

impl Checks {
    pub(super) fn of(schema: &JSONSchemaProps) -> Self {
        Self {
            format: schema.format.clone(),
            allowed: schema.enum_.iter().map(|value| value.value().clone()).collect(),
            bounds: Bounds::of(schema),
            pattern: schema.pattern.clone(),
            length: Span(schema.min_length, schema.max_length),
            items: Span(schema.min_items, schema.max_items),
            properties: Span(schema.min_properties, schema.max_properties),
            required: schema.required.clone(),
            ..Self::default()
        }
    }

    pub(super) fn compile_junctors(&mut self, schema: &JSONSchemaProps) {
        let compiled = [&mut self.all_of, &mut self.any_of, &mut self.one_of];
        for (compiled, (_, branches)) in compiled.into_iter().zip(super::source::junctors(schema)) {
            for branch in branches {
                compiled.push(*Structural::compile(branch, false, None));
            }
        }
        if let Some(not) = &schema.not {
            self.not = Some(Structural::compile(not, false, None));
        }
    }
}

/// What is being validated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// A custom resource, or a part of one.
    Resource,
    /// A default in a schema. Upstream heeds every `format` there, and not `x-kubernetes-int-or-string`.
    Default,
}

impl Structural {
    /// Validates the `value` at `path`. Faults in what is unchanged since `previous` are forgiven.
    pub(crate) fn validate_value(
        &self,
        path: FieldPath<'_>,
        value: &Node<'_>,
        previous: Option<&Previous<'_>>,
        subject: Subject,
        errors: &mut FieldErrors,
    ) {
        let mut verdict = Verdict::new(subject);
        verdict.ratcheted(self, FieldPath::empty(), value, previous);
        let mut seen = HashSet::new();
        for error in verdict.errors.into_iter().filter(|error| seen.insert(error.clone())) {
            let field = match error.field() {
                "<nil>" => path.to_string(),
                relative => path.child(relative).to_string(),
            };
            errors.push(error.with_field(field));
        }
    }
}

/// What was found. Its paths start at the value under validation.
struct Verdict {
    subject: Subject,
    errors: FieldErrors,
    /// How many checks applied. When every alternative fails, the faults of the one that got furthest are shown.
    progress: usize,
}

impl Verdict {
    fn new(subject: Subject) -> Self {
        Self { subject, errors: FieldErrors::new(), progress: 0 }
    }

    fn absorb(&mut self, other: Self) {
        self.errors.extend(other.errors);
        self.progress += other.progress;
    }

    fn apart(
        &self,
        schema: &Structural,
        path: FieldPath<'_>,
        value: &Node<'_>,
        previous: Option<&Previous<'_>>,
    ) -> Self {
        let mut verdict = Self::new(self.subject);
        verdict.check(schema, path, value, previous);
        verdict
    }

    fn ratcheted(
        &mut self,
        schema: &Structural,
        path: FieldPath<'_>,
        value: &Node<'_>,
        previous: Option<&Previous<'_>>,
    ) {
        if self.errors.is_full() {
            return;
        }
        let verdict = self.apart(schema, path, value, previous);
        if verdict.errors.is_empty() || !previous.is_some_and(|previous| previous.is_unchanged(value)) {
            self.absorb(verdict);
        }
    }

    fn check(&mut self, schema: &Structural, path: FieldPath<'_>, value: &Node<'_>, previous: Option<&Previous<'_>>) {
        self.check_type(schema, path, value);
        if !matches!(value, Node::Null) {
            self.progress += 5;
            self.check_junctors(&schema.checks, path, value, previous);
        }
        match value {
            Node::String(text) => self.check_text(&schema.checks, path, text),
            Node::Int(number) => self.report_breaches(path, value, schema.checks.bounds.check_integer(*number)),
            Node::Float(number) => self.report_breaches(path, value, schema.checks.bounds.check_float(*number)),
            Node::List(items) => self.check_list(schema, path, *items, previous),
            Node::Map(fields) => self.check_object(schema, path, *fields, previous),
            Node::Null | Node::Bool(_) => {}
        }
        self.check_enum(&schema.checks, path, value);
    }

    fn format<'a>(&self, checks: &'a Checks) -> Option<&'a str> {
        let is_heeded = |format: &&str| self.subject == Subject::Default || formats::is_known(format);
        Some(checks.format.as_str()).filter(|format| !format.is_empty()).filter(is_heeded)
    }

    fn check_type(&mut self, schema: &Structural, path: FieldPath<'_>, value: &Node<'_>) {
        let either = schema.int_or_string && self.subject == Subject::Resource;
        let wanted = if either { "integer,string" } else { schema.type_name.as_str() };
        let format = self.format(&schema.checks);
        if wanted.is_empty() && format.is_none() {
            return;
        }
        let wants = |name| if either { matches!(name, "integer" | "string") } else { wanted == name };
        let (found, found_format, fits_otherwise) = match value {
            Node::Null => ("null", "", schema.nullable || wanted.is_empty()),
            Node::Bool(_) => ("boolean", "", false),
            Node::Int(_) => ("integer", "int64", wants("number")),
            Node::Float(number) => ("number", "float64", wants("integer") && is_whole(*number)),
            // A format stands in for the type of anything that upstream could read as text.
            Node::String(_) | Node::List(_) if format.is_some() && !wants("integer") && !wants("number") => return,
            Node::String(_) => ("string", "", false),
            Node::List(_) => ("array", "", false),
            Node::Map(_) => ("object", "", false),
        };
        let blames_format = !matches!(value, Node::Null | Node::String(_) | Node::List(_));
        match format {
            _ if fits_otherwise || wants(found) => self.progress += 2,
            Some(format) if blames_format && format != found_format => self.wrong_type(path, format, found_format),
            _ => self.wrong_type(path, wanted, found),
        }
    }

    fn wrong_type(&mut self, path: FieldPath<'_>, wanted: &str, found: &str) {
        let detail = format!("{} in body must be of type {wanted}: {}", name(path), quote(found));
        self.errors.type_invalid(path, found, detail);
    }

    fn should(&mut self, path: FieldPath<'_>, value: impl serde::Serialize, what: impl Display) {
        self.errors.invalid(path, value, format_args!("{} in body should {what}", name(path)));
    }

    fn check_text(&mut self, checks: &Checks, path: FieldPath<'_>, text: &str) {
        let length = text.chars().count();
        if let Some(max) = checks.length.exceeded(length) {
            self.errors.too_long(path, max);
        } else if let Some(min) = checks.length.unreached(length) {
            self.should(path, text, format_args!("be at least {min} chars long"));
        } else if !checks.pattern.is_empty() {
            let pattern = &checks.pattern;
            match checks.compiled_pattern.get_or_init(|| Pattern::new(pattern)) {
                Ok(regex) if regex.is_match(text) => {}
                Ok(_) => self.should(path, text, format_args!("match '{pattern}'")),
                Err(why) => self.should(path, text, format_args!("match '{pattern}, but pattern is invalid: {why}'")),
            }
        }
        if let Some(format) = self.format(checks).filter(|format| formats::is_valid(format, text) == Some(false)) {
            self.wrong_type(path, format, text);
        }
    }

    fn report_breaches(&mut self, path: FieldPath<'_>, value: &Node<'_>, breaches: Vec<Breach>) {
        for breach in breaches {
            match breach {
                Breach::ShouldBe(what) => self.should(path, value, format_args!("be {what}")),
                Breach::Factor(factor) => {
                    let detail = format!("factor MultipleOf declared for {} must be positive: {factor}", name(path));
                    self.errors.invalid(path, factor.parse::<Value>().unwrap_or_default(), detail);
                }
            }
        }
    }

    fn check_enum(&mut self, checks: &Checks, path: FieldPath<'_>, value: &Node<'_>) {
        let is_value = |allowed: &Value| match (Node::from(allowed), value) {
            (Node::Null, _) => false,
            (Node::Int(allowed), Node::Float(number)) => allowed == *number as i64,
            (allowed, value) => allowed == *value,
        };
        if !checks.allowed.is_empty() && !checks.allowed.iter().any(is_value) {
            let print = |allowed: &Value| allowed.as_str().map_or_else(|| json::to_string(allowed), str::to_owned);
            let allowed: Vec<_> = checks.allowed.iter().map(print).collect();
            self.errors.not_supported(path, value, &allowed.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }

    fn check_list(
        &mut self,
        schema: &Structural,
        path: FieldPath<'_>,
        items: ListNode<'_>,
        previous: Option<&Previous<'_>>,
    ) {
        if let Some(item_schema) = schema.items() {
            let previous = previous.and_then(Previous::items);
            for (index, item) in items.iter().enumerate() {
                let previous = previous.as_ref().and_then(|previous| previous.of(&item));
                self.ratcheted(item_schema, path.index(index), &item, previous.as_ref());
            }
        }
        self.check_count(&schema.checks.items, path, items.len(), "items");
    }

    fn check_object(
        &mut self,
        schema: &Structural,
        path: FieldPath<'_>,
        fields: MapNode<'_>,
        previous: Option<&Previous<'_>>,
    ) {
        self.check_count(&schema.checks.properties, path, fields.len(), "properties");
        for (key, value) in fields.iter() {
            if let Some(child) = schema.child(key) {
                // The type is not ratcheted: the old object was converted to have the same one.
                let is_type = path.is_empty() && matches!(key, "apiVersion" | "kind");
                let previous = previous.filter(|_| !is_type).and_then(|previous| previous.child(key));
                self.ratcheted(child, path.child(key), &value, previous.as_ref());
            } else if matches!(schema.additional, Additional::Forbidden) && !self.errors.is_full() {
                self.errors.invalid(path, key, format_args!("{}.{key} in body is a forbidden property", name(path)));
            }
        }
        for missing in schema.checks.required.iter().filter(|name| fields.get(name).is_none()) {
            if !self.errors.is_full() {
                self.errors.required(path.child(missing), "");
            }
        }
    }

    fn check_count(&mut self, span: &Span, path: FieldPath<'_>, count: usize, what: &str) {
        if let Some(min) = span.unreached(count) {
            self.should(path, count, format_args!("have at least {min} {what}"));
        }
        if let Some(max) = span.exceeded(count) {
            self.errors.too_many(path, count, max);
        }
    }
}

/// What a message calls the value at `path`.
fn name(path: FieldPath<'_>) -> String {
    if path.is_empty() { String::new() } else { path.to_string() }
}

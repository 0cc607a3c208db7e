//! ValidatingAdmissionPolicy.

use std::collections::HashSet;

use async_trait::async_trait;
use keelson_api::admissionregistration::v1::{
    AuditAnnotation, ExpressionWarning, ParamKind, ValidatingAdmissionPolicy as Policy, Validation, Variable,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::jsonpath::JsonPath;
use keelson_apimachinery::meta::split_api_version;
use keelson_apimachinery::{names, validation};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Hooks, ResetFields, Resource, Strategy};
use keelson_cel::{Environment, Type};

use super::expressions::Compiler;
use super::{FAILURE_POLICIES, matching, parameters};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::metadata::keep_metadata;

const MAX_ANNOTATIONS: usize = 20;
const MAX_ANNOTATION_EXPRESSION_BYTES: usize = 5 << 10;

pub(super) fn resource() -> Resource {
    let table = Table::<Policy>::named()
        .integer("Validations", "How many validations it has.", |policy| policy.spec.validations.len() as i64)
        .text("ParamKind", "The kind of its parameters.", |policy| match &policy.spec.param_kind {
            Some(kind) => format!("{}/{}", kind.api_version, kind.kind),
            None => "<unset>".into(),
        })
        .age();
    Resource::new("validatingadmissionpolicies", Main).hooks(Main).subresource("status", Status).table(table)
}

struct Main;

impl Strategy for Main {
    type Object = Policy;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Policy, _: &Context) {
        new.status = Default::default();
        new.metadata.generation = 1;
    }

    fn prepare_update(&self, new: &mut Policy, old: &Policy, _: &Context) {
        new.status.clone_from(&old.status);
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &Policy, old: Option<&Policy>, _: &Context, errors: &mut FieldErrors) {
        let (path, spec) = (FieldPath::root("spec"), &new.spec);
        errors.optional_one_of(path.child("failurePolicy"), spec.failure_policy.as_deref(), FAILURE_POLICIES);
        if let Some(kind) = &spec.param_kind {
            param_kind(path.child("paramKind"), kind, errors);
        }
        match &spec.match_constraints {
            None => errors.required(path.child("matchConstraints"), ""),
            Some(constraints) => {
                matching::match_resources(path.child("matchConstraints"), constraints, errors);
                if constraints.resource_rules.is_empty() {
                    errors.required(path.child("matchConstraints.resourceRules"), "");
                }
            }
        }
        expressions(path, new, &old.into_iter().flat_map(sources).collect(), errors);
    }
}

#[async_trait]
impl Hooks for Main {
    type Object = Policy;

    async fn validate(&self, new: &Policy, old: Option<&Policy>, context: &Context, errors: &mut FieldErrors) {
        let is_new = old.is_none_or(|old| old.spec.param_kind != new.spec.param_kind);
        let Some(wanted) = new.spec.param_kind.as_deref().filter(|_| is_new && errors.is_empty()) else { return };
        if !parameters::may_read(context, Some(wanted), "get", "*", "*").await {
            let (user, ParamKind { api_version, kind }) = (&context.user().name, wanted);
            let what = format!("all objects of the referenced paramKind (kind={kind}, apiVersion={api_version})");
            errors.forbidden(
                FieldPath::root("spec.paramKind"),
                format_args!(r#"user {user} must have "get" permission on {what}"#),
            );
        }
    }
}

struct Status;

impl Strategy for Status {
    type Object = Policy;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["metadata", "spec"])
    }

    fn prepare_update(&self, new: &mut Policy, old: &Policy, _: &Context) {
        keep_metadata(&mut new.metadata, &old.metadata);
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Policy, _: Option<&Policy>, _: &Context, errors: &mut FieldErrors) {
        if let Some(checking) = &new.status.type_checking {
            let path = FieldPath::root("status.typeChecking.expressionWarnings");
            each(path, &checking.expression_warnings, |path, warning| expression_warning(path, warning, errors));
        }
        validation::conditions(FieldPath::root("status.conditions"), &new.status.conditions, errors);
    }
}

fn expression_warning(path: FieldPath<'_>, warning: &ExpressionWarning, errors: &mut FieldErrors) {
    errors.non_empty(path.child("warning"), &warning.warning);
    let (path, field) = (path.child("fieldRef"), warning.field_ref.trim());
    if errors.non_empty(path, field)
        && let Err(error) = format!("{{{field}}}").parse::<JsonPath>()
    {
        errors.invalid(path, field, format_args!("invalid JSONPath: {error}"));
    }
}

fn param_kind(parent: FieldPath<'_>, ParamKind { api_version, kind }: &ParamKind, errors: &mut FieldErrors) {
    let mut report = |field, value: &str, prefix: &str, faults: Vec<String>| {
        if !faults.is_empty() {
            errors.invalid(parent.child(field), value, format_args!("{prefix}{}", faults.join(",")));
        }
    };
    match split_api_version(api_version) {
        _ if api_version.is_empty() => {}
        (_, version) if version.contains('/') => {
            report("apiVersion", api_version, "unexpected GroupVersion string: ", vec![api_version.clone()]);
        }
        (_, "") => report("apiVersion", api_version, "", vec!["version must be specified".into()]),
        (group, version) => {
            if !group.is_empty() {
                report("apiVersion", group, "", names::dns1123_subdomain(group));
            }
            report("apiVersion", version, "", names::dns1035_label(version));
        }
    }
    if !kind.is_empty() {
        report(
            "kind",
            kind,
            "may have mixed case, but should otherwise match: ",
            names::dns1035_label(&kind.to_lowercase()),
        );
    }
    errors.all_required(parent, &[("apiVersion", api_version), ("kind", kind)]);
}

/// The text of all its expressions.
fn sources(policy: &Policy) -> impl Iterator<Item = &str> {
    let spec = &policy.spec;
    let conditions = spec.match_conditions.iter().map(|it| &it.expression);
    let variables = spec.variables.iter().map(|it| &it.expression);
    let validations = spec.validations.iter().flat_map(|it| [&it.expression, &it.message_expression]);
    let annotations = spec.audit_annotations.iter().map(|it| &it.value_expression);
    conditions.chain(variables).chain(validations).chain(annotations).map(|source| source.trim())
}

fn expressions(path: FieldPath<'_>, policy: &Policy, stored: &HashSet<&str>, errors: &mut FieldErrors) {
    let (spec, environment) = (&policy.spec, Environment::admission().with_authorizer());
    let environment = if spec.param_kind.is_some() { environment.with_params() } else { environment };
    let mut compiler = Compiler { environment, stored };
    compiler.match_conditions(path.child("matchConditions"), &spec.match_conditions, errors);

    if !spec.variables.is_empty() {
        compiler.environment = compiler.environment.with_variables();
    }
    each(path.child("variables"), &spec.variables, |path, it| variable(path, it, &mut compiler, errors));
    if spec.validations.is_empty() && spec.audit_annotations.is_empty() {
        for field in ["validations", "auditAnnotations"] {
            errors.required(path.child(field), "validations or auditAnnotations must contain at least one item");
        }
    }
    let for_messages = Compiler { environment: compiler.environment.clone().without_authorizer(), stored };
    each(path.child("validations"), &spec.validations, |path, it| {
        if is_given(path.child("expression"), &it.expression, "expression", errors) {
            compiler.check(path.child("expression"), &it.expression, &[Type::bool()], errors);
        }
        messages(path, it, &for_messages, errors);
    });
    annotations(path.child("auditAnnotations"), policy, &compiler, errors);
}

fn is_given(path: FieldPath<'_>, text: &str, field: &str, errors: &mut FieldErrors) -> bool {
    let is_blank = text.trim().is_empty();
    if is_blank {
        errors.required(path, format_args!("{field} is not specified"));
    }
    !is_blank
}

fn variable(
    path: FieldPath<'_>,
    Variable { name, expression }: &Variable,
    compiler: &mut Compiler,
    errors: &mut FieldErrors,
) {
    if is_given(path.child("name"), name, "name", errors) && !keelson_cel::is_identifier(name) {
        errors.invalid(path.child("name"), name, "must be a valid CEL identifier");
    }
    if is_given(path.child("expression"), expression, "expression", errors) {
        compiler.add_variable(path.child("expression"), name, expression, errors);
    }
}

fn messages(path: FieldPath<'_>, validation: &Validation, compiler: &Compiler, errors: &mut FieldErrors) {
    let Validation { message, message_expression, reason, .. } = validation;
    if !message_expression.trim().is_empty() {
        compiler.check(path.child("messageExpression"), message_expression, &[Type::string()], errors);
    }
    for (field, text) in [("messageExpression", message_expression), ("message", message)] {
        if !text.is_empty() && text.trim().is_empty() {
            errors.invalid(path.child(field), text, "must be non-empty if specified");
        }
    }
    if message.trim().contains(['\n', '\r']) {
        errors.invalid(path.child("message"), message, "must not contain line breaks");
    }
    errors.optional_one_of(path.child("reason"), reason.as_deref(), &["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn annotations(path: FieldPath<'_>, policy: &Policy, compiler: &Compiler, errors: &mut FieldErrors) {
    let (annotations, mut seen) = (&policy.spec.audit_annotations, Seen::new());
    if annotations.len() > MAX_ANNOTATIONS {
        errors.invalid_unshown(path, format_args!("must not have more than {MAX_ANNOTATIONS} auditAnnotations"));
    }
    each(path, annotations, |path, AuditAnnotation { key, value_expression: source }| {
        match policy.metadata.name.as_str() {
            // Each fault repeats the name, which may be of any length.
            _ if errors.is_full() => {}
            "" => errors.invalid(path.child("key"), key, "requires metadata.name be non-empty"),
            name => errors.format(path.child("key"), &format!("{name}/{key}"), names::qualified_name),
        }
        let value = path.child("valueExpression");
        if source.trim().len() > MAX_ANNOTATION_EXPRESSION_BYTES {
            errors.required(value, format_args!("must not exceed {MAX_ANNOTATION_EXPRESSION_BYTES} bytes in length"));
        } else if is_given(value, source, "valueExpression", errors) {
            compiler.check(value, source, &[Type::string(), Type::null()], errors);
        }
        if !seen.insert(key) {
            errors.duplicate(path.child("key"), key);
        }
    });
}

#[cfg(test)]
mod tests {
    use keelson_apimachinery::meta::TypedObject;

    use super::*;

    #[test]
    fn a_huge_name_is_not_repeated_for_every_annotation() {
        let (mut policy, mut errors) = (Policy::named("x".repeat(300_000)), FieldErrors::new());
        policy.spec.audit_annotations = vec![AuditAnnotation { key: "a".into(), ..AuditAnnotation::default() }; 100];
        expressions(FieldPath::root("spec"), &policy, &HashSet::new(), &mut errors);
        let bytes: usize = errors.iter().map(|error| error.to_string().len()).sum();
        assert!((1 << 20..2 << 20).contains(&bytes), "{bytes}");
    }
}

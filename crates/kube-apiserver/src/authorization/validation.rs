//! The rules for access reviews.

use keelson_api::authorization::v1::{FieldSelectorAttributes, LabelSelectorAttributes, SubjectAccessReviewSpec};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::names;

use super::question::Question;

const RESOURCE: FieldPath<'_> = FieldPath::root("spec.resourceAttributes");
const PATH: FieldPath<'_> = FieldPath::root("spec.nonResourceAttributes");

pub(super) fn spec(spec: &SubjectAccessReviewSpec, errors: &mut FieldErrors) {
    question(spec.into(), errors);
    if spec.user.is_empty() && spec.groups.is_empty() {
        errors.invalid(FieldPath::root("spec.user"), "", "at least one of user or group must be specified");
    }
}

pub(super) fn question(question: Question<'_>, errors: &mut FieldErrors) {
    let Some(resource) = question.resource else {
        if question.path.is_none() {
            errors.invalid(
                RESOURCE,
                (),
                "exactly one of nonResourceAttributes or resourceAttributes must be specified",
            );
        }
        return;
    };
    if let Some(path) = question.path {
        errors.invalid(PATH, path, "cannot be specified in combination with resourceAttributes");
    }
    if let Some(selector) = &resource.field_selector {
        field_selector(RESOURCE.child("fieldSelector"), selector, errors);
    }
    if let Some(selector) = &resource.label_selector {
        label_selector(RESOURCE.child("labelSelector"), selector, errors);
    }
}

/// The namespace is from the URL, and the managed fields are the server's.
pub(super) fn empty_metadata(metadata: &ObjectMeta, errors: &mut FieldErrors) {
    if (ObjectMeta { namespace: String::new(), managed_fields: Vec::new(), ..metadata.clone() })
        != ObjectMeta::default()
    {
        let rule = if metadata.namespace.is_empty() { "must be empty" } else { "must be empty except for namespace" };
        errors.invalid(FieldPath::root("metadata"), metadata, rule);
    }
}

/// The rules for a review that may only ask about one namespace.
pub(super) fn within(namespace: &str, spec: &SubjectAccessReviewSpec, errors: &mut FieldErrors) {
    if let Some(resource) = spec.resource_attributes.as_ref().filter(|resource| resource.namespace != namespace) {
        errors.invalid(RESOURCE.child("namespace"), &resource.namespace, "must match metadata.namespace");
    }
    if let Some(path) = &spec.non_resource_attributes {
        errors.invalid(PATH, path, "disallowed on this kind of request");
    }
}

fn field_selector(path: FieldPath<'_>, selector: &FieldSelectorAttributes, errors: &mut FieldErrors) {
    one_form(path, &selector.raw_selector, !selector.requirements.is_empty(), errors);
    let requirements = path.child("requirements");
    for (index, requirement) in selector.requirements.iter().enumerate() {
        let path = requirements.index(index);
        if requirement.key.is_empty() {
            errors.required(path.child("key"), "must be specified");
        }
        values_fit_operator(path.child("values"), &requirement.operator, &requirement.values, errors);
    }
}

fn label_selector(path: FieldPath<'_>, selector: &LabelSelectorAttributes, errors: &mut FieldErrors) {
    one_form(path, &selector.raw_selector, !selector.requirements.is_empty(), errors);
    let requirements = path.child("requirements");
    for (index, requirement) in selector.requirements.iter().enumerate() {
        let path = requirements.index(index);
        values_fit_operator(path.child("values"), &requirement.operator, &requirement.values, errors);
        errors.check(path.child("key"), &requirement.key, names::qualified_name(&requirement.key));
        for (index, value) in requirement.values.iter().enumerate() {
            errors.check(path.child("values").index(index), value, names::label_value(value));
        }
    }
}

fn one_form(path: FieldPath<'_>, raw: &str, has_requirements: bool, errors: &mut FieldErrors) {
    if has_requirements && !raw.is_empty() {
        errors.invalid(path.child("rawSelector"), raw, "may not specified at the same time as requirements");
    } else if !has_requirements && raw.is_empty() {
        let rule = format_args!("when {path} is specified, requirements or rawSelector is required");
        errors.required(path.child("requirements"), rule);
    }
}

/// An unknown operator may come from a newer client, so it is no fault.
fn values_fit_operator(path: FieldPath<'_>, operator: &str, values: &[String], errors: &mut FieldErrors) {
    match (operator, values.is_empty()) {
        ("In" | "NotIn", true) => errors.required(path, "must be specified when `operator` is 'In' or 'NotIn'"),
        ("Exists" | "DoesNotExist", false) => {
            errors.forbidden(path, "may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        _ => {}
    }
}

//! The rules and selectors that say which requests a webhook or a policy sees.

use keelson_api::admissionregistration::v1::{MatchResources, NamedRuleWithOperations, RuleWithOperations};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::LabelSelector;
use keelson_apimachinery::names;
use keelson_apimachinery::validation::{SelectorOptions, label_selector};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

pub(super) fn match_policy(parent: FieldPath<'_>, policy: Option<&str>, errors: &mut FieldErrors) {
    errors.optional_one_of(parent.child("matchPolicy"), policy, &["Equivalent", "Exact"]);
}

pub(super) fn selectors(
    parent: FieldPath<'_>,
    [namespaces, objects]: [Option<&LabelSelector>; 2],
    options: SelectorOptions,
    errors: &mut FieldErrors,
) {
    for (field, selector) in [("namespaceSelector", namespaces), ("objectSelector", objects)] {
        selector.into_iter().for_each(|selector| label_selector(parent.child(field), selector, options, errors));
    }
}

pub(super) fn match_resources(path: FieldPath<'_>, resources: &MatchResources, errors: &mut FieldErrors) {
    match_policy(path, resources.match_policy.as_deref(), errors);
    let both = [resources.namespace_selector.as_deref(), resources.object_selector.as_deref()];
    selectors(path, both, SelectorOptions::default(), errors);
    each(path.child("resourceRules"), &resources.resource_rules, |path, rule| named_rule(path, rule, errors));
    each(path.child("excludeResourceRules"), &resources.exclude_resource_rules, |path, rule| {
        named_rule(path, rule, errors)
    });
}

fn named_rule(path: FieldPath<'_>, named: &NamedRuleWithOperations, errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(path.child("resourceNames"), &named.resource_names, |path, name| {
        errors.format(path, name, names::path_segment_name);
        if !seen.insert(name) {
            errors.duplicate(path, name);
        }
    });
    rule(path, &named.rule_with_operations, errors);
}

pub(crate) fn rule(
    path: FieldPath<'_>,
    RuleWithOperations { operations, rule }: &RuleWithOperations,
    errors: &mut FieldErrors,
) {
    choices(path.child("operations"), operations, "operations", errors);
    each(path.child("operations"), operations, |path, operation| {
        errors.one_of(path, operation, &["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]);
    });
    choices(path.child("apiGroups"), &rule.api_groups, "API groups", errors);
    choices(path.child("apiVersions"), &rule.api_versions, "API versions", errors);
    each(path.child("apiVersions"), &rule.api_versions, |path, version| {
        errors.non_empty(path, version);
    });
    resources(path.child("resources"), &rule.resources, errors);
    errors.optional_one_of(path.child("scope"), rule.scope.as_deref(), &["*", "Cluster", "Namespaced"]);
}

/// A list that is not empty, and in which a wildcard stands alone.
fn choices(path: FieldPath<'_>, values: &[String], what: &str, errors: &mut FieldErrors) {
    if values.is_empty() {
        errors.required(path, "");
    } else if values.len() > 1 && values.iter().any(|value| value == "*") {
        errors.invalid(path, values, format_args!("if '*' is present, must not specify other {what}"));
    }
}

fn resources(path: FieldPath<'_>, resources: &[String], errors: &mut FieldErrors) {
    if resources.is_empty() {
        errors.required(path, "");
    }
    let mut earlier = Seen::new();
    each(path, resources, |path, entry| {
        errors.non_empty(path, entry);
        let Some((resource, subresource)) = entry.split_once('/') else { return };
        for wider in [(resource, "*"), ("*", subresource)].into_iter().filter(|wider| earlier.contains(wider)) {
            errors.invalid(
                path,
                entry,
                format_args!("if '{}/{}' is present, must not specify {entry}", wider.0, wider.1),
            );
        }
        earlier.insert((resource, subresource));
    });
    let has = |wildcard| resources.iter().any(|entry| entry == wildcard);
    if resources.len() > 1 && has("*/*") {
        errors.invalid(path, resources, "if '*/*' is present, must not specify other resources");
    }
    // Upstream looks only at the last plain entry, so it accepts `[pods, *]`.
    let last_plain = resources.iter().rfind(|entry| !entry.is_empty() && !entry.contains('/'));
    if has("*") && last_plain.is_some_and(|entry| entry != "*") {
        errors.invalid(path, resources, "if '*' is present, must not specify other resources without subresources");
    }
}

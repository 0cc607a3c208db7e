//! Validation of the rules by which a FlowSchema matches requests.

use keelson_api::flowcontrol::v1::{NonResourcePolicyRule, PolicyRulesWithSubjects, ResourcePolicyRule, Subject};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;

const VERBS: [&str; 9] = ["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];

pub(super) fn rule(path: FieldPath<'_>, rule: &PolicyRulesWithSubjects, errors: &mut FieldErrors) {
    if rule.subjects.is_empty() {
        errors.required(path.child("subjects"), "subjects must contain at least one value");
    }
    each(path.child("subjects"), &rule.subjects, |path, item| subject(path, item, errors));
    if rule.resource_rules.is_empty() && rule.non_resource_rules.is_empty() {
        errors.required(path, "at least one of resourceRules and nonResourceRules has to be non-empty");
    }
    each(path.child("resourceRules"), &rule.resource_rules, |path, item| resource_rule(path, item, errors));
    each(path.child("nonResourceRules"), &rule.non_resource_rules, |path, item| non_resource_rule(path, item, errors));
}

fn subject(path: FieldPath<'_>, subject: &Subject, errors: &mut FieldErrors) {
    match subject.kind.as_str() {
        "ServiceAccount" => subject.service_account.iter().for_each(|account| {
            let path = path.child("serviceAccount");
            if account.name != "*" {
                errors.required_format(path.child("name"), &account.name, names::dns1123_subdomain);
            }
            if account.namespace.is_empty() {
                errors.required(path.child("namespace"), "must specify namespace for service account");
            }
            errors.optional_format(path.child("namespace"), &account.namespace, names::dns1123_label);
        }),
        "User" => subject.user.iter().for_each(|user| errors.all_required(path, &[("user.name", &user.name)])),
        "Group" => subject.group.iter().for_each(|group| errors.all_required(path, &[("group.name", &group.name)])),
        kind => return errors.not_supported(path.child("kind"), kind, &["Group", "ServiceAccount", "User"]),
    }
    for (kind, name, is_set) in [
        ("ServiceAccount", "serviceAccount", subject.service_account.is_some()),
        ("User", "user", subject.user.is_some()),
        ("Group", "group", subject.group.is_some()),
    ] {
        if kind == subject.kind && !is_set {
            errors.required(path.child(name), format_args!("{name} is required when subject kind is '{kind}'"));
        } else if kind != subject.kind && is_set {
            errors.forbidden(path.child(name), format_args!("{name} is forbidden when subject kind is not '{kind}'"));
        }
    }
}

/// Checks that a wildcard stands alone. Tells whether the list has none, and so needs its items checked.
fn is_explicit(path: FieldPath<'_>, items: &[String], noun: &str, errors: &mut FieldErrors) -> bool {
    let has_wildcard = items.iter().any(|item| item == "*");
    if has_wildcard && items.len() > 1 {
        errors.invalid(path, items, format_args!("if '*' is present, must not specify other {noun}"));
    }
    !has_wildcard
}

fn verbs(path: FieldPath<'_>, verbs: &[String], errors: &mut FieldErrors) {
    if verbs.is_empty() {
        errors.required(path, "verbs must contain at least one value");
    }
    if is_explicit(path, verbs, "verbs", errors) && !verbs.iter().all(|verb| VERBS.contains(&verb.as_str())) {
        errors.not_supported(path, verbs, &VERBS);
    }
}

fn resource_rule(path: FieldPath<'_>, rule: &ResourcePolicyRule, errors: &mut FieldErrors) {
    verbs(path.child("verbs"), &rule.verbs, errors);
    for (name, noun, items) in
        [("apiGroups", "api group", &rule.api_groups), ("resources", "resource", &rule.resources)]
    {
        if items.is_empty() {
            errors.required(path.child(name), format_args!("resource rules must supply at least one {noun}"));
        }
        is_explicit(path.child(name), items, &format!("{noun}s"), errors);
    }
    let path = path.child("namespaces");
    if rule.namespaces.is_empty() && !rule.cluster_scope {
        errors.required(path, "resource rules that are not cluster scoped must supply at least one namespace");
    }
    if is_explicit(path, &rule.namespaces, "namespaces", errors) {
        each(path, &rule.namespaces, |path, name| {
            for why in names::dns1123_label(name) {
                errors.invalid(
                    path,
                    name,
                    format_args!("each member of this list must be '*' or a DNS-1123 label; {why}"),
                );
            }
        });
    }
}

fn non_resource_rule(path: FieldPath<'_>, rule: &NonResourcePolicyRule, errors: &mut FieldErrors) {
    verbs(path.child("verbs"), &rule.verbs, errors);
    let (path, urls) = (path.child("nonResourceURLs"), &rule.non_resource_urls);
    if urls.is_empty() {
        errors.required(path, "nonResourceURLs must contain at least one value");
    }
    if is_explicit(path, urls, "non-resource URLs", errors) {
        each(path, urls, |path, url| url_fault(url).into_iter().for_each(|why| errors.invalid(path, url, why)));
    }
}

fn url_fault(url: &str) -> Option<&'static str> {
    [
        (url.is_empty(), "must not be empty"),
        (!url.starts_with('/'), "must start with slash"),
        (url.contains(' '), "must not contain white-space"),
        (url.contains("//"), "must not contain double slash"),
        (url.strip_suffix("/*").unwrap_or(url).contains('*'), "wildcard can only do suffix matching"),
    ]
    .into_iter()
    .find_map(|(is_broken, rule)| is_broken.then_some(rule))
}

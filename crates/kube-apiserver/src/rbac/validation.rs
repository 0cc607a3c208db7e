//! The rules for roles and bindings.

use keelson_api::rbac::v1::{AggregationRule, PolicyRule, RoleRef, Subject};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apimachinery::selector::Selector;
use keelson_apimachinery::validation::{self, SelectorOptions};

use super::GROUP;

pub(super) fn rules(rules: &[PolicyRule], is_namespaced: bool, errors: &mut FieldErrors) {
    let root = FieldPath::root("rules");
    for (index, rule) in rules.iter().enumerate() {
        let path = root.index(index);
        if rule.verbs.is_empty() {
            errors.required(path.child("verbs"), "verbs must contain at least one value");
        }
        if rule.non_resource_urls.is_empty() {
            resource_rule(path, rule, errors);
        } else {
            url_rule(path.child("nonResourceURLs"), rule, is_namespaced, errors);
        }
    }
}

fn resource_rule(path: FieldPath<'_>, rule: &PolicyRule, errors: &mut FieldErrors) {
    if rule.api_groups.is_empty() {
        errors.required(path.child("apiGroups"), "resource rules must supply at least one api group");
    }
    if rule.resources.is_empty() {
        errors.required(path.child("resources"), "resource rules must supply at least one resource");
    }
}

fn url_rule(path: FieldPath<'_>, rule: &PolicyRule, is_namespaced: bool, errors: &mut FieldErrors) {
    let urls = &rule.non_resource_urls;
    if is_namespaced {
        errors.invalid(path, urls, "namespaced rules cannot apply to non-resource URLs");
    }
    if [&rule.api_groups, &rule.resources, &rule.resource_names].iter().any(|list| !list.is_empty()) {
        errors.invalid(path, urls, "rules cannot apply to both regular resources and non-resource URLs");
    }
}

pub(super) fn aggregation(rule: &AggregationRule, old: Option<&AggregationRule>, errors: &mut FieldErrors) {
    let path = FieldPath::root("aggregationRule.clusterRoleSelectors");
    if rule.cluster_role_selectors.is_empty() {
        errors.required(path, "at least one clusterRoleSelector required if aggregationRule is non-nil");
    }
    let mut old_selectors = old.iter().flat_map(|old| &old.cluster_role_selectors);
    let allow_invalid_values = old_selectors.any(|old| SelectorOptions::for_update(Some(old)).allow_invalid_values);
    let options = SelectorOptions { allow_invalid_values, ..SelectorOptions::default() };
    for (index, selector) in rule.cluster_role_selectors.iter().enumerate() {
        validation::label_selector(path.index(index), selector, options, errors);
        if Selector::try_from(selector).is_err() {
            errors.invalid(path.index(index), (), "invalid label selector.");
        }
    }
}

pub(super) fn role_ref(role: &RoleRef, old: Option<&RoleRef>, is_namespaced: bool, errors: &mut FieldErrors) {
    let path = FieldPath::root("roleRef");
    errors.one_of(path.child("apiGroup"), &role.api_group, &[GROUP]);
    errors.one_of(
        path.child("kind"),
        &role.kind,
        if is_namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] },
    );
    if errors.non_empty(path.child("name"), &role.name) {
        errors.check(path.child("name"), &role.name, names::path_segment_name(&role.name));
    }
    if old.is_some_and(|old| old != role) {
        errors.invalid(path, role, "cannot change roleRef");
    }
}

pub(super) fn subjects(subjects: &[Subject], is_namespaced: bool, errors: &mut FieldErrors) {
    let root = FieldPath::root("subjects");
    for (index, subject) in subjects.iter().enumerate() {
        let path = root.index(index);
        let has_name = errors.non_empty(path.child("name"), &subject.name);
        match subject.kind.as_str() {
            "ServiceAccount" => {
                if has_name {
                    errors.check(path.child("name"), &subject.name, names::dns1123_subdomain(&subject.name));
                }
                errors.one_of(path.child("apiGroup"), &subject.api_group, &[""]);
                if !is_namespaced {
                    errors.non_empty(path.child("namespace"), &subject.namespace);
                }
            }
            "User" | "Group" => errors.one_of(path.child("apiGroup"), &subject.api_group, &[GROUP]),
            other => errors.not_supported(path.child("kind"), other, &["ServiceAccount", "User", "Group"]),
        }
    }
}

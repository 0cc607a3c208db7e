//! ResourceQuotas.

use std::collections::BTreeSet;

use keelson_api::core::v1::{ResourceQuota, ResourceQuotaSpec, ScopeSelector, ScopedResourceSelectorRequirement};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};

use crate::checks::resources::{self, ResourceList};

const SCOPES: FieldPath<'static> = FieldPath::root("spec.scopes");
const EXPRESSIONS: FieldPath<'static> = FieldPath::root("spec.scopeSelector.matchExpressions");
const OPPOSITES: [[&str; 2]; 2] = [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]];

pub(super) fn resource() -> Resource {
    let table = Table::named()
        .text("Request", "What is used of each quota on requests and counts.", |quota| usage(quota, false))
        .text("Limit", "What is used of each quota on limits.", |quota| usage(quota, true))
        .age();
    Resource::new("resourcequotas", Main)
        .short_names(&["quota"])
        .returns_deleted()
        .subresource("status", Status)
        .table(table)
}

struct Main;

impl Strategy for Main {
    type Object = ResourceQuota;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut ResourceQuota, _: &Context) {
        new.status = Default::default();
    }

    fn prepare_update(&self, new: &mut ResourceQuota, old: &ResourceQuota, _: &Context) {
        new.status.clone_from(&old.status);
    }

    fn validate(&self, new: &ResourceQuota, old: Option<&ResourceQuota>, _: &Context, errors: &mut FieldErrors) {
        let spec = &new.spec;
        amounts(FieldPath::root("spec.hard"), &spec.hard, errors);
        scopes(spec, errors);
        if let Some(selector) = &spec.scope_selector {
            scope_selector(spec, selector, errors);
        }
        if old.is_some_and(|old| BTreeSet::from_iter(&old.spec.scopes) != BTreeSet::from_iter(&spec.scopes)) {
            errors.invalid(SCOPES, Some(&spec.scopes).filter(|scopes| !scopes.is_empty()), "field is immutable");
        }
    }
}

struct Status;

impl Strategy for Status {
    type Object = ResourceQuota;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut ResourceQuota, old: &ResourceQuota, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &ResourceQuota, _: Option<&ResourceQuota>, _: &Context, errors: &mut FieldErrors) {
        amounts(FieldPath::root("status.hard"), &new.status.hard, errors);
        amounts(FieldPath::root("status.used"), &new.status.used, errors);
    }
}

fn amounts(path: FieldPath<'_>, amounts: &ResourceList, errors: &mut FieldErrors) {
    for (name, amount) in amounts {
        resources::name(path.key(name), name, errors);
        if !name.contains('/') && !resources::is_standard_quota(name) {
            errors.invalid(path.key(name), name, "must be a standard resource for quota");
        }
        resources::quantity(path.key(name), name, amount, errors);
    }
}

/// The standard resources that a scope can limit, or `None` if there is no such scope.
fn resources_of(scope: &str) -> Option<&'static [&'static str]> {
    Some(match scope {
        "BestEffort" => &["pods"],
        "NotBestEffort" | "Terminating" | "NotTerminating" | "PriorityClass" | "CrossNamespacePodAffinity" => {
            &["pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"]
        }
        "VolumeAttributesClass" => &["persistentvolumeclaims", "requests.storage"],
        _ => return None,
    })
}

/// Whether one of the scopes cannot limit one of the standard resources in `hard`.
fn has_misfit(scopes: &BTreeSet<&str>, hard: &ResourceList) -> bool {
    let limited = || hard.keys().filter(|name| resources::is_standard_quota(name));
    let mut allowed = scopes.iter().filter_map(|scope| resources_of(scope));
    allowed.any(|allowed| limited().any(|name| !allowed.contains(&name.as_str())))
}

fn has_conflict(scopes: &BTreeSet<&str>) -> bool {
    OPPOSITES.iter().any(|pair| pair.iter().all(|scope| scopes.contains(scope)))
}

fn scopes(spec: &ResourceQuotaSpec, errors: &mut FieldErrors) {
    let scopes: BTreeSet<_> = spec.scopes.iter().map(String::as_str).collect();
    for (is_broken, rule) in [
        (scopes.iter().any(|scope| resources_of(scope).is_none()), "unsupported scope"),
        (has_misfit(&scopes, &spec.hard), "unsupported scope applied to resource"),
        (has_conflict(&scopes), "conflicting scopes"),
    ] {
        if is_broken {
            errors.invalid(SCOPES, &spec.scopes, rule);
        }
    }
}

fn scope_selector(spec: &ResourceQuotaSpec, selector: &ScopeSelector, errors: &mut FieldErrors) {
    selector.match_expressions.iter().for_each(|expression| scope_expression(expression, errors));
    let scopes: BTreeSet<_> = selector.match_expressions.iter().map(|expression| &*expression.scope_name).collect();
    if has_misfit(&scopes, &spec.hard) {
        errors.invalid(EXPRESSIONS, selector, "unsupported scope applied to resource");
    }
    if has_conflict(&scopes) {
        errors.invalid(EXPRESSIONS, &spec.scopes, "conflicting scopes");
    }
}

/// As upstream, the faults do not say which expression has them.
fn scope_expression(expression: &ScopedResourceSelectorRequirement, errors: &mut FieldErrors) {
    let ScopedResourceSelectorRequirement { scope_name, operator, values } = expression;
    if resources_of(scope_name).is_none() {
        errors.invalid(EXPRESSIONS.child("scopeName"), scope_name, "unsupported scope");
    } else if !matches!(scope_name.as_str(), "PriorityClass" | "VolumeAttributesClass") && operator != "Exists" {
        let detail = "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, \
                      ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, \
                      ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity";
        errors.invalid(EXPRESSIONS.child("operator"), operator, detail);
    }
    let path = EXPRESSIONS.child("values");
    match (operator.as_str(), values.is_empty()) {
        ("In" | "NotIn", false) | ("Exists" | "DoesNotExist", true) => {}
        ("In" | "NotIn", true) => {
            errors.required(path, "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector");
        }
        ("Exists" | "DoesNotExist", false) => {
            let detail = "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector";
            errors.invalid(path, values, detail);
        }
        _ => errors.invalid(EXPRESSIONS.child("operator"), operator, "not a valid selector operator"),
    }
}

fn usage(quota: &ResourceQuota, of_limits: bool) -> String {
    let chosen = quota.status.hard.iter().filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let used = |name| quota.status.used.get(name).cloned().unwrap_or_default();
    chosen.map(|(name, hard)| format!("{name}: {}/{hard}", used(name))).collect::<Vec<_>>().join(", ")
}

//! The names and amounts of compute resources.

use std::collections::BTreeMap;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::Quantity;
use keelson_apimachinery::names;

/// Amounts by the name of the resource.
pub(crate) type ResourceList = BTreeMap<String, Quantity>;

/// A check of a resource's name.
pub(crate) type NameCheck = fn(FieldPath<'_>, &str, &mut FieldErrors);

const HUGE_PAGES: &str = "hugepages-";
const OF_CONTAINERS: &[&str] = &["cpu", "memory", "ephemeral-storage"];
const OBJECT_COUNTS: &[&str] = &[
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

pub(crate) fn is_huge_pages(name: &str) -> bool {
    name.starts_with(HUGE_PAGES)
}

pub(crate) fn is_cpu_or_memory(name: &str) -> bool {
    matches!(name, "cpu" | "memory")
}

fn is_of_containers(name: &str) -> bool {
    OF_CONTAINERS.contains(&name) || is_huge_pages(name)
}

/// Whether a quota may name this resource without a domain.
pub(crate) fn is_standard_quota(name: &str) -> bool {
    is_of_containers(name)
        || OBJECT_COUNTS.contains(&name)
        || name.strip_prefix("requests.").is_some_and(|name| name == "storage" || is_of_containers(name))
        || name.strip_prefix("limits.").is_some_and(|name| OF_CONTAINERS.contains(&name))
}

/// Whether this resource may be named without a domain.
pub(crate) fn is_standard(name: &str) -> bool {
    name == "storage" || is_standard_quota(name)
}

/// Whether Kubernetes itself defines this resource.
pub(crate) fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Whether this is a third party's resource, with a name that leaves room for a quota's `requests.` before it.
pub(crate) fn is_extended(name: &str) -> bool {
    const PREFIX: &str = "requests.";
    !is_native(name)
        && !name.starts_with(PREFIX)
        && name.find('/').is_some_and(|domain| PREFIX.len() + domain <= names::MAX_SUBDOMAIN_LENGTH)
        && names::qualified_name(name).is_empty()
}

/// Whether a request may be lower than its limit.
pub(crate) fn allows_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

/// A standard name, or one with a domain.
pub(crate) fn name(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) {
    let messages = names::qualified_name(name);
    if messages.is_empty() && !name.contains('/') && !is_standard(name) {
        errors.invalid(path, name, "must be a standard resource type or fully qualified");
    }
    errors.check(path, name, messages);
}

/// The name of something that a container can use.
pub(crate) fn container_name(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    name(path, value, errors);
    if !value.contains('/') && !is_of_containers(value) {
        errors.invalid(path, value, "must be a standard resource for containers");
    } else if !is_native(value) && !is_extended(value) {
        errors.invalid(path, value, "doesn't follow extended resource name standard");
    }
}

pub(crate) fn non_negative(path: FieldPath<'_>, amount: &Quantity, errors: &mut FieldErrors) {
    if amount.sign() < 0 {
        errors.invalid(path, amount, "must be greater than or equal to 0");
    }
}

pub(crate) fn positive(path: FieldPath<'_>, amount: &Quantity, errors: &mut FieldErrors) {
    if amount.sign() <= 0 {
        errors.invalid(path, amount, "must be greater than zero");
    }
}

/// An amount of the resource `name`: not negative, and whole if the resource is counted.
pub(crate) fn quantity(path: FieldPath<'_>, name: &str, amount: &Quantity, errors: &mut FieldErrors) {
    non_negative(path, amount, errors);
    if !amount.is_whole() && (OBJECT_COUNTS.contains(&name) || is_extended(name)) {
        errors.invalid(path, amount, "must be an integer");
    }
}

/// The overhead of running a pod.
pub(crate) fn overhead(path: FieldPath<'_>, overhead: &ResourceList, errors: &mut FieldErrors) {
    limits_and_requests(path, overhead, &ResourceList::new(), container_name, errors);
}

/// The `limits` and `requests` under `path`, each by itself and against the other.
pub(crate) fn limits_and_requests(
    path: FieldPath<'_>,
    limits: &ResourceList,
    requests: &ResourceList,
    check_name: NameCheck,
    errors: &mut FieldErrors,
) {
    let (limits_path, requests_path) = (path.child("limits"), path.child("requests"));
    for (name, limit) in limits {
        entry(limits_path.key(name), name, limit, check_name, errors);
    }
    for (name, request) in requests {
        entry(requests_path.key(name), name, request, check_name, errors);
        match limits.get(name) {
            Some(limit) if request != limit && !allows_overcommit(name) => {
                errors.invalid(requests_path, request, format_args!("must be equal to {name} limit of {limit}"));
            }
            Some(limit) if request > limit => {
                let rule = format_args!("must be less than or equal to {name} limit of {limit}");
                errors.invalid(requests_path, request, rule);
            }
            None if !allows_overcommit(name) => {
                errors.required(limits_path, "Limit must be set for non overcommitable resources");
            }
            _ => {}
        }
    }
    let names = || limits.keys().chain(requests.keys()).map(String::as_str);
    if names().any(is_huge_pages) && !names().any(is_cpu_or_memory) {
        errors.forbidden(path, "HugePages require cpu or memory");
    }
}

fn entry(path: FieldPath<'_>, name: &str, amount: &Quantity, check_name: NameCheck, errors: &mut FieldErrors) {
    check_name(path, name, errors);
    quantity(path, name, amount, errors);
    if let Some(size) = name.strip_prefix(HUGE_PAGES) {
        let size = size.parse::<Quantity>().ok().filter(|size| size.sign() > 0 && size.is_whole());
        if size.is_none_or(|size| amount.value() % size.value() != 0) {
            errors.invalid(path, amount, format_args!("{amount} is not positive integer multiple of {name}"));
        }
    }
}

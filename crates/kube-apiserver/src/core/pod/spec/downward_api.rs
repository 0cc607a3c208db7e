//! References to a pod's own fields and resources.

use keelson_api::core::v1::{ObjectFieldSelector, ResourceFieldSelector};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use crate::checks::fields::FieldChecks;
use crate::checks::resources::is_huge_pages;

/// Where the value ends up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Environment,
    Volume,
}

const IN_VOLUMES: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
const IN_ENVIRONMENT: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
/// Fields that are known, and offered nowhere.
const WITHHELD: &[&str] = &["spec.restartPolicy", "spec.schedulerName", "status.phase"];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];

pub(super) fn field(path: FieldPath<'_>, selector: &ObjectFieldSelector, place: Place, errors: &mut FieldErrors) {
    let (at, wanted) = (path.child("fieldPath"), selector.field_path.as_str());
    if !errors.non_empty(at, wanted) {
        return;
    }
    let mut unknown = |why: &str, what: &str| {
        errors.invalid(at, wanted, format_args!("error converting fieldPath: {why}: {what}"));
    };
    if selector.api_version != "v1" {
        return unknown("unsupported pod version", &selector.api_version);
    }
    let subscripted = wanted.strip_suffix("']").and_then(|rest| rest.split_once("['"));
    let name = if wanted == "spec.host" { "spec.nodeName" } else { wanted };
    match subscripted.filter(|(map, _)| !map.is_empty()) {
        Some(("metadata.labels", key)) => errors.format(path, key, names::qualified_name),
        Some(("metadata.annotations", key)) => errors.format(path, &key.to_lowercase(), names::qualified_name),
        Some(_) => unknown("field label does not support subscript", wanted),
        None if [IN_VOLUMES, IN_ENVIRONMENT, WITHHELD].iter().any(|known| known.contains(&name)) => {
            errors.one_of(at, name, if place == Place::Volume { IN_VOLUMES } else { IN_ENVIRONMENT });
        }
        None => unknown("field label not supported", wanted),
    }
}

pub(super) fn resource(path: FieldPath<'_>, selector: &ResourceFieldSelector, place: Place, errors: &mut FieldErrors) {
    const BYTES: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];
    let ResourceFieldSelector { container_name, resource, divisor } = selector;
    let name = resource.strip_prefix("limits.").or_else(|| resource.strip_prefix("requests.")).unwrap_or_default();
    if place == Place::Volume && container_name.is_empty() {
        errors.required(path.child("containerName"), "");
    } else if !is_huge_pages(name) {
        errors.required_one_of(path.child("resource"), resource, RESOURCES);
    }
    let (divisors, joint, noun) = match name {
        "cpu" => (&["1m", "1"][..], " and ", "cpu"),
        "memory" => (BYTES, ", ", "memory"),
        "ephemeral-storage" => (BYTES, ", ", "local ephemeral storage"),
        _ if is_huge_pages(name) => (BYTES, ", ", "hugepages"),
        _ => return,
    };
    if !divisor.is_zero() && !divisors.contains(&divisor.to_string().as_str()) {
        let rule = format!("only divisor's values {} are supported with the {noun} resource", divisors.join(joint));
        errors.invalid(path.child("divisor"), resource, rule);
    }
}

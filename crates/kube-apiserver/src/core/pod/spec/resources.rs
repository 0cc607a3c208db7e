//! The compute resources and resource claims of containers and of the whole pod.

use keelson_api::core::v1::{PodResourceClaim, PodSpec, ResourceClaim, ResourceRequirements};
use keelson_apimachinery::field::{ErrorType, FieldError, FieldErrors, FieldPath};
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::names;

use super::{Surroundings, is_windows};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::resources::{self, is_cpu_or_memory, is_huge_pages};
use crate::core::pod::annotations::MIRROR;

/// Checks the claims that the pod declares, and returns their names.
pub(super) fn pod_claims<'a>(
    path: FieldPath<'_>,
    claims: &'a [PodResourceClaim],
    pod: Option<&ObjectMeta>,
    errors: &mut FieldErrors,
) -> Seen<&'a str> {
    if !claims.is_empty() && pod.is_some_and(|pod| pod.annotations.contains_key(MIRROR)) {
        errors.forbidden(FieldPath::root(""), "static pods do not support resource claims");
        return claims.iter().map(|claim| claim.name.as_str()).collect();
    }
    let mut declared = Seen::new();
    each(path, claims, |path, claim| {
        if !claim.name.is_empty() && !declared.insert(claim.name.as_str()) {
            errors.duplicate(path.child("name"), &claim.name);
        } else {
            errors.required_format(path.child("name"), &claim.name, names::dns1123_label);
        }
        let (by_name, by_template) = (&claim.resource_claim_name, &claim.resource_claim_template_name);
        match (by_name, by_template) {
            (Some(_), Some(_)) => {
                let rule = "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified";
                errors.invalid(path, claim, rule);
            }
            (None, None) => {
                errors.invalid(path, claim, "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`");
            }
            _ => {}
        }
        for (field, name) in [("resourceClaimName", by_name), ("resourceClaimTemplateName", by_template)] {
            if let Some(name) = name {
                errors.format(path.child(field), name, names::dns1123_subdomain);
            }
        }
    });
    declared
}

pub(super) fn of_container(
    path: FieldPath<'_>,
    wanted: &ResourceRequirements,
    pod: &Surroundings<'_>,
    errors: &mut FieldErrors,
) {
    resources::limits_and_requests(path, &wanted.limits, &wanted.requests, resources::container_name, errors);
    used_claims(path.child("claims"), &wanted.claims, pod, errors);
}

/// Each claim is used whole and once, or by distinct requests.
fn used_claims(path: FieldPath<'_>, claims: &[ResourceClaim], pod: &Surroundings<'_>, errors: &mut FieldErrors) {
    let (mut used, mut uses) = (Seen::new(), Seen::new());
    each(path, claims, |path, ResourceClaim { name, request }| {
        let (name, request) = (name.as_str(), request.as_str());
        if !errors.non_empty(path, name) {
            return;
        }
        let is_first_use = used.insert(name);
        if uses.contains(&(name, "")) {
            errors.duplicate(path, name);
        } else {
            errors.optional_format(path.child("request"), request, names::dns1123_label);
            if !uses.insert((name, request)) {
                errors.duplicate(path, format!("{name}/{request}"));
            } else if request.is_empty() && !is_first_use {
                errors.duplicate(path, name);
            }
        }
        // Each fault repeats the declared names, which may be of any length.
        if !pod.claims.contains(&name) && !errors.is_full() {
            errors.push(FieldError::new(ErrorType::NotFound, path, declared_claims(pod.spec)).with_value(name));
        }
    });
}

fn declared_claims(spec: &PodSpec) -> String {
    const RULE: &str = "must be one of the names in pod.spec.resourceClaims";
    const MAX_SHOWN: usize = 32;
    let shown = spec.resource_claims.iter().take(MAX_SHOWN).map(|claim| claim.name.as_str());
    let mut names: Vec<_> = shown.filter(|name| !name.is_empty()).collect();
    names.sort_unstable();
    names.dedup();
    if names.is_empty() { format!("{RULE} which is empty") } else { format!("{RULE}: {}", names.join(", ")) }
}

pub(super) fn of_pod(path: FieldPath<'_>, pod: &Surroundings<'_>, errors: &mut FieldErrors) {
    let Some(whole) = &pod.spec.resources else { return };
    if is_windows(pod.spec) {
        return errors.forbidden(path, "may not be set for a windows pod");
    }
    if !whole.claims.is_empty() {
        errors.forbidden(path.child("claims"), "claims may not be set for Resources at pod-level");
    }
    resources::limits_and_requests(path, &whole.limits, &whole.requests, pod_resource_name, errors);
    used_claims(path.child("claims"), &whole.claims, pod, errors);
    containers_fit(path, whole, pod.spec, errors);
}

fn pod_resource_name(path: FieldPath<'_>, name: &str, errors: &mut FieldErrors) {
    let faults_before = errors.len();
    resources::name(path, name, errors);
    if errors.len() == faults_before && !is_cpu_or_memory(name) && !is_huge_pages(name) {
        errors.not_supported(path, name, &["cpu", "hugepages-", "memory"]);
    }
}

fn containers_fit(path: FieldPath<'_>, whole: &ResourceRequirements, spec: &PodSpec, errors: &mut FieldErrors) {
    let mut huge_page_limits = spec.container_limits();
    huge_page_limits.retain(|name, _| is_huge_pages(name));
    for (field, totals, available) in
        [("requests", spec.container_requests(), &whole.requests), ("limits", huge_page_limits, &whole.limits)]
    {
        for (name, total) in &totals {
            if let Some(amount) = available.get(name).filter(|amount| *amount < total) {
                let rule = format_args!("must be greater than or equal to aggregate container {field} of {total}");
                errors.invalid(path.child(field).key(name), amount, rule);
            }
        }
    }
    each(path.child("containers"), &spec.containers, |path, container| {
        for (name, limit) in &container.resources.limits {
            if let Some(most) = whole.limits.get(name).filter(|most| *most < limit) {
                let rule = format_args!("must be less than or equal to pod limits of {most}");
                errors.invalid(path.key(name).child("limits"), limit, rule);
            }
        }
    });
}

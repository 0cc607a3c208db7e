//! What a claim asks for, as both ResourceClaim and ResourceClaimTemplate hold it.

use std::collections::HashSet;

use keelson_api::resource::v1::{DeviceClaim, DeviceConstraint, DeviceRequest, DeviceSelector, DeviceToleration};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::common::{MAX_ITEMS, Origin, attribute_name, configuration, list, selectors, unique};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;

const MAX_SUBREQUESTS: usize = 8;

/// Drops the fields of consumable capacity, whose feature gate is off.
pub(super) fn drop_disabled(claim: &mut DeviceClaim) {
    for request in &mut claim.requests {
        request.exactly.iter_mut().for_each(|exactly| exactly.capacity = None);
        request.first_available.iter_mut().for_each(|choice| choice.capacity = None);
    }
}

/// The requests of a claim and their subrequests, for checking references to them.
pub(super) struct RequestNames<'a>(HashSet<(&'a str, Option<&'a str>)>);

impl<'a> RequestNames<'a> {
    pub(super) fn of(claim: &'a DeviceClaim) -> Self {
        let mut names = HashSet::new();
        for request in &claim.requests {
            names.insert((request.name.as_str(), None));
            names.extend(request.first_available.iter().map(|choice| (&*request.name, Some(&*choice.name))));
        }
        Self(names)
    }

    /// Checks a reference of the form `request` or `request/subrequest`.
    pub(super) fn check(&self, path: FieldPath<'_>, reference: &str, errors: &mut FieldErrors) {
        if reference.matches('/').count() <= 1 {
            reference.split('/').for_each(|part| errors.format(path, part, names::dns1123_label));
        }
        let name = reference.split_once('/').map_or((reference, None), |(request, choice)| (request, Some(choice)));
        if !self.0.contains(&name) {
            let rule =
                "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'";
            errors.invalid(path, reference, rule);
        }
    }

    pub(super) fn check_all(&self, path: FieldPath<'_>, references: &[String], errors: &mut FieldErrors) {
        list(path, references, MAX_ITEMS, errors, |path, reference, errors| self.check(path, reference, errors));
        unique(path, None, references, errors);
    }
}

pub(super) fn validate(path: FieldPath<'_>, claim: &DeviceClaim, origin: Origin, errors: &mut FieldErrors) {
    let requests = path.child("requests");
    list(requests, &claim.requests, MAX_ITEMS, errors, |path, item, errors| request(path, item, origin, errors));
    unique(requests, Some("name"), claim.requests.iter().map(|request| &request.name), errors);

    let names = RequestNames::of(claim);
    list(path.child("constraints"), &claim.constraints, MAX_ITEMS, errors, |path, item, errors| {
        names.check_all(path.child("requests"), &item.requests, errors);
        constrained_attribute(path, item, errors);
    });
    list(path.child("config"), &claim.config, MAX_ITEMS, errors, |path, item, errors| {
        names.check_all(path.child("requests"), &item.requests, errors);
        configuration(path, &item.device_configuration, origin, errors);
    });
}

fn request(path: FieldPath<'_>, request: &DeviceRequest, origin: Origin, errors: &mut FieldErrors) {
    const RULE: &str = "exactly one of `exactly` or `firstAvailable` is required";
    errors.format(path.child("name"), &request.name, names::dns1123_label);

    let choices = path.child("firstAvailable");
    list(choices, &request.first_available, MAX_SUBREQUESTS, errors, |path, choice, errors| {
        errors.format(path.child("name"), &choice.name, names::dns1123_label);
        devices(path, &choice.device_class_name, &choice.selectors, origin, errors);
        amount(path, &choice.allocation_mode, choice.count, errors);
        tolerations(path, &choice.tolerations, errors);
    });
    unique(choices, Some("name"), request.first_available.iter().map(|choice| &choice.name), errors);

    if let Some(exactly) = &request.exactly {
        let path = path.child("exactly");
        devices(path, &exactly.device_class_name, &exactly.selectors, origin, errors);
        amount(path, &exactly.allocation_mode, exactly.count, errors);
        tolerations(path, &exactly.tolerations, errors);
    }
    match (request.exactly.is_some(), request.first_available.is_empty()) {
        (false, true) => errors.required(path, RULE),
        (true, false) => errors.invalid(path, (), format_args!("{RULE}, but multiple fields are set")),
        _ => {}
    }
}

fn devices(path: FieldPath<'_>, class: &str, wanted: &[DeviceSelector], origin: Origin, errors: &mut FieldErrors) {
    errors.required_format(path.child("deviceClassName"), class, names::dns1123_subdomain);
    selectors(path.child("selectors"), wanted, origin, errors);
}

fn amount(path: FieldPath<'_>, mode: &str, count: i64, errors: &mut FieldErrors) {
    match mode {
        "ExactCount" => errors.positive(path.child("count"), count),
        "All" if count != 0 => {
            errors.invalid(path.child("count"), count, "must not be specified when allocationMode is 'All'");
        }
        _ => errors.one_of(path.child("allocationMode"), mode, &["All", "ExactCount"]),
    }
}

fn tolerations(path: FieldPath<'_>, tolerations: &[DeviceToleration], errors: &mut FieldErrors) {
    each(path.child("tolerations"), tolerations, |path, toleration| {
        errors.optional_format(path.child("key"), &toleration.key, names::qualified_name);
        match toleration.operator.as_str() {
            "Equal" => errors.format(path.child("value"), &toleration.value, names::label_value),
            "Exists" if !toleration.value.is_empty() => {
                errors.invalid(path.child("value"), &toleration.value, "must be empty for operator `Exists`");
            }
            operator => errors.required_one_of(path.child("operator"), operator, &["Equal", "Exists"]),
        }
        if !toleration.effect.is_empty() {
            errors.one_of(path.child("effect"), &toleration.effect, &["NoExecute", "NoSchedule"]);
        }
    });
}

fn constrained_attribute(path: FieldPath<'_>, constraint: &DeviceConstraint, errors: &mut FieldErrors) {
    let (path, name) = match (&constraint.match_attribute, &constraint.distinct_attribute) {
        (Some(name), _) => (path.child("matchAttribute"), name),
        (None, Some(name)) => (path.child("distinctAttribute"), name),
        (None, None) => return errors.required(path.child("matchAttribute"), ""),
    };
    attribute_name(path, name, errors);
    if !name.is_empty() && !name.contains('/') {
        errors.invalid(path, name, "must include a domain");
    }
}

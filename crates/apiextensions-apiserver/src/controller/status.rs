//! The status that a definition should have.

use keelson_api::apiextensions::v1::{CustomResourceDefinition, CustomResourceDefinitionStatus as Status};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::Time;

use super::naming::Claims;
use crate::definition::conditions::{self, Condition, ESTABLISHED, NAMES_ACCEPTED, NON_STRUCTURAL};
use crate::definition::{approval, has_invalid_ca_bundle, structural_violations};

/// The status of `definition`, given the names that the rest of its group holds.
pub(super) fn desired(definition: &CustomResourceDefinition, claims: &Claims<'_>, now: Time) -> Status {
    let mut status = definition.status.clone();
    if let Some(approval) = approval::condition(definition) {
        conditions::set(&mut status, approval, now);
    }
    let names = claims.grant(&definition.spec.names, &mut status.accepted_names);
    conditions::set(&mut status, names, now);
    // Once established, a definition stays so: its objects must remain reachable.
    if !conditions::holds(&status, ESTABLISHED) {
        let established = establishment(definition, &status);
        conditions::set(&mut status, established, now);
    }
    match non_structural(definition) {
        Some(condition) => conditions::set(&mut status, condition, now),
        None => status.conditions.retain(|condition| condition.type_ != NON_STRUCTURAL),
    }
    status
}

fn establishment(definition: &CustomResourceDefinition, status: &Status) -> Condition {
    if !conditions::holds(status, NAMES_ACCEPTED) {
        conditions::new(ESTABLISHED, false, "NotAccepted", "not all names are accepted")
    } else if has_invalid_ca_bundle(&definition.spec) {
        conditions::new(ESTABLISHED, false, "InvalidCABundle", "The conversion webhook CABundle is invalid")
    } else {
        conditions::new(ESTABLISHED, true, "InitialNamesAccepted", "the initial names have been accepted")
    }
}

/// Only a definition from before `apiextensions.k8s.io/v1` can preserve all unknown fields, and so lack a structure.
fn non_structural(definition: &CustomResourceDefinition) -> Option<Condition> {
    definition.spec.preserve_unknown_fields.then(|| {
        let mut violations = FieldErrors::new();
        violations.invalid(FieldPath::root("spec.preserveUnknownFields"), true, "must be false");
        violations.extend(structural_violations(&definition.spec));
        conditions::new(NON_STRUCTURAL, true, "Violations", violations.to_string())
    })
}

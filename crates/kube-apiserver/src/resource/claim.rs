//! ResourceClaim.

use keelson_api::resource::v1::ResourceClaim;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::ResetFields;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use super::admin_access::ClaimGuard;
use super::common::Origin;
use super::{claim_status, requests};
use crate::checks::metadata::keep_metadata;

pub(super) fn resource() -> Resource {
    let table = Table::named().text("State", "Whether it is allocated and in use.", state).age();
    Resource::stored_under_alias("resourceclaims", super::STORED_AS, Main)
        .name_rule_on_update()
        .subresource("status", Status)
        .hooks(ClaimGuard)
        .table(table)
}

struct Main;

impl Strategy for Main {
    type Object = ResourceClaim;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut ResourceClaim, _: &Context) {
        new.status = Default::default();
        requests::drop_disabled(&mut new.spec.devices);
    }

    fn prepare_update(&self, new: &mut ResourceClaim, old: &ResourceClaim, _: &Context) {
        new.status.clone_from(&old.status);
        requests::drop_disabled(&mut new.spec.devices);
    }

    fn validate(&self, new: &ResourceClaim, old: Option<&ResourceClaim>, _: &Context, errors: &mut FieldErrors) {
        let (path, old) = (FieldPath::root("spec"), old.map(|old| &old.spec));
        requests::validate(path.child("devices"), &new.spec.devices, Origin::of(&new.spec, old), errors);
        errors.unchanged(path, &new.spec, old.unwrap_or(&new.spec));
    }
}

struct Status;

impl Strategy for Status {
    type Object = ResourceClaim;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut ResourceClaim, old: &ResourceClaim, _: &Context) {
        new.spec.clone_from(&old.spec);
        keep_metadata(&mut new.metadata, &old.metadata);
        claim_status::prepare(&mut new.status, &old.status);
    }

    fn validate(&self, new: &ResourceClaim, old: Option<&ResourceClaim>, _: &Context, errors: &mut FieldErrors) {
        claim_status::validate(new, old.unwrap_or(new), errors);
    }
}

fn state(claim: &ResourceClaim) -> String {
    let (is_deleted, is_allocated) = (claim.metadata.deletion_timestamp.is_some(), claim.status.allocation.is_some());
    let states = [
        ("deleted", is_deleted),
        ("pending", !is_deleted && !is_allocated),
        ("allocated", is_allocated),
        ("reserved", is_allocated && !claim.status.reserved_for.is_empty()),
    ];
    states.into_iter().filter_map(|(state, holds)| holds.then_some(state)).collect::<Vec<_>>().join(",")
}

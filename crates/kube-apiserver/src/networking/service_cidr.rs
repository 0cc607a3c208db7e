//! ServiceCIDRs: the ranges from which services get their addresses.

use keelson_api::networking::v1::ServiceCIDR;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;
use crate::checks::network::family_of_range;

const CIDRS: FieldPath<'static> = FieldPath::root("spec.cidrs");

pub(super) fn resource() -> Resource {
    let ranges = |ranges: &ServiceCIDR| ranges.spec.cidrs.join(",");
    Resource::new("servicecidrs", Main)
        .cluster_scoped()
        .subresource("status", Status)
        .table(Table::named().text("CIDRs", "Its range of each family.", ranges).age())
}

/// As upstream, this stores the status that it is given.
struct Main;

impl Strategy for Main {
    type Object = ServiceCIDR;

    fn validate(&self, new: &ServiceCIDR, old: Option<&ServiceCIDR>, _: &Context, errors: &mut FieldErrors) {
        match old {
            None => ranges(&new.spec.cidrs, errors),
            Some(old) => change(&new.spec.cidrs, &old.spec.cidrs, errors),
        }
    }
}

fn ranges(ranges: &[String], errors: &mut FieldErrors) {
    match ranges.len() {
        0 => errors.required(CIDRS, "at least one CIDR required"),
        1 | 2 => each(CIDRS, ranges, |path, range| errors.format(path, range, names::cidr)),
        _ => errors.invalid(CIDRS, ranges, "may only hold up to 2 values"),
    }
    if let [first, second] = ranges
        && family_of_range(first).is_some_and(|family| family_of_range(second) == Some(family))
    {
        let detail = "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64";
        errors.invalid(CIDRS, ranges, detail);
    }
}

/// The only change allowed is to add the second family.
fn change(new: &[String], old: &[String], errors: &mut FieldErrors) {
    if new.len() != old.len() && (old.len(), new.len()) != (1, 2) {
        return errors.invalid(CIDRS, new, "field is immutable");
    }
    for (index, (new, old)) in new.iter().zip(old).enumerate() {
        errors.unchanged(CIDRS.index(index), new, old);
    }
    if new.len() > old.len() {
        ranges(new, errors);
    }
}

/// As upstream, its caller comes to own whatever it changes, even the fields that are put back.
struct Status;

impl Strategy for Status {
    type Object = ServiceCIDR;

    fn prepare_update(&self, new: &mut ServiceCIDR, old: &ServiceCIDR, _: &Context) {
        new.spec.clone_from(&old.spec);
        let (new, old) = (&mut new.metadata, &old.metadata);
        new.labels.clone_from(&old.labels);
        new.annotations.clone_from(&old.annotations);
        new.finalizers.clone_from(&old.finalizers);
        new.owner_references.clone_from(&old.owner_references);
    }

    /// Upstream takes any status.
    fn validate(&self, _: &ServiceCIDR, _: Option<&ServiceCIDR>, _: &Context, _: &mut FieldErrors) {}
}

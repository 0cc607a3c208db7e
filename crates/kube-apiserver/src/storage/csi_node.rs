//! CSINode.

use keelson_api::storage::v1::{CSINode, CSINodeDriver};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use std::collections::HashMap;

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::volume_sources::csi_driver_name;

const MAX_NODE_ID_BYTES: usize = 256;

pub(super) fn resource() -> Resource {
    let table = Table::<CSINode>::named()
        .typed("Drivers", "integer", "How many drivers it has.", |node| drivers_of(node).len().into())
        .age();
    Resource::new("csinodes", Main)
        .name_rule_on_update()
        .cluster_scoped()
        .versioned_updates()
        .returns_deleted()
        .table(table)
}

fn drivers_of(node: &CSINode) -> &[CSINodeDriver] {
    node.spec.drivers.as_deref().unwrap_or_default()
}

struct Main;

impl Strategy for Main {
    type Object = CSINode;

    fn validate(&self, new: &CSINode, old: Option<&CSINode>, _: &Context, errors: &mut FieldErrors) {
        let drivers = FieldPath::root("spec.drivers");
        let stored: HashMap<_, _> = old.iter().flat_map(|old| drivers_of(old)).map(|it| (&it.name, it)).collect();
        let mut names = Seen::new();
        each(drivers, drivers_of(new), |path, item| {
            driver(path, item, errors);
            if !names.insert(&item.name) {
                errors.duplicate(path.child("name"), &item.name);
            }
            stored.get(&item.name).into_iter().for_each(|stored| errors.unchanged(drivers, item, stored));
        });
    }
}

fn driver(path: FieldPath<'_>, driver: &CSINodeDriver, errors: &mut FieldErrors) {
    csi_driver_name(path.child("name"), &driver.name, errors);
    if errors.non_empty(path.child("nodeID"), &driver.node_id) && driver.node_id.len() > MAX_NODE_ID_BYTES {
        errors.invalid(
            path.child("nodeID"),
            &driver.node_id,
            format_args!("must be {MAX_NODE_ID_BYTES} characters or less"),
        );
    }
    errors.all_non_negative(path, &[("allocatable.count", driver.allocatable.as_ref().and_then(|it| it.count))]);
    let mut keys = Seen::new();
    for key in &driver.topology_keys {
        errors.non_empty(path, key);
        if !keys.insert(key) {
            errors.duplicate(path, key);
        }
        errors.format(path, key, names::qualified_name);
    }
}

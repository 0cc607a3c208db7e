//! The group `flowcontrol.apiserver.k8s.io`: the configuration of priority and fairness.

mod built_in;
mod dangling;
mod flow_schema;
mod priority_level;
mod schema_rules;
mod upkeep;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apiserver::Server;

use crate::checks::lists::Seen;

pub(crate) fn install(server: &Server) {
    server.install(flow_schema::resource());
    server.install(priority_level::resource());
    let (environment, client) = (server.environment(), server.environment().client());
    environment.on_start("priority-and-fairness-config-producer", upkeep::ensure_all(client.clone()));
    environment.spawn(upkeep::run(client.clone()));
    environment.spawn(dangling::run(client.clone()));
}

/// A write of the status changes nothing in the metadata but who owns what.
fn keep_all_metadata(new: &mut ObjectMeta, old: &ObjectMeta) {
    *new = ObjectMeta { managed_fields: std::mem::take(&mut new.managed_fields), ..old.clone() };
}

fn condition_types<'a>(types: impl Iterator<Item = &'a String>, errors: &mut FieldErrors) {
    let (path, mut seen) = (FieldPath::root("status.conditions"), Seen::new());
    for (index, type_) in types.enumerate() {
        if !seen.insert(type_) {
            errors.duplicate(path.index(index).child("type"), type_);
        }
        errors.non_empty(path.index(index).child("type"), type_);
    }
}

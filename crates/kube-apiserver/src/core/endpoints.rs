//! Endpoints.

use keelson_api::core::v1::{EndpointAddress, EndpointSubset, Endpoints};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::cells;
use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;
use crate::checks::network;

const SUBSETS: FieldPath<'static> = FieldPath::root("subsets");

pub(super) fn resource() -> Resource {
    Resource::new("endpoints", Main)
        .name_rule_on_update()
        .short_names(&["ep"])
        .stored_in("services/endpoints")
        .create_on_update()
        .deprecated("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice")
        .table(Table::named().text("Endpoints", "The first few ready addresses, with their ports.", targets).age())
}

struct Main;

impl Strategy for Main {
    type Object = Endpoints;

    fn validate(&self, new: &Endpoints, old: Option<&Endpoints>, _: &Context, errors: &mut FieldErrors) {
        if old.is_none_or(|old| old.subsets != new.subsets) {
            each(SUBSETS, &new.subsets, |path, entry| subset(path, entry, errors));
        }
    }

    fn warn(&self, new: &Endpoints, _: Option<&Endpoints>, context: &Context) {
        // The controller copies addresses from pods, whose writers have been warned.
        if new.metadata.labels.get("endpoints.kubernetes.io/managed-by").is_some_and(|by| by == "endpoint-controller") {
            return;
        }
        each(SUBSETS, &new.subsets, |path, subset| {
            each_address(path, subset, |path, address| {
                context.warn_all(names::ip_warnings(path.child("ip"), &address.ip));
            });
        });
    }
}

fn each_address(path: FieldPath<'_>, subset: &EndpointSubset, mut visit: impl FnMut(FieldPath<'_>, &EndpointAddress)) {
    each(path.child("addresses"), &subset.addresses, &mut visit);
    each(path.child("notReadyAddresses"), &subset.not_ready_addresses, visit);
}

fn subset(path: FieldPath<'_>, subset: &EndpointSubset, errors: &mut FieldErrors) {
    if subset.addresses.is_empty() && subset.not_ready_addresses.is_empty() {
        errors.required(path, "must specify `addresses` or `notReadyAddresses`");
    }
    each_address(path, subset, |path, address| {
        errors.format(path.child("ip"), &address.ip, names::legacy_ip);
        errors.optional_format(path.child("hostname"), &address.hostname, names::dns1123_label);
        if let Some(node) = &address.node_name {
            errors.format(path.child("nodeName"), node, names::dns1123_subdomain);
        }
        network::endpoint_ip(path.child("ip"), &address.ip, errors);
    });
    each(path.child("ports"), &subset.ports, |path, port| {
        network::service_port_name(path.child("name"), &port.name, subset.ports.len(), errors);
        network::port_number(path.child("port"), port.port, errors);
        errors.required_one_of(path.child("protocol"), &port.protocol, network::PROTOCOLS);
        network::app_protocol(path, port.app_protocol.as_deref(), errors);
    });
}

fn targets(endpoints: &Endpoints) -> String {
    if endpoints.subsets.is_empty() {
        return "<none>".into();
    }
    let subsets = endpoints.subsets.iter().filter(|subset| !subset.addresses.is_empty());
    let total = subsets.clone().map(|subset| subset.addresses.len() * subset.ports.len().max(1)).sum();
    let targets = subsets.flat_map(|subset| {
        let ports = subset.ports.iter().map(|port| Some(port.port)).chain(subset.ports.is_empty().then_some(None));
        ports.flat_map(|port| {
            subset.addresses.iter().map(move |EndpointAddress { ip, .. }| match port {
                None => ip.clone(),
                Some(port) if ip.contains(':') => format!("[{ip}]:{port}"),
                Some(port) => format!("{ip}:{port}"),
            })
        })
    });
    cells::abridged(targets, total)
}

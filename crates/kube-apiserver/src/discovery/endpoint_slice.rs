//! EndpointSlices.

use keelson_api::discovery::v1::{Endpoint, EndpointPort, EndpointSlice};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};

use crate::cells;
use crate::checks::fields::{FieldChecks, Format};
use crate::checks::lists::{Seen, each};
use crate::checks::network::{self, IPV4, IPV6};

const FQDN: &str = "FQDN";
const ADDRESS_TYPE: FieldPath<'static> = FieldPath::root("addressType");
const ENDPOINTS: FieldPath<'static> = FieldPath::root("endpoints");
const MAX_ENDPOINTS: usize = 1000;
const MAX_ADDRESSES: usize = 100;
const MAX_PORTS: usize = 20_000;
const MAX_HINTS: usize = 8;
/// They copy addresses from objects whose writers have been warned.
const CONTROLLERS: [&str; 2] = ["endpointslice-controller.k8s.io", "endpointslicemirroring-controller.k8s.io"];

pub(super) fn resource() -> Resource {
    let table = Table::<EndpointSlice>::named()
        .text("AddressType", "The family of its addresses.", |slice| slice.address_type.clone())
        .text("Ports", "Its first few ports.", |slice| listed(ports_of(slice).iter().map(port_cell)))
        .text("Endpoints", "Its first few addresses.", |slice| {
            listed(endpoints_of(slice).iter().flat_map(|endpoint| &endpoint.addresses))
        })
        .age();
    Resource::new("endpointslices", Main).name_rule_on_update().table(table)
}

fn endpoints_of(slice: &EndpointSlice) -> &[Endpoint] {
    slice.endpoints.as_deref().unwrap_or_default()
}

fn ports_of(slice: &EndpointSlice) -> &[EndpointPort] {
    slice.ports.as_deref().unwrap_or_default()
}

fn listed<T: ToString>(items: impl Iterator<Item = T> + Clone) -> String {
    cells::or(&cells::abridged(items.clone(), items.count()), "<unset>")
}

fn port_cell(port: &EndpointPort) -> String {
    port.port.map_or_else(|| port.name.clone().unwrap_or_default(), |number| number.to_string())
}

struct Main;

impl Strategy for Main {
    type Object = EndpointSlice;

    fn prepare_create(&self, new: &mut EndpointSlice, _: &Context) {
        new.metadata.generation = 1;
        drop_topology(new);
    }

    fn prepare_update(&self, new: &mut EndpointSlice, old: &EndpointSlice, _: &Context) {
        let same_endpoints = endpoints_of(new) == endpoints_of(old);
        if !same_endpoints || ports_of(new) != ports_of(old) || new.metadata.labels != old.metadata.labels {
            new.metadata.generation += 1;
        }
        if !same_endpoints {
            drop_topology(new);
        }
    }

    fn validate(&self, new: &EndpointSlice, old: Option<&EndpointSlice>, _: &Context, errors: &mut FieldErrors) {
        errors.required_one_of(ADDRESS_TYPE, &new.address_type, &[FQDN, IPV4, IPV6]);
        ports(FieldPath::root("ports"), ports_of(new), errors);
        if old.is_none_or(|old| endpoints_of(old) != endpoints_of(new))
            && fits(ENDPOINTS, endpoints_of(new).len(), MAX_ENDPOINTS, errors)
        {
            each(ENDPOINTS, endpoints_of(new), |path, entry| endpoint(path, entry, &new.address_type, errors));
        }
        if let Some(old) = old {
            errors.unchanged(ADDRESS_TYPE, &new.address_type, &old.address_type);
        }
    }

    fn warn(&self, new: &EndpointSlice, old: Option<&EndpointSlice>, context: &Context) {
        if new.address_type == FQDN && old.is_none() {
            context.warn("spec.addressType: FQDN endpoints are deprecated");
        }
        let manager = new.metadata.labels.get("endpointslice.kubernetes.io/managed-by");
        if manager.is_none_or(|manager| !CONTROLLERS.contains(&manager.as_str())) {
            each(ENDPOINTS, endpoints_of(new), |path, endpoint| {
                each(path.child("addresses"), &endpoint.addresses, |path, address| {
                    context.warn_all(names::ip_warnings(path, address));
                });
            });
        }
    }
}

/// Only the beta version of the API could write it.
fn drop_topology(slice: &mut EndpointSlice) {
    slice.endpoints.iter_mut().flatten().for_each(|endpoint| endpoint.deprecated_topology.clear());
}

fn fits(path: FieldPath<'_>, count: usize, max: usize, errors: &mut FieldErrors) -> bool {
    if count > max {
        errors.too_many(path, count, max);
    }
    count <= max
}

fn ports(path: FieldPath<'_>, ports: &[EndpointPort], errors: &mut FieldErrors) {
    if !fits(path, ports.len(), MAX_PORTS, errors) {
        return;
    }
    let mut seen = Seen::new();
    each(path, ports, |path, port| {
        let name = port.name.as_deref().unwrap_or_default();
        errors.optional_format(path.child("name"), name, names::dns1123_label);
        if !seen.insert(name) {
            errors.duplicate(path.child("name"), name);
        }
        errors.optional_one_of(path.child("protocol"), port.protocol.as_deref(), network::PROTOCOLS);
        network::app_protocol(path, port.app_protocol.as_deref(), errors);
    });
}

fn endpoint(path: FieldPath<'_>, endpoint: &Endpoint, address_type: &str, errors: &mut FieldErrors) {
    addresses(path.child("addresses"), &endpoint.addresses, address_type, errors);
    if let Some(node) = &endpoint.node_name {
        errors.format(path.child("nodeName"), node, names::dns1123_subdomain);
    }
    if let Some(hostname) = &endpoint.hostname {
        errors.format(path.child("hostname"), hostname, names::dns1123_label);
    }
    if let Some(given) = &endpoint.hints {
        let zones: Vec<_> = given.for_zones.iter().map(|zone| zone.name.as_str()).collect();
        let nodes: Vec<_> = given.for_nodes.iter().map(|node| node.name.as_str()).collect();
        hints(path.child("hints.forZones"), &zones, names::label_value, errors);
        hints(path.child("hints.forNodes"), &nodes, names::dns1123_subdomain, errors);
    }
}

fn addresses(list: FieldPath<'_>, addresses: &[String], address_type: &str, errors: &mut FieldErrors) {
    if addresses.is_empty() {
        errors.required(list, "must contain at least 1 address");
    }
    fits(list, addresses.len(), MAX_ADDRESSES, errors);
    each(list, addresses, |path, address| {
        let faults = match address_type {
            IPV4 => names::legacy_ip(address),
            IPV6 => names::ip(address),
            FQDN => return names::fully_qualified_domain_name(path, address, errors),
            _ => return,
        };
        if !faults.is_empty() {
            return errors.check(path, address, faults);
        }
        if network::family_of(address) != Some(address_type) {
            errors.invalid(list, address, format_args!("must be an {address_type} address"));
        }
        network::endpoint_ip(path, address, errors);
    });
}

fn hints(path: FieldPath<'_>, places: &[&str], format: Format, errors: &mut FieldErrors) {
    if !fits(path, places.len(), MAX_HINTS, errors) {
        return;
    }
    let mut seen = Seen::new();
    each(path, places, |path, name| {
        if !seen.insert(name) {
            errors.duplicate(path.child("name"), name);
        }
        errors.format(path.child("name"), name, format);
    });
}

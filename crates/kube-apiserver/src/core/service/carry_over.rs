//! What an update of a service inherits from the stored one, and what it sheds. Clients replace a service without
//! repeating what was allocated for it, and change its type without clearing what the old type needed.

use std::collections::{HashMap, HashSet};

use keelson_api::core::v1::ServiceSpec;

use super::spec::{Needs, node_ports};

/// Fills the allocated values that `new` leaves out.
pub(super) fn keep_allocations(new: &mut ServiceSpec, old: &ServiceSpec) {
    if old.needs_cluster_ip() && new.needs_cluster_ip() {
        if new.cluster_ip.is_empty() {
            new.cluster_ip.clone_from(&old.cluster_ip);
        }
        if new.cluster_ips.is_empty() {
            new.cluster_ips.clone_from(&old.cluster_ips);
        }
    }
    if old.needs_node_ports() && new.needs_node_ports() {
        let named: HashSet<_> = node_ports(new).collect();
        let by_name: HashMap<_, _> = old.ports.iter().map(|port| (&port.name, port.node_port)).collect();
        for port in new.ports.iter_mut().filter(|port| port.node_port == 0) {
            port.node_port = by_name.get(&port.name).copied().filter(|kept| !named.contains(kept)).unwrap_or(0);
        }
    }
    if old.needs_health_check_port() && new.needs_health_check_port() && new.health_check_node_port == 0 {
        new.health_check_node_port = old.health_check_node_port;
    }
}

/// Makes `clusterIPs` follow `clusterIP`, for clients that know only the latter.
pub(super) fn follow_cluster_ip(new: &mut ServiceSpec, old: Option<&ServiceSpec>) {
    let only_singular_changed =
        old.is_some_and(|old| new.cluster_ip != old.cluster_ip && new.cluster_ips == old.cluster_ips);
    if only_singular_changed {
        new.cluster_ips.clear();
    }
    if new.cluster_ips.is_empty() && !new.cluster_ip.is_empty() {
        new.cluster_ips = match old {
            Some(old) if old.cluster_ip == new.cluster_ip => old.cluster_ips.clone(),
            _ => vec![new.cluster_ip.clone()],
        };
    }
}

/// Clears the fields that the new type has no use for. One that the client also changed is left for validation to refuse.
pub(super) fn shed_unneeded(new: &mut ServiceSpec, old: &ServiceSpec) {
    let dropped = |needs: fn(&ServiceSpec) -> bool| needs(old) && !needs(new);
    let cluster_ip = dropped(ServiceSpec::needs_cluster_ip);
    let ports = dropped(ServiceSpec::may_have_node_ports);
    let health_check = dropped(ServiceSpec::needs_health_check_port);
    let balancer = dropped(ServiceSpec::is_load_balancer);
    let external_traffic = dropped(ServiceSpec::is_externally_accessible);
    if cluster_ip {
        if (&new.cluster_ip, &new.cluster_ips) == (&old.cluster_ip, &old.cluster_ips) {
            new.cluster_ip.clear();
            new.cluster_ips.clear();
        }
        clear_if_unchanged(&mut new.ip_families, &old.ip_families);
        clear_if_unchanged(&mut new.ip_family_policy, &old.ip_family_policy);
    }
    if ports && node_ports(new).collect::<HashSet<_>>().is_subset(&node_ports(old).collect()) {
        new.ports.iter_mut().for_each(|port| port.node_port = 0);
    }
    if health_check {
        clear_if_unchanged(&mut new.health_check_node_port, &old.health_check_node_port);
    }
    if balancer {
        clear_if_unchanged(&mut new.allocate_load_balancer_node_ports, &old.allocate_load_balancer_node_ports);
        clear_if_unchanged(&mut new.load_balancer_class, &old.load_balancer_class);
    }
    if external_traffic {
        clear_if_unchanged(&mut new.external_traffic_policy, &old.external_traffic_policy);
    }
}

fn clear_if_unchanged<T: Default + PartialEq>(new: &mut T, old: &T) {
    if new == old {
        *new = T::default();
    }
}

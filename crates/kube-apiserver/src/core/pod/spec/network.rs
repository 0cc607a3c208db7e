//! Ports, DNS and host aliases.

use keelson_api::core::v1::{Container, ContainerPort, HostAlias, PodSpec};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

const MAX_NAMESERVERS: usize = 3;
const MAX_SEARCHES: usize = 32;
const MAX_SEARCH_LIST_LENGTH: usize = 2048;

pub(super) fn container_ports(path: FieldPath<'_>, ports: &[ContainerPort], errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(path, ports, |path, port| {
        if !port.name.is_empty() {
            let messages = names::port_name(&port.name);
            if messages.is_empty() && !seen.insert(&port.name) {
                errors.duplicate(path.child("name"), &port.name);
            }
            errors.check(path.child("name"), &port.name, messages);
        }
        match port.container_port {
            0 => errors.required(path.child("containerPort"), ""),
            number => errors.check(path.child("containerPort"), number, names::port_number(number)),
        }
        if port.host_port != 0 {
            errors.check(path.child("hostPort"), port.host_port, names::port_number(port.host_port));
        }
        errors.required_one_of(path.child("protocol"), &port.protocol, &["SCTP", "TCP", "UDP"]);
    });
}

/// Containers that run together cannot share a port of the host.
pub(super) fn distinct_host_ports(path: FieldPath<'_>, containers: &[Container], errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(path, containers, |path, container| {
        each(path.child("ports"), &container.ports, |path, ContainerPort { protocol, host_ip, host_port, .. }| {
            if *host_port != 0 && !seen.insert((protocol, host_ip, host_port)) {
                errors.duplicate(path.child("hostPort"), format!("{protocol}/{host_ip}/{host_port}"));
            }
        });
    });
}

/// On the host's network there is no mapping of ports. A template may leave `hostPort` to the Pod's default.
pub(super) fn host_ports(path: FieldPath<'_>, spec: &PodSpec, is_pod: bool, errors: &mut FieldErrors) {
    if !spec.host_network {
        return;
    }
    each(path.child("containers"), &spec.containers, |path, container| {
        each(path.child("ports"), &container.ports, |path, port| {
            if port.host_port != port.container_port && (is_pod || port.host_port != 0) {
                let rule = "must match `containerPort` when `hostNetwork` is true";
                errors.invalid(path.child("hostPort"), port.host_port, rule);
            }
        });
    });
}

pub(super) fn dns_policy(path: FieldPath<'_>, policy: &str, errors: &mut FieldErrors) {
    errors.required_one_of(path, policy, &["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
}

pub(super) fn dns_config(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    let (servers, searches) = (path.child("nameservers"), path.child("searches"));
    let is_only_source = spec.dns_policy == "None";
    let config = match &spec.dns_config {
        None if is_only_source => return errors.required(path, "must provide `dnsConfig` when `dnsPolicy` is None"),
        None => return,
        Some(config) if is_only_source && config.nameservers.is_empty() => {
            return errors.required(servers, "must provide at least one DNS nameserver when `dnsPolicy` is None");
        }
        Some(config) => config,
    };
    let mut at_most = |path, list: &[String], actual: usize, max: usize, unit: &str| {
        if actual > max {
            errors.invalid(path, list, format_args!("must not have more than {max} {unit}"));
        }
    };
    let line_length = config.searches.iter().map(|domain| domain.len() + 1).sum::<usize>().saturating_sub(1);
    let characters = "characters (including spaces) in the search list";
    at_most(servers, &config.nameservers, config.nameservers.len(), MAX_NAMESERVERS, "nameservers");
    at_most(searches, &config.searches, config.searches.len(), MAX_SEARCHES, "search paths");
    at_most(searches, &config.searches, line_length, MAX_SEARCH_LIST_LENGTH, characters);
    each(servers, &config.nameservers, |path, server| errors.format(path, server, names::legacy_ip));
    each(searches, &config.searches, |path, domain| {
        if domain != "." {
            errors.format(path, domain.strip_suffix('.').unwrap_or(domain), names::dns1123_subdomain_with_underscore);
        }
    });
    each(path.child("options"), &config.options, |path, option| {
        if option.name.is_empty() {
            errors.required(path, "must not be empty");
        }
    });
}

pub(super) fn host_aliases(path: FieldPath<'_>, aliases: &[HostAlias], errors: &mut FieldErrors) {
    each(path, aliases, |path, alias| {
        errors.format(path.child("ip"), &alias.ip, names::legacy_ip);
        each(path.child("hostnames"), &alias.hostnames, |path, name| {
            errors.format(path, name, names::dns1123_subdomain)
        });
    });
}

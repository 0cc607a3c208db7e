//! Warnings about the resources, environments and ports of containers.

use std::collections::HashMap;

use keelson_api::core::v1::{ContainerPort, EnvVar, PodSpec};
use keelson_apimachinery::field::FieldPath;
use keelson_apimachinery::go_format::quote;

use crate::checks::lists::{Seen, each};
use crate::checks::resources::ResourceList;
use crate::core::pod::spec::each_container;

/// How many earlier uses of its number a port is compared with.
const MAX_COMPARED: usize = 16;

pub(super) fn warn(path: FieldPath<'_>, spec: &PodSpec, warnings: &mut Vec<String>) {
    fractional_bytes(path.child("overhead"), &spec.overhead, warnings);
    each_container(path, spec, |path, container| {
        fractional_bytes(path.child("resources.limits"), &container.resources.limits, warnings);
        fractional_bytes(path.child("resources.requests"), &container.resources.requests, warnings);
        hidden_variables(path.child("env"), &container.env, warnings);
    });
    if ports_are_doubtful(spec) {
        ports(path, spec, warnings);
    }
}

fn fractional_bytes(path: FieldPath<'_>, amounts: &ResourceList, warnings: &mut Vec<String>) {
    for name in ["memory", "ephemeral-storage"] {
        if let Some(amount) = amounts.get(name).filter(|amount| !amount.is_whole()) {
            warnings
                .push(format!(r#"{path}[{name}]: fractional byte value "{amount}" is invalid, must be an integer"#));
        }
    }
}

/// A later definition may build on an earlier one, as in `PATH=$(PATH):/opt`.
fn hidden_variables(path: FieldPath<'_>, variables: &[EnvVar], warnings: &mut Vec<String>) {
    let mut defined = Seen::new();
    each(path, variables, |path, EnvVar { name, value, .. }| {
        if defined.insert(name) {
            return;
        }
        let reference = format!("$({name})");
        if *value == reference || !value.contains(&reference) {
            let name = quote(name);
            warnings
                .push(format!("{path}: hides previous definition of {name}, which may be dropped when using apply"));
        }
    });
}

/// Spares the usual pod the text of its ports' paths.
fn ports_are_doubtful(spec: &PodSpec) -> bool {
    let (mut numbers, mut names) = (Seen::new(), Seen::new());
    spec.init_containers.iter().chain(&spec.containers).flat_map(|container| &container.ports).any(|port| {
        !port.host_ip.is_empty()
            || !numbers.insert(port.container_port)
            || !(port.name.is_empty() || names.insert(&port.name))
    })
}

fn ports(path: FieldPath<'_>, spec: &PodSpec, warnings: &mut Vec<String>) {
    let mut all = Vec::new();
    each_container(path, spec, |path, container| {
        each(path.child("ports"), &container.ports, |path, port| all.push((path.to_string(), port.clone())));
    });
    let mut by_number: HashMap<_, Vec<_>> = HashMap::new();
    for (path, port) in &all {
        let ContainerPort { name, host_port, container_port, protocol, host_ip } = port;
        if !host_ip.is_empty() && *host_port == 0 {
            warnings.push(format!(
                "{path}: hostIP set without hostPort: \
                 {{Name:{name} HostPort:0 ContainerPort:{container_port} Protocol:{protocol} HostIP:{host_ip}}}"
            ));
        }
        let earlier = by_number.entry((container_port, protocol)).or_default();
        for &(other_path, other) in earlier.iter().take(MAX_COMPARED) {
            warnings.extend(clash(port, other).map(|how| format!("{path}: {how} port definition with {other_path}")));
        }
        earlier.push((path, port));
    }
    let mut by_name = HashMap::new();
    for (path, port) in all.iter().filter(|(_, port)| !port.name.is_empty()) {
        let first = *by_name.entry(&port.name).or_insert(path);
        if first != path {
            warnings.push(format!(
                "{path}: duplicate port name {} with {first}, \
                 services and probes that select ports by name will use {first}",
                quote(&port.name),
            ));
        }
    }
}

/// How two uses of one port of the pod get in each other's way.
fn clash(a: &ContainerPort, b: &ContainerPort) -> Option<&'static str> {
    if a.host_port == b.host_port && a.host_ip == b.host_ip {
        Some("duplicate")
    } else if a.host_port == 0 || b.host_port == 0 {
        Some("overlapping")
    } else {
        (a.host_port == b.host_port && a.host_ip.is_empty() != b.host_ip.is_empty()).then_some("dangerously ambiguous")
    }
}

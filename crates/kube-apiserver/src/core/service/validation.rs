//! The rules of a Service, other than those of its cluster IPs.

use keelson_api::core::v1::{LoadBalancerIngress, Service, ServicePort, ServiceSpec};
use keelson_apimachinery::field::{ErrorType, FieldError, FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::IntOrString;
use keelson_apimachinery::{names, validation};

use super::cluster_ips;
use super::spec::{CLUSTER_IP, EXTERNAL_NAME, LOAD_BALANCER, NO_IP, NODE_PORT, Needs};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::network;

const SPEC: FieldPath<'static> = FieldPath::root("spec");
const ANNOTATIONS: FieldPath<'static> = FieldPath::root("metadata.annotations");
const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const TRAFFIC_POLICIES: &[&str] = &["Cluster", "Local"];
const ONLY_FOR_BALANCERS: &str = "may only be used when `type` is 'LoadBalancer'";
const MAX_AFFINITY_SECONDS: i32 = 24 * 60 * 60;

pub(super) fn validate(service: &Service, old: Option<&Service>, errors: &mut FieldErrors) {
    let spec = &service.spec;
    if let Some(old) = old {
        cluster_ips::validate_change(spec, &old.spec, errors);
        balancer_change(spec, &old.spec, errors);
    }
    topology_annotations(service, errors);
    type_specific_fields(spec, errors);
    ports(SPEC.child("ports"), &spec.ports, errors);
    validation::labels(SPEC.child("selector"), &spec.selector, errors);
    session_affinity(spec, errors);
    cluster_ips::validate(spec, old.map(|old| &old.spec), errors);
    each(SPEC.child("externalIPs"), &spec.external_ips, |path, ip| match names::parse_legacy_ip(ip) {
        Some(_) => network::endpoint_ip(path, ip, errors),
        None => errors.format(path, ip, names::legacy_ip),
    });
    errors.required_one_of(SPEC.child("type"), &spec.type_, &[CLUSTER_IP, EXTERNAL_NAME, LOAD_BALANCER, NODE_PORT]);
    port_numbers(SPEC.child("ports"), spec, errors);
    source_ranges(service, errors);
    balancer_fields(spec, errors);
    traffic_policies(spec, errors);
}

fn balancer_change(new: &ServiceSpec, old: &ServiceSpec, errors: &mut FieldErrors) {
    if old.is_load_balancer() && new.is_load_balancer() && new.load_balancer_class != old.load_balancer_class {
        errors.invalid(SPEC.child("loadBalancerClass"), &new.load_balancer_class, "may not change once set");
    }
    if old.needs_health_check_port()
        && new.needs_health_check_port()
        && new.health_check_node_port != old.health_check_node_port
    {
        errors.forbidden(SPEC.child("healthCheckNodePort"), "field is immutable");
    }
}

fn topology_annotations(service: &Service, errors: &mut FieldErrors) {
    let annotations = &service.metadata.annotations;
    if let (Some(mode), Some(hints)) = (annotations.get(TOPOLOGY_MODE), annotations.get(TOPOLOGY_HINTS))
        && mode != hints
    {
        let detail = format!("must match annotations[{TOPOLOGY_HINTS}] when both are specified");
        errors.invalid(ANNOTATIONS.key(TOPOLOGY_MODE), mode, detail);
    }
}

fn type_specific_fields(spec: &ServiceSpec, errors: &mut FieldErrors) {
    if !spec.needs_cluster_ip() {
        let address_fields = [
            ("clusterIPs", !spec.cluster_ips.is_empty()),
            ("ipFamilies", !spec.ip_families.is_empty()),
            ("ipFamilyPolicy", spec.ip_family_policy.is_some()),
        ];
        errors.all_forbidden(SPEC, &address_fields, "may not be set for ExternalName services");
        let name = spec.external_name.strip_suffix('.').unwrap_or(&spec.external_name);
        errors.required_format(SPEC.child("externalName"), name, names::dns1123_subdomain);
    } else if !spec.is_headless() {
        if spec.ports.is_empty() {
            errors.required(SPEC.child("ports"), "");
        }
    } else if spec.may_have_node_ports() {
        let detail = format!("may not be set to 'None' for {} services", spec.type_);
        errors.invalid(SPEC.child("clusterIPs").index(0), NO_IP, detail);
    }
}

fn ports(path: FieldPath<'_>, ports: &[ServicePort], errors: &mut FieldErrors) {
    let mut seen = Seen::new();
    each(path, ports, |path, port| {
        network::service_port_name(path.child("name"), &port.name, ports.len(), errors);
        if !port.name.is_empty() && !seen.insert(&port.name) {
            errors.duplicate(path.child("name"), &port.name);
        }
        network::port_number(path.child("port"), port.port, errors);
        errors.required_one_of(path.child("protocol"), &port.protocol, network::PROTOCOLS);
        match &port.target_port {
            IntOrString::Int(number) => network::port_number(path.child("targetPort"), *number, errors),
            IntOrString::String(name) => errors.format(path.child("targetPort"), name, names::port_name),
        }
        network::app_protocol(path, port.app_protocol.as_deref(), errors);
    });
}

/// A number may be used once for each protocol.
fn port_numbers(path: FieldPath<'_>, spec: &ServiceSpec, errors: &mut FieldErrors) {
    let (mut numbers, mut node_ports) = (Seen::new(), Seen::new());
    each(path, &spec.ports, |path, port| {
        if port.node_port != 0 && spec.type_ == CLUSTER_IP {
            errors.forbidden(path.child("nodePort"), "may not be used when `type` is 'ClusterIP'");
        }
        if port.node_port != 0 && !node_ports.insert((&port.protocol, port.node_port)) {
            errors.duplicate(path.child("nodePort"), port.node_port);
        }
        if !numbers.insert((&port.protocol, port.port)) {
            let (protocol, number) = (quote(&port.protocol), port.port);
            errors.push(FieldError::new(ErrorType::Duplicate, path, "").with_printed_value(format!(
                r#"{{"Name":"","Protocol":{protocol},"AppProtocol":null,"Port":{number},"TargetPort":0,"NodePort":0}}"#
            )));
        }
    });
}

fn session_affinity(spec: &ServiceSpec, errors: &mut FieldErrors) {
    errors.required_one_of(SPEC.child("sessionAffinity"), &spec.session_affinity, &["ClientIP", "None"]);
    let timeout = spec.session_affinity_config.as_ref().and_then(|config| config.client_ip.as_ref()?.timeout_seconds);
    if let Some(seconds) = timeout.filter(|seconds| !(1..=MAX_AFFINITY_SECONDS).contains(seconds))
        && spec.session_affinity == "ClientIP"
    {
        let detail = format!("must be greater than 0 and less than {MAX_AFFINITY_SECONDS}");
        errors.invalid(SPEC.child("sessionAffinityConfig.clientIP.timeoutSeconds"), seconds, detail);
    }
}

/// The ranges come from the field or else from the annotation that preceded it, and may be padded with spaces.
fn source_ranges(service: &Service, errors: &mut FieldErrors) {
    let spec = &service.spec;
    let needs_balancer = |path: FieldPath<'_>, errors: &mut FieldErrors| {
        if !spec.is_load_balancer() {
            errors.forbidden(path, ONLY_FOR_BALANCERS);
        }
    };
    if !spec.load_balancer_source_ranges.is_empty() {
        let path = SPEC.child("LoadBalancerSourceRanges");
        needs_balancer(path, errors);
        each(path, &spec.load_balancer_source_ranges, |path, range| {
            errors.format(path, range.trim(), names::legacy_cidr);
        });
    } else if let Some(ranges) = service.metadata.annotations.get(SOURCE_RANGES) {
        let path = ANNOTATIONS.key(SOURCE_RANGES);
        needs_balancer(path, errors);
        if !ranges.trim().is_empty() {
            ranges.split(',').for_each(|range| errors.format(path, range.trim(), names::legacy_cidr));
        }
    }
}

fn balancer_fields(spec: &ServiceSpec, errors: &mut FieldErrors) {
    if !spec.is_load_balancer() {
        let fields = [
            ("allocateLoadBalancerNodePorts", spec.allocate_load_balancer_node_ports.is_some()),
            ("loadBalancerClass", spec.load_balancer_class.is_some()),
        ];
        errors.all_forbidden(SPEC, &fields, ONLY_FOR_BALANCERS);
    } else if let Some(class) = &spec.load_balancer_class {
        errors.format(SPEC.child("loadBalancerClass"), class, names::qualified_name);
    }
}

fn traffic_policies(spec: &ServiceSpec, errors: &mut FieldErrors) {
    let (path, policy) = (SPEC.child("externalTrafficPolicy"), &spec.external_traffic_policy);
    if spec.is_externally_accessible() {
        errors.required_one_of(path, policy, TRAFFIC_POLICIES);
    } else if !policy.is_empty() {
        errors.invalid(path, policy, "may only be set for externally-accessible services");
    }
    let path = SPEC.child("healthCheckNodePort");
    match (spec.needs_health_check_port(), spec.health_check_node_port) {
        (false, 0) => {}
        (false, port) => errors.invalid(
            path,
            port,
            "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'",
        ),
        (true, 0) => errors.required(path, ""),
        (true, port) => network::port_number(path, port, errors),
    }
    let internal = spec.internal_traffic_policy.as_deref();
    errors.optional_one_of(SPEC.child("internalTrafficPolicy"), internal, TRAFFIC_POLICIES);
    let distributions = ["PreferClose", "PreferSameZone", "PreferSameNode"];
    errors.optional_one_of(SPEC.child("trafficDistribution"), spec.traffic_distribution.as_deref(), &distributions);
}

const INGRESS: FieldPath<'static> = FieldPath::root("status.loadBalancer.ingress");

pub(super) fn validate_status(service: &Service, errors: &mut FieldErrors) {
    let ingresses = &service.status.load_balancer.ingress;
    if service.spec.is_load_balancer() {
        each(INGRESS, ingresses, |path, entry| ingress(path, entry, errors));
    } else if !ingresses.is_empty() {
        errors.forbidden(INGRESS, "may only be used when `spec.type` is 'LoadBalancer'");
    }
}

fn ingress(path: FieldPath<'_>, ingress: &LoadBalancerIngress, errors: &mut FieldErrors) {
    errors.optional_format(path.child("ip"), &ingress.ip, names::legacy_ip);
    match (ingress.ip.is_empty(), &ingress.ip_mode) {
        (true, None) => {}
        (true, Some(_)) => errors.forbidden(path.child("ipMode"), "may not be specified when `ip` is not set"),
        (false, None) => errors.required(path.child("ipMode"), "must be specified when `ip` is set"),
        (false, Some(mode)) => errors.one_of(path.child("ipMode"), mode, &["Proxy", "VIP"]),
    }
    network::balancer_hostname(path.child("hostname"), &ingress.hostname, errors);
}

pub(super) fn status_warnings(service: &Service) -> Vec<String> {
    let ingresses = service.status.load_balancer.ingress.iter().enumerate();
    ingresses.flat_map(|(index, ingress)| names::ip_warnings(INGRESS.index(index), &ingress.ip)).collect()
}

pub(super) fn warnings(service: &Service) -> Vec<String> {
    let spec = &service.spec;
    let mut warnings = Vec::new();
    if service.metadata.annotations.contains_key(TOPOLOGY_HINTS) {
        warnings.push(format!("annotation {TOPOLOGY_HINTS} is deprecated, please use {TOPOLOGY_MODE} instead"));
    }
    each(SPEC.child("clusterIPs"), &spec.cluster_ips, |path, ip| warnings.extend(names::ip_warnings(path, ip)));
    if spec.is_headless() {
        let fields = [
            ("loadBalancerIP", !spec.load_balancer_ip.is_empty()),
            ("externalIPs", !spec.external_ips.is_empty()),
            ("SessionAffinity", spec.session_affinity != "None"),
        ];
        let ignored = fields.iter().filter(|(_, is_set)| *is_set);
        warnings.extend(ignored.map(|(field, _)| format!("spec.{field} is ignored for headless services")));
    }
    each(SPEC.child("externalIPs"), &spec.external_ips, |path, ip| warnings.extend(names::ip_warnings(path, ip)));
    warnings.extend(names::ip_warnings(SPEC.child("loadBalancerIP"), &spec.load_balancer_ip));
    each(SPEC.child("loadBalancerSourceRanges"), &spec.load_balancer_source_ranges, |path, range| {
        warnings.extend(names::cidr_warnings(path, range));
    });
    if spec.type_ == EXTERNAL_NAME && !spec.external_ips.is_empty() {
        warnings.push(r#"spec.externalIPs is ignored when spec.type is "ExternalName""#.into());
    }
    if spec.type_ != EXTERNAL_NAME && !spec.external_name.is_empty() {
        warnings.push(r#"spec.externalName is ignored when spec.type is not "ExternalName""#.into());
    }
    warnings
}

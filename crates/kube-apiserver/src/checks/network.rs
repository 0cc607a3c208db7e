//! Checks of addresses, ports and host names.

use std::net::IpAddr;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::fields::FieldChecks;

pub(crate) const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];
pub(crate) const IPV4: &str = "IPv4";
pub(crate) const IPV6: &str = "IPv6";

pub(crate) fn family(address: IpAddr) -> &'static str {
    if address.is_ipv4() { IPV4 } else { IPV6 }
}

/// The family of an address, if it is one.
pub(crate) fn family_of(text: &str) -> Option<&'static str> {
    names::parse_legacy_ip(text).map(family)
}

/// The family of a range, if it is one.
pub(crate) fn family_of_range(text: &str) -> Option<&'static str> {
    names::parse_legacy_cidr(text).map(|range| family(range.addr()))
}

/// An address to which a service may send traffic: none that means something else on each node.
pub(crate) fn endpoint_ip(path: FieldPath<'_>, text: &str, errors: &mut FieldErrors) {
    let Some(address) = names::parse_legacy_ip(text) else {
        return errors.invalid(path, text, "must be a valid IP address");
    };
    let (link_local, link_local_multicast) = match address {
        IpAddr::V4(address) => (address.is_link_local(), matches!(address.octets(), [224, 0, 0, _])),
        IpAddr::V6(address) => (address.is_unicast_link_local(), address.segments()[0] & 0xff0f == 0xff02),
    };
    if address.is_unspecified() {
        errors.invalid(path, text, format_args!("may not be unspecified ({text})"));
    } else if address.is_loopback() {
        errors.invalid(path, text, "may not be in the loopback range (127.0.0.0/8, ::1/128)");
    } else if link_local {
        errors.invalid(path, text, "may not be in the link-local range (169.254.0.0/16, fe80::/10)");
    } else if link_local_multicast {
        errors.invalid(path, text, "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)");
    }
}

pub(crate) fn not_an_ip(path: FieldPath<'_>, host: &str, errors: &mut FieldErrors) {
    if names::parse_legacy_ip(host).is_some() {
        errors.invalid(path, host, "must be a DNS name, not an IP address");
    }
}

/// The name under which a load balancer is reached, if it has one.
pub(crate) fn balancer_hostname(path: FieldPath<'_>, hostname: &str, errors: &mut FieldErrors) {
    errors.optional_format(path, hostname, names::dns1123_subdomain);
    not_an_ip(path, hostname, errors);
}

pub(crate) fn port_number(path: FieldPath<'_>, port: i32, errors: &mut FieldErrors) {
    errors.check(path, port, names::port_number(port));
}

/// The name of a port of a service or its endpoints, which only a lone port may lack.
pub(crate) fn service_port_name(path: FieldPath<'_>, name: &str, ports: usize, errors: &mut FieldErrors) {
    if ports > 1 || !name.is_empty() {
        errors.required_format(path, name, names::dns1123_label);
    }
}

pub(crate) fn app_protocol(port: FieldPath<'_>, protocol: Option<&str>, errors: &mut FieldErrors) {
    if let Some(protocol) = protocol {
        errors.format(port.child("appProtocol"), protocol, names::qualified_name);
    }
}

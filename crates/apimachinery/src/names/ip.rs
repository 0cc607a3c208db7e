//! IP addresses and ranges. Older fields take the legacy forms (leading zeros, IPv4 mapped into IPv6, bits beyond the
//! prefix) with a warning; newer fields take only the canonical form.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::field::FieldPath;
use crate::go_format::quote;

/// An address as written: an IPv4-mapped one is still IPv6.
fn parse_padded(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let unpadded = text.split_inclusive(['.', ':']).map(|mut group| {
            while let Some(rest) =
                group.strip_prefix('0').filter(|rest| rest.starts_with(|c: char| c.is_ascii_hexdigit()))
            {
                group = rest;
            }
            group
        });
        unpadded.collect::<String>().parse().ok()
    })
}

/// A range as written, and whether it had leading zeros.
fn parse_padded_cidr(text: &str) -> Option<(IpNet, bool)> {
    let (address, length) = text.split_once('/').filter(|(_, length)| !length.starts_with('+'))?;
    let range = IpNet::new(parse_padded(address)?, length.parse().ok()?).ok()?;
    Some((range, address.parse::<IpAddr>().is_err() || (length.len() > 1 && length.starts_with('0'))))
}

fn is_mapped(address: IpAddr) -> bool {
    address.to_canonical() != address
}

fn unmapped(range: IpNet) -> IpNet {
    match range.prefix_len().checked_sub(96) {
        Some(length) if is_mapped(range.addr()) => IpNet::new(range.addr().to_canonical(), length).unwrap_or(range),
        _ => range,
    }
}

fn unless_canonical(value: &str, canonical: &str) -> Vec<String> {
    if value == canonical { Vec::new() } else { vec![format!("must be in canonical form ({})", quote(canonical))] }
}

/// Reads an address in which leading zeros mean nothing. An IPv4-mapped address becomes IPv4.
pub fn parse_legacy_ip(text: &str) -> Option<IpAddr> {
    parse_padded(text).map(|address| address.to_canonical())
}

/// Reads a range as [`parse_legacy_ip`] reads an address. Bits beyond the prefix are kept; `trunc` drops them.
pub fn parse_legacy_cidr(text: &str) -> Option<IpNet> {
    parse_padded_cidr(text).map(|(range, _)| unmapped(range))
}

/// An address in an older field. See also [`ip_warnings`].
pub fn legacy_ip(value: &str) -> Vec<String> {
    match parse_padded(value) {
        Some(_) => Vec::new(),
        None => vec!["must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)".to_owned()],
    }
}

/// An address in canonical form.
pub fn ip(value: &str) -> Vec<String> {
    match value.parse::<IpAddr>() {
        Ok(address) if is_mapped(address) => vec!["must not be an IPv4-mapped IPv6 address".to_owned()],
        Ok(address) => unless_canonical(value, &address.to_string()),
        Err(_) if parse_padded(value).is_some() => vec!["must not have leading 0s".to_owned()],
        Err(_) => legacy_ip(value),
    }
}

/// A range in an older field. See also [`cidr_warnings`].
pub fn legacy_cidr(value: &str) -> Vec<String> {
    match parse_padded_cidr(value) {
        Some(_) => Vec::new(),
        None => vec!["must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)".to_owned()],
    }
}

/// A range in canonical form.
pub fn cidr(value: &str) -> Vec<String> {
    let message = match parse_padded_cidr(value) {
        None => return legacy_cidr(value),
        Some((_, true)) => "must not have leading 0s in IP or prefix length",
        Some((range, _)) if is_mapped(range.addr()) => "must not have an IPv4-mapped IPv6 address",
        Some((range, _)) if range != range.trunc() => "must not have bits set beyond the prefix length",
        Some((range, _)) => return unless_canonical(value, &range.to_string()),
    };
    vec![message.to_owned()]
}

/// An address with the length of its network, such as `10.9.8.7/24`, in canonical form.
pub fn interface_address(value: &str) -> Vec<String> {
    match parse_legacy_cidr(value) {
        Some(range) => unless_canonical(value, &range.to_string()),
        None => vec!["must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)".to_owned()],
    }
}

fn non_standard(path: FieldPath<'_>, what: &str, value: &str, canonical: &dyn std::fmt::Display) -> String {
    let value = quote(value);
    format!(
        "{path}: non-standard {what} {value} will be considered invalid in a future Kubernetes release: use \"{canonical}\""
    )
}

fn not_rfc5952(path: FieldPath<'_>, what: &str, value: &str, canonical: &str) -> Option<String> {
    (value != canonical).then(|| {
        format!("{path}: IPv6 {what} {} should be in RFC 5952 canonical format (\"{canonical}\")", quote(value))
    })
}

/// The warnings, each starting with `path`, for an address that [`legacy_ip`] accepts and [`ip`] does not.
pub fn ip_warnings(path: FieldPath<'_>, value: &str) -> Vec<String> {
    match parse_legacy_ip(value) {
        Some(address) if value.parse() != Ok(address) => vec![non_standard(path, "IP address", value, &address)],
        Some(IpAddr::V6(address)) => Vec::from_iter(not_rfc5952(path, "address", value, &address.to_string())),
        _ => Vec::new(),
    }
}

/// The warnings, each starting with `path`, for a range that [`legacy_cidr`] accepts and [`cidr`] does not.
pub fn cidr_warnings(path: FieldPath<'_>, value: &str) -> Vec<String> {
    let mut warnings = Vec::new();
    let Some((range, padded)) = parse_padded_cidr(value) else { return warnings };
    let network = unmapped(range.trunc());
    if range != range.trunc() {
        let single = format!("{}/{}", range.addr().to_canonical(), range.max_prefix_len());
        warnings.push(format!(
            "{path}: CIDR value {} is ambiguous in this context (should be \"{network}\" or \"{single}\"?)",
            quote(value)
        ));
    }
    if padded || is_mapped(range.addr()) {
        warnings.push(non_standard(path, "CIDR value", value, &network));
    }
    if warnings.is_empty() {
        warnings.extend(not_rfc5952(path, "CIDR value", value, &range.to_string()));
    }
    warnings
}

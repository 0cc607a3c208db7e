//! URLs, IP addresses and ranges of addresses.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use keelson_apimachinery::go_format::quote;

use super::sigs::*;
use super::{Args, Table, function, method};
use crate::cost::Price;
use crate::error::{Fault, fault, no_overload};
use crate::formats::Url;
use crate::types::{Generic, Leaf, Sig};
use crate::value::{MapBuilder, Native, Outcome, Val};

const URL: Sig = Sig::Is(Leaf::Url);
const IP: Sig = Sig::Is(Leaf::Ip);
const CIDR: Sig = Sig::Is(Leaf::Cidr);

const URLS: Table = &[
    function("url", &[STRING], URL, parse_url).priced(Price::Rewrite),
    function("isURL", &[STRING], BOOL, |args| Ok(Val::Bool(Url::parse_absolute(args.text(0)?).is_ok()))),
    method("getScheme", &[URL], STRING, |args| args.new_text(&url(args)?.scheme)),
    method("getHost", &[URL], STRING, |args| args.new_text(&url(args)?.host)),
    method("getHostname", &[URL], STRING, |args| args.new_text(url(args)?.host_and_port().0)),
    method("getPort", &[URL], STRING, |args| args.new_text(url(args)?.host_and_port().1)),
    method("getEscapedPath", &[URL], STRING, |args| args.new_text(&url(args)?.escaped_path())),
    method("getQuery", &[URL], Sig::Of(Generic::Map, &[STRING, STRINGS]), query),
];

const ADDRESSES: Table = &[
    function("ip", &[STRING], IP, |args| Ok(Native::Ip(ip(args, 0)?).into())).priced(Price::Parse(1)),
    function("isIP", &[STRING], BOOL, |args| Ok(Val::Bool(ip(args, 0).is_ok()))).priced(Price::Parse(1)),
    function("ip.isCanonical", &[STRING], BOOL, |args| Ok(Val::Bool(ip(args, 0)?.to_string() == args.text(0)?)))
        .priced(Price::Parse(2)),
    function("string", &[IP], STRING, |args| Ok(Val::text(&ip(args, 0)?.to_string()))),
    method("family", &[IP], INT, |args| Ok(Val::Int(if ip(args, 0)?.is_ipv4() { 4 } else { 6 }))),
    method("isUnspecified", &[IP], BOOL, |args| Ok(Val::Bool(ip(args, 0)?.is_unspecified()))),
    method("isLoopback", &[IP], BOOL, |args| Ok(Val::Bool(ip(args, 0)?.is_loopback()))),
    method("isLinkLocalMulticast", &[IP], BOOL, |args| Ok(Val::Bool(is_link_local_multicast(ip(args, 0)?)))),
    method("isLinkLocalUnicast", &[IP], BOOL, |args| Ok(Val::Bool(is_link_local_unicast(ip(args, 0)?)))),
    method("isGlobalUnicast", &[IP], BOOL, |args| Ok(Val::Bool(is_global_unicast(ip(args, 0)?)))),
];

const RANGES: Table = &[
    function("cidr", &[STRING], CIDR, |args| Ok(Native::Cidr(cidr(args, 0)?).into())).priced(Price::Parse(1)),
    function("isCIDR", &[STRING], BOOL, |args| Ok(Val::Bool(cidr(args, 0).is_ok()))).priced(Price::Parse(1)),
    function("string", &[CIDR], STRING, |args| Ok(Val::text(&cidr(args, 0)?.to_string()))),
    method("ip", &[CIDR], IP, |args| Ok(Native::Ip(cidr(args, 0)?.addr()).into())),
    method("masked", &[CIDR], CIDR, |args| Ok(Native::Cidr(cidr(args, 0)?.trunc()).into())),
    method("prefixLength", &[CIDR], INT, |args| Ok(Val::Int(cidr(args, 0)?.prefix_len().into()))),
    method("containsIP", &[CIDR, STRING], BOOL, contains_ip).priced(Price::ContainsIp { parses: true }),
    method("containsIP", &[CIDR, IP], BOOL, contains_ip).priced(Price::ContainsIp { parses: false }),
    method("containsCIDR", &[CIDR, STRING], BOOL, contains_cidr).priced(Price::ContainsCidr { parses: true }),
    method("containsCIDR", &[CIDR, CIDR], BOOL, contains_cidr).priced(Price::ContainsCidr { parses: false }),
];

pub(super) const TABLES: &[Table] = &[URLS, ADDRESSES, RANGES];

fn parse_url<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let text = args.text(0)?;
    args.meter.allocate(text.len())?;
    match Url::parse_absolute(text).and_then(|_| Url::parse(text)) {
        Ok(url) => Ok(Native::Url(url).into()),
        Err(error) => Err(fault(format!("URL parse error during conversion from string: {error}"))),
    }
}

fn url<'c>(args: &Args<'c, '_, '_>) -> Result<&'c Url, Fault> {
    if let Some(Native::Url(url)) = args.native(0) { Ok(url) } else { Err(no_overload()) }
}

fn query<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let mut grouped: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (key, value) in url(args)?.query_pairs() {
        grouped.entry(key).or_default().push(value);
    }
    let mut map = MapBuilder::default();
    for (key, values) in grouped {
        map.insert(args.new_text(&key)?, args.new_texts(values.iter().map(String::as_str))?, args.meter)?;
    }
    map.finish()
}

/// An argument that is an address, or the text of one.
fn ip(args: &Args, index: usize) -> Result<IpAddr, Fault> {
    if let Some(Native::Ip(address)) = args.native(index) {
        return Ok(*address);
    }
    let text = args.text(index)?;
    let (quoted, has_zone) = (|| quote(text), |(before, _): (&str, &str)| before.parse::<Ipv6Addr>().is_ok());
    match text.parse::<IpAddr>() {
        Ok(address) if address.to_canonical() == address => Ok(address),
        Ok(_) => Err(fault(mapped(text))),
        _ if text.split_once('%').is_some_and(has_zone) => {
            Err(fault(format!("IP address {} with zone value is not allowed", quoted())))
        }
        _ => Err(fault(format!(
            "IP Address {} parse error during conversion from string: {}",
            quoted(),
            not_an_ip(text)
        ))),
    }
}

fn mapped(text: &str) -> String {
    format!("IPv4-mapped IPv6 address {} is not allowed", quote(text))
}

fn not_an_ip(text: &str) -> String {
    let fields: Vec<&str> = text.splitn(5, '.').collect();
    let is_numeric = fields.len() > 1 && text.chars().all(|c| c.is_ascii_digit() || c == '.') && !fields.contains(&"");
    let problem = match fields.len() {
        _ if !is_numeric => "unable to parse IP",
        _ if fields.iter().any(|field| field.len() > 1 && field.starts_with('0')) => {
            "IPv4 field has octet with leading zero"
        }
        _ if fields.iter().take(4).any(|field| field.parse::<u8>().is_err()) => "IPv4 field has value >255",
        ..4 => "IPv4 address too short",
        _ => "IPv4 address too long",
    };
    format!("ParseAddr({}): {problem}", quote(text))
}

/// An argument that is a range, or the text of one.
fn cidr(args: &Args, index: usize) -> Result<IpNet, Fault> {
    const FAILURE: &str = "network address parse error during conversion from string";
    if let Some(Native::Cidr(range)) = args.native(index) {
        return Ok(*range);
    }
    let text = args.text(index)?;
    let invalid = |problem: &str| fault(format!("{FAILURE}: {FAILURE}: netip.ParsePrefix({}): {problem}", quote(text)));
    let (address, bits) = text.rsplit_once('/').ok_or_else(|| invalid("no '/'"))?;
    let parsed: IpAddr = address.parse().map_err(|_| invalid(&not_an_ip(address)))?;
    let length = bits.parse::<u32>().ok().filter(|length| length.to_string() == bits);
    let length = length.ok_or_else(|| invalid(&format!("bad bits after slash: {}", quote(bits))))?;
    let range =
        IpNet::new(parsed, length.try_into().unwrap_or(u8::MAX)).map_err(|_| invalid("prefix length out of range"))?;
    if parsed.to_canonical() == parsed { Ok(range) } else { Err(fault(format!("{FAILURE}: {}", mapped(text)))) }
}

fn contains_ip<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    Ok(Val::Bool(cidr(args, 0)?.contains(&ip(args, 1)?)))
}

fn contains_cidr<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    Ok(Val::Bool(cidr(args, 0)?.contains(&cidr(args, 1)?)))
}

fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}

fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

fn is_global_unicast(address: IpAddr) -> bool {
    let is_special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
    !is_special && !is_link_local_unicast(address) && address != Ipv4Addr::BROADCAST
}

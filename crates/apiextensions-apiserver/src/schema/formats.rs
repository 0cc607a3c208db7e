//! The values of `format` that are checked. Any other is only documentation.

use std::net::IpAddr;
use std::sync::LazyLock;

use keelson_apimachinery::names;
use regex::Regex;

/// Whether the text matches an expression, which is compiled when first needed.
macro_rules! has_shape {
    ($text:expr, $($part:literal),+) => {{
        static SHAPE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| Regex::new(concat!("^(?:", $($part),+, ")$")));
        SHAPE.as_ref().is_ok_and(|shape| shape.is_match($text))
    }};
}

/// Whether strings of this format are checked. Kubernetes 1.34 checks its own `k8s-` formats in defaults only.
pub(crate) fn is_known(format: &str) -> bool {
    !format.starts_with("k8s") && is_valid(format, "").is_some()
}

/// Whether `text` has this format, or `None` if the format is not known. Hyphens in its name do not count.
pub(super) fn is_valid(format: &str, text: &str) -> Option<bool> {
    Some(match format.replace('-', "").as_str() {
        "datetime" => return keelson_cel::formats::is_valid("date-time", text),
        shared @ ("byte" | "date" | "duration" | "uri" | "uuid") => {
            return keelson_cel::formats::is_valid(shared, text);
        }
        "bsonobjectid" => text.len() == 24 && text.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "cidr" => names::parse_legacy_cidr(text).is_some(),
        "creditcard" => is_credit_card(text),
        "email" => is_email(text),
        "hexcolor" => is_hex_color(text.strip_prefix('#').unwrap_or(text)),
        "hostname" => is_hostname(text),
        "ipv4" => text.contains('.') && names::parse_legacy_ip(text).is_some(),
        "ipv6" => text.parse::<IpAddr>().is_ok_and(|address| address.is_ipv6()),
        "isbn" => is_isbn10(text) || is_isbn13(text),
        "isbn10" => is_isbn10(text),
        "isbn13" => is_isbn13(text),
        "k8slongname" => names::dns1123_subdomain(text).is_empty(),
        "k8sshortname" => names::dns1123_label(text).is_empty(),
        "mac" => is_mac(text),
        "password" => true,
        "rgbcolor" => is_rgb_color(text),
        "ssn" => has_shape!(text, "[0-9]{3}[- ][0-9]{2}[- ][0-9]{4}"),
        "uuid3" => is_uuid(text, '3', "0123456789abcdef"),
        "uuid4" => is_uuid(text, '4', "89ab"),
        "uuid5" => is_uuid(text, '5', "89ab"),
        _ => return None,
    })
}

fn is_uuid(text: &str, version: char, variants: &str) -> bool {
    let digit = |index| text.chars().filter(|c| *c != '-').nth(index).map(|c| c.to_ascii_lowercase());
    keelson_cel::formats::is_valid("uuid", text) == Some(true)
        && digit(12) == Some(version)
        && digit(16).is_some_and(|variant| variants.contains(variant))
}

fn is_hex_color(digits: &str) -> bool {
    matches!(digits.len(), 3 | 6) && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_rgb_color(text: &str) -> bool {
    let is_channel = |channel: &str| channel.parse::<u8>().is_ok_and(|number| number.to_string() == channel);
    let channels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    channels.is_some_and(|channels| {
        channels.split(',').count() == 3 && channels.split(',').map(str::trim_ascii).all(is_channel)
    })
}

/// An address of 6, 8 or 20 bytes, in pairs of digits between colons or hyphens, or in fours between dots.
fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, width)| {
        let is_group = |group: &str| group.len() == width && group.bytes().all(|byte| byte.is_ascii_hexdigit());
        text.split(separator).all(is_group) && matches!(text.split(separator).count() * width / 2, 6 | 8 | 20)
    })
}

/// As upstream, letters and symbols of any script count, and a lone label may have a hyphen in second place only.
fn is_hostname(text: &str) -> bool {
    (1..=255).contains(&text.len())
        && text.split('.').all(|label| label.len() <= 63)
        && has_shape!(text, r"[0-9\pS\pL]-?[0-9\pS\pL]*", r"|(?:[0-9\pS\pL](?:[-0-9\pS\pL]*[0-9\pS\pL])?\.)+\pL\pL+")
}

/// One mailbox of RFC 5322: an address, bare or in angle brackets after a name, and perhaps a comment.
fn is_email(text: &str) -> bool {
    let text = text.trim_matches([' ', '\t']);
    let uncommented = text.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
    let text = uncommented.map_or(text, |(mailbox, _)| mailbox.trim_end_matches([' ', '\t']));
    match text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')) {
        Some((name, address)) => {
            is_address(address.trim_start())
                && has_shape!(name, r#"(?:[^\x00-\x08\n-\x1f\x7f()<>\[\]:;@\\,"]|"(?:[^"\\]|\\.)*")*(?:\([^()]*\) *)?"#)
        }
        None => is_address(text),
    }
}

fn is_address(text: &str) -> bool {
    let is_dotted = |text: &str| text.split('.').all(|atom| has_shape!(atom, r#"[^\x00- \x7f()<>\[\]:;@\\,"]+"#));
    let is_literal = |domain: &str| {
        let address = domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        address.is_some_and(|address| address.parse::<IpAddr>().is_ok())
    };
    text.rsplit_once('@').is_some_and(|(local, domain)| {
        (is_dotted(local) || has_shape!(local, r#""(?:[^"\\\n\r]|\\.)+""#)) && (is_dotted(domain) || is_literal(domain))
    })
}

/// The values of an ISBN's digits, where a last `X` is ten.
fn isbn_digits(text: &str) -> Option<Vec<u32>> {
    let digits: Vec<_> = text.chars().filter(|c| *c != '-' && !c.is_ascii_whitespace()).take(14).collect();
    let value = |(index, c): (usize, &char)| {
        if *c == 'X' && index == 9 && digits.len() == 10 { Some(10) } else { c.to_digit(10) }
    };
    digits.iter().enumerate().map(value).collect()
}

fn weighted_sum(digits: &[u32], weights: impl Iterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

fn is_isbn10(text: &str) -> bool {
    isbn_digits(text).is_some_and(|digits| digits.len() == 10 && weighted_sum(&digits, 1..).is_multiple_of(11))
}

fn is_isbn13(text: &str) -> bool {
    let weights = [1, 3].into_iter().cycle();
    isbn_digits(text).is_some_and(|digits| digits.len() == 13 && weighted_sum(&digits, weights).is_multiple_of(10))
}

/// The number of a known issuer, with a valid Luhn checksum. Whatever is between the digits is ignored.
fn is_credit_card(text: &str) -> bool {
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let issued = match number.len() {
        13 => number.starts_with('4'),
        14 => has_shape!(&number, "3(?:0[0-5]|[68]).*"),
        15 => has_shape!(&number, "(?:3[47]|2131|1800).*"),
        16 => has_shape!(&number, "(?:4|5[1-5]|6011|65|35).*"),
        _ => false,
    };
    let digits = number.chars().rev().filter_map(|c| c.to_digit(10));
    let weighted = digits.zip([1, 2].into_iter().cycle()).map(|(digit, weight)| digit * weight);
    issued && weighted.map(|product| product / 10 + product % 10).sum::<u32>().is_multiple_of(10)
}

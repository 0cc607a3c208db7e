//! Upstream's checks of names and other small values.
//!
//! Most return their messages, none if the value is valid, to be passed to
//! [`FieldErrors::check`](crate::field::FieldErrors::check). The few that can report a missing value, or only a part of
//! it, take a path and the list of errors instead.

mod dns;
mod ip;
#[cfg(test)]
mod tests;

pub use dns::{
    dns1035_label, dns1035_label_prefix, dns1123_label, dns1123_label_prefix, dns1123_subdomain,
    dns1123_subdomain_prefix, dns1123_subdomain_with_underscore, domain_prefixed_key, domain_prefixed_path,
    fully_qualified_domain_name, fully_qualified_name, wildcard_dns1123_subdomain,
};
pub use ip::{
    cidr, cidr_warnings, interface_address, ip, ip_warnings, legacy_cidr, legacy_ip, parse_legacy_cidr, parse_legacy_ip,
};

/// The most bytes in a DNS label, a label value, or the name part of a qualified name.
pub const MAX_LABEL_LENGTH: usize = 63;
/// The most bytes in a DNS subdomain or a config map key.
pub const MAX_SUBDOMAIN_LENGTH: usize = 253;

/// `must be no more than max characters`.
pub fn max_length_message(max: usize) -> String {
    format!("must be no more than {max} characters")
}

/// `must be between min and max, inclusive`.
pub(crate) fn range_message(min: i64, max: i64) -> String {
    format!("must be between {min} and {max}, inclusive")
}

/// `rule (e.g. 'a',  or 'b', regex used for validation is 'regex')`.
pub(crate) fn regex_message(rule: &str, regex: &str, examples: &[&str]) -> String {
    let examples: Vec<_> = examples.iter().map(|example| format!("'{example}', ")).collect();
    let lead = if examples.is_empty() { "" } else { "e.g. " };
    format!("{rule} ({lead}{}regex used for validation is '{regex}')", examples.join(" or "))
}

/// How a message describes a syntax. The regex is only shown; plain code does the matching.
struct Syntax {
    rule: &'static str,
    regex: &'static str,
    examples: &'static [&'static str],
}

impl Syntax {
    fn message(&self) -> String {
        regex_message(self.rule, self.regex, self.examples)
    }

    fn unless(&self, matches: bool) -> Vec<String> {
        if matches { Vec::new() } else { vec![self.message()] }
    }

    fn with_limit(&self, value: &str, max: usize, matches: bool) -> Vec<String> {
        let mut messages = no_longer_than(value, max);
        messages.extend(self.unless(matches));
        messages
    }
}

fn no_longer_than(value: &str, max: usize) -> Vec<String> {
    if value.len() > max { vec![max_length_message(max)] } else { Vec::new() }
}

/// The messages of the rules that are broken.
fn broken(rules: &[(bool, &str)]) -> Vec<String> {
    rules.iter().filter(|(broken, _)| *broken).map(|(_, message)| (*message).to_owned()).collect()
}

/// Whether `value` has at least one character, and only ASCII letters, digits and `others`.
fn is_alphanumeric_or(value: &str, others: &[u8]) -> bool {
    !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
}

/// As [`is_alphanumeric_or`], with a letter or digit at each end.
fn is_word(value: &str, inner: &[u8]) -> bool {
    let is_end = |c: char| c.is_ascii_alphanumeric();
    value.starts_with(is_end) && value.ends_with(is_end) && is_alphanumeric_or(value, inner)
}

fn starts_with_digit(value: &str) -> bool {
    value.starts_with(|c: char| c.is_ascii_digit())
}

fn leaves_directory(value: &str) -> Option<String> {
    match value {
        "." | ".." => Some(format!("must not be '{value}'")),
        _ => value.starts_with("..").then(|| "must not start with '..'".to_owned()),
    }
}

/// A label or annotation key: `name` or `example.com/name`.
pub fn qualified_name(value: &str) -> Vec<String> {
    const NAME: Syntax = Syntax {
        rule: "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character",
        regex: "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]",
        examples: &["MyName", "my.name", "123-abc"],
    };
    let (prefix_messages, name) = match value.split_once('/') {
        None => (Vec::new(), value),
        Some((_, name)) if name.contains('/') => {
            let prefix = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a qualified name {} {prefix}", NAME.message())];
        }
        Some(("", name)) => (vec!["must be non-empty".to_owned()], name),
        Some((prefix, name)) => (dns1123_subdomain(prefix), name),
    };
    let mut name_messages = broken(&[(name.is_empty(), "must be non-empty")]);
    name_messages.extend(NAME.with_limit(name, MAX_LABEL_LENGTH, is_word(name, b"-_.")));
    let of_prefix = prefix_messages.iter().map(|message| format!("prefix part {message}"));
    of_prefix.chain(name_messages.iter().map(|message| format!("name part {message}"))).collect()
}

/// The value of a label, which may be empty.
pub fn label_value(value: &str) -> Vec<String> {
    Syntax {
        rule: "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character",
        regex: "(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?",
        examples: &["MyValue", "my_value", "12345"],
    }
    .with_limit(value, MAX_LABEL_LENGTH, value.is_empty() || is_word(value, b"-_."))
}

/// A name that can be one segment of a URL's path.
pub fn path_segment_name(value: &str) -> Vec<String> {
    match value {
        "." | ".." => vec![format!("may not be '{value}'")],
        _ => path_segment_prefix(value),
    }
}

/// The start of a [`path_segment_name`].
pub fn path_segment_prefix(value: &str) -> Vec<String> {
    let has = |byte| memchr::memchr(byte, value.as_bytes()).is_some();
    broken(&[(has(b'/'), "may not contain '/'"), (has(b'%'), "may not contain '%'")])
}

/// An identifier of the C language.
pub fn c_identifier(value: &str) -> Vec<String> {
    Syntax {
        rule: "a valid C identifier must start with alphabetic character or '_', followed by a string of alphanumeric characters or '_'",
        regex: "[A-Za-z_][A-Za-z0-9_]*",
        examples: &["my_name", "MY_NAME", "MyName"],
    }
    .unless(is_alphanumeric_or(value, b"_") && !starts_with_digit(value))
}

/// A number from `min` to `max`, inclusive.
pub fn in_range(value: i64, min: i64, max: i64) -> Vec<String> {
    if (min..=max).contains(&value) { Vec::new() } else { vec![range_message(min, max)] }
}

/// A port from 1 to 65535.
pub fn port_number(port: i32) -> Vec<String> {
    in_range(port.into(), 1, 65535)
}

/// A Unix user id.
pub fn user_id(id: i64) -> Vec<String> {
    in_range(id, 0, i32::MAX.into())
}

/// A Unix group id.
pub fn group_id(id: i64) -> Vec<String> {
    user_id(id)
}

/// An IANA service name, such as `http`.
pub fn port_name(value: &str) -> Vec<String> {
    let mut messages = no_longer_than(value, 15);
    messages.extend(broken(&[
        (
            !is_alphanumeric_or(value, b"-") || dns::has_upper_case(value),
            "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)",
        ),
        (!value.contains(|c: char| c.is_ascii_lowercase()), "must contain at least one letter (a-z)"),
        (value.contains("--"), "must not contain consecutive hyphens"),
        (value.starts_with('-') || value.ends_with('-'), "must not begin or end with a hyphen"),
    ]));
    messages
}

/// Digits followed by `%`.
pub fn percent(value: &str) -> Vec<String> {
    let digits = value.strip_suffix('%').unwrap_or_default();
    Syntax {
        rule: "a valid percent string must be a numeric string followed by an ending '%'",
        regex: "[0-9]+%",
        examples: &["1%", "93%"],
    }
    .unless(!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The name of an HTTP header.
pub fn http_header_name(value: &str) -> Vec<String> {
    Syntax {
        rule: "a valid HTTP header must consist of alphanumeric characters or '-'",
        regex: "[-A-Za-z0-9]+",
        examples: &["X-Header-Name"],
    }
    .unless(is_alphanumeric_or(value, b"-"))
}

/// The name of an environment variable, by the older, strict rule.
pub fn env_var_name(value: &str) -> Vec<String> {
    let mut messages = Syntax {
        rule: "a valid environment variable name must consist of alphabetic characters, digits, '_', '-', or '.', and must not start with a digit",
        regex: "[-._a-zA-Z][-._a-zA-Z0-9]*",
        examples: &["my.env-name", "MY_ENV.NAME", "MyEnvName1"],
    }
    .unless(is_alphanumeric_or(value, b"-._") && !starts_with_digit(value));
    messages.extend(leaves_directory(value));
    messages
}

/// The name of an environment variable, by the rule that pods follow in 1.34: printable ASCII other than `=`.
pub fn relaxed_env_var_name(value: &str) -> Vec<String> {
    broken(&[
        (value.is_empty(), "environment variable name must be non-empty"),
        (
            value.contains(|c| c == '=' || !matches!(c, ' '..='~')),
            "a valid environment variable name must consist only of printable ASCII characters other than '='",
        ),
    ])
}

/// A key of a ConfigMap or a Secret.
pub fn config_map_key(value: &str) -> Vec<String> {
    let mut messages = Syntax {
        rule: "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
        regex: "[-._a-zA-Z0-9]+",
        examples: &["key.name", "KEY_NAME", "key-name"],
    }
    .with_limit(value, MAX_SUBDOMAIN_LENGTH, is_alphanumeric_or(value, b"-._"));
    messages.extend(leaves_directory(value));
    messages
}

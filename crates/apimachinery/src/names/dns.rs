//! DNS names, and names that start with one.

use std::borrow::Cow;

use super::{
    MAX_LABEL_LENGTH, MAX_SUBDOMAIN_LENGTH, Syntax, is_alphanumeric_or, is_word, no_longer_than, qualified_name,
    starts_with_digit,
};
use crate::field::{FieldErrors, FieldPath};

pub(super) fn has_upper_case(value: &str) -> bool {
    value.bytes().any(|byte| byte.is_ascii_uppercase())
}

fn is_label(value: &str) -> bool {
    is_word(value, b"-") && !has_upper_case(value)
}

fn is_subdomain(value: &str) -> bool {
    value.split('.').all(is_label)
}

/// An RFC 1123 label, such as a namespace's name.
pub fn dns1123_label(value: &str) -> Vec<String> {
    if value.contains('.') && is_subdomain(value) {
        let mut messages = no_longer_than(value, MAX_LABEL_LENGTH);
        messages.push("must not contain dots".to_owned());
        return messages;
    }
    Syntax {
        rule: "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start and end with an alphanumeric character",
        regex: "[a-z0-9]([-a-z0-9]*[a-z0-9])?",
        examples: &["my-name", "123-abc"],
    }
    .with_limit(value, MAX_LABEL_LENGTH, is_label(value))
}

/// An RFC 1123 subdomain, such as most objects' names.
pub fn dns1123_subdomain(value: &str) -> Vec<String> {
    Syntax {
        rule: "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character",
        regex: r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*",
        examples: &["example.com"],
    }
    .with_limit(value, MAX_SUBDOMAIN_LENGTH, is_subdomain(value))
}

/// A subdomain whose labels may contain, or start with, an underscore.
pub fn dns1123_subdomain_with_underscore(value: &str) -> Vec<String> {
    let labels_match = value.split('.').all(|label| is_word(label.strip_prefix('_').unwrap_or(label), b"-_"));
    Syntax {
        rule: "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', and must start and end with an alphanumeric character",
        regex: r"_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?(\._?[a-z0-9]([-_a-z0-9]*[a-z0-9])?)*",
        examples: &["example.com"],
    }
    .with_limit(value, MAX_SUBDOMAIN_LENGTH, labels_match && !has_upper_case(value))
}

/// `*.` followed by a subdomain.
pub fn wildcard_dns1123_subdomain(value: &str) -> Vec<String> {
    Syntax {
        rule: "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character",
        regex: r"\*\.[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*",
        examples: &["*.example.com"],
    }
    .with_limit(value, MAX_SUBDOMAIN_LENGTH, value.strip_prefix("*.").is_some_and(is_subdomain))
}

/// An RFC 1035 label, which starts with a letter, such as a Service's name.
pub fn dns1035_label(value: &str) -> Vec<String> {
    Syntax {
        rule: "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character",
        regex: "[a-z]([-a-z0-9]*[a-z0-9])?",
        examples: &["my-name", "abc-123"],
    }
    .with_limit(value, MAX_LABEL_LENGTH, is_label(value) && !starts_with_digit(value))
}

/// A name that starts like `prefix`, which may end in a dash. As upstream, the character before that dash goes
/// unchecked; the check of the generated name catches it.
fn completed(prefix: &str) -> Cow<'_, str> {
    match prefix.strip_suffix('-') {
        Some(stem) if !stem.is_empty() => format!("{}a", stem.get(..stem.len() - 1).unwrap_or(stem)).into(),
        _ => prefix.into(),
    }
}

/// The start of a [`dns1123_label`], as in `generateName`.
pub fn dns1123_label_prefix(value: &str) -> Vec<String> {
    dns1123_label(&completed(value))
}

/// The start of a [`dns1123_subdomain`], as in `generateName`.
pub fn dns1123_subdomain_prefix(value: &str) -> Vec<String> {
    dns1123_subdomain(&completed(value))
}

/// The start of a [`dns1035_label`], as in `generateName`.
pub fn dns1035_label_prefix(value: &str) -> Vec<String> {
    dns1035_label(&completed(value))
}

/// Records `messages` as one fault, and tells whether there were none.
fn passes(path: FieldPath<'_>, value: &str, messages: &[String], errors: &mut FieldErrors) -> bool {
    if !messages.is_empty() {
        errors.invalid(path, value, messages.join(","));
    }
    messages.is_empty()
}

/// A required subdomain of at least three labels, such as a webhook's name.
pub fn fully_qualified_name(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    if errors.non_empty(path, value)
        && passes(path, value, &dns1123_subdomain(value), errors)
        && value.split('.').count() < 3
    {
        errors.invalid(path, value, "should be a domain with at least three segments separated by dots");
    }
}

/// A required domain of at least two labels, which may end in a dot.
pub fn fully_qualified_domain_name(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    let name = value.strip_suffix('.').unwrap_or(value);
    if !errors.non_empty(path, value) || !passes(path, name, &dns1123_subdomain(name), errors) {
        return;
    }
    if !name.contains('.') {
        errors.invalid(path, name, "should be a domain with at least two segments separated by dots");
    } else if let Some(label) = name.split('.').find(|label| label.len() > MAX_LABEL_LENGTH) {
        errors.check(path, label, dns1123_label(label));
    }
}

/// A required subdomain followed by a URL path, such as `acme.io/ingress/v1`.
pub fn domain_prefixed_path(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    const PATH: Syntax = Syntax { rule: "Invalid path", regex: r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+", examples: &[] };
    if !errors.non_empty(path, value) {
        return;
    }
    match value.split_once('/') {
        Some((host, rest)) if !host.is_empty() && !rest.is_empty() => {
            errors.check(path, host, dns1123_subdomain(host));
            errors.check(path, rest, PATH.unless(is_alphanumeric_or(rest, b"/-._~%!$&'()*+,;=:")));
        }
        _ => errors.invalid(path, value, r#"must be a domain-prefixed path (such as "acme.io/foo")"#),
    }
}

/// A required [`qualified_name`] that has its prefix, such as `acme.io/foo`.
pub fn domain_prefixed_key(path: FieldPath<'_>, value: &str, errors: &mut FieldErrors) {
    if !errors.non_empty(path, value) {
        return;
    }
    let messages = qualified_name(value);
    if messages.is_empty() && !value.contains('/') {
        errors.invalid(path, value, r#"must be a domain-prefixed key (such as "acme.io/foo")"#);
    }
    errors.check(path, value, messages);
}

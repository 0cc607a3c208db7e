use super::*;
use crate::field::{FieldErrors, FieldPath};

type Check = fn(&str) -> Vec<String>;

#[test]
fn checks_accept_and_refuse() {
    let cases: &[(Check, &[&str], &[&str])] = &[
        (dns1123_label, &["a", "1-a"], &["", "A", "a-", "a.b", "é", &"a".repeat(64)]),
        (dns1123_label_prefix, &["a-", "a"], &["-", "é-", "A"]),
        (dns1123_subdomain, &["a.b-c", &"a".repeat(253)], &["a..b", "a.", "a_b", &"a".repeat(254)]),
        (dns1123_subdomain_with_underscore, &["_a.b_c"], &["__a", "a_", "_A"]),
        (wildcard_dns1123_subdomain, &["*.a.b"], &["*", "a.b", "*.*.a"]),
        (dns1035_label, &["a1"], &["1a"]),
        (qualified_name, &["A_b", "a.b/C"], &["", "/a", "a/", "A/b", "a/b/c", "_a"]),
        (label_value, &["", "A.b"], &["a b", "-a"]),
        (path_segment_name, &["a:b", "..."], &[".", "..", "a/b", "%"]),
        (c_identifier, &["_a1"], &["1a", "a-b", ""]),
        (port_name, &["http-2"], &["80", "a--b", "-a", "Http", "abcdefghijklmnop"]),
        (percent, &["0%", "200%"], &["%", "1", "-1%"]),
        (http_header_name, &["X-A"], &["", "X_A"]),
        (env_var_name, &["a.B-1"], &["1a", "..a", "."]),
        (relaxed_env_var_name, &["1 a"], &["", "a=b", "é"]),
        (config_map_key, &[".a"], &["..a", "a/b"]),
        (legacy_ip, &["010.0.0.01", "::ffff:1.2.3.4", "00001::A"], &["", "1.2.3", "256.0.0.1", "fe80::1%eth0"]),
        (ip, &["10.0.0.1", "2001:db8::1"], &["010.0.0.1", "::ffff:1.2.3.4", "2001:DB8::1"]),
        (legacy_cidr, &["10.0.0.1/08"], &["10.0.0.0", "10.0.0.0/33", "10.0.0.0/+8"]),
        (cidr, &["10.0.0.0/8", "::/0"], &["10.0.0.1/8", "10.0.0.0/08", "::0/0"]),
        (interface_address, &["10.0.0.1/8"], &["010.0.0.1/8", "10.0.0.1"]),
    ];
    for (check, valid, invalid) in cases {
        for value in *valid {
            assert_eq!(check(value), [""; 0], "{value}");
        }
        for value in *invalid {
            assert!(!check(value).is_empty(), "{value}, beside {valid:?}");
        }
    }
}

#[test]
fn messages_show_examples_as_upstream() {
    assert_eq!(
        percent("x"),
        [
            "a valid percent string must be a numeric string followed by an ending '%' (e.g. '1%',  or '93%', regex used for validation is '[0-9]+%')"
        ]
    );
    assert_eq!(qualified_name("/a"), ["prefix part must be non-empty"]);
}

#[test]
fn domain_checks_name_the_part_at_fault() {
    type Check = fn(FieldPath<'_>, &str, &mut FieldErrors);
    let cases: [(Check, &str, &str); 7] = [
        (fully_qualified_name, "a.b.c", ""),
        (fully_qualified_name, "", "f: Required value"),
        (fully_qualified_domain_name, "a.b.", ""),
        (fully_qualified_domain_name, "a.", "f: Invalid value: \"a\": should be a domain with at least two"),
        (domain_prefixed_path, "a.b/c/d", ""),
        (domain_prefixed_path, "a.b/c d", "f: Invalid value: \"c d\": Invalid path (regex used"),
        (domain_prefixed_key, "a", "f: Invalid value: \"a\": must be a domain-prefixed key"),
    ];
    for (check, value, start) in cases {
        let mut errors = FieldErrors::new();
        check(FieldPath::root("f"), value, &mut errors);
        assert!(errors.to_string().starts_with(start) && errors.is_empty() == start.is_empty(), "{value}: {errors}");
    }
}

#[test]
fn legacy_addresses_get_warnings() {
    let path = FieldPath::root("f");
    assert!(ip_warnings(path, "1.2.3.4").is_empty() && cidr_warnings(path, "1.2.3.0/24").is_empty());
    assert_eq!(
        ip_warnings(path, "::ffff:1.2.3.4"),
        [
            r#"f: non-standard IP address "::ffff:1.2.3.4" will be considered invalid in a future Kubernetes release: use "1.2.3.4""#
        ]
    );
    assert_eq!(ip_warnings(path, "::A"), [r#"f: IPv6 address "::A" should be in RFC 5952 canonical format ("::a")"#]);
    assert_eq!(
        cidr_warnings(path, "1.2.3.4/24"),
        [r#"f: CIDR value "1.2.3.4/24" is ambiguous in this context (should be "1.2.3.0/24" or "1.2.3.4/32"?)"#]
    );
}

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

#[test]
fn label_selectors_parse_print_and_match() {
    let labels = BTreeMap::from([("a", "1"), ("e", ""), ("in", "notin")].map(|(k, v)| (k.to_owned(), v.to_owned())));
    for (text, printed, selected) in [
        (" ", "", true),
        ("e=, a == 1", "a==1,e=", true),
        ("a!=1", "a!=1", false),
        ("b!=1,!b,a", "a,b!=1,!b", true),
        ("a in (2, 1,2)", "a in (1,2)", true),
        ("e in ()", "e in ()", true),
        ("e notin (x,)", "e notin (,x)", false),
        ("in in (notin)", "in in (notin)", true),
        ("a>0,a<2", "a>0,a<2", true),
        ("e<1", "e<1", false),
    ] {
        let selector: Selector = text.parse().unwrap();
        assert_eq!((selector.to_string().as_str(), selector.matches_labels(&labels)), (printed, selected), "{text}");
    }
}

#[test]
fn bad_label_selectors_get_upstreams_messages() {
    for (text, start) in [
        ("=a", "found '=', expected: !, identifier, or 'end of string'"),
        ("a,", "found '', expected: identifier after ','"),
        ("!a=b", "found '=', expected: ',' or 'end of string'"),
        ("a b", "unable to parse requirement: found 'b', expected: in, notin, =, ==, !=, gt, lt"),
        ("a===b", "unable to parse requirement: found '=', expected: identifier"),
        ("a in b", "unable to parse requirement: found 'b' expected: '('"),
        ("a in ((", "unable to parse requirement: found '(', expected: ',', ')' or identifier"),
        ("a in (b", "unable to parse requirement: found '', expected: ',' or ')'"),
        ("-a", "unable to parse requirement: <nil>: Invalid value: \"-a\": name part must consist"),
        ("a=-", "unable to parse requirement: values[0][a]: Invalid value: \"-\": a valid label"),
        ("a>b", "unable to parse requirement: values[0]: Invalid value: \"b\": for 'Gt', 'Lt' operators"),
    ] {
        let message = text.parse::<Selector>().unwrap_err().to_string();
        assert!(message.starts_with(start), "{text}: {message}");
    }
}

#[test]
fn a_long_selector_is_read_in_one_pass() {
    let text = (0..20_000).map(|n| format!("k{n}!=v")).collect::<Vec<_>>().join(",");
    assert_eq!(text.parse::<Selector>().unwrap().requirements().len(), 20_000);
}

#[test]
fn field_selectors_parse_and_print() {
    for (text, expected) in [
        ("b==2,,a!=", "a!=,b=2"),
        (r"a=x\,y\=\\,b=1", r"a=x\,y\=\\,b=1"),
        ("=", ""),
        ("a=1,b", "invalid selector: 'a=1,b'; can't understand 'b'"),
        ("a=b=c", "invalid field selector: unescaped character in value: 61"),
        (r"a=\x", r"invalid field selector: invalid escape sequence: \x"),
    ] {
        let outcome = text.parse::<FieldSelector>().map_or_else(|error| error.to_string(), |parsed| parsed.to_string());
        assert_eq!(outcome, expected, "{text}");
    }
}

#[test]
fn field_selectors_take_an_absent_field_as_empty() {
    let selector: FieldSelector = "a=1,b=,c!=x".parse().unwrap();
    assert!(selector.matches(|field| (field == "a").then_some("1")));
    assert!(!selector.matches(|_| None));
    assert_eq!((selector.exact_match("a"), selector.exact_match("c")), (Some("1"), None));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_printed_label_selector_reads_back(text in "(a|1|é| in | notin |=|!=|!|,|\\(|\\)|>| ){0,6}") {
        if let Ok(selector) = text.parse::<Selector>() {
            prop_assert_eq!(selector.to_string().parse(), Ok(selector));
        }
    }

    #[test]
    fn any_field_value_survives_escaping(value in "[a,=!\\\\é]{0,8}") {
        let selector = FieldSelector::equals("f", value);
        prop_assert_eq!(selector.to_string().parse(), Ok(selector));
    }
}

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::seeded;

fn sample() -> Value {
    json!({
        "labels": {"a.b/c": "<x>"},
        "none": null,
        "items": [
            {"name": "a", "n": 1, "ports": [80, 443], "up": true},
            {"name": "b)", "n": 2, "ports": [], "load": 0.5},
            {"name": "c", "n": 3, "ports": [53]},
        ],
    })
}

fn outcome(template: &str) -> String {
    let rendered = template.parse::<JsonPath>().and_then(|path| path.allow_missing_keys(true).render(&sample()));
    rendered.unwrap_or_else(|error| format!("error: {error}"))
}

#[test]
fn renders_as_kubectl_does() {
    for (template, expected) in [
        ("n={$.items[0].n}{.missing} {.none}", "n=1 null"),
        (r"{.labels.a\.b/c} {.labels['a\.b/c']} {.labels}", r#"<x> <x> {"a.b/c":"\u003cx\u003e"}"#),
        ("{.items[-1].n} {.items[1:].n} {.items[::2].n} {.items[:-1].n}", "3 2 3 1 3 1 2"),
        ("{.items[*].ports[*]}", "80 443 53"),
        ("{.items[0,2]['name', 'n']}", "a c 1 3"),
        ("{..name} {.labels.*}", "a b) c <x>"),
        ("{.items[?(@.name==\"b)\")].n} {.items[?(@.n >= 2)].n}", "2 2 3"),
        ("{.items[?(@.up)].n} {.items[?(@.up==true)].n} {.items[?(@.load<1.0)].load}", "1 1 0.5"),
        (r#"{range .items[*]}{.n}:{range .ports[*]}{@},{end}{'\t\u00e9'}{end}."#, "1:80,443,\té2:\té3:53,\té."),
    ] {
        assert_eq!(outcome(template), expected, "{template}");
    }
}

#[test]
fn errors_say_what_is_wrong() {
    for (template, expected) in [
        ("{.items", "unclosed action"),
        ("{.items[x]}", "invalid array index x"),
        ("{.items[?(@.n}", "unterminated filter"),
        ("{*}", "unrecognized character in action: U+002A '*'"),
        ("{items}", "unrecognized identifier items"),
        ("{end}", "not in range, nothing to end"),
        ("{.items[3]}", "array index out of bounds: index 3, length 3"),
        ("{.items[2:1]}", "starting index 2 is greater than ending index 1"),
        ("{.items[::0]}", "step must be > 0"),
        ("{.labels[0]}", "map[string]interface {} is not array or slice"),
        ("{.items[?(@.n=='1')]}", "incompatible types for comparison"),
        (&"{range @}".repeat(1000), "ranges are nested too deeply"),
        (&"{range ..}".repeat(30), "the JSONPath expression is too costly to evaluate"),
    ] {
        assert_eq!(outcome(template), format!("error: {expected}"), "{template}");
    }
}

#[test]
fn a_missing_key_is_an_error_unless_allowed() {
    for expression in ["labels.x", ".labels.x", "{labels.x}", "{.labels.x}"] {
        assert_eq!(JsonPath::relaxed(expression).unwrap().render(&sample()), Err(JsonPathError::NotFound("x".into())));
    }
}

#[test]
fn the_budget_grows_with_the_input() {
    let list = Value::from(vec![json!({"n": 1}); 60_000]);
    assert_eq!("{range [*]}{.n}{end}".parse::<JsonPath>().unwrap().render(&list).unwrap().len(), 60_000);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_template_panics(body in r#"(\.items|\.n|range |\[\?\(|\)\]|-9223372036854775808|[-0-9\[\]{}.,:*@'"\\=<é]){0,10}"#) {
        outcome(&format!("{{{body}}}"));
    }
}

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::MAX_DEPTH;
use crate::testing::seeded;

fn read(text: &str) -> Result<Value, YamlError> {
    from_slice(text.as_bytes())
}

#[test]
fn reads_yaml_1_1() {
    for (text, expected) in [
        ("", json!(null)),
        ("[yes, Off, n, ~, 'yes', yEs]", json!([true, false, false, null, "yes", "yEs"])),
        ("[0644, 0o17, 0x1F, -0b11, 1_000, 08, +1]", json!([420, 15, 31, -3, 1000, 8, 1])),
        (
            "[1.0, 1e3, .5, 1e999, 1.2.3, 12:30, 2001-02-03]",
            json!([1, 1000, 0.5, "1e999", "1.2.3", "12:30", "2001-02-03"]),
        ),
        ("[9223372036854775807, -9223372036854775808]", json!([i64::MAX, i64::MIN])),
        ("[!!str 1, !!int '2', !!binary aGk=, !other 3]", json!(["1", 2, "hi", "3"])),
        ("{on: a, 1: b, 1.10: c, d: }", json!({"true": "a", "1": "b", "1.1": "c", "d": null})),
        ("a: |\r\n  x\r\n  y", json!({"a": "x\ny"})),
        ("- &a {k: &b [1]}\n- *a\n- *b", json!([{"k": [1]}, {"k": [1]}, [1]])),
        ("{a: 0, <<: [{a: 1, b: 1}, {a: 2, c: 2}], b: 3, '<<': 4}", json!({"a": 1, "b": 3, "c": 2, "<<": 4})),
        ("a: 1\n---\nb: 2", json!({"a": 1})),
        ("{\n\t\"a\": [\n\t\t1\n\t]\n}", json!({"a": [1]})),
    ] {
        assert_eq!(read(text), Ok(expected), "{text}");
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let bomb: String = (1..10).map(|n| format!("&{n} [{}],", format!("*{} ,", n - 1).repeat(10))).collect();
    for (text, line, cause) in [
        ("a:\n\tb: 1", 2, "tab"),
        ("a: 1\nb:\u{a0}2\nc: 3", 2, "no-break space"),
        ("a:\n\u{a0}\u{a0}b: 2", 2, "no-break space"),
        ("a: 1\nb: \0", 2, "U+0000"),
        ("a: .inf", 1, "unsupported value: +Inf"),
        ("a: !!int x", 1, "cannot decode `x` as a !!int"),
        ("[1]: a", 1, "invalid map key"),
        ("<<: 1", 1, "map merge requires"),
        ("&a [*a]", 1, "contains itself"),
        (&format!("[&0 x, {bomb}]"), 1, "excessive aliasing"),
        (&format!("[&t {}, {}]", "x".repeat(100_000), "*t ,".repeat(2000)), 1, "excessive aliasing"),
        (&"[".repeat(100_000), 1, "max depth"),
        (&"- ".repeat(100_000), 1, "max depth"),
        (&format!("[&a {0}{1}, {0}*a {1}]", "[".repeat(150), "]".repeat(150)), 1, "max depth"),
    ] {
        let error = documents(text.as_bytes()).unwrap_err();
        assert!(error.line == line && error.to_string().contains(cause), "{text:.40}: {error}");
    }
    assert_eq!(from_slice(b"a: 1\nb: \xff"), Err(Cause::Encoding.at(2)));
}

#[test]
fn the_deepest_document_is_read_and_written() {
    let value = read(&format!("{}1{}", "{a: ".repeat(MAX_DEPTH), "}".repeat(MAX_DEPTH))).unwrap();
    assert_eq!(read(&to_string(&value)), Ok(value));
}

#[test]
fn duplicate_keys_are_reported_and_the_last_counts() {
    let document = first_document(b"a: 1\nb: 2\na: 3").unwrap();
    assert_eq!(document.value, json!({"a": 3, "b": 2}));
    assert_eq!(document.strict_error().unwrap(), "yaml: unmarshal errors:\n  line 3: key \"a\" already set in map");
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let clean = "---\n# note\na: 1\n---\n---\nb: |\n  x\n---\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let joined = format!("\u{feff}{}", clean.replace("b:", "\u{feff}b:"));
    for bytes in [clean.as_bytes(), clean.replace('\n', "\r\n").as_bytes(), joined.as_bytes(), &utf16] {
        let found: Vec<_> = documents(bytes).unwrap().into_iter().map(|found| (found.line, found.value)).collect();
        assert_eq!(found, [(3, json!({"a": 1})), (6, json!({"b": "x\n"}))]);
    }
}

#[test]
fn writes_as_kubectl_does() {
    let words = "word ".repeat(17);
    for (value, expected) in [
        (
            json!({"a": [{"b": [], "c": {}}, [1, null]], "d": {"e": 1.5}}),
            "a:\n- b: []\n  c: {}\n- - 1\n  - null\nd:\n  e: 1.5\n",
        ),
        (json!({"B": 1, "_": 1, "a10": 1, "a9": 1, "aB": 1, "y": 1}), "_: 1\nB: 1\na9: 1\na10: 1\naB: 1\n\"y\": 1\n"),
        (json!(["", "1", "1:30", "2001-02-03T04:05:06Z"]), "- \"\"\n- \"1\"\n- \"1:30\"\n- \"2001-02-03T04:05:06Z\"\n"),
        (
            json!(["*", "it's: x", "--flag", "a\tb", "é😀"]),
            "- '*'\n- 'it''s: x'\n- --flag\n- \"a\\tb\"\n- \"é\\U0001F600\"\n",
        ),
        (json!(["a\nb", "a\n", " a\n\n", "a \nb"]), "- |-\n  a\n  b\n- |\n  a\n- |2+\n   a\n\n- \"a \\nb\"\n"),
        (json!({"k": format!("{words}end")}), &format!("k: {}\n  word end\n", words[5..].trim_end())),
        (json!([2.0, 1e21, 1234567.5]), "- 2\n- 1e+21\n- 1.2345675e+06\n"),
    ] {
        assert_eq!(to_string(&value), expected);
    }
}

fn any_value() -> impl Strategy<Value = Value> {
    const TEXT: &str = "(a|y|0|1|10|e|a long run of plain words|[-:#.'\"\\\\?<|é😀\u{2028}\t]| |\n){0,14}";
    let leaf = prop_oneof![any::<i64>().prop_map(Value::from), TEXT.prop_map(Value::from), TEXT.prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((TEXT, inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_reads_back(value in any_value()) {
        let value = json!({"root": value});
        prop_assert_eq!(read(&to_string(&value)), Ok(value));
    }

    #[test]
    fn no_text_panics(text in "(a|é|&a |\\*a |<<|: |- |\\? |[\\[\\]{},|>!'\"\n \u{a0}]){0,16}") {
        let _ = documents(text.as_bytes());
    }
}

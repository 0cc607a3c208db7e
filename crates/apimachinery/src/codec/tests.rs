use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::protobuf::{self, Envelope, wire};
use super::{DecodeError, json};
use crate::MAX_DEPTH;
use crate::meta::{IntOrString, Quantity, RawExtension, Time, Unstructured};
use crate::reflect::{Described, Reflect, Struct};
use crate::testing::seeded;

#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(package = "io.k8s.test.v1")]
struct Sample {
    #[reflect(name = "text", tag = 1, omit_empty)]
    text: String,
    #[reflect(name = "small", tag = 2, omit_empty)]
    small: i32,
    #[reflect(name = "large", tag = 3, omit_empty)]
    large: Option<i64>,
    #[reflect(name = "numbers", tag = 4, omit_empty)]
    numbers: Vec<i32>,
    #[reflect(name = "data", tag = 5, omit_empty)]
    data: BTreeMap<String, Vec<u8>>,
    #[reflect(name = "next", tag = 6, omit_empty)]
    next: Option<Box<Sample>>,
    #[reflect(name = "children", tag = 7, omit_empty)]
    children: Vec<Sample>,
    #[reflect(name = "time", tag = 8, omit_empty)]
    time: Option<Time>,
    #[reflect(name = "size", tag = 9, omit_empty)]
    size: Option<Quantity>,
    #[reflect(name = "port", tag = 10, omit_empty)]
    port: Option<IntOrString>,
    #[reflect(name = "raw", tag = 11, omit_empty)]
    raw: Option<RawExtension>,
}

fn reprinted<T: Reflect + Default>(input: impl AsRef<[u8]>) -> Result<String, DecodeError> {
    json::from_slice::<T>(input.as_ref()).map(|value| json::to_string(&value))
}

fn from_protobuf(message: &[u8]) -> Result<Sample, DecodeError> {
    let mut sample = Sample::default();
    protobuf::read(message, &mut sample).map(|()| sample)
}

fn to_protobuf(sample: &Sample) -> Vec<u8> {
    let mut message = Vec::new();
    protobuf::write(sample, &mut message);
    message
}

#[test]
fn json_is_read_and_printed_as_go_does() {
    for (input, output) in [
        (r#"{"text":"<a&b>\u2028é\n"}"#, r#"{"text":"\u003ca\u0026b\u003e\u2028é\n"}"#),
        (r#"{"text":"\ud800x\ud83d\ude00\\ud800"}"#, "{\"text\":\"\u{fffd}x😀\\\\ud800\"}"),
        (r#"{"large":9223372036854775807,"small":0}"#, r#"{"large":9223372036854775807}"#),
        (r#"{"text":null,"large":null,"numbers":[]}"#, "{}"),
        (r#"{"Text":"a"}"#, "{}"),
        (r#"{"data":{"b":"YQ\n==","a":""}}"#, r#"{"data":{"a":"","b":"YQ=="}}"#),
        (r#"{"next":{"text":"a"},"next":{"small":1}}"#, r#"{"next":{"text":"a","small":1}}"#),
        (r#"{"time":"2020-01-01T01:00:00.9+01:00"}"#, r#"{"time":"2020-01-01T00:00:00Z"}"#),
        (r#"{"size":"1000m","port":"80"}"#, r#"{"size":"1","port":"80"}"#),
        (r#"{"raw":{ "b" : 1.50, "a": [ ] }}"#, r#"{"raw":{"b":1.50,"a":[]}}"#),
    ] {
        assert_eq!(reprinted::<Sample>(input).unwrap(), output, "{input}");
    }
    assert_eq!(reprinted::<Sample>(b"{\"text\":\"\xff\"}").unwrap(), "{\"text\":\"\u{fffd}\"}");
    assert_eq!(reprinted::<Value>("[1.0,1e21,1e-7,0.5]").unwrap(), "[1,1e+21,1e-7,0.5]");
}

#[test]
fn a_value_of_the_wrong_type_names_its_field() {
    for (input, found, field) in [
        (r#"{"small":"1"}"#, "string", "small of type int32"),
        (r#"{"small":1.0}"#, "number 1.0", "small of type int32"),
        (r#"{"small":2147483648}"#, "number 2147483648", "small of type int32"),
        (r#"{"numbers":{}}"#, "object", "numbers of type []int32"),
        (r#"{"next":[]}"#, "array", "next of type v1.Sample"),
        (r#"{"children":[{"text":true}]}"#, "bool", "children.text of type string"),
    ] {
        let message = format!("json: cannot unmarshal {found} into Go struct field Sample.{field}");
        assert!(matches!(reprinted::<Sample>(input), Err(DecodeError::Mismatch(text)) if text == message), "{input}");
    }
}

#[test]
fn broken_json_is_malformed() {
    for input in ["", "{", "{} {}", r#"{"text":"a",}"#, r#"{"raw":{"a"}}"#] {
        assert!(matches!(reprinted::<Sample>(input), Err(DecodeError::Malformed(_))), "{input}");
    }
}

#[test]
fn unknown_and_duplicate_fields_are_reported_with_their_paths() {
    let input = br#"{"x":{"a":1,"a":2},"children":[{},{"y":1,"text":"","text":""}],"data":{"k":"","k":""}}"#;
    let findings = json::read(input, &mut Sample::default()).unwrap();
    assert_eq!(
        Vec::from_iter(findings.iter().map(ToString::to_string)),
        [
            r#"unknown field "x""#,
            r#"unknown field "children[1].y""#,
            r#"duplicate field "children[1].text""#,
            r#"duplicate field "data.k""#,
        ]
    );
    let many: Value = (0..500).map(|index| (format!("x{index}"), 0)).collect();
    assert_eq!(json::read_value(&many, &mut Sample::default()).unwrap().len(), 100);
}

#[test]
fn indented_json_keeps_strings_and_empty_containers_whole() {
    let indented = json::indent(br#"{"a":[],"b":["{,\":"]}"#);
    assert_eq!(str::from_utf8(&indented).unwrap(), "{\n  \"a\": [],\n  \"b\": [\n    \"{,\\\":\"\n  ]\n}");
}

#[test]
fn protobuf_has_upstreams_bytes() {
    let sample: Sample = json::from_value(&json!({"small": -1, "numbers": [1, 2], "data": {"k": "YQ=="}})).unwrap();
    let message = b"\x0a\x00\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x20\x01\x20\x02\x2a\x06\x0a\x01k\x12\x01a";
    assert_eq!(to_protobuf(&sample), message);
    let sealed = protobuf::to_vec("v1", "K", &Sample::default());
    assert_eq!(sealed, b"k8s\0\x0a\x07\x0a\x02v1\x12\x01K\x12\x04\x0a\x00\x10\x00\x1a\x00\x22\x00");
    assert_eq!(
        Envelope::open(&sealed).unwrap(),
        Envelope { api_version: "v1", kind: "K", message: b"\x0a\x00\x10\x00" }
    );
}

#[test]
fn protobuf_is_read_as_leniently_as_upstream_reads_it() {
    for (message, expected) in [
        (&b"\x22\x02\x01\x02\x20\x03"[..], json!({"numbers": [1, 2, 3]})),
        (b"\xf8\x07\x01\xfd\x07abcd\x10\x05", json!({"small": 5})),
        (b"\x0a\x01\xff", json!({"text": "\u{fffd}"})),
        (b"\x2a\x03\x0a\x01k", json!({"data": {"k": ""}})),
    ] {
        assert_eq!(json::to_value(&from_protobuf(message).unwrap()), expected);
    }
}

#[test]
fn broken_protobuf_is_refused() {
    for message in
        [&b"\x0a\x05a"[..], b"\x10", b"\x08\x01", b"\x00\x00", b"\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"]
    {
        assert!(from_protobuf(message).is_err(), "{message:?}");
    }
    assert!(Envelope::open(b"{}").is_err());
}

/// Runs on the smallest stack that a caller is likely to have.
fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

#[test]
fn json_nests_up_to_the_limit_and_no_further() {
    on_a_small_stack(|| {
        let nested =
            |key: &str, depth| format!("{}{{}}{}", format!("{{\"{key}\":").repeat(depth - 1), "}".repeat(depth - 1));
        let deepest = nested("next", MAX_DEPTH);
        assert_eq!(reprinted::<Sample>(&deepest).unwrap(), deepest);
        assert_eq!(reprinted::<Value>(&deepest).unwrap(), deepest);
        let object: Unstructured = json::from_slice(deepest.as_bytes()).unwrap();
        assert_eq!(json::from_value::<Unstructured>(&json::to_value(&object)).unwrap(), object);
        for input in [nested("next", MAX_DEPTH + 1), nested("unknown", MAX_DEPTH + 1), nested("raw", 100_000)] {
            assert_eq!(reprinted::<Sample>(input).unwrap_err().to_string(), "exceeded max depth of 200");
        }
    });
}

#[test]
fn what_protobuf_accepts_at_any_depth_can_be_read_back_from_json() {
    on_a_small_stack(|| {
        for (tag, innermost) in [(6, &b""[..]), (7, b""), (6, b"\x20\x01"), (6, b"\x2a\x00")] {
            let mut message = innermost.to_vec();
            for depth in 1..=MAX_DEPTH + 1 {
                match from_protobuf(&message) {
                    Ok(sample) => assert_eq!(json::from_slice::<Sample>(&json::to_vec(&sample)).unwrap(), sample),
                    Err(error) => assert!(depth > MAX_DEPTH / 2, "{error}"),
                }
                let inner = std::mem::take(&mut message);
                wire::write_bytes(tag, &inner, &mut message);
            }
            assert!(from_protobuf(&message).is_err());
        }
    });
}

#[test]
fn only_well_formed_compact_objects_pass_for_a_tree_of_objects() {
    const PIECES: [&str; 9] = ["{", "}", "{}", r#""a":"#, r#""\"\\":"#, ",", "\"", "\\", " "];
    let mut trees = 0;
    // Every text of up to five pieces, alone and between braces.
    for length in 0..=5 {
        for number in 0..PIECES.len().pow(length) {
            let inner: String = (0..length).map(|at| PIECES[number / PIECES.len().pow(at) % PIECES.len()]).collect();
            for text in [format!("{{{inner}}}"), inner].iter().filter(|text| json::is_tree_of_objects(text.as_bytes()))
            {
                assert!(serde_json::from_str::<Value>(text).is_ok() && !text.contains(' '), "{text}");
                trees += 1;
            }
        }
    }
    assert!(trees > 20, "{trees}");
    let nested = |depth| format!("{}{{}}{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    assert_eq!([50, MAX_DEPTH].map(|depth| json::is_tree_of_objects(nested(depth).as_bytes())), [true, false]);
}

#[test]
fn equal_amounts_in_other_words_are_not_identical() {
    let sample = |size| json::from_value::<Sample>(&json!({"children": [{"size": size, "port": "web"}]})).unwrap();
    assert_eq!(sample("1Ki"), sample("1024"));
    assert_eq!(["1Ki", "1024"].map(|size| sample("1Ki").is_identical(&sample(size))), [true, false]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn objects_of_one_length_are_transcoded_as_each_is_alone(series in prop::collection::vec("[ab<]{5}", 1..12)) {
        let mut transcoder = json::Transcoder::default();
        for seed in series {
            // The length stays, wherever the text is split.
            let (first, second) = seed[..3].split_at(usize::from(seed.ends_with('<')) + 1);
            let small = i32::from(seed.as_bytes()[3] % 3);
            let child = Sample { text: second.into(), small, ..Sample::default() };
            let data = BTreeMap::from([(seed[4..].into(), first.into())]);
            let sample = Sample { text: "fixed".into(), children: vec![child], data, ..Sample::default() };
            let mut out = Vec::new();
            prop_assert!(transcoder.transcode(&to_protobuf(&sample), sample.info(), &Default::default(), &mut out));
            prop_assert_eq!(String::from_utf8(out).unwrap(), json::to_string(&sample));
        }
    }

    #[test]
    fn any_text_is_printed_as_json_for_it(text in any::<String>()) {
        prop_assert_eq!(serde_json::from_slice::<String>(&json::to_vec(&text)).unwrap(), text);
    }

    #[test]
    fn any_bytes_are_refused_or_read_as_something_that_survives(message in prop::collection::vec(0..0x60_u8, 0..8)) {
        if let Ok(sample) = from_protobuf(&message) {
            prop_assert_eq!(from_protobuf(&to_protobuf(&sample)).unwrap(), sample);
        }
    }
}

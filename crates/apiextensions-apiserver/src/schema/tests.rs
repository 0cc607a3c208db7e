//! Laws of pruning and defaulting, and the small languages inside a schema. Validation is tested through HTTP.

use keelson_apimachinery::codec::json;
use keelson_apimachinery::field::FieldErrors;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Map, json};

use super::field_path::Brackets;
use super::*;

type Fields = Map<String, Value>;

fn compile(schema: &Value) -> Box<Structural> {
    Structural::of_resource(&json::from_value(schema).unwrap())
}

/// So few that schemas and values often agree on them.
fn key() -> impl Strategy<Value = String> {
    prop::sample::select(&["a", "b", "c", "d"][..]).prop_map(str::to_owned)
}

fn object_of(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Fields> {
    prop::collection::btree_map(key(), values, 0..4).prop_map(Map::from_iter)
}

fn fields() -> impl Strategy<Value = Fields> {
    let scalar = prop::sample::select(vec![Value::Null, json!(1), json!("x")]);
    object_of(scalar.prop_recursive(3, 24, 3, |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::Array),
            3 => object_of(inner).prop_map(Value::Object),
        ]
    }))
}

/// Structural schemas whose defaults are valid.
fn schema() -> impl Strategy<Value = Value> {
    let decorate = |(mut schema, default): (Value, Value), (has_default, nullable, open): (bool, bool, bool)| {
        schema["default"] = if has_default { default } else { Value::Null };
        schema["nullable"] = nullable.into();
        schema["x-kubernetes-preserve-unknown-fields"] = open.then_some(true).into();
        schema
    };
    let flags = || (any::<bool>(), prop::bool::weighted(0.3), prop::bool::weighted(0.2));
    let leaf = flags().prop_map(move |flags| decorate((json!({"type": "integer"}), json!(7)), flags));
    let any_level = leaf.prop_recursive(3, 24, 3, move |inner| {
        let shape = prop_oneof![
            3 => object_of(inner.clone()).prop_map(|fields| (json!({"type": "object", "properties": fields}), json!({}))),
            1 => inner.clone().prop_map(|values| (json!({"type": "object", "additionalProperties": values}), json!({}))),
            1 => inner.prop_map(|items| (json!({"type": "array", "items": items}), json!([]))),
        ];
        (shape, flags()).prop_map(move |(shape, flags)| decorate(shape, flags))
    });
    object_of(any_level).prop_map(|fields| json!({"type": "object", "properties": fields}))
}

/// Whether `whole` has everything that `part` has, where `null` counts as nothing.
fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (_, Value::Null) => true,
        (Value::Object(_), Value::Object(part)) => part.iter().all(|(key, part)| includes(&whole[key], part)),
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| includes(whole, part))
        }
        _ => whole == part,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn pruning_only_removes_and_leaves_nothing_to_prune(schema in schema(), given in fields()) {
        let (schema, mut pruned) = (compile(&schema), given.clone());
        let unknown = schema.prune_fields(&mut pruned);
        prop_assert!(includes(&given.clone().into(), &pruned.clone().into()));
        prop_assert!(unknown.is_empty() || pruned != given);
        prop_assert!(pruned.keys().all(|key| schema.property(key).is_some()));

        let mut again = pruned.clone();
        prop_assert_eq!(schema.prune_fields(&mut again), Vec::<String>::new());
        prop_assert_eq!(again, pruned);
    }

    #[test]
    fn an_open_schema_prunes_nothing(given in fields()) {
        let (schema, mut pruned) = (compile(&json!({"x-kubernetes-preserve-unknown-fields": true})), given.clone());
        prop_assert_eq!(schema.prune_fields(&mut pruned), Vec::<String>::new());
        prop_assert_eq!(pruned, given);
    }

    #[test]
    fn defaulting_only_adds_and_leaves_nothing_to_default(schema in schema(), given in fields()) {
        let (schema, mut defaulted) = (compile(&schema), given.clone());
        schema.default_fields(&mut defaulted).unwrap();
        prop_assert!(includes(&defaulted.clone().into(), &given.into()));
        for (name, property) in &schema.properties {
            prop_assert!(property.default.is_none() || defaulted.contains_key(name));
        }
        let mut again = defaulted.clone();
        schema.default_fields(&mut again).unwrap();
        prop_assert_eq!(again, defaulted);
    }

    #[test]
    fn what_is_stored_reads_back_the_same(schema in schema(), mut stored in fields()) {
        let schema = compile(&schema);
        schema.prune_fields(&mut stored);
        schema.default_fields(&mut stored).unwrap();
        let mut read = stored.clone();
        prop_assert_eq!(schema.prune_fields(&mut read), Vec::<String>::new());
        prop_assert_eq!(read, stored);
    }

    #[test]
    fn defaults_alone_make_a_valid_object(schema in schema()) {
        let (schema, mut object, mut errors) = (compile(&schema), Fields::new(), FieldErrors::new());
        schema.default_fields(&mut object).unwrap();
        schema.validate_value(FieldPath::empty(), &Node::of(&object), None, Subject::Resource, &mut errors);
        prop_assert!(errors.is_empty(), "{}", errors);
    }

    #[test]
    fn any_field_path_gets_an_answer(text in r"[.\[\]'\\aé]{0,8}") {
        let schema = json::from_value(&json!({"additionalProperties": {"properties": {"a": {}}}})).unwrap();
        let answer = field_path::resolve(&text, &schema, Brackets::Allowed);
        prop_assert!(answer.is_err() || text.is_empty() || text.starts_with(['.', '[']));
    }
}

#[test]
fn defaults_cannot_multiply_without_bound() {
    let item = json!({"type": "object", "properties": {"text": {"type": "string", "default": "x".repeat(10_000)}}});
    let schema = compile(&json!({"properties": {"list": {"type": "array", "items": item}}}));
    for (length, fits) in [(100, true), (1000, false)] {
        let mut object = Fields::from_iter([("list".to_owned(), vec![json!({}); length].into())]);
        assert_eq!(schema.default_fields(&mut object).is_ok(), fits, "{length}");
    }
}

#[test]
fn a_field_path_is_followed_through_the_schema() {
    let schema =
        json!({"properties": {"a.b": {}, "it's": {}, "map": {"additionalProperties": {"properties": {"c": {}}}}}});
    let schema = json::from_value(&schema).unwrap();
    for (text, outcome) in [
        ("['a.b']", Ok("a.b")),
        (r"['it\'s']", Ok("it's")),
        (".map.key.c", Ok("map[key].c")),
        (".map['x.y']", Ok("map[x.y]")),
        (".a.b", Err("does not refer to a valid field")),
        ("map", Err("expected [ or . but got: map")),
        (".map[0]", Err("expected single quoted string but got 0")),
        (".map['x'", Err("unexpected end of JSON path")),
    ] {
        let found = field_path::resolve(text, &schema, Brackets::Allowed).map(|target| target.path);
        assert_eq!(found.as_deref().map_err(String::as_str), outcome, "{text}");
    }
}

#[test]
fn formats_accept_what_upstream_accepts() {
    for (format, valid, invalid) in [
        ("bsonobjectid", &["507f1f77bcf86cd799439011"][..], &["507f1f77"][..]),
        ("cidr", &["192.0.2.0/24", "::/0"], &["192.0.2.0"]),
        ("credit-card", &["4111 1111 1111 1111"], &["4111 1111 1111 1112", "9111111111111110"]),
        ("date-time", &["2020-02-29t10:00:00.5+01:00"], &["2020-02-29 10:00"]),
        ("email", &["a@b", "A B <a.b@c.d>", "\"a b\"@c", "a@b (c)"], &["a", "a..b@c", "a b@c", "a@b, c@d"]),
        ("hexcolor", &["#0af", "00AAFF"], &["#0a"]),
        ("hostname", &["a", "a-b", "a-b-c.example", "é.example"], &["", "-a", "ab-c", "a.b", "a.example."]),
        ("ipv4", &["192.0.002.1", "::ffff:1.2.3.4"], &["::1"]),
        ("ipv6", &["::1"], &["192.0.2.1"]),
        ("isbn10", &["0321751043", "0-8044-2957-X"], &["0321751044"]),
        ("isbn13", &["978-0321751041"], &["978-0321751042", "0321751043"]),
        ("k8s-long-name", &["a.b"], &["A"]),
        ("k8s-short-name", &["a-b"], &["a.b"]),
        ("mac", &["02:00:00:00:00:01", "0200.0000.0001"], &["02:00", "02:00-00:00:00:01"]),
        ("rgbcolor", &["rgb(0, 10,255)"], &["rgb(0,0,256)", "rgb(01,0,0)"]),
        ("ssn", &["111-11 1111"], &["111111111"]),
        ("uuid4", &["025b0d74-00a2-4048-bf57-227c5111bb34"], &["025b0d74-00a2-3048-bf57-227c5111bb34"]),
    ] {
        for (texts, verdict) in [(valid, true), (invalid, false)] {
            for text in texts {
                assert_eq!(formats::is_valid(format, text), Some(verdict), "{format} {text}");
            }
        }
    }
    assert_eq!(formats::is_valid("morse", "..."), None);
}

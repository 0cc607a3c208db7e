//! The quick ways give what the general ones give.

use futures::executor::block_on;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{Subject, V2, Widget};
use crate::codec::json;
use crate::managed_fields::overlay::{Merged, overlay};
use crate::managed_fields::template::claim_alike;
use crate::managed_fields::validate::validate;
use crate::meta::TypedObject;
use crate::reflect::Node;
use crate::testing::seeded;

/// One field of a Widget, with values that are blank, repeated or equal but for a default.
fn fragment() -> impl Strategy<Value = Value> {
    let spec = |name: &'static str, values: Value| {
        select(values.as_array().unwrap().clone()).prop_map(move |value| json!({"spec": {name: value}}))
    };
    let port = select(vec![
        json!({"port": 1}),
        json!({"port": 1, "name": "a"}),
        json!({"port": 1, "name": "b"}),
        json!({"port": 1, "name": ""}),
        json!({"port": 1, "protocol": "TCP"}),
        json!({"port": 1, "protocol": "UDP", "name": "a"}),
        json!({"port": 2, "name": null}),
    ]);
    let map = || select(vec![json!(null), json!({}), json!({"a": "1"}), json!({"a": "2"}), json!({"a": "1", "b": ""})]);
    prop_oneof![
        spec("replicas", json!([null, 0, 1, 1.0])),
        spec("args", json!([null, [], ["a"], ["b"], ["a", "b"]])),
        spec("tags", json!([null, [], ["a"], ["b"], ["a", "b"], ["b", "a"], ["a", "a"]])),
        vec(port, 0..3).prop_map(|ports| json!({"spec": {"ports": ports}})),
        map().prop_map(|map| json!({"spec": {"selector": map}})),
        map().prop_map(|map| json!({"status": map})),
        map().prop_map(|map| json!({"metadata": {"labels": map}})),
        select(vec![json!({"spec": null}), json!({"spec": {}}), json!({"metadata": {"creationTimestamp": null}})]),
    ]
}

fn united(fragments: &[Value]) -> Value {
    let mut whole = json!({"apiVersion": V2, "kind": "Widget"});
    for (part, value) in fragments.iter().flat_map(|fragment| fragment.as_object().unwrap()) {
        match (whole[part].as_object_mut(), value.as_object()) {
            (Some(members), Some(more)) => members.extend(more.clone()),
            _ => whole[part] = value.clone(),
        }
    }
    whole
}

/// An object, and a document that has some of the same fields.
fn relatives() -> impl Strategy<Value = (Widget, Value)> {
    (vec(fragment(), 0..7), 0..3_usize, vec(fragment(), 0..2)).prop_filter_map("no Widget", |(own, left_out, more)| {
        let other = [&own[left_out.min(own.len())..], &more].concat();
        Some((json::from_value(&united(&own)).ok()?, united(&other)))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn an_overlay_does_what_merging_the_whole_does((live, config) in relatives()) {
        let endpoint = Subject::new().endpoint;
        let schema = endpoint.schema(V2).unwrap();
        prop_assume!(validate(&config, schema.root()).is_ok());
        let effect = |Merged { object, before, after }| {
            let changes = endpoint.compare(&before, &after, V2).unwrap();
            (json::to_string(&*object), changes.written, changes.removed, Node::from(&before) == Node::from(&after))
        };
        let whole = block_on(endpoint.merge_whole(&live, &config, None)).ok();
        prop_assert_eq!(overlay(&live, &config, schema.root()).map(effect), whole.map(effect));
    }

    #[test]
    fn objects_that_claim_alike_get_the_same_fields((first, second) in relatives()) {
        let (endpoint, empty) = (Subject::new().endpoint, Widget::named(""));
        let (schema, second) = (endpoint.schema(V2).unwrap(), json::from_value(&second).unwrap_or(first.clone()));
        let [a, b] = [&first, &second].map(|object| endpoint.compare(&empty, object, V2).unwrap().written);
        let alike = claim_alike(&Node::of(&first), &Node::of(&second), Some(&Node::of(&empty)), schema.root());
        prop_assert!(if alike { a == b } else { first != second }, "{a:?} and {b:?}");
    }
}

#[test]
fn an_overlay_leaves_out_what_is_there_already() {
    let schema = Subject::new().endpoint.schema(V2).unwrap();
    let body = |replicas| json!({"spec": {"replicas": replicas, "ports": [{"port": 1}]}, "status": {"a": "b"}});
    let live: Widget = json::from_value(&body(1)).unwrap();
    let Merged { object, before, after } = overlay(&live, &body(2), schema.root()).unwrap();
    assert_eq!([before, after], [1, 2].map(|replicas| json!({"spec": {"replicas": replicas}})));
    assert_eq!(object.downcast_ref(), Some(&json::from_value::<Widget>(&body(2)).unwrap()));
}

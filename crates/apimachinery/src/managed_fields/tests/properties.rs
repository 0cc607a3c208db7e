use std::collections::BTreeSet;

use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Port, Spec, Subject};
use crate::codec::json;
use crate::managed_fields::{fields, owners};
use crate::reflect::Node;
use crate::testing::seeded;

fn body() -> impl Strategy<Value = Value> {
    let port = |(port, name)| Port { port, name, protocol: String::new() };
    let ports = btree_map(1..4, "[ab]?", 0..3).prop_map(move |ports| Vec::from_iter(ports.into_iter().map(port)));
    (option::of(0..3), vec("[ab]", 0..2), btree_set("[a-c]", 0..3), btree_map("[ab]", "[ab]", 0..2), ports.prop_shuffle())
        .prop_map(|(replicas, args, tags, selector, ports)| {
            json!({"spec": Spec { replicas, args, tags: tags.into_iter().collect(), selector, ports }})
        })
}

/// An object after forced applies and updates by a few managers.
fn written(history: Vec<(String, bool, Value)>) -> Subject {
    let mut subject = Subject::new();
    for (manager, applies, body) in history {
        match applies {
            true => subject.try_apply(&manager, body, true).unwrap(),
            false => subject.update(&manager, body),
        }
    }
    subject
}

fn history() -> impl Strategy<Value = Vec<(String, bool, Value)>> {
    vec(("[a-c]", any::<bool>(), body()), 1..6)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_repeated_apply_changes_nothing(history in history(), body in body()) {
        let mut subject = written(history);
        subject.try_apply("a", body.clone(), true).unwrap();
        let before = subject.object().clone();
        subject.apply("a", body);
        prop_assert_eq!(subject.object(), &before);
    }

    #[test]
    fn a_sole_applier_gets_exactly_its_last_configuration(bodies in vec(body(), 1..4)) {
        let mut subject = Subject::new();
        for body in bodies {
            subject.apply("a", body.clone());
            prop_assert_eq!(&subject.spec(), &body["spec"]);
        }
    }

    #[test]
    fn only_fields_that_exist_are_owned(history in history()) {
        let subject = written(history);
        let schema = subject.endpoint.schema(super::V2).unwrap();
        let present = fields::with_parents(fields::of_value(&Node::of(subject.object()), schema.root()), schema.root());
        let present = BTreeSet::from_iter(present.paths());
        for owned in owners::decode(&subject.object().metadata.managed_fields).unwrap().values() {
            // An emptied list is not stored, but whoever made it still owns it.
            for path in owned.fields.paths().iter().filter(|path| !path.ends_with(".tags") && !path.ends_with(".ports")) {
                prop_assert!(present.contains(path), "{path} in {}", json::to_string(subject.object()));
            }
        }
    }

    #[test]
    fn entries_survive_decoding_and_encoding(history in history()) {
        let subject = written(history);
        let entries = &subject.object().metadata.managed_fields;
        prop_assert_eq!(&owners::encode(owners::decode(entries).unwrap()), entries);
    }
}

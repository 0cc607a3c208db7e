use serde_json::{Value, json};

use super::*;
use crate::field::{FieldErrors, FieldPath};
use crate::meta::{LabelSelector, ObjectMeta};
use crate::selector::{Selector, format_label_selector};

fn faults(check: impl FnOnce(&mut FieldErrors)) -> Vec<String> {
    let mut errors = FieldErrors::new();
    check(&mut errors);
    errors.iter().map(|error| format!("{}: {}", error.field(), error.error_type())).collect()
}

fn read<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    serde_json::from_str(&value.to_string()).expect("a well-formed case")
}

#[test]
fn bad_metadata_names_its_field() {
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": "a", "uid": "1", "controller": true});
    for (meta, expected) in [
        (json!({"name": "a", "generateName": "a-", "annotations": {"Example.com/A": ""}}), None),
        (json!({}), Some("metadata.name: Required value")),
        (json!({"name": "A"}), Some("metadata.name: Invalid value")),
        (json!({"name": "a", "namespace": "b"}), Some("metadata.namespace: Forbidden")),
        (json!({"name": "a", "labels": {"a": "-"}}), Some("metadata.labels: Invalid value")),
        (json!({"name": "a", "annotations": {"a": "x".repeat(1 << 18)}}), Some("metadata.annotations: Too long")),
        (json!({"name": "a", "ownerReferences": [owner, owner]}), Some("metadata.ownerReferences: Invalid value")),
        (
            json!({"name": "a", "finalizers": ["orphan", "foregroundDeletion"]}),
            Some("metadata.finalizers: Invalid value"),
        ),
    ] {
        let found =
            faults(|errors| object_meta(FieldPath::root("metadata"), &read(&meta), false, subdomain_name, errors));
        assert_eq!(found, Vec::from_iter(expected), "{meta}");
    }
}

#[test]
fn an_object_being_deleted_gains_no_finalizer() {
    let old: ObjectMeta = read(&json!({"resourceVersion": "1", "deletionTimestamp": "2020-01-01T00:00:00Z"}));
    let new = ObjectMeta { finalizers: vec!["a/b".into()], ..old.clone() };
    let found = faults(|errors| object_meta_update(FieldPath::root("metadata"), &new, &old, errors));
    assert_eq!(found, ["metadata.finalizers: Forbidden"]);
}

#[test]
fn a_selector_that_was_stored_with_a_bad_value_may_keep_it() {
    let selector: LabelSelector = read(&json!({"matchExpressions": [{"key": "a", "operator": "In", "values": ["-"]}]}));
    let check = |options| faults(|errors| label_selector(FieldPath::root("s"), &selector, options, errors));
    assert_eq!(check(SelectorOptions::default()), ["s.matchExpressions[0].values[0]: Invalid value"]);
    assert!(check(SelectorOptions::for_update(Some(&selector))).is_empty());
    assert!(Selector::try_from(&selector).is_err());
}

#[test]
fn selectors_print_as_in_tables() {
    for (selector, printed) in [
        (json!({}), "<none>"),
        (json!({"matchLabels": {"b": "1"}, "matchExpressions": [{"key": "a", "operator": "Exists"}]}), "a,b=1"),
        (json!({"matchExpressions": [{"key": "a", "operator": "Near"}]}), "<error>"),
    ] {
        assert_eq!(format_label_selector(Some(&read(&selector))), printed);
    }
}

#[test]
fn initial_events_need_a_watch_that_is_not_older() {
    for (watch, resource_version_match, expected) in [
        (true, "NotOlderThan", None),
        (true, "", Some("resourceVersionMatch: Forbidden")),
        (false, "", Some("sendInitialEvents: Forbidden")),
    ] {
        let options =
            ListOptions { watch, resource_version_match, send_initial_events: Some(true), ..Default::default() };
        assert_eq!(faults(|errors| list_options(&options, errors)), Vec::from_iter(expected), "{options:?}");
    }
}

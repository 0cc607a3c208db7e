use serde_json::{Value, json};

use super::{Subject, V1, V2, endpoint};
use crate::codec::json;
use crate::managed_fields::{ResetFields, from_scale, is_decodable, keep_times_if_unchanged, to_scale};
use crate::meta::ManagedFieldsEntry;

const PORT_80: &str = r#"k:{"port":80,"protocol":"TCP"}"#;

fn ports(numbers: &[i32]) -> Value {
    json!({"spec": {"ports": Vec::from_iter(numbers.iter().map(|number| json!({"port": number})))}})
}

#[test]
fn an_update_owns_the_containers_that_it_adds_and_an_apply_does_not() {
    let body = json!({
        "metadata": {"labels": {"a": "b"}},
        "spec": {"args": ["x"], "tags": ["t"], "selector": {"a": "b"}, "ports": [{"port": 80}]},
    });
    let (mut applied, mut updated) = (Subject::new(), Subject::new());
    applied.apply("m", body.clone());
    updated.update("m", body);
    let port = json!({".": {}, "f:port": {}});
    assert_eq!(
        applied.owned_by("m"),
        json!({"f:metadata": {"f:labels": {"f:a": {}}}, "f:spec": {
            "f:args": {}, "f:tags": {"v:\"t\"": {}}, "f:selector": {}, "f:ports": {PORT_80: port},
        }})
    );
    assert_eq!(
        updated.owned_by("m"),
        json!({"f:metadata": {"f:labels": {".": {}, "f:a": {}}}, "f:spec": {
            "f:args": {}, "f:tags": {".": {}, "v:\"t\"": {}}, "f:selector": {}, "f:ports": {".": {}, PORT_80: port},
        }})
    );
}

#[test]
fn a_conflict_names_each_owner_and_force_takes_the_fields() {
    let mut subject = Subject::new();
    let named = |name| json!([{"port": 443, "name": name}, {"port": 80, "name": name}]);
    subject.apply("a", json!({"spec": {"ports": named("x")}}));
    subject.update("b", json!({"spec": {"replicas": 1}}));
    let body = json!({"spec": {"replicas": 2, "ports": named("y")}});
    let error = subject.try_apply("c", body.clone(), false).unwrap_err();
    assert_eq!(
        error.to_string(),
        "Apply failed with 3 conflicts: conflicts with \"a\":\n- .spec.ports[port=80,protocol=\"TCP\"].name\n\
         - .spec.ports[port=443,protocol=\"TCP\"].name\nconflicts with \"b\" using test/v2:\n- .spec.replicas"
    );
    assert_eq!((error.code(), error.status().details.as_ref().unwrap().causes.len()), (409, 3));
    subject.try_apply("c", body, true).unwrap();
    assert_eq!((subject.managers(), &subject.spec()["replicas"]), (vec!["a", "c"], &json!(2)));
}

#[test]
fn a_dropped_field_goes_unless_someone_else_owns_it() {
    let mut subject = Subject::new();
    subject.apply("a", json!({"spec": {"replicas": 1, "tags": ["mine", "shared"], "ports": [{"port": 80}]}}));
    subject.apply("b", json!({"spec": {"tags": ["shared"]}}));
    subject.update("c", json!({"spec": {"ports": [{"port": 80, "name": "http"}]}}));
    subject.apply("a", json!({}));
    assert_eq!((subject.spec(), subject.managers()), (json!({"tags": ["shared"]}), vec!["b"]));
}

#[test]
fn applied_items_take_the_order_of_the_configuration() {
    for (live, applied, expected) in [
        (&[1, 2, 3][..], &[4][..], &[1, 2, 3, 4][..]),
        (&[1, 2, 3], &[3, 1], &[2, 3, 1]),
        (&[1, 2, 3], &[4, 2], &[1, 4, 2, 3]),
        (&[1, 2, 3, 4], &[2, 1], &[2, 3, 4, 1]),
        (&[1, 1, 2], &[3], &[1, 1, 2, 3]),
    ] {
        let mut subject = Subject::new();
        subject.update("a", ports(live));
        subject.apply("b", ports(applied));
        assert_eq!(subject.spec(), ports(expected)["spec"], "{live:?} and {applied:?}");
    }
}

#[test]
fn repeated_keys_are_owned_as_one_leaf() {
    let mut subject = Subject::new();
    subject.update("a", ports(&[80, 80]));
    assert_eq!(subject.owned_by("a"), json!({"f:spec": {"f:ports": {".": {}, PORT_80: {}}}}));
    subject.try_apply("b", ports(&[80]), true).unwrap();
    assert_eq!(subject.spec(), ports(&[80])["spec"]);
}

#[test]
fn a_configuration_must_fit_the_schema() {
    for (spec, fault) in [
        (json!({"other": 1}), ".spec.other: field not declared in schema"),
        (json!({"replicas": "1"}), ".spec.replicas: expected numeric (int or float), got string"),
        (json!({"args": [1]}), ".spec.args[0]: expected string, got &value.valueUnstructured{Value:1}"),
        (json!({"args": "x"}), ".spec.args: expected list, got &{x}"),
        (json!({"tags": ["a", "a"]}), ".spec.tags: duplicate entries for key [=\"a\"]"),
        (json!({"ports": [null]}), ".spec.ports: element 0: associative list with keys may not have a null element"),
    ] {
        let error = Subject::new().try_apply("a", json!({"spec": spec}), false).unwrap_err();
        let message = format!("failed to create typed patch object (/w; test/v2, Kind=Widget): {fault}");
        assert_eq!((error.code(), error.to_string()), (500, message));
    }
}

#[test]
fn ownership_holds_across_versions() {
    let mut subject = Subject::new();
    subject.endpoint = endpoint(V1, "", ResetFields::None);
    subject.apply("old", json!({"settings": {"replicas": 1, "args": ["x"]}}));
    subject.endpoint = endpoint(V2, "", ResetFields::None);
    let error = subject.try_apply("new", json!({"spec": {"replicas": 2}}), false).unwrap_err();
    assert_eq!(error.to_string(), "Apply failed with 1 conflict: conflict with \"old\": .settings.replicas");
    subject.apply("new", json!({"spec": {"replicas": 1}}));
    subject.apply("old", json!({}));
    assert_eq!((subject.spec(), subject.managers()), (json!({"replicas": 1}), vec!["new"]));
}

#[test]
fn nobody_owns_what_an_endpoint_ignores() {
    for (reset, owned) in [
        (ResetFields::Ignoring(&["spec"]), json!({"f:status": {"f:a": {}}})),
        (ResetFields::Only(&["spec.ports.*.name"]), json!({"f:spec": {"f:ports": {PORT_80: {".": {}, "f:name": {}}}}})),
    ] {
        let mut subject = Subject::new();
        subject.endpoint = endpoint(V2, "part", reset);
        subject.apply("a", json!({"spec": {"ports": [{"port": 80, "name": "x"}]}, "status": {"a": "b"}}));
        assert_eq!(subject.owned_by("a"), owned);
    }
}

#[test]
fn cleared_entries_stay_away_until_the_next_apply() {
    let mut subject = Subject::new();
    subject.update("a", json!({"spec": {"replicas": 1}}));
    subject.update("a", json!({"metadata": {"managedFields": [{"manager": "malformed"}]}}));
    assert_eq!(subject.managers(), ["a"]);
    subject.update("a", json!({"metadata": {"managedFields": [{}]}}));
    subject.update("b", json!({"spec": {"replicas": 2}}));
    assert!(subject.managers().is_empty());
    subject.apply("c", json!({"spec": {"args": ["x"]}}));
    assert_eq!(subject.managers(), ["c", "before-first-apply"]);
}

#[test]
fn the_oldest_updaters_are_folded_together() {
    let mut subject = Subject::new();
    for index in 0..12 {
        subject.update(&format!("m{index}"), json!({"status": {format!("k{index}"): "v"}}));
    }
    assert_eq!(subject.managers()[..2], ["ancient-changes", "m3"]);
    assert_eq!(subject.owned_by("ancient-changes"), json!({"f:status": {".": {}, "f:k0": {}, "f:k1": {}, "f:k2": {}}}));
}

#[test]
fn kubectl_takes_over_what_it_last_applied_on_the_client_side() {
    let key = "kubectl.kubernetes.io/last-applied-configuration";
    let mut subject = Subject::new();
    let last = subject.complete(json!({"spec": {"replicas": 1, "args": ["x"]}})).to_string();
    subject.update("client", json!({"metadata": {"annotations": {key: last}}, "spec": {"replicas": 1, "args": ["y"]}}));
    let error = subject.try_apply("kubectl", json!({"spec": {"replicas": 2, "args": ["z"]}}), false).unwrap_err();
    assert_eq!(error.to_string(), "Apply failed with 1 conflict: conflict with \"client\" using test/v2: .spec.args");
    let body = json!({"spec": {"replicas": 2}});
    assert!(subject.try_apply("other", body.clone(), false).is_err());
    subject.apply("kubectl", body.clone());
    assert_eq!(subject.object().metadata.annotations[key], format!("{}\n", subject.complete(body)));
}

#[test]
fn a_new_time_alone_is_no_change() {
    let mut subject = Subject::new();
    subject.apply("a", json!({"spec": {"replicas": 1}}));
    let old = subject.object().clone();
    for (replicas, keeps_time) in [(1, true), (2, false)] {
        let mut new = old.clone();
        (new.spec.replicas, new.metadata.managed_fields[0].time) = (Some(replicas), Some(subject.tick()));
        keep_times_if_unchanged(&mut new, &old);
        assert_eq!(new.metadata == old.metadata, keeps_time);
    }
}

fn entry(manager: &str, api_version: &str, fields: Value) -> ManagedFieldsEntry {
    let entry = json!({
        "manager": manager, "operation": "Update", "apiVersion": api_version,
        "fieldsType": "FieldsV1", "fieldsV1": fields,
    });
    json::from_value(&entry).unwrap()
}

#[test]
fn a_scaler_takes_the_replicas_from_the_parents_owner() {
    let path = |_: &str| Some("settings.replicas".to_owned());
    let parent = [entry("a", V1, json!({"f:settings": {"f:args": {}, "f:replicas": {}}}))];
    let scaled_by = |manager| [entry(manager, "autoscaling/v1", json!({"f:spec": {"f:replicas": {}}}))];
    assert_eq!(to_scale(&parent, &path), scaled_by("a"));
    assert_eq!(from_scale(&parent, &scaled_by("a"), V1, &path), parent);
    assert_eq!(
        from_scale(&parent, &scaled_by("b"), V1, &path),
        [
            entry("a", V1, json!({"f:settings": {"f:args": {}}})),
            entry("b", V1, json!({"f:settings": {"f:replicas": {}}}))
        ]
    );
}

#[test]
fn malformed_sets_are_not_decodable() {
    for (fields, decodable) in [
        (json!({"f:a": {".": {}, "i:0": {}, "x:later": {}}}), true),
        (json!({"a": {}}), false),
        (json!({"k:[]": {}}), false),
        (json!({"v:{": {}}), false),
        (json!({"f:a": 1}), false),
    ] {
        assert_eq!(is_decodable(&[entry("a", V1, fields.clone())]), decodable, "{fields}");
    }
}

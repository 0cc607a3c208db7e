use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::MAX_DEPTH;
use crate::schema::Schema;

fn schema() -> Schema {
    let merged = |strategy: &str, items: Value| {
        json!({
            "type": "array", "items": items,
            "x-kubernetes-patch-strategy": strategy, "x-kubernetes-patch-merge-key": "k",
        })
    };
    let root = json!({"$ref": "#/components/schemas/Thing"});
    let thing = json!({"type": "object", "properties": {
        "k": {"type": "string"},
        "v": {"type": "integer"},
        "keyed": merged("merge", root.clone()),
        "unions": merged("merge,retainKeys", root.clone()),
        "set": {"type": "array", "items": {"type": "string"}, "x-kubernetes-patch-strategy": "merge"},
        "plain": {"type": "array", "items": {"type": "string"}},
        "map": {"type": "object", "additionalProperties": {"type": "string"}},
        "union": {"allOf": [root], "x-kubernetes-patch-strategy": "retainKeys"},
        "whole": {"allOf": [root], "x-kubernetes-patch-strategy": "replace"},
    }});
    Schema::from_openapi_document(&json!({"components": {"schemas": {"Thing": thing}}}), "Thing").unwrap()
}

/// A keyed list with an item for each letter.
fn items(keys: &str) -> Value {
    keys.chars().map(|k| json!({"k": k})).collect()
}

fn status(error: &PatchError) -> u16 {
    match error {
        PatchError::Malformed(_) => 400,
        PatchError::Conflict { .. } => 409,
        PatchError::TooManyOperations(_) => 413,
        PatchError::Inapplicable(_) => 422,
        PatchError::Unmergeable(_) => 500,
    }
}

#[test]
fn json_patch_follows_the_kubernetes_dialect() {
    for (operation, expected) in [
        (json!({"op": "add", "path": "/l/-", "value": 3}), Ok(json!({"l": [1, 2, 3], "a/b": {}}))),
        (json!({"op": "add", "path": "/l/-1", "value": 3}), Ok(json!({"l": [1, 2, 3], "a/b": {}}))),
        (json!({"op": "add", "path": "/a~1b/x"}), Ok(json!({"l": [1, 2], "a/b": {"x": null}}))),
        (json!({"op": "remove", "path": "/l/-2"}), Ok(json!({"l": [2], "a/b": {}}))),
        (json!({"op": "replace", "path": "/new", "value": 1}), Ok(json!({"l": [1, 2], "a/b": {}, "new": 1}))),
        (json!({"op": "replace", "path": "", "value": {}}), Ok(json!({}))),
        (json!({"op": "move", "from": "/l", "path": "/a~1b/l"}), Ok(json!({"a/b": {"l": [1, 2]}}))),
        (json!({"op": "copy", "from": "/l/1", "path": "/l/0"}), Ok(json!({"l": [2, 1, 2], "a/b": {}}))),
        (json!({"op": "test", "path": "/none", "value": null}), Ok(json!({"l": [1, 2], "a/b": {}}))),
        (json!({"op": "test", "path": "/l/0", "value": 2}), Err(422)),
        (json!({"op": "add", "path": "/l/3", "value": 1}), Err(422)),
        (json!({"op": "add", "path": "/none/x", "value": 1}), Err(422)),
        (json!({"op": "remove", "path": "/l/-3"}), Err(422)),
        (json!({"op": "remove", "path": "/none"}), Err(422)),
        (json!({"op": "move", "from": "/a~1b", "path": "/a~1b/x"}), Err(422)),
        (json!({"op": "swap", "path": "/l"}), Err(422)),
        (json!({"op": "add", "path": 1}), Err(400)),
        (json!("add"), Err(400)),
    ] {
        let mut target = json!({"l": [1, 2], "a/b": {}});
        let result = json_patch(&mut target, &json!([operation])).map(|()| target).map_err(|e| status(&e));
        assert_eq!(result, expected, "{operation}");
    }
}

#[test]
fn json_patch_is_bounded() {
    let repeat = |operations: &[Value], count| operations.iter().cycle().take(count).cloned().collect::<Value>();
    let test = [json!({"op": "test", "path": "/none"})];
    let double = [json!({"op": "copy", "from": "/a", "path": "/a/-"})];
    let wrap = [
        json!({"op": "add", "path": "/b", "value": []}),
        json!({"op": "move", "from": "/a", "path": "/b/0"}),
        json!({"op": "move", "from": "/b", "path": "/a"}),
    ];
    for (patch, expected) in [
        (repeat(&test, 10_000), Ok(())),
        (repeat(&test, 10_001), Err(413)),
        (repeat(&double, 40), Err(422)),
        (repeat(&wrap, 3 * (MAX_DEPTH - 2)), Ok(())),
        (repeat(&wrap, 3 * (MAX_DEPTH - 1)), Err(422)),
    ] {
        let result = json_patch(&mut json!({"a": ["x".repeat(1000)]}), &patch).map_err(|e| status(&e));
        assert_eq!(result, expected, "{}", patch[0]);
    }
}

#[test]
fn merge_patch_drops_nulls_inside_lists() {
    let mut target = json!({"a": 1, "b": {"c": 2}});
    merge_patch(&mut target, &json!({"a": null, "b": {"l": [{"x": null}, null]}}));
    assert_eq!(target, json!({"b": {"c": 2, "l": [{}, null]}}));
}

#[test]
fn three_way_merge_patch_deletes_only_what_was_applied() {
    let original = json!({"m": {"dropped": 1, "kept": 1}});
    let current = json!({"m": {"dropped": 1, "kept": 2, "foreign": 1}});
    let patch = create_three_way_merge_patch(&original, &json!({"m": {"kept": 1}, "e": {}}), &current);
    assert_eq!(patch, Ok(json!({"m": {"dropped": null, "kept": 1}, "e": {}})));
}

#[test]
fn strategic_merge_patch_obeys_directives() {
    let base = json!({"keyed": items("abc"), "set": ["x", "y"], "plain": ["p"], "map": {"m": "1"}, "union": {"v": 1}});
    let delete_a = json!({"k": "a", "$patch": "delete"});
    for (patch, field, expected) in [
        (json!({"keyed": [{"k": "b", "v": 1}]}), "keyed", json!([{"k": "a"}, {"k": "b", "v": 1}, {"k": "c"}])),
        (json!({"keyed": items("n")}), "keyed", items("nabc")),
        (json!({"keyed": items("ca")}), "keyed", items("bca")),
        (json!({"keyed": []}), "keyed", items("abc")),
        (json!({"keyed": null}), "keyed", Value::Null),
        (json!({"keyed": [delete_a]}), "keyed", items("bc")),
        (json!({"keyed": [{"k": "n"}, {"$patch": "replace"}]}), "keyed", items("n")),
        (json!({"$setElementOrder/keyed": items("cba")}), "keyed", items("cba")),
        (json!({"$setElementOrder/keyed": items("bn"), "keyed": items("n")}), "keyed", items("abnc")),
        (json!({"$setElementOrder/keyed": items("bn"), "keyed": [{"k": "n"}, delete_a]}), "keyed", items("bcn")),
        (json!({"unions": [{"k": "n"}, delete_a]}), "unions", items("n")),
        (json!({"set": ["z", "x"]}), "set", json!(["z", "x", "y"])),
        (json!({"$deleteFromPrimitiveList/set": ["x"]}), "set", json!(["y"])),
        (json!({"plain": ["q"]}), "plain", json!(["q"])),
        (json!({"map": {"$patch": "replace", "n": "2"}}), "map", json!({"n": "2"})),
        (json!({"map": {"$patch": "delete"}}), "map", json!({})),
        (json!({"union": {"$retainKeys": ["k"], "k": "a"}}), "union", json!({"k": "a"})),
        (json!({"whole": {"k": "a", "v": null}}), "whole", json!({"k": "a"})),
    ] {
        let mut target = base.clone();
        strategic_merge_patch(&mut target, &patch, &schema()).unwrap();
        assert_eq!(target[field], expected, "{patch}");
    }
}

#[test]
fn strategic_merge_patch_errors_have_upstreams_classes() {
    for (patch, expected) in [
        (json!([]), 400),
        (json!({"$retainKeys": ["k"], "v": 1}), 400),
        (json!({"$setElementOrderkeyed": []}), 400),
        (json!({"set": [["x"]]}), 422),
        (json!({"keyed": [{"v": 1}]}), 500),
        (json!({"keyed": ["a"]}), 500),
        (json!({"keyed": [{"k": "a", "$patch": "shuffle"}]}), 500),
        (json!({"$setElementOrder/keyed": items("a"), "keyed": items("b")}), 500),
    ] {
        let error = strategic_merge_patch(&mut json!({"keyed": items("ab"), "set": []}), &patch, &schema());
        assert_eq!(error.map_err(|e| status(&e)), Err(expected), "{patch}");
    }
}

#[test]
fn three_way_strategic_patch_is_kubectls() {
    let original = json!({"keyed": items("ab"), "set": ["x", "y"], "union": {"v": 1}});
    let modified = json!({"keyed": items("bn"), "set": ["y"], "union": {"k": "a"}});
    let current = json!({"keyed": items("abs"), "set": ["x", "y"], "union": {"v": 1}});
    let expected = json!({
        "$setElementOrder/keyed": items("bn"), "keyed": [{"k": "n"}, {"k": "a", "$patch": "delete"}],
        "$setElementOrder/set": ["y"], "$deleteFromPrimitiveList/set": ["x"],
        "union": {"$retainKeys": ["k"], "k": "a", "v": null},
    });
    assert_eq!(create_three_way_strategic_merge_patch(&original, &modified, &current, &schema(), false), Ok(expected));
}

#[test]
fn three_way_strategic_patch_overwrites_only_when_asked() {
    let [original, modified, current] = [1, 2, 3].map(|v| json!({"keyed": [{"k": "a", "v": v}]}));
    let create =
        |overwrite| create_three_way_strategic_merge_patch(&original, &modified, &current, &schema(), overwrite);
    assert_eq!(create(false).map_err(|e| status(&e)), Err(409));
    assert_eq!(create(true).unwrap()["keyed"], modified["keyed"]);
}

fn thing() -> impl Strategy<Value = Value> {
    let letters = || proptest::sample::subsequence(vec!["a", "b", "c", "d"], 1..=4).prop_shuffle();
    let keyed = move || {
        (letters(), any::<[Option<bool>; 4]>()).prop_map(|(keys, values)| {
            keys.iter().zip(values).map(|(k, v)| json!({"k": k, "v": v.map(u8::from)})).collect::<Value>()
        })
    };
    let optional = proptest::option::of;
    (optional(keyed()), optional(keyed()), letters(), any::<Option<bool>>()).prop_map(|(keyed, unions, plain, v)| {
        let mut thing = json!({"keyed": keyed, "unions": unions, "plain": plain, "union": {"v": v.map(u8::from)}});
        drop_nulls(&mut thing);
        thing
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_created_patch_leads_to_the_modified_document(original in thing(), modified in thing()) {
        let schema = schema();
        let two_way = create_strategic_merge_patch(&original, &modified, &schema).unwrap();
        let three_way = create_three_way_strategic_merge_patch(&original, &modified, &original, &schema, false).unwrap();
        for patch in [two_way, three_way] {
            let mut target = original.clone();
            strategic_merge_patch(&mut target, &patch, &schema).unwrap();
            prop_assert_eq!(&target, &modified, "{}", patch);
        }
        let mut target = original.clone();
        merge_patch(&mut target, &create_merge_patch(&original, &modified).unwrap());
        prop_assert_eq!(target, modified);
    }
}

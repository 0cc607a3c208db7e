//! An object of any removed version, filled at random, comes back unchanged from its hub. So does a hub from each of
//! its removed versions.

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::{Object, TypeMeta};
use keelson_apimachinery::reflect::{Reflect, ViewMut};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::{Version, histories, scale_history};

/// Lists, maps and pointers stay empty below this depth, which ends the types that contain themselves.
const DEEPEST: usize = 8;
const OPAQUE_TEXTS: [&str; 4] = [r#""2020-02-29T12:00:00Z""#, r#""1500m""#, "8080", r#"{"a":[1]}"#];

fn fill(target: &mut dyn Reflect, depth: usize, random: &mut fastrand::Rng) {
    let count = if depth < DEEPEST { random.usize(..3) } else { 0 };
    match target.view_mut() {
        ViewMut::Bool(flag) => *flag = random.bool(),
        ViewMut::Int32(number) => *number = random.i32(1..),
        ViewMut::Int64(number) => *number = random.i64(1..),
        ViewMut::Float(number) => *number = random.f64(),
        ViewMut::String(text) => *text = format!("t{}", random.u8(..)),
        ViewMut::Bytes(bytes) => bytes.push(random.u8(..)),
        ViewMut::Json(value) => *value = random.u8(..).into(),
        ViewMut::Pointer(pointer) if count > 0 => fill(pointer.fill(), depth + 1, random),
        ViewMut::Pointer(_) => {}
        ViewMut::List(list) => (0..count).for_each(|_| fill(list.append_zero(), depth + 2, random)),
        ViewMut::Map(map) => (0..count).for_each(|key| fill(map.insert_zero(format!("k{key}")), depth + 2, random)),
        ViewMut::Struct(fields) => {
            let info = fields.info();
            // A choice gets only its first form, below. `apiVersion` and `kind` have no number.
            let chosen = info.fields.iter().enumerate().take(if info.untagged { 0 } else { usize::MAX });
            for (index, _) in chosen.filter(|(_, field)| field.tag != 0) {
                fill(fields.get_mut(index).unwrap(), depth, random);
            }
            if info.untagged
                && let ViewMut::Pointer(first) = fields.get_mut(0).unwrap().view_mut()
            {
                first.fill();
            }
        }
        ViewMut::Opaque(opaque) => {
            let mut texts =
                OPAQUE_TEXTS.iter().cycle().skip(random.usize(..OPAQUE_TEXTS.len())).take(OPAQUE_TEXTS.len());
            texts.any(|text| opaque.read_json(text).is_ok());
        }
    }
}

fn each_under(value: &mut Value, key: &str, change: &dyn Fn(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_under(item, key, change)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match field {
                    Value::Array(items) if name == key => items.iter_mut().for_each(change),
                    Value::Null => {}
                    _ if name == key => change(field),
                    _ => each_under(field, key, change),
                }
            }
        }
        _ => {}
    }
}

/// Makes the fields agree that validation or the server itself would make agree.
fn make_consistent(object: &mut Value, kind: &str, api_version: &str) {
    const RBAC: &str = "rbac.authorization.k8s.io";
    match (kind, api_version) {
        ("Ingress", "networking.k8s.io/v1") => each_under(object, "service", &|it| it["port"]["name"] = Value::Null),
        (_, "rbac.authorization.k8s.io/v1alpha1") => {
            each_under(object, "subjects", &|it| it["apiVersion"] = api_version.into())
        }
        (_, "rbac.authorization.k8s.io/v1") => each_under(object, "subjects", &|it| it["apiGroup"] = RBAC.into()),
        ("Scale", "autoscaling/v1") => {}
        ("Scale", _) => object["status"] = json!({"replicas": 3, "selector": {"a": "b"}, "targetSelector": "a=b"}),
        ("StatefulSet", _) => each_under(object, "volumeClaimTemplates", &|claim| {
            (claim["apiVersion"], claim["kind"]) = ("v1".into(), "PersistentVolumeClaim".into());
        }),
        // The flat form has no `type` of target, and no room for values that the type does not use.
        ("HorizontalPodAutoscaler", "autoscaling/v2") => {
            let target = json!({"type": "AverageValue", "averageValue": "1k"});
            each_under(&mut object["spec"]["metrics"], "target", &|it| it.clone_from(&target));
            for rules in ["scaleUp", "scaleDown"] {
                each_under(object, rules, &|it| it["policies"] = json!([{"type": "Pods", "value": 1}]));
            }
            each_under(object, "currentMetrics", &|it| *it = json!({"pods": {"current": {"averageValue": "2"}}}));
        }
        ("CustomResourceDefinition", "apiextensions.k8s.io/v1") => {
            each_under(object, "webhook", &|it| it["conversionReviewVersions"] = json!(["v1"]));
        }
        ("CustomResourceDefinition", _) => {
            let spec = &mut object["spec"];
            (spec["version"], spec["versions"]) = ("v1".into(), json!([{"name": "v1"}, {"name": "v2"}]));
            spec["preserveUnknownFields"] = true.into();
        }
        _ => {}
    }
}

fn random_object(blank: &dyn Object, random: &mut fastrand::Rng) -> Box<dyn Object> {
    let (mut filled, mut consistent) = (blank.clone_object(), blank.clone_object());
    fill(&mut *filled, 0, random);
    let (mut tree, TypeMeta { api_version, kind }) = (json::to_value(&*filled), blank.types());
    make_consistent(&mut tree, kind, api_version);
    json::read_value(&tree, &mut *consistent).unwrap();
    consistent
}

fn all_versions() -> impl Iterator<Item = (&'static str, Version)> {
    let all = histories().into_iter().chain([scale_history()]);
    all.flat_map(|history| history.versions.into_iter().map(move |version| (history.kind, version)))
}

proptest! {
    #![proptest_config(Config { cases: 12, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_old_object_survives_its_hub(seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        for (kind, version) in all_versions() {
            let old = random_object(&*version.empty(kind), &mut random);
            let back = version.of_hub(version.to_hub(&*old).unwrap()).unwrap();
            prop_assert_eq!(json::to_string(&*back), json::to_string(&*old));
        }
    }

    #[test]
    fn a_hub_survives_each_old_version(seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        for (kind, version) in all_versions() {
            let hub = random_object(&*version.to_hub(&*version.empty(kind)).unwrap(), &mut random);
            let back = version.to_hub(&*version.of_hub(hub.clone()).unwrap()).unwrap();
            prop_assert_eq!(json::to_string(&*back), json::to_string(&*hub), "{}", version.api_version);
        }
    }
}

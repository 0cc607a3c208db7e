//! The scaling behavior as v1's annotation holds it: every field present, under a capitalised name.

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::Quantity;
use keelson_apimachinery::reflect::Reflect;
use serde_json::Value;

use crate::autoscaling::v2::{HPAScalingPolicy, HPAScalingRules, HorizontalPodAutoscalerBehavior};

#[derive(Clone, Default, PartialEq, Reflect)]
struct Behavior {
    #[reflect(name = "ScaleUp")]
    scale_up: Option<Box<Rules>>,
    #[reflect(name = "ScaleDown")]
    scale_down: Option<Box<Rules>>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct Rules {
    #[reflect(name = "StabilizationWindowSeconds")]
    stabilization_window_seconds: Option<i32>,
    #[reflect(name = "SelectPolicy")]
    select_policy: Option<String>,
    #[reflect(name = "Policies")]
    policies: Vec<Policy>,
    #[reflect(name = "Tolerance")]
    tolerance: Option<Quantity>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct Policy {
    #[reflect(name = "Type")]
    type_: String,
    #[reflect(name = "Value")]
    value: i32,
    #[reflect(name = "PeriodSeconds")]
    period_seconds: i32,
}

pub(super) fn write(behavior: HorizontalPodAutoscalerBehavior) -> String {
    let policy = |HPAScalingPolicy { type_, value, period_seconds }| Policy { type_, value, period_seconds };
    let rules = |rules: Box<HPAScalingRules>| {
        let HPAScalingRules { stabilization_window_seconds, select_policy, policies, tolerance } = *rules;
        let policies = policies.into_iter().flatten().map(policy).collect();
        Box::new(Rules { stabilization_window_seconds, select_policy, policies, tolerance })
    };
    json::to_string(&Behavior { scale_up: behavior.scale_up.map(rules), scale_down: behavior.scale_down.map(rules) })
}

/// Takes the names of v2 as well, which is how people write this annotation by hand.
pub(super) fn read(annotation: Value) -> Option<HorizontalPodAutoscalerBehavior> {
    json::from_value(&uncapitalised(annotation)).ok().filter(|behavior| *behavior != Default::default())
}

fn uncapitalised(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(uncapitalised).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(mut name, value)| {
                name.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
                (name, uncapitalised(value))
            })
            .collect(),
        scalar => scalar,
    }
}

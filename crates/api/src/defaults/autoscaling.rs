//! Defaults of `autoscaling`.

use keelson_apimachinery::scheme::Defaults;

use crate::autoscaling::v1;
use crate::autoscaling::v2::{HPAScalingPolicy, HPAScalingRules, HorizontalPodAutoscaler};
use crate::conversions::autoscaling::{default_metric, drop_carried_fields};

impl Defaults for HorizontalPodAutoscaler {
    fn set_defaults(&mut self) {
        // They would contradict the fields that they stand for in v1.
        drop_carried_fields(&mut self.metadata);
        self.spec.min_replicas.get_or_insert(1);
        if self.spec.metrics.is_empty() {
            self.spec.metrics.push(default_metric());
        }
        if let Some(behavior) = &mut self.spec.behavior {
            let up = behavior.scale_up.get_or_insert_default();
            up.stabilization_window_seconds.get_or_insert(0);
            default_rules(up, &[("Pods", 4), ("Percent", 100)]);
            // The window for scaling down is a setting of the controller.
            default_rules(behavior.scale_down.get_or_insert_default(), &[("Percent", 100)]);
        }
    }
}

fn default_rules(rules: &mut HPAScalingRules, policies: &[(&str, i32)]) {
    rules.select_policy.get_or_insert_with(|| "Max".into());
    let policy = |&(type_, value): &(&str, i32)| HPAScalingPolicy { type_: type_.into(), value, period_seconds: 15 };
    rules.policies.get_or_insert_with(|| policies.iter().map(policy).collect());
}

impl Defaults for v1::HorizontalPodAutoscaler {
    fn set_defaults(&mut self) {
        self.spec.min_replicas.get_or_insert(1);
    }
}

impl Defaults for v1::Scale {}

//! The rules for an autoscaler's spec.

use keelson_api::autoscaling::v2::{
    CrossVersionObjectReference, HPAScalingRules, HorizontalPodAutoscalerSpec, MetricSpec, MetricTarget,
};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::split_api_version;
use keelson_apimachinery::names;

use crate::checks::fields::FieldChecks;
use crate::checks::lists::each;
use crate::checks::resources;

const METRIC_TYPES: [&str; 5] = ["ContainerResource", "External", "Object", "Pods", "Resource"];

pub(super) fn spec(
    new: &HorizontalPodAutoscalerSpec,
    old: Option<&HorizontalPodAutoscalerSpec>,
    errors: &mut FieldErrors,
) {
    let path = FieldPath::root("spec");
    replicas(path, new, old, errors);

    let (target_path, target) = (path.child("scaleTargetRef"), &new.scale_target_ref);
    reference(target_path, target, errors);
    let is_stored = |old: &HorizontalPodAutoscalerSpec| {
        (&old.scale_target_ref.api_version, &old.scale_target_ref.kind) == (&target.api_version, &target.kind)
    };
    if !old.is_some_and(is_stored) {
        // No other kind of the core group can be scaled.
        api_version(target_path, target, target.kind != "ReplicationController", errors);
    }

    let stored_metrics = old.map_or(&[][..], |old| &old.metrics);
    let mut described = stored_metrics.iter().filter_map(|metric| metric.object.as_ref());
    let check_versions = !described.any(|object| is_malformed(&object.described_object.api_version));
    each(path.child("metrics"), &new.metrics, |path, item| metric(path, item, check_versions, errors));
    if new.min_replicas == Some(0) && !new.metrics.iter().any(|metric| matches!(&*metric.type_, "Object" | "External"))
    {
        let rule = "must specify at least one Object or External metric to support scaling to zero replicas";
        errors.forbidden(path.child("metrics"), rule);
    }

    if let Some(behavior) = &new.behavior {
        for (name, rules) in [("behavior.scaleUp", &behavior.scale_up), ("behavior.scaleDown", &behavior.scale_down)] {
            rules.iter().for_each(|rules| scaling_rules(path.child(name), rules, errors));
        }
    }
}

fn replicas(
    path: FieldPath<'_>,
    new: &HorizontalPodAutoscalerSpec,
    old: Option<&HorizontalPodAutoscalerSpec>,
    errors: &mut FieldErrors,
) {
    let lowest = if old.is_some_and(|old| old.min_replicas == Some(0)) { 0 } else { 1 };
    if let Some(min) = new.min_replicas.filter(|min| *min < lowest) {
        errors.invalid(path.child("minReplicas"), min, format_args!("must be greater than or equal to {lowest}"));
    }
    if new.max_replicas < 1 {
        errors.invalid(path.child("maxReplicas"), new.max_replicas, "must be greater than 0");
    }
    if new.min_replicas.is_some_and(|min| new.max_replicas < min) {
        errors.invalid(path.child("maxReplicas"), new.max_replicas, "must be greater than or equal to `minReplicas`");
    }
}

fn reference(path: FieldPath<'_>, reference: &CrossVersionObjectReference, errors: &mut FieldErrors) {
    errors.required_format(path.child("kind"), &reference.kind, names::path_segment_name);
    errors.required_format(path.child("name"), &reference.name, names::path_segment_name);
}

fn is_malformed(api_version: &str) -> bool {
    api_version.matches('/').count() > 1
}

fn api_version(
    path: FieldPath<'_>,
    reference: &CrossVersionObjectReference,
    needs_group: bool,
    errors: &mut FieldErrors,
) {
    let (path, value) = (path.child("apiVersion"), &reference.api_version);
    if is_malformed(value) {
        errors.invalid(path, value, format_args!("unexpected GroupVersion string: {value}"));
    } else if needs_group && split_api_version(value).0.is_empty() {
        errors.invalid(path, value, "apiVersion must specify API group");
    }
}

fn metric(path: FieldPath<'_>, metric: &MetricSpec, check_version: bool, errors: &mut FieldErrors) {
    if metric.type_.is_empty() {
        errors.required(path.child("type"), "must specify a metric source type");
    }
    errors.one_of(path.child("type"), &metric.type_, &METRIC_TYPES);
    first_source(path, metric, check_version, errors);

    let sources = [
        ("Object", "object", metric.object.is_some()),
        ("External", "external", metric.external.is_some()),
        ("Pods", "pods", metric.pods.is_some()),
        ("Resource", "resource", metric.resource.is_some()),
        ("ContainerResource", "containerResource", metric.container_resource.is_some()),
    ];
    let has_several = sources.iter().filter(|(_, _, is_set)| *is_set).count() > 1;
    for (type_, name, is_set) in sources {
        if type_ == metric.type_ && !is_set {
            errors.required(path.child(name), "must populate information for the given metric source");
        } else if type_ != metric.type_ && is_set && has_several {
            errors.forbidden(path.child(name), "must populate the given metric source only");
        }
    }
}

/// As upstream, only the first source that is set is looked into, whatever the metric's type.
fn first_source(path: FieldPath<'_>, metric: &MetricSpec, check_version: bool, errors: &mut FieldErrors) {
    if let Some(source) = &metric.object {
        let path = path.child("object");
        reference(path.child("describedObject"), &source.described_object, errors);
        if check_version {
            api_version(path.child("describedObject"), &source.described_object, false, errors);
        }
        named_metric(path, &source.metric.name, &source.target, errors);
        if source.target.value.is_none() && source.target.average_value.is_none() {
            errors.required(path.child("target.averageValue"), "must set either a target value or averageValue");
        }
    } else if let Some(source) = &metric.external {
        let path = path.child("external");
        named_metric(path, &source.metric.name, &source.target, errors);
        match (&source.target.value, &source.target.average_value) {
            (None, None) => errors.required(
                path.child("target.averageValue"),
                "must set either a target value for metric or a per-pod target",
            ),
            (Some(_), Some(_)) => errors.forbidden(
                path.child("target.value"),
                "may not set both a target value for metric and a per-pod target",
            ),
            _ => {}
        }
    } else if let Some(source) = &metric.pods {
        let path = path.child("pods");
        named_metric(path, &source.metric.name, &source.target, errors);
        if source.target.average_value.is_none() {
            errors.required(path.child("target.averageValue"), "must specify a positive target averageValue");
        }
    } else if let Some(source) = &metric.resource {
        resource_metric(path.child("resource"), &source.name, &source.target, errors);
    } else if let Some(source) = &metric.container_resource {
        let path = path.child("containerResource");
        if !source.name.is_empty() {
            resources::container_name(path.child("name"), &source.name, errors);
        }
        if source.container.is_empty() {
            errors.required(path.child("container"), "must specify a container");
        }
        errors.optional_format(path.child("container"), &source.container, names::dns1123_label);
        resource_metric(path, &source.name, &source.target, errors);
    }
}

fn named_metric(path: FieldPath<'_>, name: &str, target: &MetricTarget, errors: &mut FieldErrors) {
    if name.is_empty() {
        errors.required(path.child("metric.name"), "must specify a metric name");
    }
    errors.optional_format(path.child("metric.name"), name, names::path_segment_name);
    metric_target(path.child("target"), target, errors);
}

fn resource_metric(path: FieldPath<'_>, name: &str, target: &MetricTarget, errors: &mut FieldErrors) {
    if name.is_empty() {
        errors.required(path.child("name"), "must specify a resource name");
    }
    let path = path.child("target");
    metric_target(path, target, errors);
    match (target.average_utilization, &target.average_value) {
        (None, None) => errors
            .required(path.child("averageUtilization"), "must set either a target raw value or a target utilization"),
        (Some(_), Some(_)) => {
            errors.forbidden(path.child("averageValue"), "may not set both a target raw value and a target utilization")
        }
        _ => {}
    }
}

fn metric_target(path: FieldPath<'_>, target: &MetricTarget, errors: &mut FieldErrors) {
    if target.type_.is_empty() {
        errors.required(path.child("type"), "must specify a metric target type");
    }
    if !matches!(&*target.type_, "Utilization" | "Value" | "AverageValue") {
        errors.invalid(path.child("type"), &target.type_, "must be either Utilization, Value, or AverageValue");
    }
    for (name, amount) in [("value", &target.value), ("averageValue", &target.average_value)] {
        if let Some(amount) = amount.as_ref().filter(|amount| amount.sign() <= 0) {
            errors.invalid(path.child(name), amount, "must be positive");
        }
    }
    if let Some(percent) = target.average_utilization.filter(|percent| *percent < 1) {
        errors.invalid(path.child("averageUtilization"), percent, "must be greater than 0");
    }
}

fn scaling_rules(path: FieldPath<'_>, rules: &HPAScalingRules, errors: &mut FieldErrors) {
    let window = rules.stabilization_window_seconds.unwrap_or(0);
    if window < 0 {
        errors.invalid(path.child("stabilizationWindowSeconds"), window, "must be greater than or equal to zero");
    }
    at_most(path.child("stabilizationWindowSeconds"), window, 3600, errors);
    errors.optional_one_of(path.child("selectPolicy"), rules.select_policy.as_deref(), &["Disabled", "Max", "Min"]);
    let policies = rules.policies.as_deref().unwrap_or_default();
    if policies.is_empty() {
        errors.required(path.child("policies"), "must specify at least one Policy");
    }
    each(path.child("policies"), policies, |path, policy| {
        errors.one_of(path.child("type"), &policy.type_, &["Percent", "Pods"]);
        errors.positive(path.child("value"), policy.value);
        errors.positive(path.child("periodSeconds"), policy.period_seconds);
        at_most(path.child("periodSeconds"), policy.period_seconds, 1800, errors);
    });
}

fn at_most(path: FieldPath<'_>, value: i32, max: i32, errors: &mut FieldErrors) {
    if value > max {
        errors.invalid(path, value, format_args!("must be less than or equal to {max}"));
    }
}

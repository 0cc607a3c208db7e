//! The `Targets` column of an autoscaler: each metric as `current/target`.

use keelson_api::autoscaling::v2::{
    HorizontalPodAutoscaler, MetricSpec, MetricStatus, MetricTarget, MetricValueStatus,
};
use keelson_apimachinery::meta::Quantity;

const SHOWN: usize = 2;
const UNKNOWN: &str = "<unknown>";

pub(super) fn cell(autoscaler: &HorizontalPodAutoscaler) -> String {
    let (metrics, statuses) = (&autoscaler.spec.metrics, &autoscaler.status.current_metrics);
    let shown = metrics.iter().take(SHOWN).enumerate().map(|(index, spec)| metric(spec, statuses.get(index)));
    let shown = shown.map(|text| text.unwrap_or_else(|| "<unknown type>".into())).collect::<Vec<_>>().join(", ");
    match metrics.len() {
        0 => "<none>".into(),
        1..=SHOWN => shown,
        all => format!("{shown} + {} more...", all - SHOWN),
    }
}

fn metric(spec: &MetricSpec, status: Option<&MetricStatus>) -> Option<String> {
    Some(match spec.type_.as_str() {
        "External" => value_or_average(
            &spec.external.as_ref()?.target,
            status.and_then(|it| Some(&it.external.as_ref()?.current)),
        ),
        "Object" => {
            value_or_average(&spec.object.as_ref()?.target, status.and_then(|it| Some(&it.object.as_ref()?.current)))
        }
        "Pods" => average(&spec.pods.as_ref()?.target, status.and_then(|it| Some(&it.pods.as_ref()?.current))),
        "Resource" => {
            let source = spec.resource.as_ref()?;
            resource(&source.name, &source.target, status.and_then(|it| Some(&it.resource.as_ref()?.current)))
        }
        "ContainerResource" => {
            let source = spec.container_resource.as_ref()?;
            resource(&source.name, &source.target, status.and_then(|it| Some(&it.container_resource.as_ref()?.current)))
        }
        _ => return None,
    })
}

fn amount(amount: Option<&Quantity>) -> String {
    amount.map_or_else(|| "<nil>".into(), Quantity::to_string)
}

fn average(target: &MetricTarget, current: Option<&MetricValueStatus>) -> String {
    let current = current.map_or_else(|| UNKNOWN.into(), |current| amount(current.average_value.as_ref()));
    format!("{current}/{}", amount(target.average_value.as_ref()))
}

fn value_or_average(target: &MetricTarget, current: Option<&MetricValueStatus>) -> String {
    if target.average_value.is_some() {
        return average(target, current.filter(|current| current.average_value.is_some())) + " (avg)";
    }
    let current = current.map_or_else(|| UNKNOWN.into(), |current| amount(current.value.as_ref()));
    format!("{current}/{}", amount(target.value.as_ref()))
}

fn resource(name: &str, target: &MetricTarget, current: Option<&MetricValueStatus>) -> String {
    if target.average_value.is_some() {
        return format!("{name}: {}", average(target, current));
    }
    let percent =
        |percent: Option<i32>, absent: &str| percent.map_or_else(|| absent.into(), |value| format!("{value}%"));
    let current = percent(current.and_then(|current| current.average_utilization), UNKNOWN);
    format!("{name}: {current}/{}", percent(target.average_utilization, "<auto>"))
}

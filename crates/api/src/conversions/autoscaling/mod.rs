//! HorizontalPodAutoscaler between v1 and v2. What v1 has no field for travels as JSON in annotations, so that a
//! client of v1 can update an object without losing any of it.

mod behavior;
pub(crate) mod metrics;

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::scheme::Convert;

use self::metrics::{CarriedSpec, CarriedStatus};
use crate::autoscaling::{v1, v2};

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";
const CURRENT_METRICS: &str = "autoscaling.alpha.kubernetes.io/current-metrics";
const CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";
const BEHAVIOR: &str = "autoscaling.alpha.kubernetes.io/behavior";

/// Removes the annotations that carry fields.
pub(crate) fn drop_carried_fields(metadata: &mut ObjectMeta) {
    for key in [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR] {
        metadata.annotations.remove(key);
    }
}

/// The metric of an autoscaler that names none.
pub(crate) fn default_metric() -> v2::MetricSpec {
    cpu_metric(80)
}

impl Convert<v2::HorizontalPodAutoscaler> for v1::HorizontalPodAutoscaler {
    fn into_hub(self) -> v2::HorizontalPodAutoscaler {
        let Self { types, mut metadata, spec, status } = self;
        let others: Vec<CarriedSpec> = take(&mut metadata, METRICS).unwrap_or_default();
        let mut metrics: Vec<_> = others.into_iter().map(Into::into).collect();
        metrics.extend(spec.target_cpu_utilization_percentage.map(cpu_metric));
        if metrics.is_empty() {
            metrics.push(default_metric());
        }
        let spec = v2::HorizontalPodAutoscalerSpec {
            scale_target_ref: v2::CrossVersionObjectReference {
                kind: spec.scale_target_ref.kind,
                name: spec.scale_target_ref.name,
                api_version: spec.scale_target_ref.api_version,
            },
            min_replicas: spec.min_replicas,
            max_replicas: spec.max_replicas,
            metrics,
            behavior: take(&mut metadata, BEHAVIOR).and_then(behavior::read).map(Box::new),
        };
        let status = v2::HorizontalPodAutoscalerStatus {
            observed_generation: status.observed_generation,
            last_scale_time: status.last_scale_time,
            current_replicas: status.current_replicas,
            desired_replicas: status.desired_replicas,
            current_metrics: match take::<Vec<CarriedStatus>>(&mut metadata, CURRENT_METRICS) {
                Some(all) => all.into_iter().map(Into::into).collect(),
                None => status.current_cpu_utilization_percentage.map(cpu_status).into_iter().collect(),
            },
            conditions: take(&mut metadata, CONDITIONS).unwrap_or_default(),
        };
        v2::HorizontalPodAutoscaler { types, metadata, spec, status }
    }

    fn from_hub(hub: v2::HorizontalPodAutoscaler) -> Self {
        let v2::HorizontalPodAutoscaler { types, mut metadata, spec, status } = hub;
        let target_cpu = spec.metrics.iter().find_map(target_cpu_utilization);
        let current_cpu = status.current_metrics.iter().rev().find_map(current_cpu_utilization);
        let others = spec.metrics.into_iter().filter(|metric| target_cpu_utilization(metric).is_none());

        drop_carried_fields(&mut metadata);
        carry(&mut metadata, METRICS, others.map(CarriedSpec::from).collect());
        carry(&mut metadata, CURRENT_METRICS, status.current_metrics.into_iter().map(CarriedStatus::from).collect());
        carry(&mut metadata, CONDITIONS, status.conditions);
        if let Some(behavior) = spec.behavior {
            metadata.annotations.insert(BEHAVIOR.into(), behavior::write(*behavior));
        }

        let spec = v1::HorizontalPodAutoscalerSpec {
            scale_target_ref: v1::CrossVersionObjectReference {
                kind: spec.scale_target_ref.kind,
                name: spec.scale_target_ref.name,
                api_version: spec.scale_target_ref.api_version,
            },
            min_replicas: spec.min_replicas,
            max_replicas: spec.max_replicas,
            target_cpu_utilization_percentage: target_cpu,
        };
        let status = v1::HorizontalPodAutoscalerStatus {
            observed_generation: status.observed_generation,
            last_scale_time: status.last_scale_time,
            current_replicas: status.current_replicas,
            desired_replicas: status.desired_replicas,
            current_cpu_utilization_percentage: current_cpu,
        };
        Self { types, metadata, spec, status }
    }
}

/// Removes an annotation and reads it. As upstream, one that cannot be read counts as absent.
fn take<T: Reflect + Default>(metadata: &mut ObjectMeta, key: &str) -> Option<T> {
    json::from_slice(metadata.annotations.remove(key)?.as_bytes()).ok()
}

fn carry<T>(metadata: &mut ObjectMeta, key: &str, items: Vec<T>)
where
    Vec<T>: Reflect,
{
    if !items.is_empty() {
        metadata.annotations.insert(key.into(), json::to_string(&items));
    }
}

fn cpu_metric(percent: i32) -> v2::MetricSpec {
    let target =
        v2::MetricTarget { type_: "Utilization".into(), average_utilization: Some(percent), ..Default::default() };
    let resource = Some(Box::new(v2::ResourceMetricSource { name: "cpu".into(), target }));
    v2::MetricSpec { type_: "Resource".into(), resource, ..Default::default() }
}

fn cpu_status(percent: i32) -> v2::MetricStatus {
    let current = v2::MetricValueStatus { average_utilization: Some(percent), ..Default::default() };
    let resource = Some(Box::new(v2::ResourceMetricStatus { name: "cpu".into(), current }));
    v2::MetricStatus { type_: "Resource".into(), resource, ..Default::default() }
}

fn target_cpu_utilization(metric: &v2::MetricSpec) -> Option<i32> {
    let resource = metric.resource.as_ref().filter(|resource| metric.type_ == "Resource" && resource.name == "cpu")?;
    resource.target.average_utilization
}

fn current_cpu_utilization(metric: &v2::MetricStatus) -> Option<i32> {
    let resource = metric.resource.as_ref().filter(|resource| metric.type_ == "Resource" && resource.name == "cpu")?;
    resource.current.average_utilization
}

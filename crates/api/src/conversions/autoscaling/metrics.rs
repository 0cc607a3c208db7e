//! Metrics as v1's annotations hold them, which is the flat form of the first beta of v2.

use keelson_apimachinery::meta::{LabelSelector, Quantity};
use keelson_apimachinery::reflect::Reflect;

use crate::autoscaling::v2::{
    ContainerResourceMetricSource, ContainerResourceMetricStatus, CrossVersionObjectReference, ExternalMetricSource,
    ExternalMetricStatus, MetricIdentifier, MetricSpec, MetricStatus, MetricTarget, MetricValueStatus,
    ObjectMetricSource, ObjectMetricStatus, PodsMetricSource, PodsMetricStatus, ResourceMetricSource,
    ResourceMetricStatus,
};

/// An autoscaler's metric as `autoscaling/v2beta1` spelled it. It converts to and from v2's `MetricSpec`.
#[derive(Clone, Default, PartialEq, Reflect)]
pub struct CarriedSpec {
    #[reflect(name = "type")]
    type_: String,
    #[reflect(name = "object", omit_empty)]
    object: Option<Box<ObjectTarget>>,
    #[reflect(name = "pods", omit_empty)]
    pods: Option<Box<PodsTarget>>,
    #[reflect(name = "resource", omit_empty)]
    resource: Option<Box<ResourceTarget>>,
    #[reflect(name = "containerResource", omit_empty)]
    container_resource: Option<Box<ResourceTarget>>,
    #[reflect(name = "external", omit_empty)]
    external: Option<Box<ExternalTarget>>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct ObjectTarget {
    #[reflect(name = "target")]
    target: CrossVersionObjectReference,
    #[reflect(name = "metricName")]
    metric_name: String,
    #[reflect(name = "targetValue")]
    target_value: Quantity,
    #[reflect(name = "selector", omit_empty)]
    selector: Option<Box<LabelSelector>>,
    #[reflect(name = "averageValue", omit_empty)]
    average_value: Option<Quantity>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct PodsTarget {
    #[reflect(name = "metricName")]
    metric_name: String,
    #[reflect(name = "targetAverageValue")]
    target_average_value: Quantity,
    #[reflect(name = "selector", omit_empty)]
    selector: Option<Box<LabelSelector>>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct ResourceTarget {
    #[reflect(name = "name")]
    name: String,
    #[reflect(name = "targetAverageUtilization", omit_empty)]
    target_average_utilization: Option<i32>,
    #[reflect(name = "targetAverageValue", omit_empty)]
    target_average_value: Option<Quantity>,
    #[reflect(name = "container", omit_empty)]
    container: Option<String>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct ExternalTarget {
    #[reflect(name = "metricName")]
    metric_name: String,
    #[reflect(name = "metricSelector", omit_empty)]
    metric_selector: Option<Box<LabelSelector>>,
    #[reflect(name = "targetValue", omit_empty)]
    target_value: Option<Quantity>,
    #[reflect(name = "targetAverageValue", omit_empty)]
    target_average_value: Option<Quantity>,
}

/// A metric's value as `autoscaling/v2beta1` spelled it. It converts to and from v2's `MetricStatus`.
#[derive(Clone, Default, PartialEq, Reflect)]
pub struct CarriedStatus {
    #[reflect(name = "type")]
    type_: String,
    #[reflect(name = "object", omit_empty)]
    object: Option<Box<ObjectCurrent>>,
    #[reflect(name = "pods", omit_empty)]
    pods: Option<Box<PodsCurrent>>,
    #[reflect(name = "resource", omit_empty)]
    resource: Option<Box<ResourceCurrent>>,
    #[reflect(name = "containerResource", omit_empty)]
    container_resource: Option<Box<ResourceCurrent>>,
    #[reflect(name = "external", omit_empty)]
    external: Option<Box<ExternalCurrent>>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct ObjectCurrent {
    #[reflect(name = "target")]
    target: CrossVersionObjectReference,
    #[reflect(name = "metricName")]
    metric_name: String,
    #[reflect(name = "currentValue")]
    current_value: Quantity,
    #[reflect(name = "selector", omit_empty)]
    selector: Option<Box<LabelSelector>>,
    #[reflect(name = "averageValue", omit_empty)]
    average_value: Option<Quantity>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct PodsCurrent {
    #[reflect(name = "metricName")]
    metric_name: String,
    #[reflect(name = "currentAverageValue")]
    current_average_value: Quantity,
    #[reflect(name = "selector", omit_empty)]
    selector: Option<Box<LabelSelector>>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct ResourceCurrent {
    #[reflect(name = "name")]
    name: String,
    #[reflect(name = "currentAverageUtilization", omit_empty)]
    current_average_utilization: Option<i32>,
    #[reflect(name = "currentAverageValue")]
    current_average_value: Quantity,
    #[reflect(name = "container", omit_empty)]
    container: Option<String>,
}

#[derive(Clone, Default, PartialEq, Reflect)]
struct ExternalCurrent {
    #[reflect(name = "metricName")]
    metric_name: String,
    #[reflect(name = "metricSelector", omit_empty)]
    metric_selector: Option<Box<LabelSelector>>,
    #[reflect(name = "currentValue")]
    current_value: Quantity,
    #[reflect(name = "currentAverageValue", omit_empty)]
    current_average_value: Option<Quantity>,
}

fn convert<A, B>(source: Option<Box<A>>, convert: impl FnOnce(A) -> B) -> Option<Box<B>> {
    source.map(|source| Box::new(convert(*source)))
}

impl From<MetricSpec> for CarriedSpec {
    fn from(spec: MetricSpec) -> Self {
        let resource = |name, target: MetricTarget, container| ResourceTarget {
            name,
            target_average_utilization: target.average_utilization,
            target_average_value: target.average_value,
            container,
        };
        Self {
            type_: spec.type_,
            object: convert(spec.object, |source| ObjectTarget {
                target: source.described_object,
                metric_name: source.metric.name,
                target_value: source.target.value.unwrap_or_default(),
                selector: source.metric.selector,
                average_value: source.target.average_value,
            }),
            pods: convert(spec.pods, |source| PodsTarget {
                metric_name: source.metric.name,
                target_average_value: source.target.average_value.unwrap_or_default(),
                selector: source.metric.selector,
            }),
            resource: convert(spec.resource, |source| resource(source.name, source.target, None)),
            container_resource: convert(spec.container_resource, |source| {
                resource(source.name, source.target, Some(source.container))
            }),
            external: convert(spec.external, |source| ExternalTarget {
                metric_name: source.metric.name,
                metric_selector: source.metric.selector,
                target_value: source.target.value,
                target_average_value: source.target.average_value,
            }),
        }
    }
}

impl ResourceTarget {
    fn target(&self) -> MetricTarget {
        let type_ = if self.target_average_utilization.is_some() { "Utilization" } else { "AverageValue" };
        let average_utilization = self.target_average_utilization;
        MetricTarget { average_utilization, ..target(type_, None, self.target_average_value.clone()) }
    }
}

fn target(type_: &str, value: Option<Quantity>, average_value: Option<Quantity>) -> MetricTarget {
    MetricTarget { type_: type_.into(), value, average_value, average_utilization: None }
}

impl From<CarriedSpec> for MetricSpec {
    fn from(spec: CarriedSpec) -> Self {
        Self {
            type_: spec.type_,
            object: convert(spec.object, |source| {
                let type_ = if source.average_value.is_some() { "AverageValue" } else { "Value" };
                ObjectMetricSource {
                    described_object: source.target,
                    target: target(type_, Some(source.target_value), source.average_value),
                    metric: MetricIdentifier { name: source.metric_name, selector: source.selector },
                }
            }),
            pods: convert(spec.pods, |source| PodsMetricSource {
                metric: MetricIdentifier { name: source.metric_name, selector: source.selector },
                target: target("AverageValue", None, Some(source.target_average_value)),
            }),
            resource: convert(spec.resource, |source| ResourceMetricSource {
                target: source.target(),
                name: source.name,
            }),
            container_resource: convert(spec.container_resource, |source| ContainerResourceMetricSource {
                target: source.target(),
                name: source.name,
                container: source.container.unwrap_or_default(),
            }),
            external: convert(spec.external, |source| {
                let type_ = if source.target_value.is_some() { "Value" } else { "AverageValue" };
                ExternalMetricSource {
                    metric: MetricIdentifier { name: source.metric_name, selector: source.metric_selector },
                    target: target(type_, source.target_value, source.target_average_value),
                }
            }),
        }
    }
}

impl From<MetricStatus> for CarriedStatus {
    fn from(status: MetricStatus) -> Self {
        let resource = |name, current: MetricValueStatus, container| ResourceCurrent {
            name,
            current_average_utilization: current.average_utilization,
            current_average_value: current.average_value.unwrap_or_default(),
            container,
        };
        Self {
            type_: status.type_,
            object: convert(status.object, |source| ObjectCurrent {
                target: source.described_object,
                metric_name: source.metric.name,
                current_value: source.current.value.unwrap_or_default(),
                selector: source.metric.selector,
                average_value: source.current.average_value,
            }),
            pods: convert(status.pods, |source| PodsCurrent {
                metric_name: source.metric.name,
                current_average_value: source.current.average_value.unwrap_or_default(),
                selector: source.metric.selector,
            }),
            resource: convert(status.resource, |source| resource(source.name, source.current, None)),
            container_resource: convert(status.container_resource, |source| {
                resource(source.name, source.current, Some(source.container))
            }),
            external: convert(status.external, |source| ExternalCurrent {
                metric_name: source.metric.name,
                metric_selector: source.metric.selector,
                current_value: source.current.value.unwrap_or_default(),
                current_average_value: source.current.average_value,
            }),
        }
    }
}

impl ResourceCurrent {
    fn current(&self) -> MetricValueStatus {
        let average_utilization = self.current_average_utilization;
        MetricValueStatus { average_utilization, ..current(None, Some(self.current_average_value.clone())) }
    }
}

fn current(value: Option<Quantity>, average_value: Option<Quantity>) -> MetricValueStatus {
    MetricValueStatus { value, average_value, average_utilization: None }
}

impl From<CarriedStatus> for MetricStatus {
    fn from(status: CarriedStatus) -> Self {
        Self {
            type_: status.type_,
            object: convert(status.object, |source| ObjectMetricStatus {
                metric: MetricIdentifier { name: source.metric_name, selector: source.selector },
                current: current(Some(source.current_value), source.average_value),
                described_object: source.target,
            }),
            pods: convert(status.pods, |source| PodsMetricStatus {
                metric: MetricIdentifier { name: source.metric_name, selector: source.selector },
                current: current(None, Some(source.current_average_value)),
            }),
            resource: convert(status.resource, |source| ResourceMetricStatus {
                current: source.current(),
                name: source.name,
            }),
            container_resource: convert(status.container_resource, |source| ContainerResourceMetricStatus {
                current: source.current(),
                name: source.name,
                container: source.container.unwrap_or_default(),
            }),
            external: convert(status.external, |source| ExternalMetricStatus {
                metric: MetricIdentifier { name: source.metric_name, selector: source.metric_selector },
                current: current(Some(source.current_value), source.current_average_value),
            }),
        }
    }
}

//! HorizontalPodAutoscaler with flat metrics. Its `behavior` travels in the annotation that `autoscaling/v1` uses.

use std::mem::take;

use keelson_api::autoscaling::{v1, v2};
use keelson_api::{FlatMetricSpec, FlatMetricStatus};
use keelson_apimachinery::meta::Quantity;
use keelson_apimachinery::reflect::Reflect;
use keelson_apimachinery::scheme::Convert;

use super::{Converted, Shape, recast};
use crate::autoscaling::v2beta1;

impl Shape for v2beta1::HorizontalPodAutoscaler {
    type Hub = v2::HorizontalPodAutoscaler;

    fn to_hub(&self) -> Converted<Self::Hub> {
        let mut old = self.clone();
        let (metrics, current) = (take(&mut old.spec.metrics), take(&mut old.status.current_metrics));
        let mut hub: Self::Hub = recast(&old)?;
        hub.spec.metrics = metrics.iter().map(|it| structured::<FlatMetricSpec, _>(it)).collect::<Converted<_>>()?;
        hub.status.current_metrics =
            current.iter().map(|it| structured::<FlatMetricStatus, _>(it)).collect::<Converted<_>>()?;
        // The flat form cannot leave `targetValue` out beside an `averageValue`.
        for object in hub.spec.metrics.iter_mut().flat_map(|metric| &mut metric.object) {
            let is_average = object.target.average_value.is_some();
            object.target.value.take_if(|value| is_average && *value == Quantity::default());
        }
        let carrier = v1::HorizontalPodAutoscaler { metadata: old.metadata, ..Default::default() }.into_hub();
        (hub.metadata, hub.spec.behavior) = (carrier.metadata, carrier.spec.behavior);
        Ok(hub)
    }

    fn from_hub(mut hub: Self::Hub) -> Converted<Self> {
        let (metrics, current) = (take(&mut hub.spec.metrics), take(&mut hub.status.current_metrics));
        let mut carrier = Self::Hub { metadata: take(&mut hub.metadata), ..Default::default() };
        carrier.spec.behavior = hub.spec.behavior.take();
        let mut old = Self { metadata: v1::HorizontalPodAutoscaler::from_hub(carrier).metadata, ..recast(&hub)? };
        old.spec.metrics = metrics.into_iter().map(|it| recast(&FlatMetricSpec::from(it))).collect::<Converted<_>>()?;
        old.status.current_metrics =
            current.into_iter().map(|it| recast(&FlatMetricStatus::from(it))).collect::<Converted<_>>()?;
        Ok(old)
    }
}

fn structured<Flat: Reflect + Default + Into<T>, T>(metric: &dyn Reflect) -> Converted<T> {
    recast::<Flat>(metric).map(Into::into)
}

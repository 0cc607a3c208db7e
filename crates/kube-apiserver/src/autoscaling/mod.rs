//! The group `autoscaling`: HorizontalPodAutoscaler, at v1 and v2.

use keelson_api::autoscaling::v1;
use keelson_api::autoscaling::v2::HorizontalPodAutoscaler;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::TypedObject;
use keelson_apimachinery::scheme::TypedKind;
use keelson_apiserver::registry::ResetFields;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Resource, Strategy};
use keelson_apiserver::{Context, Server};
use std::sync::Arc;

mod targets;
mod validation;

pub(crate) fn install(server: &Server) {
    let kind = TypedKind::new::<HorizontalPodAutoscaler>().with_version::<v1::HorizontalPodAutoscaler, _>();
    let hub = Resource::of_kind(Arc::new(kind), HorizontalPodAutoscaler::API_VERSION, "horizontalpodautoscalers", Main)
        .short_names(&["hpa"])
        .categories(&["all"])
        .subresource("status", Status)
        .table(table());
    server.install(hub.clone());
    server.install(hub.served_as(v1::HorizontalPodAutoscaler::API_VERSION));
}

struct Main;

impl Strategy for Main {
    type Object = HorizontalPodAutoscaler;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Self::Object, _: &Context) {
        new.status = Default::default();
        drop_tolerance(new);
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.status.clone_from(&old.status);
        drop_tolerance(new);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        validation::spec(&new.spec, old.map(|old| &old.spec), errors);
    }
}

/// Its feature gate is off.
fn drop_tolerance(autoscaler: &mut HorizontalPodAutoscaler) {
    let Some(behavior) = &mut autoscaler.spec.behavior else { return };
    behavior.scale_up.iter_mut().chain(&mut behavior.scale_down).for_each(|rules| rules.tolerance = None);
}

struct Status;

impl Strategy for Status {
    type Object = HorizontalPodAutoscaler;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut Self::Object, old: &Self::Object, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        errors.non_negative(FieldPath::root("status.currentReplicas"), new.status.current_replicas);
        errors.non_negative(FieldPath::root("status.desiredReplicas"), new.status.desired_replicas);
    }
}

fn table() -> Table<HorizontalPodAutoscaler> {
    Table::<HorizontalPodAutoscaler>::named()
        .text("Reference", "What is scaled.", |it| {
            format!("{}/{}", it.spec.scale_target_ref.kind, it.spec.scale_target_ref.name)
        })
        .text("Targets", "The current and the wanted value of each metric.", targets::cell)
        .text("MinPods", "The fewest replicas.", |it| {
            it.spec.min_replicas.map_or("<unset>".into(), |min| min.to_string())
        })
        .typed("MaxPods", "string", "The most replicas.", |it| it.spec.max_replicas.into())
        .typed("Replicas", "string", "The replicas last seen.", |it| it.status.current_replicas.into())
        .age()
}

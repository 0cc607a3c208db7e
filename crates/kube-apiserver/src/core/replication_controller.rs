//! ReplicationController.

use keelson_api::autoscaling::v1::{ScaleSpec, ScaleStatus};
use keelson_api::core::v1::{ReplicationController, ReplicationControllerStatus};
use keelson_apimachinery::field::{ErrorType, FieldError, FieldErrors, FieldPath};
use keelson_apimachinery::selector::{Selector, format_labels};
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{Propagation, ResetFields, Resource, Scalable, Strategy};
use keelson_apiserver::{Context, Result};

use super::pod::PodPolicy;
use super::pod_template;
use crate::checks::workloads::{self, Counts};

pub(super) fn resource(policy: PodPolicy) -> Resource {
    Resource::new("replicationcontrollers", ControllerStrategy(policy))
        .name_rule_on_update()
        .short_names(&["rc"])
        .categories(&["all"])
        .stored_in("controllers")
        .propagation(Propagation::Orphan)
        .field("status.replicas", |controller: &ReplicationController| controller.status.replicas.to_string())
        .subresource("status", StatusStrategy)
        .scale(Replicas)
        .table(table())
}

struct ControllerStrategy(PodPolicy);

impl Strategy for ControllerStrategy {
    type Object = ReplicationController;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut ReplicationController, _: &Context) {
        new.metadata.generation = 1;
        new.status = ReplicationControllerStatus::default();
        if let Some(template) = &mut new.spec.template {
            pod_template::prepare(template, None);
        }
    }

    fn prepare_update(&self, new: &mut ReplicationController, old: &ReplicationController, _: &Context) {
        new.status.clone_from(&old.status);
        if let Some(template) = &mut new.spec.template {
            pod_template::prepare(template, old.spec.template.as_deref());
        }
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let (path, spec) = (FieldPath::root("spec"), &new.spec);
        errors.non_negative(path.child("minReadySeconds"), spec.min_ready_seconds);
        if spec.selector.is_empty() {
            errors.required(path.child("selector"), "");
        }
        errors.non_negative(path.child("replicas"), spec.replicas.unwrap_or(0));
        let Some(template) = &spec.template else { return errors.required(path.child("template"), "") };
        if spec.selector.iter().any(|(key, value)| template.metadata.labels.get(key) != Some(value)) {
            workloads::unselected_template(path, template, errors);
        }
        pod_template::validate(path, template, old.and_then(|old| old.spec.template.as_deref()), self.0, errors);
        workloads::runs_for_ever(path, &template.spec, "ReplicationController", errors);
        if let Some(old) = old {
            unconvertible_fields(new, old, errors);
        }
    }

    fn warn(&self, new: &ReplicationController, old: Option<&ReplicationController>, context: &Context) {
        // As upstream, an update is warned about the template that it replaces.
        if let Some(template) = &old.unwrap_or(new).spec.template {
            pod_template::warn_of_workload(&new.metadata, old.map(|old| &old.metadata), template, context);
        }
    }
}

/// A controller converted from a ReplicaSet names in annotations the fields that it could not express.
fn unconvertible_fields(new: &ReplicationController, old: &ReplicationController, errors: &mut FieldErrors) {
    for (key, value) in &old.metadata.annotations {
        let Some(field) = key.strip_prefix("non-convertible.kubernetes.io/") else { continue };
        if !field.contains("selector") {
            let unknown = FieldError::new(ErrorType::NotFound, FieldPath::root(field), "unknown non-convertible field");
            errors.push(unknown.with_value(value));
        } else if new.spec.selector != old.spec.selector {
            errors.invalid(
                FieldPath::root("spec.selector"),
                &new.spec.selector,
                "cannot update non-convertible selector",
            );
        }
    }
}

struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = ReplicationController;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut ReplicationController, old: &ReplicationController, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &Self::Object, _: Option<&Self::Object>, _: &Context, errors: &mut FieldErrors) {
        let counts = Counts {
            observed_generation: new.status.observed_generation,
            replicas: new.status.replicas,
            ready: new.status.ready_replicas,
            available: new.status.available_replicas,
            others: &[("fullyLabeledReplicas", new.status.fully_labeled_replicas)],
            ready_name: "readyReplicas",
        };
        counts.validate(errors);
    }
}

struct Replicas;

impl Scalable for Replicas {
    type Object = ReplicationController;

    fn read(&self, ReplicationController { spec, status, .. }: &Self::Object) -> Result<(ScaleSpec, ScaleStatus)> {
        let selector = Selector::from_labels(&spec.selector).to_string();
        Ok((ScaleSpec { replicas: spec.replicas.unwrap_or(0) }, ScaleStatus { replicas: status.replicas, selector }))
    }

    fn write(&self, controller: &mut ReplicationController, replicas: i32) -> Result<()> {
        controller.spec.replicas = Some(replicas);
        Ok(())
    }
}

fn table() -> Table<ReplicationController> {
    let table = Table::<ReplicationController>::named()
        .integer("Desired", "The replicas that are wanted.", |it| it.spec.replicas.unwrap_or(0).into())
        .integer("Current", "The replicas that there are.", |it| it.status.replicas.into())
        .integer("Ready", "The replicas that are ready.", |it| it.status.ready_replicas.into())
        .age();
    pod_template::container_columns(table, true, |it| it.spec.template.as_ref().map_or(&[], |it| &it.spec.containers))
        .text("Selector", "The labels of its pods.", |it| format_labels(&it.spec.selector))
}

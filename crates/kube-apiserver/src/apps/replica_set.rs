//! ReplicaSet.

use keelson_api::apps::v1::{ReplicaSet, ReplicaSetStatus};
use keelson_api::autoscaling::v1::{ScaleSpec, ScaleStatus};
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::selector::format_label_selector;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Scalable, Strategy};
use keelson_apiserver::{Context, Result};

use super::{Replicated, SPEC, STATUS, scale_of};
use crate::checks::workloads::Counts;
use crate::core::pod::PodPolicy;
use crate::core::pod_template;

pub(super) fn resource(policy: PodPolicy) -> Resource {
    Resource::new("replicasets", ReplicaSetStrategy(policy))
        .short_names(&["rs"])
        .categories(&["all"])
        .subresource("status", StatusStrategy)
        .scale(Replicas)
        .table(table())
}

struct ReplicaSetStrategy(PodPolicy);

impl Strategy for ReplicaSetStrategy {
    type Object = ReplicaSet;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut ReplicaSet, _: &Context) {
        new.metadata.generation = 1;
        new.status = ReplicaSetStatus::default();
        pod_template::prepare(&mut new.spec.template, None);
    }

    fn prepare_update(&self, new: &mut ReplicaSet, old: &ReplicaSet, _: &Context) {
        new.status.clone_from(&old.status);
        pod_template::prepare(&mut new.spec.template, Some(&old.spec.template));
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &ReplicaSet, old: Option<&ReplicaSet>, _: &Context, errors: &mut FieldErrors) {
        errors.non_negative(SPEC.child("replicas"), new.spec.replicas.unwrap_or(0));
        errors.non_negative(SPEC.child("minReadySeconds"), new.spec.min_ready_seconds);
        pods(new).validate(old.map(pods), self.0, errors);
    }

    fn warn(&self, new: &ReplicaSet, old: Option<&ReplicaSet>, context: &Context) {
        pod_template::warn_of_workload(&new.metadata, old.map(|old| &old.metadata), &new.spec.template, context);
    }
}

fn pods(set: &ReplicaSet) -> Replicated<'_> {
    Replicated { selector: set.spec.selector.as_deref(), template: &set.spec.template }
}

struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = ReplicaSet;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut ReplicaSet, old: &ReplicaSet, _: &Context) {
        new.spec.clone_from(&old.spec);
        // Its feature is off by default.
        new.status.terminating_replicas = old.status.terminating_replicas.and(new.status.terminating_replicas);
    }

    fn validate(
        &self,
        ReplicaSet { status, .. }: &ReplicaSet,
        _: Option<&ReplicaSet>,
        _: &Context,
        errors: &mut FieldErrors,
    ) {
        let counts = Counts {
            observed_generation: status.observed_generation,
            replicas: status.replicas,
            ready: status.ready_replicas,
            available: status.available_replicas,
            others: &[("fullyLabeledReplicas", status.fully_labeled_replicas)],
            ready_name: "readyReplicas",
        };
        counts.validate(errors);
        errors.non_negative(STATUS.child("terminatingReplicas"), status.terminating_replicas.unwrap_or(0));
    }
}

struct Replicas;

impl Scalable for Replicas {
    type Object = ReplicaSet;

    fn read(&self, set: &ReplicaSet) -> Result<(ScaleSpec, ScaleStatus)> {
        scale_of(set.spec.replicas, set.status.replicas, set.spec.selector.as_deref())
    }

    fn write(&self, set: &mut ReplicaSet, replicas: i32) -> Result<()> {
        set.spec.replicas = Some(replicas);
        Ok(())
    }
}

fn table() -> Table<ReplicaSet> {
    let table = Table::<ReplicaSet>::named()
        .integer("Desired", "The replicas that are wanted.", |it| it.spec.replicas.unwrap_or(0).into())
        .integer("Current", "The replicas that there are.", |it| it.status.replicas.into())
        .integer("Ready", "The replicas that are ready.", |it| it.status.ready_replicas.into())
        .age();
    pod_template::container_columns(table, true, |it| &it.spec.template.spec.containers).text(
        "Selector",
        "What selects its pods.",
        |it| format_label_selector(it.spec.selector.as_deref()),
    )
}

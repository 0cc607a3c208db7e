//! Deployment.

use keelson_api::apps::v1::{self, Deployment, DeploymentStatus, RollingUpdateDeployment};
use keelson_api::autoscaling::v1::{ScaleSpec, ScaleStatus};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::selector::format_label_selector;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Scalable, Strategy};
use keelson_apiserver::{Context, Result};

use super::{Replicated, SPEC, STATUS, scale_of};
use crate::checks::fields::FieldChecks;
use crate::checks::workloads::{self, Counts};
use crate::core::pod::PodPolicy;
use crate::core::pod_template;

/// Stands for `spec.rollbackTo` of the versions before `apps/v1`.
const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

pub(super) fn resource(policy: PodPolicy) -> Resource {
    Resource::new("deployments", DeploymentStrategy(policy))
        .short_names(&["deploy"])
        .categories(&["all"])
        .subresource("status", StatusStrategy)
        .scale(Replicas)
        .table(table())
}

struct DeploymentStrategy(PodPolicy);

impl Strategy for DeploymentStrategy {
    type Object = Deployment;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Deployment, _: &Context) {
        new.metadata.generation = 1;
        new.status = DeploymentStatus::default();
        pod_template::prepare(&mut new.spec.template, None);
    }

    fn prepare_update(&self, new: &mut Deployment, old: &Deployment, _: &Context) {
        new.status.clone_from(&old.status);
        pod_template::prepare(&mut new.spec.template, Some(&old.spec.template));
        // Annotations count because the controller copies them to ReplicaSets.
        new.metadata.generation +=
            i64::from(new.spec != old.spec || new.metadata.annotations != old.metadata.annotations);
    }

    fn validate(&self, new: &Deployment, old: Option<&Deployment>, _: &Context, errors: &mut FieldErrors) {
        let spec = &new.spec;
        errors.non_negative(SPEC.child("replicas"), spec.replicas.unwrap_or(0));
        pods(new).validate(old.map(pods), self.0, errors);
        rollout(SPEC.child("strategy"), &spec.strategy, errors);
        let counts = [
            ("minReadySeconds", Some(spec.min_ready_seconds)),
            ("revisionHistoryLimit", spec.revision_history_limit),
            ("progressDeadlineSeconds", spec.progress_deadline_seconds),
        ];
        errors.all_non_negative(SPEC, &counts);
        if let Some(deadline) = spec.progress_deadline_seconds.filter(|deadline| *deadline <= spec.min_ready_seconds) {
            errors.invalid(SPEC.child("progressDeadlineSeconds"), deadline, "must be greater than minReadySeconds");
        }
        if let Some(text) = new.metadata.annotations.get(ROLLBACK_TO).filter(|text| !text.is_empty()) {
            match text.parse::<i64>() {
                Ok(revision) => errors.non_negative(SPEC.child("rollback.version"), revision),
                Err(_) => {
                    errors.invalid(FieldPath::root("metadata.annotations").key(ROLLBACK_TO), text, "must be an integer")
                }
            }
        }
    }

    fn warn(&self, new: &Deployment, old: Option<&Deployment>, context: &Context) {
        pod_template::warn_of_workload(&new.metadata, old.map(|old| &old.metadata), &new.spec.template, context);
    }
}

fn pods(deployment: &Deployment) -> Replicated<'_> {
    Replicated { selector: deployment.spec.selector.as_deref(), template: &deployment.spec.template }
}

fn rollout(path: FieldPath<'_>, strategy: &v1::DeploymentStrategy, errors: &mut FieldErrors) {
    match (strategy.type_.as_str(), &strategy.rolling_update) {
        ("Recreate" | "RollingUpdate", None) => {}
        ("Recreate", Some(_)) => {
            errors.forbidden(path.child("rollingUpdate"), "may not be specified when strategy `type` is 'Recreate'");
        }
        ("RollingUpdate", Some(rolling)) => rolling_update(path.child("rollingUpdate"), rolling, errors),
        _ => errors.not_supported(path, strategy, &["Recreate", "RollingUpdate"]),
    }
}

fn rolling_update(path: FieldPath<'_>, rolling: &RollingUpdateDeployment, errors: &mut FieldErrors) {
    let (Some(unavailable), Some(surge)) = (&rolling.max_unavailable, &rolling.max_surge) else { return };
    workloads::int_or_percent(path.child("maxUnavailable"), unavailable, errors);
    workloads::int_or_percent(path.child("maxSurge"), surge, errors);
    if workloads::is_zero(unavailable) && workloads::is_zero(surge) {
        errors.invalid(path.child("maxUnavailable"), unavailable, "may not be 0 when `maxSurge` is 0");
    }
    workloads::at_most_100_percent(path.child("maxUnavailable"), unavailable, errors);
}

struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = Deployment;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec", "metadata.labels"])
    }

    fn prepare_update(&self, new: &mut Deployment, old: &Deployment, _: &Context) {
        new.spec.clone_from(&old.spec);
        new.metadata.labels.clone_from(&old.metadata.labels);
        // Its feature is off by default.
        new.status.terminating_replicas = old.status.terminating_replicas.and(new.status.terminating_replicas);
    }

    fn validate(&self, new: &Deployment, old: Option<&Deployment>, _: &Context, errors: &mut FieldErrors) {
        let status = &new.status;
        let counts = Counts {
            observed_generation: status.observed_generation,
            replicas: status.replicas,
            ready: status.ready_replicas,
            available: status.available_replicas,
            others: &[("updatedReplicas", status.updated_replicas)],
            ready_name: "readyReplicas",
        };
        counts.validate(errors);
        errors.non_negative(STATUS.child("unavailableReplicas"), status.unavailable_replicas);
        errors.non_negative(STATUS.child("terminatingReplicas"), status.terminating_replicas.unwrap_or(0));
        workloads::collision_count(status.collision_count, old.and_then(|old| old.status.collision_count), errors);
    }
}

struct Replicas;

impl Scalable for Replicas {
    type Object = Deployment;

    fn read(&self, deployment: &Deployment) -> Result<(ScaleSpec, ScaleStatus)> {
        scale_of(deployment.spec.replicas, deployment.status.replicas, deployment.spec.selector.as_deref())
    }

    fn write(&self, deployment: &mut Deployment, replicas: i32) -> Result<()> {
        deployment.spec.replicas = Some(replicas);
        Ok(())
    }
}

fn table() -> Table<Deployment> {
    let table = Table::<Deployment>::named()
        .text("Ready", "The replicas that are ready, of those wanted.", |it| {
            format!("{}/{}", it.status.ready_replicas, it.spec.replicas.unwrap_or(0))
        })
        .typed("Up-to-date", "string", "The replicas of the current template.", |it| it.status.updated_replicas.into())
        .typed("Available", "string", "The replicas that are available.", |it| it.status.available_replicas.into())
        .age();
    pod_template::container_columns(table, true, |it| &it.spec.template.spec.containers).text(
        "Selector",
        "What selects its pods.",
        |it| format_label_selector(it.spec.selector.as_deref()),
    )
}

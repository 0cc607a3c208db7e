//! StatefulSet.

use std::borrow::Cow;

use keelson_api::apps::v1::{StatefulSet, StatefulSetSpec, StatefulSetStatus, StatefulSetUpdateStrategy};
use keelson_api::autoscaling::v1::{ScaleSpec, ScaleStatus};
use keelson_api::core::v1::{PersistentVolumeClaimVolumeSource, PodTemplateSpec, Volume, VolumeSource};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::{names, validation};
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Scalable, Strategy};
use keelson_apiserver::{Context, Result};

use super::{SPEC, required_selector, scale_of};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::workloads::{self, Counts};
use crate::core::pod::PodPolicy;
use crate::core::{persistent_volume_claim, pod_template};

pub(super) fn resource(policy: PodPolicy) -> Resource {
    Resource::new("statefulsets", StatefulSetStrategy(policy))
        .short_names(&["sts"])
        .categories(&["all"])
        .name_rule(validation::label_name)
        .subresource("status", StatusStrategy)
        .scale(Replicas)
        .table(table())
}

struct StatefulSetStrategy(PodPolicy);

impl Strategy for StatefulSetStrategy {
    type Object = StatefulSet;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut StatefulSet, _: &Context) {
        new.metadata.generation = 1;
        new.status = StatefulSetStatus::default();
        drop_disabled(&mut new.spec, None);
    }

    fn prepare_update(&self, new: &mut StatefulSet, old: &StatefulSet, _: &Context) {
        new.status.clone_from(&old.status);
        drop_disabled(&mut new.spec, Some(&old.spec));
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &StatefulSet, old: Option<&StatefulSet>, _: &Context, errors: &mut FieldErrors) {
        let (spec, old) = (&new.spec, old.map(|old| &old.spec));
        policies(spec, errors);
        if old.is_none() {
            each(SPEC.child("volumeClaimTemplates"), &spec.volume_claim_templates, |path, claim| {
                persistent_volume_claim::validate_spec(path.child("spec"), &claim.spec, errors);
            });
            errors.optional_format(SPEC.child("serviceName"), &spec.service_name, names::dns1123_label);
        }
        let counts = [
            ("replicas", spec.replicas),
            ("minReadySeconds", Some(spec.min_ready_seconds)),
            ("ordinals.start", spec.ordinals.as_ref().map(|ordinals| ordinals.start)),
        ];
        errors.all_non_negative(SPEC, &counts);
        required_selector(spec.selector.as_deref(), "statefulset", errors);
        if workloads::selects_template(SPEC, spec.selector.as_deref(), &spec.template, errors) {
            pod_template::validate(SPEC, &pod_of(spec), old.map(pod_of).as_deref(), self.0, errors);
        } else {
            errors.invalid(SPEC.child("selector"), &spec.selector, "");
        }
        workloads::runs_for_ever(SPEC, &spec.template.spec, "StatefulSet", errors);
        if old.is_some_and(|old| identity(old) != identity(spec)) {
            let why = "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', \
                'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' \
                are forbidden";
            errors.forbidden(SPEC, why);
        }
    }

    fn warn(&self, new: &StatefulSet, old: Option<&StatefulSet>, context: &Context) {
        if pod_template::is_new_generation(&new.metadata, old.map(|old| &old.metadata)) {
            pod_template::warn(SPEC, &new.spec.template, context);
        }
        each(SPEC.child("volumeClaimTemplates"), &new.spec.volume_claim_templates, |path, claim| {
            context.warn_all(persistent_volume_claim::spec_warnings(path, &claim.spec));
        });
        if new.spec.revision_history_limit.is_some_and(|limit| limit < 0) {
            context.warn(
                "spec.revisionHistoryLimit: a negative value retains all historical revisions; a value >= 0 is recommended",
            );
        }
    }
}

fn drop_disabled(new: &mut StatefulSetSpec, old: Option<&StatefulSetSpec>) {
    let was_set = old.and_then(|old| old.update_strategy.rolling_update.as_ref()?.max_unavailable.as_ref()).is_some();
    if let Some(rolling) = new.update_strategy.rolling_update.as_mut().filter(|_| !was_set) {
        rolling.max_unavailable = None;
    }
    pod_template::prepare(&mut new.template, old.map(|old| &old.template));
}

/// The fields that never change.
fn identity(spec: &StatefulSetSpec) -> impl PartialEq {
    (&spec.selector, &spec.volume_claim_templates, &spec.service_name, &spec.pod_management_policy)
}

fn policies(spec: &StatefulSetSpec, errors: &mut FieldErrors) {
    if !matches!(spec.pod_management_policy.as_str(), "OrderedReady" | "Parallel") {
        errors.invalid(
            SPEC.child("podManagementPolicy"),
            &spec.pod_management_policy,
            "must be 'OrderedReady' or 'Parallel'",
        );
    }
    rollout(SPEC.child("updateStrategy"), &spec.update_strategy, errors);
    if let Some(retention) = &spec.persistent_volume_claim_retention_policy {
        let path = SPEC.child("persistentVolumeClaimRetentionPolicy");
        errors.one_of(path.child("whenDeleted"), &retention.when_deleted, &["Retain", "Delete"]);
        errors.one_of(path.child("whenScaled"), &retention.when_scaled, &["Retain", "Delete"]);
    }
}

fn rollout(path: FieldPath<'_>, strategy: &StatefulSetUpdateStrategy, errors: &mut FieldErrors) {
    match (strategy.type_.as_str(), &strategy.rolling_update) {
        ("OnDelete" | "RollingUpdate", None) => {}
        ("OnDelete", Some(rolling)) => {
            errors.invalid(path.child("rollingUpdate"), rolling, "only allowed for updateStrategy 'RollingUpdate'");
        }
        ("RollingUpdate", Some(rolling)) => {
            errors.non_negative(path.child("rollingUpdate.partition"), rolling.partition.unwrap_or(0));
        }
        _ => errors.invalid(path, strategy, "must be 'RollingUpdate' or 'OnDelete'"),
    }
}

/// The template as the controller uses it: with a volume for each claim, and without the names that it overwrites.
fn pod_of(spec: &StatefulSetSpec) -> Cow<'_, PodTemplateSpec> {
    let mut template = Cow::Borrowed(&spec.template);
    if !spec.volume_claim_templates.is_empty()
        || !template.spec.hostname.is_empty()
        || !template.spec.subdomain.is_empty()
    {
        let pod = &mut template.to_mut().spec;
        pod.hostname.clear();
        pod.subdomain.clear();
        let mut claimed = Seen::new();
        let names = spec.volume_claim_templates.iter().map(|claim| claim.metadata.name.as_str());
        let mut volumes: Vec<_> = names.filter(|name| claimed.insert(*name)).map(claim_volume).collect();
        volumes.extend(pod.volumes.drain(..).filter(|volume| !claimed.contains(&volume.name.as_str())));
        pod.volumes = volumes;
    }
    template
}

fn claim_volume(name: &str) -> Volume {
    let claim = PersistentVolumeClaimVolumeSource { claim_name: name.into(), read_only: false };
    let volume_source = VolumeSource { persistent_volume_claim: Some(Box::new(claim)), ..VolumeSource::default() };
    Volume { name: name.into(), volume_source }
}

struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = StatefulSet;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut StatefulSet, old: &StatefulSet, _: &Context) {
        new.spec.clone_from(&old.spec);
    }

    fn validate(&self, new: &StatefulSet, old: Option<&StatefulSet>, _: &Context, errors: &mut FieldErrors) {
        let status = &new.status;
        let counts = Counts {
            observed_generation: status.observed_generation,
            replicas: status.replicas,
            ready: status.ready_replicas,
            available: status.available_replicas,
            others: &[("currentReplicas", status.current_replicas), ("updatedReplicas", status.updated_replicas)],
            ready_name: "status.readyReplicas",
        };
        counts.validate(errors);
        workloads::collision_count(status.collision_count, old.and_then(|old| old.status.collision_count), errors);
    }
}

struct Replicas;

impl Scalable for Replicas {
    type Object = StatefulSet;

    fn read(&self, set: &StatefulSet) -> Result<(ScaleSpec, ScaleStatus)> {
        scale_of(set.spec.replicas, set.status.replicas, set.spec.selector.as_deref())
    }

    fn write(&self, set: &mut StatefulSet, replicas: i32) -> Result<()> {
        set.spec.replicas = Some(replicas);
        Ok(())
    }
}

fn table() -> Table<StatefulSet> {
    let table = Table::<StatefulSet>::named()
        .text("Ready", "The replicas that are ready, of those wanted.", |it| {
            format!("{}/{}", it.status.ready_replicas, it.spec.replicas.unwrap_or(0))
        })
        .age();
    pod_template::container_columns(table, true, |it| &it.spec.template.spec.containers)
}

//! DaemonSet.

use keelson_api::apps::v1::{DaemonSet, DaemonSetStatus, DaemonSetUpdateStrategy};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::selector::{format_label_selector, format_labels};
use keelson_apiserver::Context;
use keelson_apiserver::registry::table::Table;
use keelson_apiserver::registry::{ResetFields, Resource, Strategy};

use super::{SPEC, STATUS};
use crate::checks::workloads;
use crate::core::pod::PodPolicy;
use crate::core::pod_template;

pub(super) fn resource(policy: PodPolicy) -> Resource {
    Resource::new("daemonsets", DaemonSetStrategy(policy))
        .short_names(&["ds"])
        .categories(&["all"])
        .field_annotation(DaemonSet::TEMPLATE_GENERATION)
        .subresource("status", StatusStrategy)
        .table(table())
}

fn template_generation(set: &DaemonSet) -> i64 {
    set.metadata.annotations.get(DaemonSet::TEMPLATE_GENERATION).and_then(|text| text.parse().ok()).unwrap_or(0)
}

fn set_template_generation(set: &mut DaemonSet, generation: i64) {
    set.metadata.annotations.insert(DaemonSet::TEMPLATE_GENERATION.into(), generation.to_string());
}

struct DaemonSetStrategy(PodPolicy);

impl Strategy for DaemonSetStrategy {
    type Object = DaemonSet;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut DaemonSet, _: &Context) {
        new.metadata.generation = 1;
        new.status = DaemonSetStatus::default();
        set_template_generation(new, template_generation(new).max(1));
        pod_template::prepare(&mut new.spec.template, None);
    }

    fn prepare_update(&self, new: &mut DaemonSet, old: &DaemonSet, _: &Context) {
        new.status.clone_from(&old.status);
        pod_template::prepare(&mut new.spec.template, Some(&old.spec.template));
        let template_changed = new.spec.template != old.spec.template;
        set_template_generation(new, template_generation(old).saturating_add(template_changed.into()));
        new.metadata.generation += i64::from(new.spec != old.spec);
    }

    fn validate(&self, new: &DaemonSet, old: Option<&DaemonSet>, _: &Context, errors: &mut FieldErrors) {
        let spec = &new.spec;
        if let Some(old) = old {
            errors.unchanged(SPEC.child("selector"), &spec.selector, &old.spec.selector);
        }
        if let Some(selector) = &spec.selector {
            workloads::narrow_selector(SPEC.child("selector"), selector, "daemonset", errors);
        }
        workloads::selects_template(SPEC, spec.selector.as_deref(), &spec.template, errors);
        pod_template::validate(SPEC, &spec.template, old.map(|old| &old.spec.template), self.0, errors);
        workloads::runs_for_ever(SPEC, &spec.template.spec, "DaemonSet", errors);
        errors.non_negative(SPEC.child("minReadySeconds"), spec.min_ready_seconds);
        rollout(SPEC.child("updateStrategy"), &spec.update_strategy, errors);
        errors.non_negative(SPEC.child("revisionHistoryLimit"), spec.revision_history_limit.unwrap_or(0));
    }

    fn warn(&self, new: &DaemonSet, old: Option<&DaemonSet>, context: &Context) {
        if old.is_none_or(|old| old.spec.template != new.spec.template) {
            pod_template::warn(SPEC, &new.spec.template, context);
        }
    }
}

fn rollout(path: FieldPath<'_>, strategy: &DaemonSetUpdateStrategy, errors: &mut FieldErrors) {
    let rolling = match (strategy.type_.as_str(), &strategy.rolling_update) {
        ("RollingUpdate", Some(rolling)) => rolling,
        ("OnDelete", _) => return,
        _ => return errors.not_supported(path, strategy, &["RollingUpdate", "OnDelete"]),
    };
    let (Some(unavailable), Some(surge)) = (&rolling.max_unavailable, &rolling.max_surge) else { return };
    let (unavailable_path, surge_path) =
        (path.child("rollingUpdate.maxUnavailable"), path.child("rollingUpdate.maxSurge"));
    for (path, value) in [(unavailable_path, unavailable), (surge_path, surge)] {
        workloads::int_or_percent(path, value, errors);
        workloads::at_most_100_percent(path, value, errors);
    }
    match (workloads::is_zero(unavailable), workloads::is_zero(surge)) {
        (false, false) => errors.invalid(surge_path, surge, "may not be set when maxUnavailable is non-zero"),
        (true, true) => errors.required(unavailable_path, "cannot be 0 when maxSurge is 0"),
        _ => {}
    }
}

struct StatusStrategy;

impl Strategy for StatusStrategy {
    type Object = DaemonSet;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["spec"])
    }

    fn prepare_update(&self, new: &mut DaemonSet, old: &DaemonSet, _: &Context) {
        new.spec.clone_from(&old.spec);
        set_template_generation(new, template_generation(old));
    }

    fn validate(&self, new: &DaemonSet, old: Option<&DaemonSet>, _: &Context, errors: &mut FieldErrors) {
        let status = &new.status;
        for (field, count) in [
            ("currentNumberScheduled", status.current_number_scheduled.into()),
            ("numberMisscheduled", status.number_misscheduled.into()),
            ("desiredNumberScheduled", status.desired_number_scheduled.into()),
            ("numberReady", status.number_ready.into()),
            ("observedGeneration", status.observed_generation),
            ("updatedNumberScheduled", status.updated_number_scheduled.into()),
            ("numberAvailable", status.number_available.into()),
            ("numberUnavailable", status.number_unavailable.into()),
        ] {
            errors.non_negative(STATUS.child(field), count);
        }
        workloads::collision_count(status.collision_count, old.and_then(|old| old.status.collision_count), errors);
    }
}

fn table() -> Table<DaemonSet> {
    let table = Table::<DaemonSet>::named()
        .integer("Desired", "The nodes that should run its pod.", |it| it.status.desired_number_scheduled.into())
        .integer("Current", "Of those, the nodes that run it.", |it| it.status.current_number_scheduled.into())
        .integer("Ready", "The nodes on which it is ready.", |it| it.status.number_ready.into())
        .integer("Up-to-date", "The nodes that run the current template.", |it| {
            it.status.updated_number_scheduled.into()
        })
        .integer("Available", "The nodes on which it is available.", |it| it.status.number_available.into())
        .text("Node Selector", "The labels that a node must have.", |it| {
            format_labels(&it.spec.template.spec.node_selector)
        })
        .age();
    pod_template::container_columns(table, true, |it| &it.spec.template.spec.containers).text(
        "Selector",
        "What selects its pods.",
        |it| format_label_selector(it.spec.selector.as_deref()),
    )
}

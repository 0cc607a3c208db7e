//! Creating, updating and deleting a pod.

use keelson_api::core::v1::{Pod, PodCondition, PodStatus};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::{ResetFields, Strategy};

use super::{PodPolicy, affinity, annotations, gates, is_finished, qos, set_condition, spec, update, warnings};
use crate::checks::fields::new_faults;

pub(super) struct PodStrategy(pub(super) PodPolicy);

impl Strategy for PodStrategy {
    type Object = Pod;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_create(&self, new: &mut Pod, context: &Context) {
        new.metadata.generation = 1;
        new.status =
            PodStatus { phase: "Pending".into(), qos_class: qos::class(&new.spec).into(), ..PodStatus::default() };
        gates::drop_disabled(&mut new.spec, None);
        if !new.spec.scheduling_gates.is_empty() {
            let gated = PodCondition {
                type_: "PodScheduled".into(),
                status: "False".into(),
                reason: "SchedulingGated".into(),
                message: "Scheduling is blocked due to non-empty scheduling gates".into(),
                ..PodCondition::default()
            };
            set_condition(&mut new.status, gated);
        }
        affinity::merge_label_keys(new);
        context.warn_all(annotations::copy_app_armor_to_fields(new));
    }

    fn prepare_update(&self, new: &mut Pod, old: &Pod, context: &Context) {
        finish_spec_update(new, old);
        if context.is_initializing() {
            new.status.qos_class = qos::class(&new.spec).into();
        }
    }

    fn validate(&self, new: &Pod, old: Option<&Pod>, context: &Context, errors: &mut FieldErrors) {
        validate_pod(new, old, self.0, errors);
        match old.filter(|_| !context.is_initializing()) {
            Some(old) => update::validate(&new.spec, &old.spec, errors),
            None => validate_create(new, errors),
        }
    }

    fn warn(&self, new: &Pod, old: Option<&Pod>, context: &Context) {
        if old.is_none() {
            warnings::of_name(&new.metadata.name, "the Pod's hostname", context);
            warnings::of_pod(FieldPath::empty(), &new.metadata, &new.spec, context);
        }
    }

    /// A pod that no kubelet is running goes at once.
    fn grace_period(&self, pod: &Pod, requested: Option<i64>) -> Option<i64> {
        let seconds = requested.or(pod.spec.termination_grace_period_seconds).unwrap_or(0);
        Some(match seconds {
            _ if pod.spec.node_name.is_empty() || is_finished(pod) => 0,
            ..0 => 1,
            _ => seconds,
        })
    }
}

/// The last step in preparing any update of the spec.
pub(super) fn finish_spec_update(new: &mut Pod, old: &Pod) {
    new.status.clone_from(&old.status);
    gates::drop_disabled(&mut new.spec, Some(&old.spec));
    new.metadata.generation += i64::from(new.spec != old.spec);
}

/// The rules of every write to the spec.
pub(super) fn validate_pod(new: &Pod, old: Option<&Pod>, policy: PodPolicy, errors: &mut FieldErrors) {
    validate_annotations(new, old, errors);
    new_faults(new, old, errors, |pod, errors| {
        spec::validate(FieldPath::root("spec"), &pod.spec, Some(&pod.metadata), policy, errors);
    });
}

pub(super) fn validate_annotations(new: &Pod, old: Option<&Pod>, errors: &mut FieldErrors) {
    new_faults(new, old, errors, |pod, errors| {
        annotations::validate(FieldPath::root("metadata.annotations"), &pod.metadata.annotations, &pod.spec, errors);
    });
    if let Some(old) = old {
        annotations::validate_update(&new.metadata.annotations, &old.metadata.annotations, errors);
    }
}

fn validate_create(Pod { metadata, spec, .. }: &Pod, errors: &mut FieldErrors) {
    let path = FieldPath::root("spec");
    if !spec.ephemeral_containers.is_empty() {
        errors.forbidden(path.child("ephemeralContainers"), "cannot be set on create");
    }
    if !spec.node_name.is_empty() && !spec.scheduling_gates.is_empty() {
        errors.forbidden(path.child("nodeName"), "cannot be set until all schedulingGates have been cleared");
    }
    annotations::agree_with_fields(path, &metadata.annotations, spec, errors);
}

//! `pods/resize`, through which the CPU and memory of running containers change.

use std::mem;

use keelson_api::core::v1::{Container, Pod, ResourceRequirements};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apiserver::Context;
use keelson_apiserver::registry::{ResetFields, Strategy};

use super::annotations::MIRROR;
use super::strategy::{finish_spec_update, validate_pod};
use super::{PodPolicy, qos, spec};
use crate::checks::metadata::keep_metadata;
use crate::checks::resources::{ResourceList, is_cpu_or_memory};

const SPEC: FieldPath<'_> = FieldPath::root("spec");

pub(super) struct Resize(pub(super) PodPolicy);

impl Strategy for Resize {
    type Object = Pod;

    fn reset_fields(&self) -> ResetFields {
        ResetFields::Ignoring(&["status"])
    }

    fn prepare_update(&self, new: &mut Pod, old: &Pod, _: &Context) {
        let sent = mem::replace(&mut new.spec, old.spec.clone());
        take_resources(&mut new.spec.containers, sent.containers);
        take_resources(&mut new.spec.init_containers, sent.init_containers);
        keep_metadata(&mut new.metadata, &old.metadata);
        finish_spec_update(new, old);
    }

    fn validate(&self, new: &Pod, old: Option<&Pod>, _: &Context, errors: &mut FieldErrors) {
        let Some(old) = old else { return };
        if let Some(pods) = not_resizable(old) {
            return errors.forbidden(FieldPath::root(""), format_args!("{pods} cannot be resized"));
        }
        validate_pod(new, Some(old), self.0, errors);
        if qos::class(&new.spec) != qos::class(&old.spec) {
            errors.invalid(SPEC, &new.status.qos_class, "Pod QOS Class may not change as a result of resizing");
        }
        // A kubelet that can resize reports the resources of what it runs.
        let running = old.status.container_statuses.iter().find(|status| status.state.running.is_some());
        if running.is_some_and(|status| status.resources.is_none()) {
            errors.forbidden(SPEC, "Pod running on node without support for resize");
        }
        let (containers, init) = (SPEC.child("containers"), SPEC.child("initContainers"));
        let (new, old) = (&new.spec, &old.spec);
        if !(same_names("containers", &new.containers, &old.containers, errors)
            & same_names("initContainers", &new.init_containers, &old.init_containers, errors))
        {
            return;
        }
        for (index, (new, old)) in new.containers.iter().zip(&old.containers).enumerate() {
            resized(containers.index(index), new, old, "", errors);
        }
        for (index, (new, old)) in new.init_containers.iter().zip(&old.init_containers).enumerate() {
            if old.is_sidecar() {
                resized(init.index(index), new, old, " for sidecar containers", errors);
            } else if new != old {
                errors.forbidden(SPEC, "resources for non-sidecar init containers are immutable");
            }
        }
    }
}

/// A list that names other containers is taken whole, for validation to refuse.
fn take_resources(containers: &mut Vec<Container>, sent: Vec<Container>) {
    if !containers.iter().map(|container| &container.name).eq(sent.iter().map(|container| &container.name)) {
        *containers = sent;
        return;
    }
    for (container, sent) in containers.iter_mut().zip(sent) {
        container.resources = sent.resources;
        container.resize_policy = sent.resize_policy;
    }
}

fn not_resizable(pod: &Pod) -> Option<&'static str> {
    if pod.spec.resources.as_ref().is_some_and(|whole| !whole.limits.is_empty() || !whole.requests.is_empty()) {
        Some("pods with pod-level resources")
    } else if pod.metadata.annotations.contains_key(MIRROR) {
        Some("static pods")
    } else {
        spec::is_windows(&pod.spec).then_some("windows pods")
    }
}

fn same_names(field: &str, new: &[Container], old: &[Container], errors: &mut FieldErrors) -> bool {
    let (path, faults_before) = (SPEC.child(field), errors.len());
    if new.len() == old.len() {
        for (index, _) in new.iter().zip(old).enumerate().filter(|(_, (new, old))| new.name != old.name) {
            errors.forbidden(
                path.index(index).child("name"),
                format_args!("{field} may not be renamed or reordered on resize"),
            );
        }
    } else {
        errors.forbidden(path, format_args!("{field} may not be added or removed on resize"));
    }
    errors.len() == faults_before
}

fn resized(path: FieldPath<'_>, new: &Container, old: &Container, of_which: &str, errors: &mut FieldErrors) {
    fn fixed(list: &ResourceList) -> impl Iterator<Item = impl PartialEq> {
        list.iter().filter(|(name, _)| !is_cpu_or_memory(name))
    }
    let ResourceRequirements { limits, requests, claims } = &old.resources;
    // As upstream, a container that uses claims cannot be resized at all.
    let mut rest_is_same =
        new.resize_policy == old.resize_policy && claims.is_empty() && new.resources.claims.is_empty();
    for (field, new, old) in
        [("requests", &new.resources.requests, requests), ("limits", &new.resources.limits, limits)]
    {
        if !old.keys().all(|name| new.contains_key(name)) {
            errors.forbidden(path.child("resources").child(field), format_args!("resource {field} cannot be removed"));
        }
        rest_is_same &= fixed(new).eq(fixed(old));
    }
    if !rest_is_same {
        errors.forbidden(SPEC, format_args!("only cpu and memory resources{of_which} are mutable"));
    }
}

//! The rules of a pod's spec, whether in a Pod or in a template.

mod affinity;
mod containers;
mod downward_api;
mod env;
mod file_volumes;
mod mounts;
mod network;
mod probes;
mod resources;
mod security;
mod volumes;
mod windows;

use keelson_api::core::v1::{Container, PodSpec, Volume};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apimachinery::{names, validation};

pub(super) use self::security::{MAX_APP_ARMOR_NAME_BYTES, app_armor_profile};
use self::volumes::Volumes;
use crate::Config;
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};
use crate::checks::{self, scheduling};

/// What the cluster lets a pod ask for.
#[derive(Clone, Copy)]
pub(crate) struct PodPolicy {
    allow_privileged: bool,
}

impl From<&Config> for PodPolicy {
    fn from(config: &Config) -> Self {
        Self { allow_privileged: config.allow_privileged }
    }
}

/// What the checks of one container need to know of the rest of its pod.
struct Surroundings<'a> {
    spec: &'a PodSpec,
    policy: PodPolicy,
    volumes: Volumes<'a>,
    claims: Seen<&'a str>,
}

/// Calls `visit` with each init, regular and ephemeral container and its path.
pub(crate) fn each_container(path: FieldPath<'_>, spec: &PodSpec, mut visit: impl FnMut(FieldPath<'_>, &Container)) {
    each(path.child("initContainers"), &spec.init_containers, &mut visit);
    each(path.child("containers"), &spec.containers, &mut visit);
    each(path.child("ephemeralContainers"), &spec.ephemeral_containers, |path, ephemeral| {
        visit(path, &ephemeral.ephemeral_container_common.clone().into());
    });
}

pub(crate) fn is_windows(spec: &PodSpec) -> bool {
    spec.os.as_ref().is_some_and(|os| os.name == "windows")
}

/// Checks `spec`. `pod` is the metadata of its Pod, and absent in a template, which has fewer rules.
pub(crate) fn validate(
    path: FieldPath<'_>,
    spec: &PodSpec,
    pod: Option<&ObjectMeta>,
    policy: PodPolicy,
    errors: &mut FieldErrors,
) {
    let volumes = volumes::validate(path.child("volumes"), &spec.volumes, pod.map(|pod| pod.name.as_str()), errors);
    let claims = resources::pod_claims(path.child("resourceClaims"), &spec.resource_claims, pod, errors);
    let surroundings = Surroundings { spec, policy, volumes, claims };
    containers::validate(path, &surroundings, errors);
    resources::of_pod(path.child("resources"), &surroundings, errors);
    network::host_ports(path, spec, pod.is_some(), errors);
    errors.required_one_of(path.child("restartPolicy"), &spec.restart_policy, &["Always", "OnFailure", "Never"]);
    network::dns_policy(path.child("dnsPolicy"), &spec.dns_policy, errors);
    validation::labels(path.child("nodeSelector"), &spec.node_selector, errors);
    security::of_pod(path.child("securityContext"), spec, errors);
    if let Some(affinity) = &spec.affinity {
        affinity::validate(path.child("affinity"), affinity, errors);
    }
    network::dns_config(path.child("dnsConfig"), spec, errors);
    gates(path, spec, errors);
    affinity::topology_spread(path.child("topologySpreadConstraints"), &spec.topology_spread_constraints, errors);
    windows::host_process(path, spec, policy, errors);
    security::user_namespace(path, spec, errors);
    identity_and_placement(path, spec, errors);
    checks::resources::overhead(path.child("overhead"), &spec.overhead, errors);
    windows::operating_system(path, spec, errors);
    if pod.is_some() {
        ready_to_run(path, spec, errors);
    }
}

/// Checks volumes, and the variables and mounts of a container, where all are fields of `path`.
pub(crate) fn validate_parts(path: FieldPath<'_>, volumes: &[Volume], container: &Container, errors: &mut FieldErrors) {
    let volumes = volumes::validate(path.child("volumes"), volumes, None, errors);
    env::validate(path, container, errors);
    mounts::validate(path, container, &volumes, errors);
}

fn gates(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    each(path.child("readinessGates"), &spec.readiness_gates, |path, gate| {
        errors.format(path.child("conditionType"), &gate.condition_type, names::qualified_name);
    });
    let mut seen = Seen::new();
    each(path.child("schedulingGates"), &spec.scheduling_gates, |path, gate| {
        errors.format(path, &gate.name, names::qualified_name);
        if !seen.insert(&gate.name) {
            errors.duplicate(path, &gate.name);
        }
    });
}

fn identity_and_placement(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    errors.optional_format(path.child("serviceAccountName"), &spec.service_account_name, names::dns1123_subdomain);
    errors.optional_format(path.child("nodeName"), &spec.node_name, names::dns1123_subdomain);
    if let Some(seconds) = spec.active_deadline_seconds {
        errors.in_range(path.child("activeDeadlineSeconds"), seconds, 1, i32::MAX.into());
    }
    errors.optional_format(path.child("hostname"), &spec.hostname, names::dns1123_label);
    errors.optional_format(path.child("subdomain"), &spec.subdomain, names::dns1123_label);
    scheduling::tolerations(path.child("tolerations"), &spec.tolerations, errors);
    network::host_aliases(path.child("hostAliases"), &spec.host_aliases, errors);
    errors.optional_format(path.child("priorityClassName"), &spec.priority_class_name, names::dns1123_subdomain);
    if let Some(name) = &spec.runtime_class_name {
        errors.format(path.child("runtimeClassName"), name, names::dns1123_subdomain);
    }
    if let Some(policy) = &spec.preemption_policy {
        scheduling::preemption_policy(path.child("preemptionPolicy"), policy, errors);
    }
}

/// What a template may leave for a controller or for admission to settle.
fn ready_to_run(path: FieldPath<'_>, spec: &PodSpec, errors: &mut FieldErrors) {
    if spec.service_account_name.is_empty() {
        each(path.child("volumes"), &spec.volumes, |path, volume| {
            let Some(projected) = &volume.volume_source.projected else { return };
            each(path.child("projected.sources"), &projected.sources, |path, source| {
                let token = [("serviceAccountToken", source.service_account_token.is_some())];
                errors.all_forbidden(path, &token, "must not be specified when serviceAccountName is not set");
            });
        });
    }
    each_container(path, spec, |path, Container { image, .. }| {
        if image.trim() != image {
            errors.invalid(path.child("image"), image, "must not have leading or trailing whitespace");
        }
    });
}

#[cfg(test)]
mod tests {
    use keelson_apimachinery::codec::json;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_huge_name_is_not_repeated_for_every_volume_or_claim() {
        let huge = "x".repeat(300_000);
        let volumes = Vec::from_iter((0..100).map(|number| json!({"name": format!("v{number}"), "ephemeral": {}})));
        let containers = json!([{"resources": {"claims": vec![json!({"name": "other"}); 100]}}]);
        for spec in [json!({"volumes": volumes}), json!({"resourceClaims": [{"name": huge}], "containers": containers})]
        {
            let (spec, mut errors): (PodSpec, _) = (json::from_value(&spec).unwrap(), FieldErrors::new());
            let pod = ObjectMeta { name: huge.clone(), ..ObjectMeta::default() };
            validate(FieldPath::root("spec"), &spec, Some(&pod), PodPolicy { allow_privileged: false }, &mut errors);
            let bytes: usize = errors.iter().map(|error| error.to_string().len()).sum();
            assert!((1 << 20..2 << 20).contains(&bytes), "{bytes}");
        }
    }
}

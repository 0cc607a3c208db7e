//! The three lists of containers, and what every container must have.

use keelson_api::core::v1::{Container, ContainerResizePolicy, ResourceRequirements};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;

use super::{Surroundings, env, mounts, network, probes, resources, security};
use crate::checks::fields::FieldChecks;
use crate::checks::lists::{Seen, each};

pub(super) fn validate(path: FieldPath<'_>, pod: &Surroundings<'_>, errors: &mut FieldErrors) {
    let mut names = Seen::new();
    regular(path.child("containers"), pod, &mut names, errors);
    init(path.child("initContainers"), pod, &mut names, errors);
    ephemeral(path.child("ephemeralContainers"), pod, &names, errors);
}

fn regular<'a>(path: FieldPath<'_>, pod: &Surroundings<'a>, names: &mut Seen<&'a str>, errors: &mut FieldErrors) {
    if pod.spec.containers.is_empty() {
        errors.required(path, "");
    }
    each(path, &pod.spec.containers, |path, container| {
        common(path, container, pod, errors);
        if !names.insert(&container.name) {
            errors.duplicate(path.child("name"), &container.name);
        }
        probes::validate(path, container, pod.spec, errors);
    });
    network::distinct_host_ports(path, &pod.spec.containers, errors);
}

fn init<'a>(list: FieldPath<'_>, pod: &Surroundings<'a>, names: &mut Seen<&'a str>, errors: &mut FieldErrors) {
    each(list, &pod.spec.init_containers, |path, container| {
        common(path, container, pod, errors);
        if names.contains(&container.name.as_str()) {
            errors.duplicate(path.child("name"), &container.name);
        } else if !container.name.is_empty() {
            names.insert(&container.name);
        }
        // They run one at a time, so each has the host's ports to itself.
        network::distinct_host_ports(list, std::slice::from_ref(container), errors);
        if container.is_sidecar() {
            probes::validate(path, container, pod.spec, errors);
        } else {
            let why = "may not be set for init containers without restartPolicy=Always";
            errors.all_forbidden(path, &probes::present(container), why);
        }
    });
}

fn ephemeral(path: FieldPath<'_>, pod: &Surroundings<'_>, lasting: &Seen<&str>, errors: &mut FieldErrors) {
    const WHY: &str = "cannot be set for an Ephemeral Container";
    let mut names = Seen::new();
    each(path, &pod.spec.ephemeral_containers, |path, ephemeral| {
        let (name, target) = (ephemeral.ephemeral_container_common.name.as_str(), &ephemeral.target_container_name);
        let container = Container::from(ephemeral.ephemeral_container_common.clone());
        common(path, &container, pod, errors);
        if lasting.contains(&name) || !names.insert(name) {
            errors.duplicate(path.child("name"), name);
        }
        if !target.is_empty() && !lasting.contains(&target.as_str()) {
            errors.not_found(path.child("targetContainerName"), target);
        }
        let of_a_service = [
            ("ports", !container.ports.is_empty()),
            ("resources", container.resources != ResourceRequirements::default()),
            ("resizePolicy", !container.resize_policy.is_empty()),
        ];
        errors.all_forbidden(path, &of_a_service, WHY);
        errors.all_forbidden(path, &probes::present(&container), WHY);
        each(path.child("volumeMounts"), &container.volume_mounts, |path, mount| {
            let parts = [("subPath", !mount.sub_path.is_empty()), ("subPathExpr", !mount.sub_path_expr.is_empty())];
            errors.all_forbidden(path, &parts, WHY);
        });
    });
}

fn common(path: FieldPath<'_>, container: &Container, pod: &Surroundings<'_>, errors: &mut FieldErrors) {
    errors.required_format(path.child("name"), &container.name, names::dns1123_label);
    errors.non_empty(path.child("image"), &container.image);
    let message_policy = &container.termination_message_policy;
    errors.required_one_of(path.child("terminationMessagePolicy"), message_policy, &["File", "FallbackToLogsOnError"]);
    network::container_ports(path.child("ports"), &container.ports, errors);
    env::validate(path, container, errors);
    mounts::validate(path, container, &pod.volumes, errors);
    let pull_policy = &container.image_pull_policy;
    errors.required_one_of(path.child("imagePullPolicy"), pull_policy, &["Always", "IfNotPresent", "Never"]);
    resources::of_container(path.child("resources"), &container.resources, pod, errors);
    resize_policies(path.child("resizePolicy"), &container.resize_policy, &pod.spec.restart_policy, errors);
    if let Some(context) = &container.security_context {
        security::of_container(path.child("securityContext"), context, pod, errors);
    }
}

fn resize_policies(
    list: FieldPath<'_>,
    policies: &[ContainerResizePolicy],
    pod_restart_policy: &str,
    errors: &mut FieldErrors,
) {
    let mut seen = Seen::new();
    each(list, policies, |path, ContainerResizePolicy { resource_name, restart_policy }| {
        if !seen.insert(resource_name) {
            errors.duplicate(path, resource_name);
        }
        errors.required_one_of(list, resource_name, &["cpu", "memory"]);
        errors.required_one_of(list, restart_policy, &["NotRequired", "RestartContainer"]);
        if pod_restart_policy == "Never" && restart_policy != "NotRequired" {
            errors.invalid(list, restart_policy, "must be 'NotRequired' when `restartPolicy` is 'Never'");
        }
    });
}

//! Pod, and its subresources.

pub(crate) mod affinity;
pub(crate) mod annotations;
mod binding;
mod ephemeral_containers;
mod eviction;
pub(super) mod gates;
pub(crate) mod qos;
pub(crate) mod references;
mod resize;
pub(crate) mod spec;
mod status;
mod strategy;
mod table;
mod update;
pub(crate) mod warnings;

use keelson_api::core::v1::{Pod, PodCondition, PodStatus};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::registry::{self, Resource};
use keelson_apiserver::{Context, Result, Server};

pub(crate) use self::spec::PodPolicy;
use crate::Config;

pub(super) fn install(server: &Server, config: &Config) {
    server.install(pods(config.into()));
    server.install(Resource::action("bindings", binding::Bind));
    server.install(Resource::action("pods/binding", binding::Bind));
    server.install(Resource::action("pods/eviction", eviction::Evict).served_as("v1"));
}

type Field = (&'static str, fn(&Pod) -> String);

const FIELDS: [Field; 9] = [
    ("spec.nodeName", |pod| pod.spec.node_name.clone()),
    ("spec.restartPolicy", |pod| pod.spec.restart_policy.clone()),
    ("spec.schedulerName", |pod| pod.spec.scheduler_name.clone()),
    ("spec.serviceAccountName", |pod| pod.spec.service_account_name.clone()),
    ("spec.hostNetwork", |pod| pod.spec.host_network.to_string()),
    ("status.phase", |pod| pod.status.phase.clone()),
    ("status.podIP", |pod| pod.status.pod_ip.clone()),
    // Upstream accepts this one, and gives it no value.
    ("status.podIPs", |_| String::new()),
    ("status.nominatedNodeName", |pod| pod.status.nominated_node_name.clone()),
];

fn pods(policy: PodPolicy) -> Resource {
    let resource = Resource::new("pods", strategy::PodStrategy(policy))
        .name_rule_on_update()
        .short_names(&["po"])
        .categories(&["all"])
        .returns_deleted()
        .subresource("status", status::StatusStrategy)
        .subresource("ephemeralcontainers", ephemeral_containers::EphemeralContainers(policy))
        .subresource("resize", resize::Resize(policy))
        .table(table::table());
    let labels: Vec<_> =
        FIELDS.iter().map(|&(label, _)| (label, label)).chain([("spec.host", "spec.nodeName")]).collect();
    FIELDS.into_iter().fold(resource, |resource, (label, read)| resource.field(label, read)).field_labels(&labels)
}

/// Whether all its containers have ended for good.
pub(crate) fn is_finished(pod: &Pod) -> bool {
    matches!(pod.status.phase.as_str(), "Succeeded" | "Failed")
}

fn is_true(pod: &Pod, condition: &str) -> bool {
    pod.status.conditions.iter().any(|it| it.type_ == condition && it.status == "True")
}

/// Adds or replaces a condition, whose time of transition moves only if its status does.
fn set_condition(status: &mut PodStatus, mut condition: PodCondition) {
    condition.last_transition_time = registry::now();
    match status.conditions.iter_mut().find(|present| present.type_ == condition.type_) {
        Some(present) if present.status == condition.status => {
            *present = PodCondition { last_transition_time: present.last_transition_time, ..condition };
        }
        Some(present) => *present = condition,
        None => status.conditions.push(condition),
    }
}

/// An object that is posted to a pod's subresource must name that pod.
fn names_its_pod(kind: &str, name: &str, context: &Context) -> Result<()> {
    if context.endpoint().subresource.is_empty() || name == context.name() {
        return Ok(());
    }
    Err(ApiError::bad_request(format_args!("name in URL does not match name in {kind} object")))
}

//! The columns of `kubectl get pods`.

use keelson_api::core::v1::{ContainerStateTerminated, ContainerStatus, Pod};
use keelson_apimachinery::meta::Time;
use keelson_apiserver::registry::table::{Table, age, or_none};
use serde_json::{Value, json};

use super::{is_finished, is_true};
use crate::checks::lists::Seen;

pub(super) fn table() -> Table<Pod> {
    Table::<Pod>::named()
        .text("Ready", "How many of its lasting containers are ready.", |pod| {
            let sidecars = pod.spec.init_containers.iter().filter(|container| container.is_sidecar()).count();
            format!("{}/{}", Summary::of(pod).ready, pod.spec.containers.len() + sidecars)
        })
        .text("Status", "The state of the pod and its containers, in a word.", |pod| Summary::of(pod).status)
        .text("Restarts", "How often its containers were restarted, and when last.", |pod| {
            Summary::of(pod).restarts.text()
        })
        .age()
        .wide(true)
        .text("IP", "The pod's first address.", |pod| or_none(&pod.status.pod_ip))
        .text("Node", "The node that it is bound to.", |pod| or_none(&pod.spec.node_name))
        .text("Nominated Node", "The node on which room is being made for it.", |pod| {
            or_none(&pod.status.nominated_node_name)
        })
        .text("Readiness Gates", "How many of its readiness gates are passed.", readiness_gates)
        .conditions(row_conditions)
}

fn readiness_gates(pod: &Pod) -> String {
    let gates = &pod.spec.readiness_gates;
    let met: Seen<_> = pod.status.conditions.iter().filter(|it| it.status == "True").map(|it| &it.type_).collect();
    match gates.len() {
        0 => or_none(""),
        all => format!("{}/{all}", gates.iter().filter(|gate| met.contains(&&gate.condition_type)).count()),
    }
}

fn row_conditions(pod: &Pod) -> Value {
    let message = match pod.status.phase.as_str() {
        "Succeeded" => "The pod has completed successfully.",
        "Failed" => "The pod failed.",
        _ => return Value::Null,
    };
    json!([{"type": "Completed", "status": "True", "reason": pod.status.phase, "message": message}])
}

#[derive(Clone, Copy, Default)]
struct Restarts {
    count: i64,
    last: Time,
}

impl Restarts {
    fn add(&mut self, container: &ContainerStatus) {
        self.count += i64::from(container.restart_count);
        if let Some(end) = &container.last_state.terminated {
            self.last = self.last.max(end.finished_at);
        }
    }

    fn text(self) -> String {
        match self.count {
            count if count == 0 || self.last.is_zero() => count.to_string(),
            count => format!("{count} ({} ago)", age(self.last)),
        }
    }
}

struct Summary {
    status: String,
    ready: usize,
    restarts: Restarts,
}

impl Summary {
    fn of(pod: &Pod) -> Self {
        let is_gated =
            pod.status.conditions.iter().any(|it| it.type_ == "PodScheduled" && it.reason == "SchedulingGated");
        let status = match pod.status.reason.as_str() {
            _ if is_gated => "SchedulingGated",
            "" => &pod.status.phase,
            reason => reason,
        };
        let mut summary = Self { status: status.into(), ready: 0, restarts: Restarts::default() };
        let (is_initializing, sidecar_restarts) = summary.read_init_containers(pod);
        if !is_initializing || is_true(pod, "Initialized") {
            summary.restarts = sidecar_restarts;
            summary.read_containers(pod);
        }
        if pod.metadata.deletion_timestamp.is_some() {
            if pod.status.reason == "NodeLost" {
                summary.status = "Unknown".into();
            } else if !is_finished(pod) {
                summary.status = "Terminating".into();
            }
        }
        summary
    }

    /// Reads up to the first init container that holds the pod back. Tells whether one does, and how often the
    /// sidecars were restarted.
    fn read_init_containers(&mut self, pod: &Pod) -> (bool, Restarts) {
        let declared = &pod.spec.init_containers;
        let sidecars: Seen<_> = declared.iter().filter(|it| it.is_sidecar()).map(|it| &it.name).collect();
        let mut sidecar_restarts = Restarts::default();
        for (index, container) in pod.status.init_container_statuses.iter().enumerate() {
            let is_sidecar = sidecars.contains(&&container.name);
            self.restarts.add(container);
            if is_sidecar {
                sidecar_restarts.add(container);
            }
            let obstacle = match (&container.state.terminated, waiting_reason(container)) {
                (Some(end), _) if end.exit_code == 0 => continue,
                _ if is_sidecar && container.started == Some(true) => {
                    self.ready += usize::from(container.ready);
                    continue;
                }
                (Some(end), _) => cause_of_end(end),
                (None, Some(reason)) if reason != "PodInitializing" => reason.into(),
                (None, _) => format!("{index}/{}", declared.len()),
            };
            self.status = format!("Init:{obstacle}");
            return (true, sidecar_restarts);
        }
        (false, sidecar_restarts)
    }

    /// The first container with something to report gives the status.
    fn read_containers(&mut self, pod: &Pod) {
        let mut any_runs = false;
        for container in pod.status.container_statuses.iter().rev() {
            self.restarts.add(container);
            if let Some(reason) = waiting_reason(container) {
                self.status = reason.into();
            } else if let Some(end) = &container.state.terminated {
                self.status = cause_of_end(end);
            } else if container.ready && container.state.running.is_some() {
                any_runs = true;
                self.ready += 1;
            }
        }
        if self.status == "Completed" && any_runs {
            self.status = if is_true(pod, "Ready") { "Running" } else { "NotReady" }.into();
        }
    }
}

fn waiting_reason(container: &ContainerStatus) -> Option<&str> {
    container.state.waiting.as_ref().map(|waiting| waiting.reason.as_str()).filter(|reason| !reason.is_empty())
}

fn cause_of_end(end: &ContainerStateTerminated) -> String {
    match end.signal {
        _ if !end.reason.is_empty() => end.reason.clone(),
        0 => format!("ExitCode:{}", end.exit_code),
        signal => format!("Signal:{signal}"),
    }
}

//! Finding the pod and the container that a user means.

use std::cmp::Reverse;
use std::time::Duration;

use clap::Args;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::LabelSelector;
use keelson_apimachinery::selector::Selector;
use serde_json::{Value, json};

use crate::client::Resource;
use crate::error::{Result, bail};
use crate::flags::{self, FileFlags};
use crate::input::{Selection, with_default_type};
use crate::object::{ObjectExt, controller, true_condition};
use crate::session::Session;

/// The annotation of a pod that stands for a static one, with that pod's uid.
pub(crate) const MIRROR: &str = "kubernetes.io/config.mirror";
const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";
const POLL_PERIOD: Duration = Duration::from_millis(500);

pub(crate) fn resource() -> Resource {
    Resource::known("v1", "pods", "Pod", true)
}

/// The path of a pod's subresource.
pub(crate) fn path(pod: &Value, subresource: &str) -> Result<String> {
    resource().object_path(pod.namespace(), pod.name(), subresource)
}

pub(crate) fn has_ended(pod: &Value) -> bool {
    matches!(pod.text("/status/phase"), "Succeeded" | "Failed")
}

/// The one object that `POD`, `TYPE/NAME`, `TYPE NAME` or a file stands for.
pub(crate) async fn subject(session: &Session, words: &[String], files: Option<&FileFlags>) -> Result<Value> {
    let arguments = if words.len() == 1 { with_default_type("pods", words) } else { words.to_vec() };
    let mut found = Selection { arguments: &arguments, files, ..Selection::default() }.fetch(session).await?.all()?;
    match found.pop() {
        Some(item) if found.is_empty() => Ok(item.object),
        _ => bail!("name exactly one pod, or one object that has pods"),
    }
}

/// The label selector of the pods of a workload or a service.
fn selector(owner: &Value) -> Result<String> {
    let selector = match (owner.group(), owner.kind(), &owner["spec"]["selector"]) {
        ("", "Service" | "ReplicationController", labels) => json!({"matchLabels": labels}),
        (_, _, selector) if selector.is_object() => selector.clone(),
        _ => json!({}),
    };
    match Selector::try_from(&json::from_value::<LabelSelector>(&selector)?)? {
        selector if selector.is_empty() => bail!("{} selects no pods", owner.qualified_name()),
        selector => Ok(selector.to_string()),
    }
}

/// The objects of a resource that a workload selects and controls.
pub(crate) async fn controlled_by(session: &Session, owner: &Value, resource: &Resource) -> Result<Vec<Value>> {
    let mut found = session.list(resource, owner.namespace(), &selector(owner)?, "").await?;
    found.retain(|object| controller(object).is_some_and(|found| found["uid"] == owner["metadata"]["uid"]));
    Ok(found)
}

/// Which of two equally healthy pods is picked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Prefer {
    FewRestarts,
    /// Such a pod has more to tell in its logs.
    ManyRestarts,
}

#[derive(Args)]
pub(crate) struct PodWait {
    /// How long to wait for a workload or a service to have a pod
    #[arg(long, value_name = "DURATION", value_parser = flags::duration, default_value = "1m")]
    pod_running_timeout: Duration,
}

impl PodWait {
    /// A pod itself, or else the pods that an object selects, the best first. There is at least one.
    pub(crate) async fn pods_of(&self, session: &Session, subject: &Value, prefer: Prefer) -> Result<Vec<Value>> {
        if (subject.group(), subject.kind()) == ("", "Pod") {
            return Ok(vec![subject.clone()]);
        }
        let (selector, started) = (selector(subject)?, tokio::time::Instant::now());
        loop {
            let mut pods = session.list(&resource(), subject.namespace(), &selector, "").await?;
            if !pods.is_empty() {
                pods.sort_by_cached_key(|pod| rank(pod, prefer));
                return Ok(pods);
            }
            if started.elapsed() >= self.pod_running_timeout {
                bail!("timed out waiting for a pod of {}", subject.qualified_name());
            }
            tokio::time::sleep(POLL_PERIOD).await;
        }
    }

    /// The best pod to run something in.
    pub(crate) async fn pod_of(&self, session: &Session, subject: &Value) -> Result<Value> {
        Ok(self.pods_of(session, subject, Prefer::FewRestarts).await?.swap_remove(0))
    }
}

/// Lower is better: placed, running, not ending, ready for long, and old.
fn rank(pod: &Value, prefer: Prefer) -> impl Ord + use<> {
    let phase = ["Pending", "Unknown", "Running"].iter().position(|phase| *phase == pod.text("/status/phase"));
    let ready = true_condition(pod, "Ready");
    let counts = pod.list("/status/containerStatuses").iter().filter_map(|status| status["restartCount"].as_i64());
    let restarts = counts.max().unwrap_or_default();
    (
        pod.text("/spec/nodeName").is_empty(),
        Reverse(phase),
        !pod.text("/metadata/deletionTimestamp").is_empty(),
        ready.is_none(),
        ready.map(|condition| condition.text("/lastTransitionTime").to_owned()),
        if prefer == Prefer::ManyRestarts { restarts.saturating_neg() } else { restarts },
        pod.text("/metadata/creationTimestamp").to_owned(),
    )
}

/// A pod's containers, in the order in which they start.
pub(crate) fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["/spec/initContainers", "/spec/containers", "/spec/ephemeralContainers"].into_iter().flat_map(|at| pod.list(at))
}

/// The container of this name, or else the pod's default one. Unless `quiet`, it tells of a choice that it made.
pub(crate) fn container<'a>(session: &Session, pod: &'a Value, name: Option<&str>, quiet: bool) -> Result<&'a Value> {
    let find = |name: &str| containers(pod).find(|container| container.text("/name") == name);
    if let Some(name) = name.filter(|name| !name.is_empty()) {
        let Some(container) = find(name) else { bail!("container {name} is not valid for pod {}", pod.name()) };
        return Ok(container);
    }
    if let Some(container) = pod["metadata"]["annotations"][DEFAULT_CONTAINER].as_str().and_then(find) {
        return Ok(container);
    }
    let Some(first) = pod.list("/spec/containers").first() else { bail!("pod {} has no containers", pod.name()) };
    let names: Vec<_> = containers(pod).map(|container| container.text("/name")).collect();
    if !quiet && names.len() > 1 {
        session.eprintln(format_args!("Defaulted container {} out of: {}", first["name"], names.join(", ")));
    }
    Ok(first)
}

//! `rollout status`. Scripts match on its lines, so they are kubectl's.

use std::time::Duration;

use clap::Args;
use serde_json::Value;

use super::{Kind, Workloads, revisions};
use crate::client::Item;
use crate::error::{Result, bail};
use crate::flags;
use crate::input::Found;
use crate::object::ObjectExt;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Wait for an update to finish, for five minutes at most
  keelctl rollout status deployment/web --timeout=5m

  # Say how far it is, and do not wait
  keelctl rollout status daemonset/agent --watch=false";

/// Show how far a rollout is, until it is done
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Status {
    #[command(flatten)]
    workloads: Workloads,
    /// Go on until the rollout is done
    #[arg(short = 'w', long, default_value_t = true)]
    watch: bool,
    /// Fail if a Deployment is at another revision than this
    #[arg(long, value_name = "NUMBER")]
    revision: Option<u64>,
    /// How long to wait for each object, such as 5m; 0 is without limit
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = flags::duration)]
    timeout: Duration,
}

enum Progress {
    Waiting(String),
    Done(String),
}

impl Status {
    pub(super) async fn run(self, session: &Session) -> Result {
        let Found { items, mut errors, .. } = self.workloads.fetch_some(session).await?;
        for item in items {
            errors.keep(self.follow(session, &item).await);
        }
        errors.finish()
    }

    async fn follow(&self, session: &Session, item: &Item) -> Result {
        let kind = Kind::of(item)?;
        let watch = session.watch_until(item, |object| {
            let Some(object) = object else { bail!("object has been deleted") };
            let progress = match kind {
                Kind::Deployment => deployment(object, self.revision.filter(|revision| *revision > 0))?,
                _ if object.text("/spec/updateStrategy/type") != "RollingUpdate" => {
                    bail!("rollout status is only available for RollingUpdate strategy type")
                }
                Kind::DaemonSet => daemon_set(object),
                Kind::StatefulSet => stateful_set(object),
            };
            match progress {
                Progress::Waiting(line) => session.println(line).map(|()| !self.watch),
                Progress::Done(line) => session.println(line).map(|()| true),
            }
        });
        match tokio::time::timeout(flags::or_forever(self.timeout), watch).await {
            Ok(result) => result,
            Err(_) => bail!("timed out waiting for the condition"),
        }
    }
}

fn count(part: &Value, field: &str) -> i64 {
    part[field].as_i64().unwrap_or_default()
}

fn is_observed(object: &Value) -> bool {
    count(&object["status"], "observedGeneration") >= count(&object["metadata"], "generation")
}

fn unobserved(noun: &str) -> Progress {
    Progress::Waiting(format!("Waiting for {noun} spec update to be observed..."))
}

/// Done, unless something remains.
fn verdict(noun: &str, object: &Value, remaining: Option<String>) -> Progress {
    let name = object.name();
    match remaining {
        Some(what) => Progress::Waiting(format!("Waiting for {noun} {name:?} rollout to finish: {what}...")),
        None => Progress::Done(format!("{noun} {name:?} successfully rolled out")),
    }
}

fn deployment(object: &Value, revision: Option<u64>) -> Result<Progress> {
    let running = revisions::annotated(object).unwrap_or_default();
    if let Some(revision) = revision.filter(|revision| *revision != running) {
        bail!("desired revision ({revision}) is different from the running revision ({running})");
    }
    if !is_observed(object) {
        return Ok(unobserved("deployment"));
    }
    let is_late = |found: &Value| found["type"] == "Progressing" && found["reason"] == "ProgressDeadlineExceeded";
    if object.list("/status/conditions").iter().any(is_late) {
        bail!("deployment {:?} exceeded its progress deadline", object.name());
    }
    let wanted = count(&object["spec"], "replicas");
    let [all, updated, available] =
        ["replicas", "updatedReplicas", "availableReplicas"].map(|field| count(&object["status"], field));
    let remaining = if updated < wanted {
        Some(format!("{updated} out of {wanted} new replicas have been updated"))
    } else if all > updated {
        Some(format!("{} old replicas are pending termination", all.saturating_sub(updated)))
    } else {
        (available < updated).then(|| format!("{available} of {updated} updated replicas are available"))
    };
    Ok(verdict("deployment", object, remaining))
}

fn daemon_set(object: &Value) -> Progress {
    if !is_observed(object) {
        return unobserved("daemon set");
    }
    let [wanted, updated, available] = ["desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"]
        .map(|field| count(&object["status"], field));
    let remaining = if updated < wanted {
        Some(format!("{updated} out of {wanted} new pods have been updated"))
    } else {
        (available < wanted).then(|| format!("{available} of {wanted} updated pods are available"))
    };
    verdict("daemon set", object, remaining)
}

fn stateful_set(object: &Value) -> Progress {
    let (spec, status) = (&object["spec"], &object["status"]);
    let wanted = count(spec, "replicas");
    let [ready, updated, current] =
        ["readyReplicas", "updatedReplicas", "currentReplicas"].map(|field| count(status, field));
    let (revision, rolling) = (status.text("/updateRevision"), &spec["updateStrategy"]["rollingUpdate"]);
    let to_update = wanted.saturating_sub(count(rolling, "partition"));
    if !is_observed(object) {
        unobserved("statefulset")
    } else if ready < wanted {
        Progress::Waiting(format!("Waiting for {} pods to be ready...", wanted.saturating_sub(ready)))
    } else if rolling.get("partition").is_some() && updated < to_update {
        Progress::Waiting(format!(
            "Waiting for partitioned roll out to finish: {updated} out of {to_update} new pods have been updated..."
        ))
    } else if !rolling.is_null() {
        Progress::Done(format!("partitioned roll out complete: {updated} new pods have been updated..."))
    } else if revision != status.text("/currentRevision") {
        Progress::Waiting(format!(
            "waiting for statefulset rolling update to complete {updated} pods at revision {revision}..."
        ))
    } else {
        Progress::Done(format!("statefulset rolling update complete {current} pods at revision {revision}..."))
    }
}

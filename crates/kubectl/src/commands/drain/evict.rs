//! Removing pods, and waiting until they are gone.

use std::time::Duration;

use clap::Args;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::Drain;
use crate::client::{Item, WriteOptions};
use crate::error::{Error, Errors, Result, bail};
use crate::flags::{self, DryRun};
use crate::object::ObjectExt;
use crate::session::Session;

const RETRY_DELAY: Duration = Duration::from_secs(5);
const POLL_PERIOD: Duration = Duration::from_secs(1);
/// How many requests are under way at once. A pod that is waiting holds up no other.
const MAX_REQUESTS: usize = 8;

#[derive(Args)]
pub(super) struct Removal {
    /// How long each pod has to stop; a negative number leaves it the time that it asks for
    #[arg(long, value_name = "SECONDS", default_value_t = -1)]
    grace_period: i64,
    /// When to give up on a node, such as 10m; 0 is never
    #[arg(long, value_name = "DURATION", value_parser = flags::duration, default_value = "0")]
    timeout: Duration,
    /// Delete the pods, which disregards their disruption budgets
    #[arg(long)]
    disable_eviction: bool,
}

impl Drain {
    pub(super) async fn remove(&self, pods: &[Item], session: &Session) -> Result {
        let limit = flags::or_forever(self.removal.timeout);
        let requests = Semaphore::new(MAX_REQUESTS);
        let work = pods.iter().map(|pod| async {
            let outcome = timeout(limit, self.remove_one(pod, &requests, session)).await;
            let outcome = outcome.unwrap_or_else(|_| bail!("global timeout reached: {limit:?}"));
            outcome.map_err(|error| Error::new(format!("pod {}/{}: {error}", pod.namespace, pod.name)))
        });
        let mut errors = Errors::default();
        let outcomes = session.with_progress("Waiting for pods to end", join_all(work)).await;
        outcomes.into_iter().filter_map(Result::err).for_each(|error| errors.push(error));
        errors.finish()
    }

    async fn remove_one(&self, pod: &Item, requests: &Semaphore, session: &Session) -> Result {
        let (dry_run, evicts) = (self.nodes.dry_run.mode, !self.removal.disable_eviction);
        loop {
            if evicts || dry_run == DryRun::Client {
                session.println(format_args!("evicting pod {}/{}{}", pod.namespace, pod.name, dry_run.suffix()))?;
            }
            match self.ask(pod, requests, session).await {
                Ok(_) if dry_run != DryRun::None => return Ok(()),
                Ok(_) => break,
                Err(error) if error.is_not_found() => return Ok(()),
                Err(error) if is_namespace_ending(&error) => break,
                Err(error) if error.status() == Some(429) => session.eprintln(format_args!(
                    "error when evicting pods/{:?} -n {:?} (will retry after {RETRY_DELAY:?}): {error}",
                    pod.name, pod.namespace
                )),
                Err(error) => return Err(error),
            }
            sleep(RETRY_DELAY).await;
        }
        loop {
            let turn = requests.acquire().await?;
            match session
                .get_if_exists(pod)
                .await?
                .filter(|now| now["metadata"]["uid"] == pod.object["metadata"]["uid"])
            {
                None => return self.nodes.report(pod, if evicts { "evicted" } else { "deleted" }, session),
                Some(now) if self.policy.is_overdue(&now) => {
                    let (name, limit) = (&pod.name, self.policy.skip_wait_for_delete_timeout);
                    return session.println(format_args!(
                        "pod {name:?} has DeletionTimestamp older than {limit} seconds, skipping"
                    ));
                }
                Some(_) => drop(turn),
            }
            sleep(POLL_PERIOD).await;
        }
    }

    async fn ask(&self, pod: &Item, requests: &Semaphore, session: &Session) -> Result<Value> {
        let (_turn, dry_run) = (requests.acquire().await?, self.nodes.dry_run.mode);
        let options = json!({
            "gracePeriodSeconds": Some(self.removal.grace_period).filter(|seconds| *seconds >= 0),
            "dryRun": (dry_run == DryRun::Server).then_some(["All"]),
        });
        if self.removal.disable_eviction && dry_run != DryRun::Client {
            return session.delete(pod, &options).await;
        }
        let metadata = json!({"name": pod.name, "namespace": pod.namespace});
        let object =
            json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options});
        let write = WriteOptions { dry_run, subresource: "eviction".into(), ..WriteOptions::default() };
        session.create(&Item::of(pod.resource.clone(), object), &write).await
    }
}

/// Such a namespace takes no eviction, and its pods go anyway.
fn is_namespace_ending(error: &Error) -> bool {
    let is_it = |cause: &Value| cause["reason"] == "NamespaceTerminating";
    matches!(error, Error::Api(status) if status.list("/details/causes").iter().any(is_it))
}

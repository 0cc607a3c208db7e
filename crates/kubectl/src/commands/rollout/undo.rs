//! `rollout undo`.

use clap::Args;
use serde_json::{Map, Value, json};

use super::{Workloads, revisions};
use crate::client::{Item, PatchType, WriteOptions};
use crate::commands::describe;
use crate::error::{Result, bail};
use crate::flags::{DryRun, DryRunFlag};
use crate::input::Found;
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;
use crate::{last_applied, typed};

/// The annotations of a Deployment that belong to no revision, and so stay as they are.
const BOOKKEEPING: [&str; 6] = [
    last_applied::ANNOTATION,
    revisions::REVISION,
    "deployment.kubernetes.io/revision-history",
    "deployment.kubernetes.io/desired-replicas",
    "deployment.kubernetes.io/max-replicas",
    "deprecated.deployment.rollback.to",
];

const EXAMPLES: &str = "Examples:
  # Go back by one revision
  keelctl rollout undo deployment/web

  # See what going back to revision 3 would run
  keelctl rollout undo deployment/web --to-revision=3 --dry-run=client";

/// Go back to an earlier revision
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Undo {
    #[command(flatten)]
    workloads: Workloads,
    /// The revision to go back to; 0 is the one before the last
    #[arg(long, value_name = "NUMBER", default_value_t = 0)]
    to_revision: u64,
    #[command(flatten)]
    dry_run: DryRunFlag,
    #[command(flatten)]
    print: PrintFlags,
}

impl Undo {
    pub(super) async fn run(self, session: &Session) -> Result {
        let printer = self.print.printer(self.dry_run.mode)?;
        let Found { items, mut errors, .. } = self.workloads.fetch(session).await?;
        for item in items {
            let outcome = self.roll_back(session, &item).await;
            errors.keep(outcome.and_then(|outcome| typed::print(session, &printer, item.object, &outcome)));
        }
        errors.finish()
    }

    /// Returns what to say of it.
    async fn roll_back(&self, session: &Session, item: &Item) -> Result<String> {
        let mut revisions = revisions::list(session, item).await?;
        let found = match self.to_revision {
            0 => revisions.into_values().nth_back(1),
            number => revisions.remove(&number),
        };
        let revision = match (found, self.to_revision) {
            (Some(revision), _) => revision,
            (None, 0) => bail!("no rollout history found for {}", item.qualified_name()),
            (None, number) => bail!("unable to find specified revision {number} in history"),
        };
        if self.dry_run.mode == DryRun::Client {
            let template = describe::pod_template(&revision.object["spec"]["template"]);
            return Ok(if revision.patch.is_some() { format!("will roll back to {template}") } else { template });
        }
        if item.object["spec"]["paused"] == true {
            bail!(
                "you cannot rollback a paused deployment; resume it first with 'keelctl rollout resume' and try again"
            );
        }
        let template = own_template(&revision.object)?;
        if template == own_template(&item.object)? {
            return Ok(format!("skipped rollback (current template already matches revision {})", self.to_revision));
        }
        let (how, patch) = match revision.patch {
            Some(patch) => (PatchType::Strategic, patch),
            None => {
                let annotations: Map<_, _> =
                    annotations(&item.object, true).chain(annotations(&revision.object, false)).collect();
                let operations = json!([
                    {"op": "replace", "path": "/spec/template", "value": template},
                    {"op": "add", "path": "/metadata/annotations", "value": annotations},
                ]);
                (PatchType::Json, operations)
            }
        };
        session.patch(item, how, &patch, &WriteOptions { dry_run: self.dry_run.mode, ..Default::default() }).await?;
        Ok("rolled back".into())
    }
}

/// The pod template, without the label that a Deployment's controller adds.
fn own_template(object: &Value) -> Result<Value> {
    let mut object = object.clone();
    object.unset(&["spec", "template", "metadata", "labels", "pod-template-hash"]);
    Ok(typed::normalize(object)?.unset(&["spec", "template"]).unwrap_or_default())
}

fn annotations(object: &Value, bookkeeping: bool) -> impl Iterator<Item = (String, Value)> {
    let all = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    all.into_iter().filter(move |(key, _)| BOOKKEEPING.contains(&key.as_str()) == bookkeeping)
}

//! `scale`.

use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use crate::change_cause::RecordFlag;
use crate::client::{Item, PatchType, WriteOptions};
use crate::error::{Result, bail};
use crate::flags::{self, DryRun, DryRunFlag, FileFlags, SelectorFlag};
use crate::input::{Found, Selection};
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;

const MAX_CONFLICTS: usize = 20;
/// The scale subresource cannot be watched.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

const EXAMPLES: &str = "Examples:
  # Run three pods
  keelctl scale deployment web --replicas=3

  # Go from two to five, only if there are two now, and wait for them
  keelctl scale statefulset/db --current-replicas=2 --replicas=5 --timeout=2m";

/// Set the number of replicas of anything that can be scaled
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Scale {
    /// TYPE NAME…, or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    /// The new number
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(0..))]
    replicas: i32,
    /// Only if this is the present number
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(i32).range(-1..))]
    current_replicas: Option<i32>,
    /// Only if the object still has this resource version
    #[arg(long, value_name = "VERSION")]
    resource_version: Option<String>,
    /// Wait this long for the new number to be reached, such as 1m
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    timeout: Option<Duration>,
    #[command(flatten)]
    labels: SelectorFlag,
    /// All objects of the type in the namespace
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    record: RecordFlag,
    #[command(flatten)]
    dry_run: DryRunFlag,
    #[command(flatten)]
    print: PrintFlags,
}

/// A `Scale` leaves out a count of zero.
fn replicas(scale: &Value, part: &str) -> i64 {
    scale[part]["replicas"].as_i64().unwrap_or_default()
}

impl Scale {
    pub(crate) async fn run(mut self, session: &Session) -> Result {
        self.current_replicas.take_if(|count| *count < 0);
        let dry_run = self.dry_run.mode;
        let printer = self.print.printer(dry_run)?;
        let selection = Selection {
            arguments: &self.arguments,
            files: Some(&self.files),
            selector: self.labels.text(),
            all: self.all,
            ..Selection::default()
        };
        let Found { items, mut errors, .. } = selection.load(session).await?;
        if self.resource_version.is_some() && items.len() > 1 {
            bail!("cannot use --resource-version with multiple resources");
        }
        if items.is_empty() && errors.is_empty() {
            bail!("no objects passed to scale");
        }
        for item in items {
            let scale = async {
                if dry_run != DryRun::Client {
                    self.resize(session, &item).await?;
                    let mut patch = json!({});
                    if self.record.annotate(session, &mut patch) {
                        session
                            .patch(&item, PatchType::Merge, &patch, &WriteOptions { dry_run, ..Default::default() })
                            .await?;
                    }
                }
                if let Some(limit) = self.timeout.filter(|limit| !limit.is_zero() && dry_run == DryRun::None) {
                    let settled = tokio::time::timeout(limit, self.settle(session, &item));
                    match session.with_progress(format!("waiting for {}", item.qualified_name()), settled).await {
                        Ok(result) => result?,
                        Err(_) => bail!("timed out waiting for {:?} to be synced", item.name),
                    }
                }
                printer.print(session, &item.object, "scaled")
            };
            if errors.keep(scale.await).is_none() {
                break;
            }
        }
        errors.finish()
    }

    async fn resize(&self, session: &Session, item: &Item) -> Result {
        let options = WriteOptions { dry_run: self.dry_run.mode, subresource: "scale".into(), ..Default::default() };
        let mut conflicts = 0;
        loop {
            let mut patch = json!({"spec": {"replicas": self.replicas}});
            if self.current_replicas.is_some() || self.resource_version.is_some() {
                let scale = session.get(item, "scale").await?;
                self.check_preconditions(&scale)?;
                patch.set(&["metadata", "resourceVersion"], scale.text("/metadata/resourceVersion"));
            }
            match session.patch(item, PatchType::Merge, &patch, &options).await {
                Err(error) if error.is_conflict() && conflicts < MAX_CONFLICTS => conflicts += 1,
                result => return result.map(drop),
            }
        }
    }

    fn check_preconditions(&self, scale: &Value) -> Result {
        let (count, version) = (replicas(scale, "spec"), scale.text("/metadata/resourceVersion"));
        match (self.current_replicas, &self.resource_version) {
            (Some(wanted), _) if i64::from(wanted) != count => bail!("Expected replicas to be {wanted}, was {count}"),
            (_, Some(wanted)) if wanted != version => bail!("Expected resource version to be {wanted}, was {version}"),
            _ => Ok(()),
        }
    }

    /// Waits until the number is reached, or someone asks for another.
    async fn settle(&self, session: &Session, item: &Item) -> Result {
        let wanted = i64::from(self.replicas);
        loop {
            let scale = session.get(item, "scale").await?;
            if replicas(&scale, "status") == wanted || replicas(&scale, "spec") != wanted {
                return Ok(());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }
}

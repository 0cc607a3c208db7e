//! `rollout history`.

use clap::Args;

use super::Workloads;
use super::revisions::{self, Revision};
use crate::client::Item;
use crate::commands::describe;
use crate::error::{Result, bail};
use crate::flags::DryRun;
use crate::input::Found;
use crate::object::ObjectExt;
use crate::print::{PrintFlags, Printer};
use crate::session::Session;
use crate::{change_cause, typed};

const EXAMPLES: &str = "Examples:
  # List the revisions
  keelctl rollout history deployment/web

  # Show the pods of one of them
  keelctl rollout history deployment/web --revision=3";

/// List the revisions that can be gone back to
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct History {
    #[command(flatten)]
    workloads: Workloads,
    /// Show this revision's pod template
    #[arg(long, value_name = "NUMBER", default_value_t = 0, hide_default_value = true)]
    revision: u64,
    #[command(flatten)]
    print: PrintFlags,
}

impl History {
    pub(super) async fn run(self, session: &Session) -> Result {
        let printer = self.print.printer(DryRun::None)?;
        let Found { items, mut errors, .. } = self.workloads.fetch(session).await?;
        for item in items {
            errors.keep(self.show(session, &printer, &item).await);
        }
        errors.finish()
    }

    async fn show(&self, session: &Session, printer: &Printer, item: &Item) -> Result {
        let mut revisions = revisions::list(session, item).await?;
        if self.revision > 0 && !(revisions.is_empty() && self.print.format().is_empty()) {
            revisions.retain(|number, _| *number == self.revision);
            if revisions.is_empty() {
                bail!("unable to find the specified revision");
            }
        }
        if !self.print.format().is_empty() {
            return revisions.into_values().try_for_each(|found| typed::print(session, printer, found.object, ""));
        }
        let body = match revisions.get(&self.revision) {
            Some(revision) if self.revision > 0 => details(revision),
            _ if revisions.is_empty() => "No rollout history found.".to_owned(),
            _ => {
                let rows = revisions.iter().map(|(number, revision)| {
                    format!("{number:<8}  {}\n", revision.cause.as_deref().unwrap_or("<none>"))
                });
                format!("REVISION  CHANGE-CAUSE\n{}", rows.collect::<String>())
            }
        };
        let title = if self.revision > 0 { format!("with revision #{}", self.revision) } else { String::new() };
        printer.print(session, &item.object, &format!("{title}\n{body}"))
    }
}

/// A ReplicaSet's cause shows among the annotations of its pods.
fn details(revision: &Revision) -> String {
    let mut template = revision.object["spec"]["template"].clone();
    if let (Some(cause), None) = (&revision.cause, &revision.patch) {
        template.set(&["metadata", "annotations", change_cause::ANNOTATION], cause.as_str());
    }
    describe::pod_template(&template)
}

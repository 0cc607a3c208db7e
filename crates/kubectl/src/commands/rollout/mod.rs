//! `rollout`: following and steering the updates of Deployments, DaemonSets and StatefulSets.

mod history;
mod revisions;
mod status;
mod steer;
mod undo;

use clap::{Args, Subcommand};

use self::steer::{Action, Steer};
use crate::client::Item;
use crate::error::{Result, bail};
use crate::flags::{FileFlags, SelectorFlag};
use crate::input::{Found, Selection};
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  keelctl rollout status deployment/web
  keelctl rollout undo deployment/web";

/// Follow, restart or undo the update of a Deployment, DaemonSet or StatefulSet
#[derive(Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(crate) struct Rollout {
    #[command(subcommand)]
    step: Step,
}

#[derive(Subcommand)]
enum Step {
    History(history::History),
    /// Hold back the changes to a Deployment's pods
    #[command(after_help = "Examples:\n  keelctl rollout pause deployment/web")]
    Pause(Steer),
    /// Replace all pods, as an update would
    #[command(after_help = "Examples:\n  keelctl rollout restart deployments -l app=shop")]
    Restart(Steer),
    /// Let a paused Deployment go on
    #[command(after_help = "Examples:\n  keelctl rollout resume deployment/web")]
    Resume(Steer),
    Status(status::Status),
    Undo(undo::Undo),
}

impl Rollout {
    pub(crate) async fn run(self, session: &Session) -> Result {
        match self.step {
            Step::History(command) => command.run(session).await,
            Step::Pause(command) => command.run(session, Action::Pause).await,
            Step::Restart(command) => command.run(session, Action::Restart).await,
            Step::Resume(command) => command.run(session, Action::Resume).await,
            Step::Status(command) => command.run(session).await,
            Step::Undo(command) => command.run(session).await,
        }
    }
}

#[derive(Args)]
struct Workloads {
    /// TYPE [NAME…], or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    labels: SelectorFlag,
}

impl Workloads {
    async fn fetch(&self, session: &Session) -> Result<Found> {
        let selection = Selection {
            arguments: &self.arguments,
            files: Some(&self.files),
            selector: self.labels.text(),
            all: true,
            ..Selection::default()
        };
        selection.fetch(session).await
    }

    /// As [`fetch`](Self::fetch), but says so if there are none.
    async fn fetch_some(&self, session: &Session) -> Result<Found> {
        let found = self.fetch(session).await?;
        if found.items.is_empty() && found.errors.is_empty() {
            session.eprintln(format_args!("No resources found in {} namespace.", session.namespace()?));
        }
        Ok(found)
    }
}

/// The kinds that roll out.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Deployment,
    DaemonSet,
    StatefulSet,
}

impl Kind {
    fn of(item: &Item) -> Result<Self> {
        match (item.resource.group.as_str(), item.resource.kind.as_str()) {
            ("apps" | "extensions", "Deployment") => Ok(Self::Deployment),
            ("apps" | "extensions", "DaemonSet") => Ok(Self::DaemonSet),
            ("apps", "StatefulSet") => Ok(Self::StatefulSet),
            _ => bail!("{} has no rollouts: only Deployments, DaemonSets and StatefulSets do", item.qualified_name()),
        }
    }
}

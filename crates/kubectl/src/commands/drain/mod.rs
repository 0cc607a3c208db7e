//! `cordon`, `uncordon` and `drain`.

mod evict;
mod plan;

use clap::Args;
use serde_json::json;

use crate::client::{Item, PatchType, WriteOptions};
use crate::error::{Error, Errors, Result, bail};
use crate::flags::DryRunFlag;
use crate::input::{Selection, with_default_type};
use crate::session::Session;

const DRAIN_EXAMPLES: &str = "The node is cordoned first, and stays so. No pod goes unless all may.

Examples:
  # Prepare a node for maintenance, and afterwards let it take pods again
  keelctl drain worker --ignore-daemonsets --delete-emptydir-data --timeout=10m
  keelctl uncordon worker";

#[derive(Args)]
struct Nodes {
    #[arg(value_name = "NODE")]
    names: Vec<String>,
    /// The nodes with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    #[command(flatten)]
    dry_run: DryRunFlag,
}

impl Nodes {
    async fn fetch(&self, session: &Session) -> Result<Vec<Item>> {
        let arguments = match (self.names.is_empty(), &self.selector) {
            (false, None) => with_default_type("nodes", &self.names),
            (true, Some(_)) => vec!["nodes".to_owned()],
            _ => bail!("give either the names of nodes or --selector"),
        };
        let selection = Selection {
            arguments: &arguments,
            selector: self.selector.as_deref().unwrap_or_default(),
            ..Selection::default()
        };
        let nodes = selection.fetch(session).await?.all()?;
        match nodes.iter().find(|node| node.resource.qualified_plural() != "nodes") {
            Some(other) => bail!("{} is not a node", other.qualified_name()),
            None => Ok(nodes),
        }
    }

    /// Closes the nodes to new pods or opens them, and returns them.
    async fn set_cordon(&self, is_on: bool, session: &Session) -> Result<Vec<Item>> {
        let (nodes, verb) = (self.fetch(session).await?, if is_on { "cordon" } else { "uncordon" });
        let options = WriteOptions { dry_run: self.dry_run.mode, ..WriteOptions::default() };
        let (patch, mut errors) = (json!({"spec": {"unschedulable": is_on.then_some(true)}}), Errors::default());
        for node in &nodes {
            if (node.object["spec"]["unschedulable"] == true) == is_on {
                self.report(node, &format!("already {verb}ed"), session)?;
            } else if let Err(error) = session.patch(node, PatchType::Strategic, &patch, &options).await {
                errors.push(Error::new(format!("unable to {verb} node {:?}: {error}", node.name)));
            } else {
                self.report(node, &format!("{verb}ed"), session)?;
            }
        }
        errors.finish().map(|()| nodes)
    }

    fn report(&self, item: &Item, outcome: &str, session: &Session) -> Result {
        session.println(format_args!("{} {outcome}{}", item.qualified_name(), self.dry_run.mode.suffix()))
    }
}

/// Keep new pods off nodes
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl cordon worker\n  keelctl cordon -l pool=blue")]
pub(crate) struct Cordon {
    #[command(flatten)]
    nodes: Nodes,
}

impl Cordon {
    pub(crate) async fn run(self, session: &Session) -> Result {
        self.nodes.set_cordon(true, session).await.map(drop)
    }
}

/// Let nodes take new pods again
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl uncordon worker")]
pub(crate) struct Uncordon {
    #[command(flatten)]
    nodes: Nodes,
}

impl Uncordon {
    pub(crate) async fn run(self, session: &Session) -> Result {
        self.nodes.set_cordon(false, session).await.map(drop)
    }
}

/// Move the pods off nodes, within their disruption budgets
#[derive(Args)]
#[command(after_help = DRAIN_EXAMPLES)]
pub(crate) struct Drain {
    #[command(flatten)]
    nodes: Nodes,
    #[command(flatten)]
    policy: plan::Policy,
    #[command(flatten)]
    removal: evict::Removal,
}

impl Drain {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let mut errors = Errors::default();
        for node in self.nodes.set_cordon(true, session).await? {
            let drained = async { self.remove(&self.policy.pods_to_remove(&node.name, session).await?, session).await };
            match drained.await {
                Ok(()) => self.nodes.report(&node, "drained", session)?,
                Err(error) => errors.push(Error::new(format!("unable to drain node {:?}: {error}", node.name))),
            }
        }
        errors.finish()
    }
}

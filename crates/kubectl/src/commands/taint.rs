//! `taint`.

use clap::Args;
use keelson_apimachinery::names;
use serde_json::{Value, json};

use crate::client::{Item, PatchType, WriteOptions};
use crate::error::{Result, bail};
use crate::flags::{DryRun, ValidateFlag};
use crate::input::{Found, Selection};
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;
use crate::typed;
use crate::write_flags::WriteFlags;

const EXAMPLES: &str = "An effect is NoSchedule, PreferNoSchedule or NoExecute.

Examples:
  # Keep pods off a node unless they tolerate the taint
  keelctl taint nodes worker gpu=yes:NoSchedule

  # Remove every taint with that key from the nodes of a pool
  keelctl taint nodes -l pool=blue gpu-";

/// Add taints to nodes, or remove them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Taint {
    /// "nodes" and their names, and then each KEY[=VALUE]:EFFECT to add and KEY[:EFFECT]- to remove
    #[arg(required = true)]
    arguments: Vec<String>,
    /// The nodes with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// All nodes
    #[arg(long)]
    all: bool,
    /// Replace a taint that has the same key and effect
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    validate: ValidateFlag,
    #[command(flatten)]
    print: PrintFlags,
}

/// A taint to add, or which taints to remove.
struct Change<'a> {
    key: &'a str,
    value: &'a str,
    /// Empty removes a key's taints of every effect.
    effect: &'a str,
    removes: bool,
}

impl<'a> Change<'a> {
    fn parse(argument: &'a str) -> Result<Self> {
        let (text, removes) = argument.strip_suffix('-').map_or((argument, false), |text| (text, true));
        let ((key, value), effect) = match text.split_once(':') {
            Some((pair, effect @ ("NoSchedule" | "PreferNoSchedule" | "NoExecute"))) => {
                (pair.split_once('=').unwrap_or((pair, "")), effect)
            }
            Some((_, effect)) => bail!("invalid taint effect: {effect}"),
            None if removes => ((text, ""), ""),
            None => bail!("invalid taint spec: {argument}, it has no effect"),
        };
        match [names::qualified_name(key), names::label_value(value)].concat().as_slice() {
            [] => Ok(Self { key, value, effect, removes }),
            faults => bail!("invalid taint spec: {argument}, {}", faults.join("; ")),
        }
    }

    fn concerns(&self, taint: &Value) -> bool {
        taint["key"] == self.key && (self.effect.is_empty() || taint["effect"] == self.effect)
    }

    fn taint(&self) -> Value {
        json!({"key": self.key, "value": self.value, "effect": self.effect})
    }
}

impl Taint {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let is_change = |argument: &String| argument.contains(['=', ':']) || argument.ends_with('-');
        let Some(first) = self.arguments.iter().position(is_change) else {
            bail!("at least one taint update is required");
        };
        let (arguments, changes) = self.arguments.split_at(first);
        let changes = changes.iter().map(|change| Change::parse(change)).collect::<Result<Vec<_>>>()?;
        for added in changes.iter().filter(|change| !change.removes) {
            if changes.iter().filter(|change| change.concerns(&added.taint())).count() > 1 {
                bail!("the taint {}:{} is changed more than once", added.key, added.effect);
            }
        }
        if self.all && self.selector.is_some() {
            bail!("--all and --selector exclude each other");
        }
        let printer = self.print.printer(self.write.dry_run())?;
        let options = WriteOptions { validation: self.validate.directive, ..self.write.options("kubectl-taint") };
        let selection = Selection {
            arguments,
            selector: self.selector.as_deref().unwrap_or_default(),
            all: self.all,
            ..Selection::default()
        };
        let Found { items, mut errors, .. } = selection.fetch(session).await?;
        for node in items {
            let changed = self.change(&node, &changes, &options, session).await;
            errors.keep(changed.and_then(|(node, outcome)| match options.dry_run {
                DryRun::Client => printer.print(session, &typed::normalize(node)?, outcome),
                _ => typed::print(session, &printer, node, outcome),
            }));
        }
        errors.finish()
    }

    async fn change(
        &self,
        node: &Item,
        changes: &[Change<'_>],
        options: &WriteOptions,
        session: &Session,
    ) -> Result<(Value, &'static str)> {
        if node.resource.qualified_plural() != "nodes" {
            bail!("{} is not a node", node.qualified_name());
        }
        let old = node.object.list("/spec/taints");
        for change in changes {
            match (change.removes, old.iter().any(|taint| change.concerns(taint))) {
                (true, false) => bail!("taint {:?} not found", change.key),
                (false, true) if !self.overwrite => {
                    bail!(
                        "node {} already has {} taint(s) with same effect(s) and --overwrite is false",
                        node.name,
                        change.key
                    )
                }
                _ => {}
            }
        }
        let added = changes.iter().filter(|change| !change.removes).map(Change::taint);
        let kept = old.iter().filter(|taint| !changes.iter().any(|change| change.concerns(taint))).cloned();
        let taints = Some(added.chain(kept).collect::<Vec<_>>()).filter(|taints| !taints.is_empty());
        let removals = changes.iter().filter(|change| change.removes).count();
        let outcome = match removals {
            0 if !self.overwrite => "tainted",
            _ if removals == changes.len() && !self.overwrite => "untainted",
            _ => "modified",
        };
        let mut changed = node.object.clone();
        changed.set(&["spec", "taints"], taints.clone());
        if options.dry_run != DryRun::Client {
            changed = session.patch(node, PatchType::Strategic, &json!({"spec": {"taints": taints}}), options).await?;
        }
        Ok((changed, outcome))
    }
}

//! `delete`.

use std::io::{BufRead, BufReader, Read};

use clap::Args;
use http::Method;

use crate::client::Item;
use crate::deletion::DeletionFlags;
use crate::error::{Result, bail};
use crate::flags::{self, DryRunFlag};
use crate::input::{Found, SearchFlags};
use crate::raw::Raw;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Delete what a manifest describes
  keelctl delete -f web.yaml

  # Delete the Pods and Services with a label
  keelctl delete pods,services -l app=web

  # Delete a Deployment and keep its Pods
  keelctl delete deployment web --cascade=orphan";

const MAX_ANSWER: u64 = 1024;

/// Delete objects, and wait until they are gone
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Delete {
    /// TYPE[,TYPE…] [NAME…] or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    search: SearchFlags,
    /// Every object of the types, in the namespace
    #[arg(long)]
    all: bool,
    /// An object that does not exist is no error [default: true with --all or a selector]
    #[arg(long, value_name = "BOOL", value_parser = flags::boolean)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ignore_not_found: Option<bool>,
    #[command(flatten)]
    deletion: DeletionFlags,
    /// The same as --grace-period=1
    #[arg(long)]
    now: bool,
    /// Remove the objects at once, though what they stand for may still run
    #[arg(long)]
    force: bool,
    /// Wait until the objects are gone, which their finalizers can delay
    #[arg(long, default_value_t = true)]
    wait: bool,
    /// List the objects and ask before deleting them
    #[arg(short = 'i', long)]
    interactive: bool,
    /// "name" prints just TYPE/NAME
    #[arg(short = 'o', long, value_name = "FORMAT", default_value = "", hide_default_value = true)]
    output: String,
    /// Send a DELETE to this path
    #[arg(long, value_name = "PATH", conflicts_with = "arguments")]
    raw: Option<String>,
    #[command(flatten)]
    dry_run: DryRunFlag,
}

impl Delete {
    pub(crate) async fn run(mut self, session: &Session) -> Result {
        self.validate()?;
        self.settle_grace_period(session)?;
        self.deletion.warn_if_deprecated(session);
        let dry_run = self.dry_run.mode;
        if let Some(path) = &self.raw {
            return Raw { path, files: &self.search.files, output: &self.output, dry_run }
                .send(session, Method::DELETE)
                .await;
        }
        let selection = self.search.selection(&self.arguments, self.all);
        let Found { items, mut errors, .. } = selection.identify(session).await?;
        if self.interactive && !errors.is_empty() {
            return errors.finish();
        }
        if self.interactive && !items.is_empty() && !confirm(session, &items)? {
            return session.println("deletion is cancelled");
        }
        let names_namespace = session.explicit_namespace().is_some() && !self.search.all_namespaces;
        if names_namespace && items.iter().any(|item| !item.resource.namespaced) {
            session.warn("deleting cluster-scoped resources, not scoped to the provided namespace");
        }

        let mut lingering = Vec::new();
        for (done, item) in items.iter().enumerate() {
            session.progress(format_args!("deleting {} of {}: {}", done + 1, items.len(), item.qualified_name()));
            if let Some(deleted) = errors.keep(self.deletion.delete(session, item, dry_run).await) {
                lingering.extend(deleted);
                errors.keep(match self.output.as_str() {
                    "name" => session.println(item.qualified_name()),
                    _ => session.println(self.deletion.outcome(item) + dry_run.suffix()),
                });
            }
        }
        if self.ignore_not_found.unwrap_or(self.all || self.search.has_selector()) {
            errors.ignore_not_found();
        }
        errors.finish()?;
        match (items.is_empty(), self.wait) {
            (true, _) => session.println("No resources found"),
            (false, true) => self.deletion.wait(session, lingering).await,
            (false, false) => Ok(()),
        }
    }

    fn validate(&self) -> Result {
        if !matches!(self.output.as_str(), "" | "name") {
            bail!("unexpected -o output mode: {}. We only support '-o name'", self.output);
        }
        self.search.check_against_all(self.all)?;
        if self.all && (self.arguments.len() > 1 || self.arguments.iter().any(|argument| argument.contains('/'))) {
            bail!("name cannot be provided when --all is specified");
        }
        if self.interactive && self.raw.is_some() {
            bail!("--interactive can not be used with --raw");
        }
        Ok(())
    }

    /// Only `--force` deletes without any grace.
    fn settle_grace_period(&mut self, session: &Session) -> Result {
        self.deletion.grace_period = match (self.deletion.grace_period, self.now, self.force) {
            (-1, true, false) | (0, false, false) => 1,
            (-1, true, true) | (1.., false, true) => {
                bail!("--force and --grace-period greater than 0 cannot be specified together")
            }
            (_, true, _) => bail!("--now and --grace-period cannot be specified together"),
            (..=0, false, true) => {
                session.warn("--force does not wait for the workload to stop, so it may keep running");
                0
            }
            (seconds, false, false) => seconds,
        };
        Ok(())
    }
}

fn confirm(session: &Session, items: &[Item]) -> Result<bool> {
    session.println(format_args!("You are about to delete the following {} resource(s):", items.len()))?;
    items.iter().try_for_each(|item| session.println(item.qualified_name()))?;
    session.print("Do you want to continue? (y/N): ")?;
    let mut answer = String::new();
    BufReader::new(session.take_stdin().take(MAX_ANSWER)).read_line(&mut answer)?;
    Ok(answer.trim().eq_ignore_ascii_case("y"))
}

//! `apply`.

mod annotation;
pub(super) mod client_side;
mod order;
pub(super) mod prune;
pub(super) mod server_side;

use clap::Args;
use serde_json::Value;

use self::annotation::AnnotationCommand;
use self::order::Queue;
use self::prune::{PruneFlags, Pruner};
use self::server_side::ServerSideFlags;
use crate::client::{Item, WriteOptions};
use crate::deletion::DeletionFlags;
use crate::error::{Errors, Result, bail};
use crate::flags::{DryRun, FileFlags, SelectorFlag};
use crate::input::Selection;
use crate::last_applied;
use crate::object::ObjectExt;
use crate::print::Printer;
use crate::session::Session;
use crate::write_flags::SendFlags;

const EXAMPLES: &str = "Examples:
  # Create or update what a folder of manifests describes
  keelctl apply -R -f manifests/

  # Have the server merge, and take over the fields that others set
  keelctl apply --server-side --force-conflicts -f web.yaml

  # Also delete the ConfigMaps with a label that are no longer in the folder
  keelctl apply -f manifests/ --prune -l app=web --prune-allowlist=core/v1/ConfigMap";

/// How many bytes the annotations of an object may have together.
const MAX_ANNOTATIONS: usize = 256 << 10;

/// Create or update objects so that they match manifests
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Apply {
    #[command(subcommand)]
    command: Option<AnnotationCommand>,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    labels: SelectorFlag,
    #[command(flatten)]
    server: ServerSideFlags,
    /// With --server-side, apply to this subresource, such as status
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    subresource: String,
    /// Undo changes that others made to the manifest's fields; if false, they are an error
    #[arg(long, default_value_t = true)]
    overwrite: bool,
    /// Delete and create again an object that cannot be updated
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    prune: PruneFlags,
    /// With --prune, consider all objects, whatever their labels
    #[arg(long)]
    all: bool,
    /// With --prune, wait until the pruned objects are gone
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    deletion: DeletionFlags,
    #[command(flatten)]
    send: SendFlags,
}

impl Apply {
    pub(crate) async fn run(mut self, session: &Session) -> Result {
        if let Some(command) = self.command.take() {
            return command.run(session).await;
        }
        self.check_flags()?;
        self.deletion.warn_if_deprecated(session);
        let printer = self.send.printer()?;
        let mut pruner = self.prune.pruner(session, self.labels.text()).await?;
        let mut errors = Errors::default();
        let (manifests, _) = self.selection().manifests(session, &mut errors).await?;
        if manifests.is_empty() && errors.is_empty() {
            bail!("no objects passed to apply");
        }

        let (total, mut done, mut shown) = (manifests.len(), 0, Vec::new());
        let mut queue = Queue::new(manifests, self.send.dry_run());
        while let Some(manifest) = queue.pop() {
            session.progress(format_args!("applying {} of {total}: {}", done + 1, manifest.object.qualified_name()));
            let resource = queue.resource_of(session, &manifest.object).await?;
            let is_unknown = resource.is_none();
            let copy = queue.may_defer(session, &manifest).then(|| manifest.clone());
            let result = async { self.apply(session, self.selection().place(session, manifest, resource)?).await };
            match (result.await, copy) {
                (Err(error), Some(manifest)) if is_unknown || error.is_not_found() => {
                    queue.defer(manifest);
                    continue;
                }
                (Err(error), _) => errors.push(error),
                (Ok((object, outcome)), _) => {
                    queue.note_applied(&object);
                    pruner.iter_mut().for_each(|pruner| pruner.keep(&object));
                    if printer.shows_content() {
                        shown.push(object);
                    } else {
                        errors.keep(printer.print(session, &object, outcome));
                    }
                }
            }
            done += 1;
        }
        // An object that failed would look as if it had left the manifests, so nothing is pruned then.
        errors.finish()?;
        printer.print_together(session, shown)?;
        match pruner {
            Some(pruner) => self.delete_strays(session, &pruner, &printer).await,
            None => Ok(()),
        }
    }

    fn selection(&self) -> Selection<'_> {
        let (files, selector) = (Some(&self.files), self.labels.text());
        Selection { files, selector, validate: self.send.validate.is_on(), ..Selection::default() }
    }

    fn check_flags(&self) -> Result {
        self.server.check()?;
        self.files.require()?;
        let (server_side, prune, dry_run) = (self.server.server_side, self.prune.prune, self.send.dry_run());
        let mistakes = [
            (server_side && dry_run == DryRun::Client, "--dry-run=client doesn't work with --server-side"),
            (self.force && server_side, "--force cannot be used with --server-side"),
            (self.force && dry_run == DryRun::Server, "--dry-run=server cannot be used with --force"),
            (self.force && prune, "--force cannot be used with --prune"),
            (self.all && !self.labels.text().is_empty(), "cannot set --all and --selector at the same time"),
            (
                prune && !self.all && self.labels.text().is_empty(),
                "--prune needs --selector, or --all to consider everything",
            ),
            (prune && server_side, "--prune cannot be used with --server-side"),
            (!self.subresource.is_empty() && !server_side, "--subresource can only be specified for --server-side"),
        ];
        match mistakes.into_iter().find(|(is_made, _)| *is_made) {
            Some((_, message)) => bail!("{message}"),
            None => Ok(()),
        }
    }

    fn options(&self, manager: &str) -> WriteOptions {
        WriteOptions { subresource: self.subresource.clone(), ..self.send.options(manager) }
    }

    /// The object as it is now, and what happened to it.
    async fn apply(&self, session: &Session, mut item: Item) -> Result<(Value, &'static str)> {
        let prefix = item.object.text("/metadata/generateName");
        if item.name.is_empty() && !prefix.is_empty() {
            bail!("from {prefix}: cannot use generate name with apply");
        }
        self.send.record.annotate(session, &mut item.object);
        let mut force_conflicts = self.server.server_side.then_some(self.server.force_conflicts);
        if force_conflicts.is_none() {
            last_applied::record(&mut item.object);
            if annotations_size(&item.object) > MAX_ANNOTATIONS && self.send.dry_run() != DryRun::Client {
                let name = item.qualified_name();
                session.warn(format_args!(
                    "{name} is too large for the last-applied annotation, so it is applied server-side"
                ));
                last_applied::remove(&mut item.object);
                force_conflicts = Some(self.overwrite);
            }
        }
        let (object, outcome) = match force_conflicts {
            Some(force) => {
                let options = self.options(server_side::MANAGER);
                (server_side::apply(session, &item, force, &options).await?, "serverside-applied")
            }
            None => self.apply_client_side(session, item).await?,
        };
        warn_if_going(session, &object);
        Ok((object, outcome))
    }

    async fn delete_strays(&self, session: &Session, pruner: &Pruner<'_>, printer: &Printer) -> Result {
        let (strays, mut lingering) = (pruner.strays(session).await?, Vec::new());
        for item in &strays {
            lingering.extend(self.deletion.delete(session, item, self.send.dry_run()).await?);
            printer.print(session, &item.object, "pruned")?;
        }
        if self.wait { self.deletion.wait(session, lingering).await } else { Ok(()) }
    }
}

fn annotations_size(object: &Value) -> usize {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum()
}

pub(super) fn warn_if_going(session: &Session, object: &Value) {
    if !object.text("/metadata/deletionTimestamp").is_empty() {
        session.warn(format_args!("{} is being deleted", object.qualified_name()));
    }
}

//! The commands on the last-applied annotation itself.

use clap::{Args, Subcommand};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::yaml;
use serde_json::{Value, json};

use super::client_side::MANAGER;
use crate::client::{Item, PatchType, WriteOptions};
use crate::editor::{EditorFlags, original_of};
use crate::error::{Result, bail};
use crate::flags::{DryRun, DryRunFlag, FileFlags, SelectorFlag, ValidateFlag};
use crate::input::Selection;
use crate::last_applied::{self, ANNOTATION};
use crate::print::PrintFlags;
use crate::session::Session;

#[derive(Subcommand)]
pub(super) enum AnnotationCommand {
    /// Print the configuration that was last applied to objects
    #[command(name = "view-last-applied", after_help = "Examples:\n  keelctl apply view-last-applied deployment/web")]
    View(View),
    /// Record manifests as last applied, and change nothing else
    #[command(name = "set-last-applied", after_help = "Examples:\n  keelctl apply set-last-applied -f web.yaml")]
    Set(Set),
    /// Edit the configuration that was last applied to objects
    #[command(name = "edit-last-applied", after_help = "Examples:\n  keelctl apply edit-last-applied deployment/web")]
    Edit(Edit),
}

impl AnnotationCommand {
    pub(super) async fn run(self, session: &Session) -> Result {
        match self {
            Self::View(command) => command.run(session).await,
            Self::Set(command) => command.run(session).await,
            Self::Edit(command) => command.run(session).await,
        }
    }
}

#[derive(Args)]
pub(super) struct View {
    /// TYPE[,TYPE…] [NAME…] or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    labels: SelectorFlag,
    /// Every object of the types, in the namespace
    #[arg(long)]
    all: bool,
    /// The format
    #[arg(short = 'o', long, value_name = "FORMAT", value_parser = ["yaml", "json"], default_value = "yaml")]
    output: String,
}

impl View {
    async fn run(self, session: &Session) -> Result {
        let selection = Selection {
            arguments: &self.arguments,
            files: Some(&self.files),
            selector: self.labels.text(),
            all: self.all || session.explicit_namespace().is_some(),
            ..Selection::default()
        };
        let mut text = Vec::new();
        for item in selection.fetch(session).await?.all()? {
            let (Some(stored), Some(parsed)) = (last_applied::get(&item.object), last_applied::parse(&item.object)?)
            else {
                bail!("no last-applied-configuration annotation found on resource: {}", item.name)
            };
            text.extend(match self.output.as_str() {
                "json" => [json::indent(stored.trim().as_bytes()).trim_ascii_end(), b"\n"].concat(),
                _ => yaml::to_string(&parsed).into_bytes(),
            });
        }
        session.print(text)
    }
}

#[derive(Args)]
pub(super) struct Set {
    #[command(flatten)]
    files: FileFlags,
    /// Add the annotation to an object that has none
    #[arg(long)]
    create_annotation: bool,
    #[command(flatten)]
    dry_run: DryRunFlag,
    #[command(flatten)]
    print: PrintFlags,
}

impl Set {
    async fn run(self, session: &Session) -> Result {
        let printer = self.print.printer(self.dry_run.mode)?;
        let mut changes = Vec::new();
        for item in (Selection { files: Some(&self.files), ..Selection::default() }).load(session).await?.all()? {
            let live = session.get(&item, "").await?;
            match last_applied::get(&live) {
                None if !self.create_annotation => bail!(
                    "no last-applied-configuration annotation found on resource: {}; --create-annotation adds it",
                    item.name
                ),
                Some(stored) if stored == configuration(&item.object) => {
                    session.println(format_args!("set-last-applied {}: no changes required.", item.name))?;
                }
                _ => changes.push((configuration(&item.object), Item { object: live, ..item })),
            }
        }
        let options = WriteOptions { dry_run: self.dry_run.mode, ..WriteOptions::default() };
        for (configuration, item) in changes {
            printer.print(session, &store(session, &item, configuration, &options).await?, "configured")?;
        }
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct Edit {
    /// TYPE[,TYPE…] [NAME…] or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    /// The name under which the server records who set the fields
    #[arg(long, value_name = "NAME", default_value = MANAGER)]
    field_manager: String,
    #[command(flatten)]
    editor: EditorFlags,
    #[command(flatten)]
    validate: ValidateFlag,
    #[command(flatten)]
    print: PrintFlags,
}

impl Edit {
    async fn run(self, session: &Session) -> Result {
        let printer = self.print.printer(DryRun::None)?;
        let selection =
            Selection { arguments: &self.arguments, files: Some(&self.files), all: true, ..Selection::default() };
        let mut items = Vec::new();
        for item in selection.fetch(session).await?.all()? {
            items.extend(last_applied::parse(&item.object)?.map(|object| Item { object, ..item }));
        }
        if items.is_empty() {
            bail!(
                "no last-applied-configuration annotation found; `apply set-last-applied --create-annotation` adds it"
            );
        }
        let (field_manager, validation) = (self.field_manager.clone(), self.validate.directive);
        let options = WriteOptions { field_manager, validation, ..WriteOptions::default() };
        let save = async |edited: Value| {
            let item = original_of(&edited, &items)?;
            if edited == item.object {
                return printer.print(session, &edited, "skipped");
            }
            store(session, item, configuration(&edited), &options).await?;
            printer.print(session, &edited, "edited")
        };
        self.editor.edit(session, &items, &self.print, save).await
    }
}

fn configuration(manifest: &Value) -> String {
    json::to_string(manifest) + "\n"
}

async fn store(session: &Session, item: &Item, configuration: String, options: &WriteOptions) -> Result<Value> {
    let patch = json!({"metadata": {"annotations": {ANNOTATION: configuration}}});
    session.patch(item, PatchType::Merge, &patch, options).await
}

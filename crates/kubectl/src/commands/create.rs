//! `create -f`.

use clap::Args;
use http::Method;
use serde_json::Value;

use super::generate::Generator;
use crate::client::Item;
use crate::editor::EditorFlags;
use crate::error::{Result, bail};
use crate::flags::{FileFlags, SelectorFlag};
use crate::input::{Found, Manifest, Selection};
use crate::last_applied;
use crate::object::ObjectExt;
use crate::raw::Raw;
use crate::session::Session;
use crate::write_flags::SendFlags;

const EXAMPLES: &str = "Examples:
  # Create what a manifest describes
  keelctl create -f web.yaml

  # Have the server check a folder of manifests, and store nothing
  keelctl create -f manifests/ --dry-run=server";

/// Create objects from manifests, or one of a common kind from flags
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Create {
    #[command(subcommand)]
    generator: Option<Generator>,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    labels: SelectorFlag,
    /// Keep the configuration in an annotation, for a later apply
    #[arg(long)]
    save_config: bool,
    /// Open each object in an editor first
    #[arg(long)]
    edit: bool,
    #[command(flatten)]
    editor: EditorFlags,
    /// Send the file to this path, with POST
    #[arg(long, value_name = "PATH", conflicts_with_all = ["edit", "selector"])]
    raw: Option<String>,
    #[command(flatten)]
    send: SendFlags,
}

impl Create {
    pub(crate) async fn run(self, session: &Session) -> Result {
        if let Some(generator) = self.generator {
            return generator.run(session).await;
        }
        self.files.require()?;
        if let Some(path) = &self.raw {
            let raw = Raw { path, files: &self.files, output: self.send.print.format(), dry_run: self.send.dry_run() };
            return raw.send(session, Method::POST).await;
        }
        let printer = self.send.printer()?;
        let options = self.send.options("kubectl-create");
        let selection = Selection {
            files: Some(&self.files),
            selector: self.labels.text(),
            validate: self.send.validate.is_on(),
            ..Selection::default()
        };
        let Found { items, mut errors, .. } = selection.load(session).await?;
        if items.is_empty() && errors.is_empty() {
            bail!("no objects passed to create");
        }
        let create = async |mut item: Item| {
            last_applied::refresh(&mut item.object, self.save_config);
            self.send.record.annotate(session, &mut item.object);
            let created =
                session.create(&item, &options).await.map_err(|error| error.when("creating", &item.source))?;
            printer.print(session, &created, "created")
        };
        for item in items {
            if !self.edit {
                errors.keep(create(item).await);
                continue;
            }
            let save = async |object: Value| {
                let resource = session.resource_of(object.api_version(), object.kind()).await?;
                let edited = Manifest { object, source: item.source.clone(), line: 1 };
                create(selection.place(session, edited, resource)?).await
            };
            errors.keep(self.editor.edit(session, std::slice::from_ref(&item), &self.send.print, save).await);
        }
        errors.finish()
    }
}

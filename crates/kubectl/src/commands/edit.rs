//! `edit`.

use clap::Args;
use keelson_apimachinery::codec::json;
use serde_json::Value;

use crate::change_cause::RecordFlag;
use crate::client::{PatchType, WriteOptions};
use crate::editor::{EditorFlags, original_of};
use crate::error::{Result, bail};
use crate::flags::{DryRun, FileFlags, ValidateFlag};
use crate::input::Selection;
use crate::last_applied;
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Edit a Service in $KUBE_EDITOR, or else $EDITOR, or else vi
  keelctl edit service/web

  # Edit a Deployment's status, as JSON
  keelctl edit deployment web --subresource=status -o json";

/// Change objects in an editor
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Edit {
    /// TYPE[,TYPE…] [NAME…] or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    /// Edit this subresource, such as status
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    subresource: String,
    /// Keep the configuration in an annotation, for a later apply
    #[arg(long)]
    save_config: bool,
    /// Print the patch that is sent
    #[arg(long)]
    output_patch: bool,
    /// The name under which the server records who set the fields
    #[arg(long, value_name = "NAME", default_value = "kubectl-edit")]
    field_manager: String,
    #[command(flatten)]
    record: RecordFlag,
    #[command(flatten)]
    editor: EditorFlags,
    #[command(flatten)]
    validate: ValidateFlag,
    #[command(flatten)]
    print: PrintFlags,
}

impl Edit {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let printer = self.print.printer(DryRun::None)?;
        let selection = Selection {
            arguments: &self.arguments,
            files: Some(&self.files),
            all: true,
            subresource: &self.subresource,
            ..Selection::default()
        };
        let items = selection.fetch(session).await?.all()?;
        if items.is_empty() {
            bail!("edit cancelled, no objects found");
        }
        let options = WriteOptions {
            dry_run: DryRun::None,
            field_manager: self.field_manager.clone(),
            validation: self.validate.directive,
            subresource: self.subresource.clone(),
        };
        let save = async |mut edited: Value| {
            let item = original_of(&edited, &items)?;
            if let Some(hidden) = item.object["metadata"].get("managedFields") {
                edited.set(&["metadata", "managedFields"], hidden.clone());
            }
            if self.save_config {
                last_applied::record(&mut edited);
            }
            self.record.annotate(session, &mut edited);
            if edited == item.object {
                return printer.print(session, &edited, "skipped");
            }
            let (how, patch) = PatchType::between(&item.object, &edited)?;
            if self.output_patch {
                session.println(format_args!("Patch: {}", json::to_string(&patch)))?;
            }
            printer.print(session, &session.patch(item, how, &patch, &options).await?, "edited")
        };
        self.editor.edit(session, &items, &self.print, save).await
    }
}

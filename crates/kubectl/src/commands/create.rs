//! `create -f`.

use clap::Args;

use super::generate::Generator;
use crate::change_cause::RecordFlag;
use crate::client::WriteOptions;
use crate::error::{Result, bail};
use crate::flags::{FileFlags, ValidateFlag, WriteFlags};
use crate::input::{Found, Selection};
use crate::last_applied;
use crate::print::PrintFlags;
use crate::session::Session;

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
    /// Only the objects with these labels, such as app=web,tier!=cache
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Keep the configuration in an annotation, for a later apply
    #[arg(long)]
    save_config: bool,
    #[command(flatten)]
    record: RecordFlag,
    #[command(flatten)]
    write: WriteFlags,
    #[command(flatten)]
    validate: ValidateFlag,
    #[command(flatten)]
    print: PrintFlags,
}

impl Create {
    pub(crate) async fn run(self, session: &Session) -> Result {
        if let Some(generator) = self.generator {
            return generator.run(session).await;
        }
        if self.files.is_empty() {
            bail!("must specify one of -f and -k");
        }
        let printer = self.print.printer(self.write.dry_run())?;
        let options = WriteOptions { validation: self.validate.directive, ..self.write.options("kubectl-create") };
        let selection = Selection {
            files: Some(&self.files),
            selector: self.selector.as_deref(),
            validate: self.validate.is_on(),
            ..Selection::default()
        };
        let Found { items, mut errors, .. } = selection.load(session).await?;
        if items.is_empty() && errors.is_empty() {
            bail!("no objects passed to create");
        }
        for mut item in items {
            self.record.annotate(session, &mut item.object);
            if self.save_config {
                last_applied::record(&mut item.object);
            }
            let created = session.create(&item, &options).await.map_err(|error| error.when("creating", &item.source));
            errors.keep(created.and_then(|object| printer.print(session, &object, "created")));
        }
        errors.finish()
    }
}

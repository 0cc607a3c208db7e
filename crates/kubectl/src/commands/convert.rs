//! `convert`.

use clap::Args;

use crate::error::{Error, Errors, Result, bail};
use crate::flags::{DryRun, FileFlags};
use crate::input::Selection;
use crate::object::list_of;
use crate::print::PrintFlags;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Rewrite a manifest from an old tutorial
  keelctl convert -f old.yaml > new.yaml

  # Apply a folder of old manifests to a cluster of today
  keelctl convert -f manifests/ | keelctl apply -f -";

/// Rewrite manifests from removed API versions to today's, without a server
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Convert {
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    print: PrintFlags,
}

impl Convert {
    pub(crate) async fn run(mut self, session: &Session) -> Result {
        self.files.require()?;
        if self.print.format().is_empty() {
            self.print.output = Some("yaml".into());
        }
        let (printer, mut errors) = (self.print.printer(DryRun::None)?, Errors::default());
        let selection = Selection { files: Some(&self.files), ..Selection::default() };
        let mut objects = Vec::new();
        for manifest in selection.manifests(session, &mut errors).await?.0 {
            let located = |error| Error::new(format!("{}, line {}: {error}", manifest.source, manifest.line));
            objects.extend(errors.keep(keelson_removed_api::convert(manifest.object).map_err(located)));
        }
        // Output that lacks an object would pass for the whole once it is in a file or a pipe.
        errors.finish()?;
        match objects.len() {
            0 => bail!("no objects passed to convert"),
            2.. if self.print.format() != "yaml" => printer.print(session, &list_of(objects), ""),
            _ => objects.iter().try_for_each(|object| printer.print(session, object, "")),
        }
    }
}

//! `kustomize`.

use std::path::PathBuf;

use clap::Args;
use keelson_apimachinery::yaml;

use crate::error::{Error, Result};
use crate::kustomize::{self, Reach};
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Print what the kustomization in this folder makes
  keelctl kustomize

  # Write what an overlay makes to a file; \"keelctl apply -k overlays/live\" would apply it
  keelctl kustomize overlays/live -o live.yaml";

/// Print the manifests that a kustomization makes
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Kustomize {
    /// The folder that holds kustomization.yaml
    #[arg(default_value = ".")]
    folder: String,
    /// Write to this file, in place of the standard output
    #[arg(short = 'o', long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Which files a kustomization may read
    #[arg(long, value_name = "RULE", default_value = "LoadRestrictionsRootOnly")]
    load_restrictor: Reach,
}

impl Kustomize {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let objects = kustomize::build(session, &self.folder, self.load_restrictor)?;
        let text = objects.iter().map(yaml::to_string).collect::<Vec<_>>().join("---\n");
        let Some(path) = self.output else { return session.print(text) };
        std::fs::write(&path, text).map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))
    }
}

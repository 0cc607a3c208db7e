//! `config view`.

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde_json::{Value, json};

use super::files::{self, CLUSTERS, CONTEXTS, CURRENT, File, Files, SECTIONS, Section, USERS};
use crate::error::{Error, Result, bail};
use crate::flags::DryRun;
use crate::object::ObjectExt;
use crate::print::PrintFlags;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # Print the default namespace
  keelctl config view --minify -o jsonpath='{..namespace}'

  # Make a file that holds all that the context in use needs
  keelctl config view --minify --flatten > portable.kubeconfig";

/// The settings that name a file, and have a twin that ends in `-data`.
const FILE_SETTINGS: [&str; 3] = ["certificate-authority", "client-certificate", "client-key"];

/// Print the kubeconfig, without its secrets
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct View {
    /// Only what the context in use refers to
    #[arg(long)]
    minify: bool,
    /// Show secrets and certificates
    #[arg(long)]
    raw: bool,
    /// As --raw, and put the content of certificate and key files in place of their paths
    #[arg(long)]
    flatten: bool,
    /// Combine all files; turning it off needs --kubeconfig
    #[arg(long, default_value_t = true)]
    merge: bool,
    #[command(flatten)]
    print: PrintFlags,
}

impl View {
    pub(super) fn run(mut self, files: &Files, session: &Session) -> Result {
        if !self.merge && session.flags.kubeconfig.is_none() {
            bail!("--merge=false needs --kubeconfig");
        }
        if self.print.format().is_empty() {
            self.print.output = Some("yaml".into());
        }
        let flag = session.flags.context.as_deref().filter(|name| self.minify && !name.is_empty());
        let current = flag.unwrap_or(files.current_context());
        let wanted = if self.minify { Some(in_use(files, current)?) } else { None };
        let mut merged = json!({CURRENT: current});
        for key in ["preferences", "extensions"] {
            merged.set(&[key], files.setting(key).clone());
        }
        for section in SECTIONS {
            for (name, (settings, file)) in files.entries(section) {
                if wanted.is_none_or(|wanted| wanted.contains(&(section, name))) {
                    merged.set(&[section.plural, name], self.present(settings.clone(), file)?);
                }
            }
        }
        self.print.printer(DryRun::None)?.print_typed(session, &files::typed(&merged)?, "")
    }

    fn present(&self, mut settings: Value, file: &File) -> Result<Value> {
        if self.flatten {
            for key in FILE_SETTINGS {
                let Some(Value::String(path)) = settings.unset(&[key]) else { continue };
                let content = std::fs::read(file.folder()?.join(&path));
                let content = content.map_err(|error| Error::new(format!("cannot read {path}: {error}")))?;
                settings.set(&[&format!("{key}-data")], BASE64_STANDARD.encode(content));
            }
        } else if !self.raw {
            for (key, value) in settings.map_mut(&[]) {
                match key.as_str() {
                    "token" | "password" => *value = "REDACTED".into(),
                    _ if key.ends_with("-data") => *value = "DATA+OMITTED".into(),
                    _ => {}
                }
            }
        }
        Ok(settings)
    }
}

/// A context, its cluster and its user.
fn in_use<'a>(files: &'a Files, name: &'a str) -> Result<[(Section, &'a str); 3]> {
    if name.is_empty() {
        bail!("--minify needs a context, and current-context is not set");
    }
    let context = files.entries(CONTEXTS).get(name).map_or(&Value::Null, |(context, _)| context);
    let used = [(CONTEXTS, name), (CLUSTERS, context.text("/cluster")), (USERS, context.text("/user"))];
    match used.iter().find(|(section, name)| !name.is_empty() && !files.has(*section, name)) {
        Some((section, name)) => bail!("cannot locate {} {name}", section.singular),
        None => Ok(used),
    }
}

//! `patch`.

use clap::{Args, ValueEnum};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::patch::{json_patch, merge_patch, strategic_merge_patch};
use serde_json::Value;

use crate::builtin;
use crate::client::{Item, PatchType, WriteOptions};
use crate::documents::documents;
use crate::error::{Error, Result, bail};
use crate::flags::FileFlags;
use crate::input::{Found, Selection, read_file};
use crate::object::ObjectExt;
use crate::session::Session;
use crate::write_flags::ChangeFlags;

const EXAMPLES: &str = r#"Examples:
  # Change one container, which its name picks out
  keelctl patch pod web -p '{"spec":{"containers":[{"name":"main","image":"web:2"}]}}'

  # Custom resources take merge patches and JSON patches
  keelctl patch queue orders --type=merge --patch-file=patch.yaml
  keelctl patch queue orders --type=json -p '[{"op":"remove","path":"/spec/order"}]'"#;

/// Change some fields of objects
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Patch {
    /// TYPE NAME… or TYPE/NAME…
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    /// The patch, in JSON or YAML
    #[arg(short = 'p', long, value_name = "TEXT")]
    patch: Option<String>,
    /// A file that holds the patch
    #[arg(long, value_name = "FILE")]
    patch_file: Option<String>,
    /// What sort of patch it is
    #[arg(long = "type", value_name = "TYPE", default_value = "strategic", ignore_case = true)]
    sort: Sort,
    /// Patch this subresource, such as status or scale
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    subresource: String,
    #[command(flatten)]
    change: ChangeFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Sort {
    Json,
    Merge,
    Strategic,
}

impl Patch {
    pub(crate) async fn run(self, session: &Session) -> Result {
        self.change.check()?;
        let printer = self.change.printer()?;
        let patch = self.read(session).await?;
        let selection = Selection {
            arguments: &self.arguments,
            files: Some(&self.files),
            local: self.change.local,
            subresource: &self.subresource,
            ..Selection::default()
        };
        let Found { items, mut errors, .. } = selection.load(session).await?;
        if items.is_empty() && errors.is_empty() {
            bail!("no objects passed to patch");
        }
        for item in items {
            let patched = if !self.change.is_sent() {
                self.patch_here(item.object.clone(), &patch)
            } else {
                self.send(session, &item, &patch).await
            };
            if let Some(patched) = errors.keep(patched) {
                let outcome = if patched == item.object { "patched (no change)" } else { "patched" };
                errors.keep(printer.print(session, &patched, outcome));
            }
        }
        errors.finish()
    }

    async fn read(&self, session: &Session) -> Result<Value> {
        let (content, source) = match (&self.patch, &self.patch_file) {
            (Some(_), Some(_)) => bail!("cannot specify --patch and --patch-file together"),
            (Some(text), None) if text.trim_start().starts_with('{') => {
                let parsed = json::from_slice(text.as_bytes());
                return parsed.map_err(|error| Error::new(format!("unable to parse the patch as JSON: {error}")));
            }
            (Some(text), None) => (text.clone().into_bytes(), "the patch"),
            (None, Some(name)) => (read_file(session, name).await?, name.as_str()),
            (None, None) => bail!("must specify --patch or --patch-file containing the contents of the patch"),
        };
        match <[Value; 1]>::try_from(documents(&content, source)?) {
            Ok([patch]) => Ok(patch),
            Err(found) => bail!("{source} must hold one document, and has {}", found.len()),
        }
    }

    async fn send(&self, session: &Session, item: &Item, patch: &Value) -> Result<Value> {
        let how = match self.sort {
            Sort::Json => PatchType::Json,
            Sort::Merge => PatchType::Merge,
            Sort::Strategic => PatchType::Strategic,
        };
        let options = WriteOptions { subresource: self.subresource.clone(), ..self.change.options("kubectl-patch") };
        match session.patch(item, how, patch, &options).await {
            Err(error) if error.status() == Some(415) && how == PatchType::Strategic => {
                bail!("{} takes no strategic merge patch: try --type=merge ({error})", item.resource.qualified_kind())
            }
            Ok(patched) => {
                let mut cause = Value::Null;
                match self.change.record.annotate(session, &mut cause) {
                    true => session.patch(item, PatchType::Merge, &cause, &options).await,
                    false => Ok(patched),
                }
            }
            refused => refused,
        }
    }

    fn patch_here(&self, mut object: Value, patch: &Value) -> Result<Value> {
        match (self.sort, builtin::schema(&object)) {
            (Sort::Json, _) => json_patch(&mut object, patch)?,
            (Sort::Merge, _) => merge_patch(&mut object, patch),
            (Sort::Strategic, Some(schema)) => strategic_merge_patch(&mut object, patch, &schema)?,
            (Sort::Strategic, None) => bail!("{} takes no strategic merge patch: try --type=merge", object.kind()),
        }
        if object.kind().is_empty() {
            bail!("the patched object has no kind");
        }
        Ok(object)
    }
}

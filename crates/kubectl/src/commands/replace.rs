//! `replace`.

use clap::Args;
use http::Method;
use serde_json::Value;

use crate::client::{Item, WriteOptions};
use crate::deletion::DeletionFlags;
use crate::error::{Errors, Result, bail};
use crate::flags::{DryRun, FileFlags};
use crate::input::{Found, Selection};
use crate::last_applied;
use crate::object::ObjectExt;
use crate::raw::Raw;
use crate::session::Session;
use crate::write_flags::SendFlags;

const EXAMPLES: &str = "Examples:
  # Make an object just what its manifest says
  keelctl replace -f web.yaml

  # Delete it and create it again, to change what cannot be updated
  keelctl replace --force -f web.yaml";

/// Replace whole objects with manifests
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Replace {
    #[command(flatten)]
    files: FileFlags,
    /// Replace this subresource, such as status
    #[arg(long, value_name = "NAME", default_value = "", hide_default_value = true)]
    subresource: String,
    /// Keep the configuration in an annotation, for a later apply
    #[arg(long)]
    save_config: bool,
    /// Delete the objects, and create them again
    #[arg(long)]
    force: bool,
    /// With --force, wait until the old objects are gone, which is always done
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    deletion: DeletionFlags,
    /// Send the file to this path, with PUT
    #[arg(long, value_name = "PATH")]
    raw: Option<String>,
    #[command(flatten)]
    send: SendFlags,
}

impl Replace {
    pub(crate) async fn run(mut self, session: &Session) -> Result {
        self.check_flags()?;
        self.deletion.warn_if_deprecated(session);
        let dry_run = self.send.dry_run();
        if let Some(path) = &self.raw {
            let raw = Raw { path, files: &self.files, output: self.send.print.format(), dry_run };
            return raw.send(session, Method::PUT).await;
        }
        let printer = self.send.printer()?;

        let options = WriteOptions { subresource: self.subresource.clone(), ..self.send.options("kubectl-replace") };
        let selection =
            Selection { files: Some(&self.files), validate: self.send.validate.is_on(), ..Selection::default() };
        let Found { items, mut errors, .. } = selection.load(session).await?;
        if self.force {
            // Nothing is deleted unless all of the input could be read.
            std::mem::take(&mut errors).finish()?;
            self.delete(session, &items).await?;
        }
        for mut item in items {
            last_applied::refresh(&mut item.object, self.save_config);
            self.send.record.annotate(session, &mut item.object);
            let replaced =
                if self.force { session.create(&item, &options).await } else { update(session, item, &options).await };
            errors.keep(replaced.and_then(|object| printer.print(session, &object, "replaced")));
        }
        errors.finish()
    }

    fn check_flags(&self) -> Result {
        self.files.require()?;
        if !self.force && (self.deletion.grace_period >= 0 || !self.deletion.timeout.is_zero()) {
            bail!("--grace-period and --timeout must have --force specified");
        }
        if self.force && (self.send.dry_run() != DryRun::None || !self.subresource.is_empty()) {
            bail!("--dry-run and --subresource can not be used when --force is set");
        }
        Ok(())
    }

    async fn delete(&mut self, session: &Session, items: &[Item]) -> Result {
        if items.is_empty() {
            bail!("no objects passed to replace");
        }
        if self.deletion.grace_period == 0 {
            self.deletion.grace_period = 1;
        }
        let (mut errors, mut lingering) = (Errors::default(), Vec::new());
        for item in items {
            if let Some(deleted) = errors.keep(self.deletion.delete(session, item, DryRun::None).await) {
                lingering.extend(deleted);
                // Output that cannot be written must not keep the objects from being created again.
                let is_name = self.send.print.format() == "name";
                let _ = session.println(if is_name { item.qualified_name() } else { self.deletion.outcome(item) });
            }
        }
        errors.ignore_not_found();
        errors.finish()?;
        self.deletion.wait(session, lingering).await
    }
}

/// A manifest without a resource version replaces whichever is there.
async fn update(session: &Session, mut item: Item, options: &WriteOptions) -> Result<Value> {
    if options.dry_run != DryRun::Client
        && item.object.text("/metadata/resourceVersion").is_empty()
        && let Ok(live) = session.get(&item, &options.subresource).await
    {
        item.object.set(&["metadata", "resourceVersion"], live.text("/metadata/resourceVersion"));
    }
    session.replace(&item, options).await.map_err(|error| error.when("replacing", &item.source))
}

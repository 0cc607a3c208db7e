//! The three-way merge of the manifest, the one that was applied before, and the server's object.

use std::time::Duration;

use keelson_apimachinery::patch::{create_three_way_merge_patch, create_three_way_strategic_merge_patch};
use serde_json::{Value, json};

use super::Apply;
use crate::client::{Item, PatchType, WriteOptions};
use crate::error::{Result, bail};
use crate::flags::DryRun;
use crate::object::ObjectExt;
use crate::session::Session;
use crate::{builtin, last_applied};

pub(crate) const MANAGER: &str = "kubectl-client-side-apply";
/// The pause before each repetition of a patch that met a conflict.
const RETRY_SECONDS: [u64; 5] = [0, 1, 1, 1, 1];

/// Patches `live` to match `item.object`. `None` if it does already.
pub(crate) async fn merge(
    session: &Session,
    item: &Item,
    live: &Value,
    overwrite: bool,
    options: &WriteOptions,
) -> Result<Option<Value>> {
    let before = last_applied::parse(live)?.unwrap_or_else(|| json!({}));
    let (how, patch) = match builtin::schema(&item.object) {
        Some(schema) => (
            PatchType::Strategic,
            create_three_way_strategic_merge_patch(&before, &item.object, live, &schema, overwrite)?,
        ),
        None => (PatchType::Merge, create_three_way_merge_patch(&before, &item.object, live)?),
    };
    if patch == json!({}) {
        return Ok(None);
    }
    session.patch(item, how, &patch, options).await.map(Some)
}

impl Apply {
    /// Applies an object that has its annotation already.
    pub(super) async fn apply_client_side(&self, session: &Session, mut item: Item) -> Result<(Value, &'static str)> {
        let options = self.options(MANAGER);
        let live = session.get_if_exists(&item).await.map_err(|error| error.when("retrieving", &item.source))?;
        let Some(mut live) = live else {
            drop_nulls(&mut item.object);
            let created =
                session.create(&item, &options).await.map_err(|error| error.when("creating", &item.source))?;
            return Ok((created, "created"));
        };
        if options.dry_run == DryRun::Client {
            return Ok((live, "configured"));
        }
        if last_applied::get(&live).is_none() {
            session.warn(format_args!(
                "{} lacks the annotation {}, so fields that the manifest leaves out are kept. It is added now.",
                item.qualified_name(),
                last_applied::ANNOTATION
            ));
        }
        let mut pauses = RETRY_SECONDS.into_iter();
        loop {
            match merge(session, &item, &live, self.overwrite, &options).await {
                Ok(Some(patched)) => return Ok((patched, "configured")),
                Ok(None) => return Ok((live, "unchanged")),
                Err(error) => match pauses.next().filter(|_| error.is_conflict()) {
                    Some(seconds) => tokio::time::sleep(Duration::from_secs(seconds)).await,
                    None if self.force && (error.is_conflict() || error.reason() == "Invalid") => {
                        return Ok((self.recreate(session, item, live, &options).await?, "configured"));
                    }
                    None => return Err(error.when("patching", &item.source)),
                },
            }
            live = session.get(&item, "").await?;
        }
    }

    /// Deletes the object and creates the new one. If the server refuses that, the old one is put back.
    async fn recreate(&self, session: &Session, item: Item, old: Value, options: &WriteOptions) -> Result<Value> {
        let lingering = self.deletion.delete(session, &item, DryRun::None).await?;
        self.deletion.wait(session, lingering).await?;
        let refusal = match session.create(&item, options).await {
            Ok(created) => return Ok(created),
            Err(error) => error.when("creating", &item.source),
        };
        let old = Item { object: old, ..item };
        match session.create(&old, options).await {
            Ok(_) => Err(refusal),
            Err(error) => {
                bail!("{refusal}\n{} was deleted, and could not be put back: {error}", old.object.qualified_name())
            }
        }
    }
}

/// A null says that a field is to be removed, which means nothing in a new object.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

//! `--server-side`, and handing it the fields of an earlier client-side apply.

use clap::Args;
use serde_json::{Map, Value, json};

use crate::client::{Item, PatchType, WriteOptions};
use crate::error::{Error, Result, bail};
use crate::last_applied::{self, ANNOTATION};
use crate::object::ObjectExt;
use crate::session::Session;

/// The server keeps the last-applied annotation up to date for the manager of this name.
pub(crate) const MANAGER: &str = "kubectl";
const ANNOTATION_MANAGER: &str = "kubectl-last-applied";
const ATTEMPTS: usize = 5;

#[derive(Args)]
pub(crate) struct ServerSideFlags {
    /// Have the server merge, and track who owns each field
    #[arg(long)]
    pub(crate) server_side: bool,
    /// With --server-side, take over the fields that others own
    #[arg(long)]
    pub(crate) force_conflicts: bool,
}

impl ServerSideFlags {
    pub(crate) fn check(&self) -> Result {
        if self.force_conflicts && !self.server_side {
            bail!("--force-conflicts only works with --server-side");
        }
        Ok(())
    }
}

pub(super) async fn apply(session: &Session, item: &Item, force: bool, options: &WriteOptions) -> Result<Value> {
    let send = || session.patch(item, PatchType::Apply { force }, &item.object, options);
    let applied = send().await.map_err(|error| match error {
        error if error.is_conflict() && !force => Error::new(format!(
            "{error}\nOthers own these fields. Remove them from the manifest, give them their present values, \
             or take them over with --server-side --force-conflicts."
        )),
        error => error,
    })?;
    // The server drops an annotation that has grown too large, but keeps its owner.
    if last_applied::get(&applied).is_none() && owners_of_annotation(&applied, "Update").is_empty() {
        return Ok(applied);
    }
    // Applying again removes the fields that only the client-side apply had set.
    let again = async {
        let (object, has_changed) = take_over(session, item, applied.clone(), options).await?;
        if has_changed { send().await } else { Ok(object) }
    };
    Ok(again.await.unwrap_or_else(|error| {
        session.warn(format_args!("{} still has fields of a client-side apply: {error}", item.qualified_name()));
        applied
    }))
}

/// Gives the applier the fields of client-side applies, and says whether there were any.
async fn take_over(session: &Session, item: &Item, mut object: Value, options: &WriteOptions) -> Result<(Value, bool)> {
    let is_unclaimed = last_applied::get(&object).is_some() && owners_of_annotation(&object, "Apply").is_empty();
    if options.field_manager == MANAGER && is_unclaimed {
        // With an owner of its own, the annotation outlives the hand-over.
        let metadata = json!({"name": item.name, "annotations": {ANNOTATION: last_applied::get(&object)}});
        let claim = json!({"apiVersion": object.api_version(), "kind": object.kind(), "metadata": metadata});
        let options = WriteOptions { field_manager: ANNOTATION_MANAGER.into(), ..options.clone() };
        object = session.patch(item, PatchType::Apply { force: false }, &claim, &options).await?;
    }
    let mut attempt = 1;
    loop {
        let Some(entries) = handed_over(&object, &options.field_manager) else { return Ok((object, false)) };
        let patch = json!([
            {"op": "replace", "path": "/metadata/managedFields", "value": entries},
            {"op": "replace", "path": "/metadata/resourceVersion", "value": object["metadata"]["resourceVersion"]},
        ]);
        match session.patch(item, PatchType::Json, &patch, options).await {
            Err(error) if error.is_conflict() && attempt < ATTEMPTS => object = session.get(item, "").await?,
            result => return Ok((result?, true)),
        }
        attempt += 1;
    }
}

fn owners_of_annotation<'a>(object: &'a Value, operation: &str) -> Vec<&'a str> {
    let key = format!("f:{ANNOTATION}");
    let owns = |entry: &&Value| {
        entry["operation"] == operation && entry["fieldsV1"]["f:metadata"]["f:annotations"].get(&key).is_some()
    };
    object.list("/metadata/managedFields").iter().filter(owns).map(|entry| entry.text("/manager")).collect()
}

/// The managed fields, with those of client-side applies moved to `manager`. `None` if there are none to move.
fn handed_over(object: &Value, manager: &str) -> Option<Vec<Value>> {
    let givers = owners_of_annotation(object, "Update");
    let is = |entry: &Value, operation: &str| entry["operation"] == operation && entry.text("/subresource").is_empty();
    let entries = object.list("/metadata/managedFields").iter().cloned();
    let (given, mut kept): (Vec<_>, Vec<_>) =
        entries.partition(|entry| is(entry, "Update") && givers.contains(&entry.text("/manager")));
    let taker = kept.iter_mut().find(|entry| is(entry, "Apply") && entry["manager"] == manager)?;
    for entry in &given {
        // Paths of another version mean nothing in this one.
        if entry["apiVersion"] == taker["apiVersion"] {
            unite(taker.map_mut(&["fieldsV1"]), entry["fieldsV1"].as_object()?);
        }
    }
    (!given.is_empty()).then_some(kept)
}

/// Adds one set of fields to another. A field is in a set if it has no children, or the child `.`.
fn unite(set: &mut Map<String, Value>, other: &Map<String, Value>) {
    for (key, theirs) in other {
        match (set.get_mut(key), theirs) {
            (Some(Value::Object(ours)), Value::Object(theirs)) => {
                if ours.is_empty() != theirs.is_empty() {
                    ours.insert(".".into(), json!({}));
                }
                unite(ours, theirs);
            }
            _ => drop(set.insert(key.clone(), theirs.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_union_keeps_a_field_that_gains_children() {
        let mut set = json!({"f:a": {}, "f:b": {"f:x": {}}, "f:c": {"f:x": {}}});
        let other = json!({"f:a": {"f:x": {}}, "f:b": {}, "f:c": {"f:y": {}}, "f:d": {}});
        unite(set.map_mut(&[]), other.as_object().unwrap());
        let both = json!({".": {}, "f:x": {}});
        assert_eq!(set, json!({"f:a": both, "f:b": both, "f:c": {"f:x": {}, "f:y": {}}, "f:d": {}}));
    }
}

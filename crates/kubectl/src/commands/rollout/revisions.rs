//! The earlier states of a workload, which its controller keeps in ReplicaSets or ControllerRevisions.

use std::collections::BTreeMap;

use keelson_apimachinery::patch::strategic_merge_patch;
use serde_json::Value;

use super::Kind;
use crate::client::{Item, Resource};
use crate::error::Result;
use crate::object::ObjectExt;
use crate::pods;
use crate::session::Session;
use crate::{builtin, change_cause};

pub(super) const REVISION: &str = "deployment.kubernetes.io/revision";

pub(super) struct Revision {
    /// The ReplicaSet, or else the workload as it was. Either has the pod template at `spec.template`.
    pub(super) object: Value,
    /// A ControllerRevision's patch, which takes the workload back.
    pub(super) patch: Option<Value>,
    pub(super) cause: Option<String>,
}

/// The revision of a Deployment or its ReplicaSet.
pub(super) fn annotated(object: &Value) -> Option<u64> {
    object["metadata"]["annotations"][REVISION].as_str().unwrap_or("0").parse().ok()
}

fn cause(object: &Value) -> Option<String> {
    object["metadata"]["annotations"][change_cause::ANNOTATION]
        .as_str()
        .filter(|cause| !cause.is_empty())
        .map(str::to_owned)
}

/// The workload's revisions by their numbers.
pub(super) async fn list(session: &Session, workload: &Item) -> Result<BTreeMap<u64, Revision>> {
    let kind = Kind::of(workload)?;
    let keeper = match kind {
        Kind::Deployment => Resource::known("apps/v1", "replicasets", "ReplicaSet", true),
        _ => Resource::known("apps/v1", "controllerrevisions", "ControllerRevision", true),
    };
    let kept = pods::controlled_by(session, &workload.object, &keeper).await?;

    let mut revisions = BTreeMap::new();
    for mut kept in kept {
        if kind == Kind::Deployment {
            let cause = cause(&kept).or_else(|| cause(&kept["spec"]["template"]));
            revisions.extend(annotated(&kept).map(|number| (number, Revision { object: kept, patch: None, cause })));
        } else if let Some(schema) = builtin::schema(&workload.object) {
            let (mut object, patch) = (workload.object.clone(), kept.unset(&["data"]).unwrap_or_default());
            strategic_merge_patch(&mut object, &patch, &schema)?;
            let number = kept["revision"].as_u64().unwrap_or_default();
            revisions.insert(number, Revision { object, patch: Some(patch), cause: cause(&kept) });
        }
    }
    Ok(revisions)
}

//! Carries the ownership of the replica count between an object and its `Scale`.

use super::owners::{self, Identity, Owners, Ownership};
use super::set::FieldSet;
use crate::meta::ManagedFieldsEntry;

const SCALE_VERSION: &str = "autoscaling/v1";
const SCALE_REPLICAS: &str = "spec.replicas";

fn set_of(path: &str) -> FieldSet {
    FieldSet::of_path(path.trim_start_matches('.').split('.'))
}

/// The same manager, had it written `api_version`.
fn at_version(identity: &Identity, api_version: &str) -> Identity {
    Identity { updated_at: identity.updated_at.as_ref().map(|_| api_version.to_owned()), ..identity.clone() }
}

/// The replica count's path at the owner's version, if it owns that.
fn owned_replicas(owned: &Ownership, replicas_path: &dyn Fn(&str) -> Option<String>) -> Option<FieldSet> {
    Some(set_of(&replicas_path(&owned.api_version)?)).filter(|replicas| replicas.is_subset(&owned.fields))
}

/// The entries for the `Scale` of an object that has the entries `parent`. `replicas_path` says where a version of the
/// object keeps its replica count, such as `spec.replicas`.
pub fn to_scale(
    parent: &[ManagedFieldsEntry],
    replicas_path: &dyn Fn(&str) -> Option<String>,
) -> Vec<ManagedFieldsEntry> {
    let mut owners = owners::decode(parent).unwrap_or_default();
    owners.retain(|_, owned| owned_replicas(owned, replicas_path).is_some());
    for owned in owners.values_mut() {
        (owned.api_version, owned.fields) = (SCALE_VERSION.into(), set_of(SCALE_REPLICAS).into());
    }
    owners::encode(owners)
}

/// The entries for an object that had the entries `parent`, after a write at `api_version` left its `Scale` with the
/// entries `scale`.
pub fn from_scale(
    parent: &[ManagedFieldsEntry],
    scale: &[ManagedFieldsEntry],
    api_version: &str,
    replicas_path: &dyn Fn(&str) -> Option<String>,
) -> Vec<ManagedFieldsEntry> {
    let mut owners = owners::decode(parent).unwrap_or_default();
    let mut scalers: Owners = owners::decode(scale).unwrap_or_default();
    scalers.retain(|_, owned| set_of(SCALE_REPLICAS).is_subset(&owned.fields));
    for (identity, owned) in &mut owners {
        let Some(replicas) = owned_replicas(owned, replicas_path) else { continue };
        if scalers.remove(&at_version(identity, SCALE_VERSION)).is_none() {
            owned.fields.subtract(&replicas);
        }
    }
    if let Some(path) = replicas_path(api_version) {
        // As upstream, an entry that comes from a `Scale` has no time.
        for identity in scalers.into_keys() {
            let gained = Ownership { api_version: api_version.into(), time: None, fields: set_of(&path).into() };
            owners::credit(&mut owners, at_version(&identity, api_version), gained);
        }
    }
    owners::encode(owners)
}

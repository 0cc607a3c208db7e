//! The decoded form of `metadata.managedFields`.

use std::collections::BTreeMap;

use super::encoding;
use super::shared::SharedSet;
use crate::meta::{FieldsV1, ManagedFieldsEntry, Time};

/// An object has at most this many entries for updates. The oldest are folded into [`ANCIENT_CHANGES`].
const MAX_UPDATERS: usize = 10;
const ANCIENT_CHANGES: &str = "ancient-changes";

/// What tells entries apart. An applier has one entry; an updater has one for each version that it wrote.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Identity {
    pub(super) manager: String,
    /// `None` for an applier.
    pub(super) updated_at: Option<String>,
    pub(super) subresource: String,
}

#[derive(Debug, Clone)]
pub(super) struct Ownership {
    /// The version whose paths `fields` holds.
    pub(super) api_version: String,
    pub(super) time: Option<Time>,
    pub(super) fields: SharedSet,
}

pub(super) type Owners = BTreeMap<Identity, Ownership>;

/// `None` if any entry is malformed.
pub(super) fn decode(entries: &[ManagedFieldsEntry]) -> Option<Owners> {
    decode_with(entries, &|_, text| encoding::decode(text).map(SharedSet::from))
}

/// Decodes the fields of an owner, given its version.
type DecodeFields<'a> = &'a dyn Fn(&str, &FieldsV1) -> Option<SharedSet>;

pub(super) fn decode_with(entries: &[ManagedFieldsEntry], decode_fields: DecodeFields<'_>) -> Option<Owners> {
    entries.iter().map(|entry| decode_entry(entry, decode_fields)).collect()
}

fn decode_entry(entry: &ManagedFieldsEntry, decode_fields: DecodeFields<'_>) -> Option<(Identity, Ownership)> {
    if entry.api_version.is_empty() || entry.fields_type != "FieldsV1" {
        return None;
    }
    let updated_at = match entry.operation.as_str() {
        "Apply" => None,
        "Update" => Some(entry.api_version.clone()),
        _ => return None,
    };
    let fields = match &entry.fields_v1 {
        Some(text) => decode_fields(&entry.api_version, text)?,
        None => SharedSet::default(),
    };
    Some((
        Identity { manager: entry.manager.clone(), updated_at, subresource: entry.subresource.clone() },
        Ownership { api_version: entry.api_version.clone(), time: entry.time, fields },
    ))
}

/// The entries of those who own anything: appliers first, then from old to new.
pub(super) fn encode(owners: Owners) -> Vec<ManagedFieldsEntry> {
    let mut entries: Vec<_> = owners
        .into_iter()
        .filter(|(_, owned)| !owned.fields.is_empty())
        .map(|(identity, owned)| ManagedFieldsEntry {
            manager: identity.manager,
            operation: if identity.updated_at.is_some() { "Update" } else { "Apply" }.into(),
            api_version: owned.api_version,
            time: owned.time,
            fields_type: "FieldsV1".into(),
            fields_v1: Some(owned.fields.encode()),
            subresource: identity.subresource,
        })
        .collect();
    fn order(entry: &ManagedFieldsEntry) -> impl Ord {
        (&entry.operation, entry.time, &entry.manager, &entry.api_version, &entry.subresource)
    }
    entries.sort_by(|a, b| order(a).cmp(&order(b)));
    entries
}

/// Adds to what `identity` owns.
pub(super) fn credit(owners: &mut Owners, identity: Identity, mut gained: Ownership) {
    if let Some(earlier) = owners.remove(&identity) {
        let added = std::mem::replace(&mut gained.fields, earlier.fields);
        gained.fields.add(added.into_set());
    }
    owners.insert(identity, gained);
}

/// Folds the oldest updaters of a version into one entry, until few enough are left.
pub(super) fn cap_updaters(owners: &mut Owners) {
    let updaters = || owners.iter().filter(|(identity, _)| identity.updated_at.is_some());
    let mut excess = updaters().count().saturating_sub(MAX_UPDATERS);
    if excess == 0 {
        return;
    }
    let mut by_age: Vec<_> = updaters().map(|(identity, owned)| (owned.time, identity.clone())).collect();
    by_age.sort();
    // Folding just one entry gains nothing, so the oldest of a version waits for a second.
    let mut oldest = BTreeMap::new();
    for (_, identity) in by_age {
        let first = oldest.entry(identity.updated_at.clone()).or_insert_with(|| identity.clone());
        if *first == identity {
            continue;
        }
        let bucket = Identity { manager: ANCIENT_CHANGES.into(), subresource: String::new(), ..identity.clone() };
        let waiting = Some(&*first).filter(|_| identity == bucket || !owners.contains_key(&bucket));
        for folded in waiting.into_iter().chain([&identity]) {
            if let Some(owned) = owners.remove(folded) {
                credit(owners, bucket.clone(), owned);
            }
        }
        excess -= 1;
        if excess == 0 {
            return;
        }
    }
}

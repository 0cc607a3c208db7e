//! Tracks who wrote which field.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use super::compare::{Changes, compare};
use super::owners::{self, Identity, Owners, Ownership};
use super::set::FieldSet;
use super::shared::RecentSets;
use super::template::Templates;
use super::{ResetFields, encoding, fields, unowned_part};
use crate::meta::{ManagedFieldsEntry, Object, Time, split_api_version};
use crate::reflect::{Node, Reflect};
use crate::schema::Schema;
use crate::scheme::Kind;
use crate::status::ApiError;

/// Keeps `metadata.managedFields` for the writes to one endpoint: a version of a resource, or a subresource of it.
#[derive(Clone)]
pub struct FieldManager {
    pub(super) kind: Arc<dyn Kind>,
    pub(super) api_version: String,
    pub(super) subresource: String,
    pub(super) reset: ResetFields,
    recent: Arc<RecentSets>,
    templates: Arc<Templates>,
}

/// What one write changed, as each version that has an owner sees it.
pub(super) struct VersionedChanges(BTreeMap<String, Changes>);

impl FieldManager {
    /// For the endpoint that serves `kind` at `api_version`. `subresource` is empty for the main resource.
    pub fn new(kind: Arc<dyn Kind>, api_version: &str, subresource: &str, reset: ResetFields) -> Self {
        let (recent, templates) = Default::default();
        Self { kind, api_version: api_version.into(), subresource: subresource.into(), reset, recent, templates }
    }

    /// Records in `new` that `manager` owns what it changed from `live`, which is `None` on a create. Both may have any
    /// version of the kind.
    ///
    /// On a main resource, well-formed entries in `new` replace those of `live`, and one empty entry clears them. An
    /// object without entries is not tracked until it is applied to. If the objects cannot be compared, the write goes
    /// ahead and `new` is left without entries.
    pub async fn update(&self, live: Option<&dyn Object>, new: &mut dyn Object, manager: &str, now: Time) {
        let sent = take(&mut new.meta_mut().managed_fields);
        let mut owners = self.owners_before(&sent, live.map_or(&[], |live| &live.meta().managed_fields));
        if owners.is_empty() && live.is_some_and(|live| !live.meta().uid.is_empty()) {
            return;
        }
        self.forget_strangers(&mut owners);
        let recorded = match live {
            Some(live) => self.record_update(&mut owners, live, new, manager, now).await,
            None => self.record_create(&mut owners, new, manager, now).await,
        };
        if recorded.is_ok() {
            new.meta_mut().managed_fields = owners::encode(owners);
        }
    }

    fn owners_before(&self, sent: &[ManagedFieldsEntry], stored: &[ManagedFieldsEntry]) -> Owners {
        let chosen = match sent {
            _ if !self.subresource.is_empty() => None,
            [] => None,
            [only] if *only == ManagedFieldsEntry::default() => Some(Owners::new()),
            _ => self.decode_owners(sent),
        };
        chosen.or_else(|| self.decode_owners(stored)).unwrap_or_default()
    }

    /// The owners, with their fields fitted to today's schemas.
    pub(super) fn decode_owners(&self, entries: &[ManagedFieldsEntry]) -> Option<Owners> {
        owners::decode_with(entries, &|api_version, text| {
            self.recent.get(api_version, text, || {
                let mut set = encoding::decode(text)?;
                self.kind.schema(api_version).inspect(|schema| fields::follow_schema(&mut set, schema.root()));
                Some(set)
            })
        })
    }

    /// Forgets the owners at versions that are gone or, as upstream, in another group.
    pub(super) fn forget_strangers(&self, owners: &mut Owners) {
        let group = split_api_version(&self.api_version).0;
        owners.retain(|_, owned| {
            (self.kind.shares_owners_across_groups() || split_api_version(&owned.api_version).0 == group)
                && self.kind.schema(&owned.api_version).is_some()
        });
    }

    fn updater(&self, manager: &str) -> Identity {
        let (updated_at, subresource) = (Some(self.api_version.clone()), self.subresource.clone());
        Identity { manager: manager.into(), updated_at, subresource }
    }

    async fn record_create(
        &self,
        owners: &mut Owners,
        new: &dyn Object,
        manager: &str,
        now: Time,
    ) -> Result<(), ApiError> {
        let is_plain = owners.is_empty() && new.types().api_version == self.api_version;
        if is_plain && let Some(fields) = self.templates.fields_of(new, self.schema(&self.api_version)?.root()) {
            let claim = Ownership { api_version: self.api_version.clone(), time: Some(now), fields };
            owners.insert(self.updater(manager), claim);
            return Ok(());
        }
        let empty = self.empty(&self.api_version)?;
        self.record_update(owners, &*empty, new, manager, now).await?;
        if let Some(creator) = owners.values_mut().next().filter(|_| is_plain) {
            self.templates.learn(new, empty, &mut creator.fields);
        }
        Ok(())
    }

    pub(super) async fn record_update(
        &self,
        owners: &mut Owners,
        old: &dyn Object,
        new: &dyn Object,
        manager: &str,
        now: Time,
    ) -> Result<(), ApiError> {
        let own = self.compare_at(old, new, &self.api_version).await?;
        let mut changes = self.at_other_versions(own, owners, old, new).await?;
        let (api_version, updater) = (self.api_version.clone(), self.updater(manager));
        // It gets back what it has written, so that is not taken from it, and its set usually stays as it is.
        let earlier = owners.remove(&updater);
        changes.dispossess(owners);
        let Changes { mut written, removed } = changes.0.remove(&api_version).unwrap_or_default();
        let unowned = unowned_part(&written);
        written.subtract(&unowned);
        if let Some(mut earlier) = earlier {
            earlier.fields.subtract(&removed);
            earlier.fields.subtract(&unowned);
            owners.extend((!earlier.fields.is_empty()).then(|| (updater.clone(), earlier)));
        }
        if !written.is_empty() {
            owners::credit(owners, updater, Ownership { api_version, time: Some(now), fields: written.into() });
        }
        owners::cap_updaters(owners);
        Ok(())
    }

    /// Adds to the changes at this endpoint's version those at the versions of `owners`.
    pub(super) async fn at_other_versions(
        &self,
        own: Changes,
        owners: &Owners,
        old: &dyn Object,
        new: &dyn Object,
    ) -> Result<VersionedChanges, ApiError> {
        let mut changes = BTreeMap::from([(self.api_version.clone(), own)]);
        for Ownership { api_version, .. } in owners.values() {
            if !changes.contains_key(api_version) {
                changes.insert(api_version.clone(), self.compare_at(old, new, api_version).await?);
            }
        }
        Ok(VersionedChanges(changes))
    }

    async fn compare_at(&self, old: &dyn Object, new: &dyn Object, api_version: &str) -> Result<Changes, ApiError> {
        let converted = (self.converted(old, api_version).await?, self.converted(new, api_version).await?);
        self.compare(converted.0.as_deref().unwrap_or(old), converted.1.as_deref().unwrap_or(new), api_version)
    }

    /// A copy of `object` at `api_version`, unless it has that version.
    async fn converted(&self, object: &dyn Object, api_version: &str) -> Result<Option<Box<dyn Object>>, ApiError> {
        if object.types().api_version == api_version {
            return Ok(None);
        }
        self.kind.convert(object.clone_object(), api_version).await.map(Some)
    }

    /// The changes that this endpoint can make, between two objects of this version.
    pub(super) fn compare(&self, old: &dyn Reflect, new: &dyn Reflect, api_version: &str) -> Result<Changes, ApiError> {
        let mut changes = compare(Some(&Node::of(old)), Some(&Node::of(new)), self.schema(api_version)?.root())
            .map_err(|error| ApiError::unclassified(format_args!("failed to compare objects: {error}")))?;
        for set in [&mut changes.written, &mut changes.removed] {
            set.member = false;
            self.reset.filter(set);
        }
        Ok(changes)
    }

    pub(super) fn schema(&self, api_version: &str) -> Result<Schema, ApiError> {
        self.kind.schema(api_version).ok_or_else(|| self.no_such_version(api_version))
    }

    pub(super) fn empty(&self, api_version: &str) -> Result<Box<dyn Object>, ApiError> {
        self.kind.new_object(api_version).ok_or_else(|| self.no_such_version(api_version))
    }

    fn no_such_version(&self, api_version: &str) -> ApiError {
        ApiError::internal(format_args!("{} has no version {api_version}", self.kind.name()))
    }
}

impl VersionedChanges {
    /// For each owner, its fields that were written.
    pub(super) fn conflicts<'a>(&self, owners: &'a Owners) -> Vec<(&'a Identity, FieldSet)> {
        let overlap = |owned: &Ownership| Some(self.0.get(&owned.api_version)?.written.intersection(&owned.fields));
        owners.iter().filter_map(|(identity, owned)| Some((identity, overlap(owned)?))).collect()
    }

    /// Takes the changed fields from their owners, and forgets those who are left with nothing.
    pub(super) fn dispossess(&self, owners: &mut Owners) {
        owners.retain(|_, owned| {
            if let Some(changes) = self.0.get(&owned.api_version) {
                owned.fields.subtract(&changes.written);
                owned.fields.subtract(&changes.removed);
            }
            !owned.fields.is_empty()
        });
    }
}

//! Update, by compare-and-swap until it lands.

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::managed_fields;
use keelson_apimachinery::meta::{Object, ObjectMeta};
use keelson_apimachinery::status::ApiError;
use keelson_storage::{Freshness, Revision};

use super::{Failure, Store, settle};
use crate::registry::Encoded;
use crate::registry::proposal::{Proposal, match_namespace};
use crate::{Context, Result};

const MODIFIED: &str = "the object has been modified; please apply your changes to the latest version and try again";

impl Store {
    /// Stores what `proposal` makes of the object that the context names. Also tells whether that created it.
    ///
    /// Each lost race means that another write has landed, and the request's deadline bounds the retries.
    pub(in crate::registry) async fn update(
        &self,
        proposal: &dyn Proposal,
        context: &Context,
    ) -> Result<(Encoded, bool)> {
        let key = self.collection.key(&context.namespace, &context.name)?;
        loop {
            let stored = self.read(&key, Freshness::Latest).await?;
            let attempt = match &stored {
                Some(stored) => self.try_update(&key, stored, proposal, context).await,
                None => self.try_create_instead(&key, proposal, context).await,
            };
            if let Some(outcome) = settle(attempt)? {
                return Ok((outcome, stored.is_none()));
            }
        }
    }

    /// Stores what `change` makes of the object at the hub version, past the strategy, the hooks and admission.
    pub(crate) async fn overwrite(
        &self,
        change: &(dyn Fn(Box<dyn Object>) -> Result<Box<dyn Object>> + Sync),
        context: &Context,
    ) -> Result<Encoded> {
        let key = self.collection.key(&context.namespace, &context.name)?;
        loop {
            let stored = self.read(&key, Freshness::Latest).await?;
            let stored = stored.ok_or_else(|| ApiError::not_found(&self.resource, &context.name))?;
            let changed = change(self.decode(&stored).await?)?;
            if let Some(outcome) = settle(self.put(&key, changed, Some(&stored), context).await)? {
                return Ok(outcome);
            }
        }
    }

    async fn try_create_instead(
        &self,
        key: &str,
        proposal: &dyn Proposal,
        context: &Context,
    ) -> Result<Encoded, Failure> {
        self.check_uid(key, proposal, "", context)?;
        if !proposal.creates(self.policy.create_on_update) {
            return Err(ApiError::not_found(&self.resource, &context.name).into());
        }
        Box::pin(self.try_create(proposal.propose(None).await?, context)).await
    }

    async fn try_update(
        &self,
        key: &str,
        stored: &Encoded,
        proposal: &dyn Proposal,
        context: &Context,
    ) -> Result<Encoded, Failure> {
        context.next_step().await;
        let old = &*self.decode(stored).await?;
        self.check_uid(key, proposal, &old.meta().uid, context)?;
        let mut new = proposal.propose(Some(old)).await?;
        self.check_version(new.meta_mut(), stored.revision, context)?;
        match_namespace(new.meta_mut(), context)?;
        let pending = self.begin(&mut *new, Some(old), context).await?;
        let attempt = async {
            new.meta_mut().generation = old.meta().generation;
            self.strategy.prepare(&mut *new, Some(old), context)?;
            keep_server_fields(new.meta_mut(), old.meta());
            self.accept(&mut *new, Some(old), context).await?;
            managed_fields::keep_times_if_unchanged(&mut *new, old);
            proposal.approve(&*new, Some(old)).await?;
            if self.is_released(&*new, old.meta()) {
                // What is deleted is the stored object, but the client gets back what it asked for.
                self.remove(key, stored, old, context).await?;
                return Ok(Encoded::of(&mut *new));
            }
            self.put(key, new, Some(stored), context).await
        };
        pending.finish(attempt.await, context).await
    }

    fn check_uid(&self, key: &str, proposal: &dyn Proposal, found: &str, context: &Context) -> Result<()> {
        let Some(required) = proposal.required_uid().filter(|required| *required != found) else { return Ok(()) };
        let why = format!(
            "StorageError: invalid object, Code: 4, Key: {key}, ResourceVersion: 0, AdditionalErrorMsg: \
             Precondition failed: UID in precondition: {required}, UID in object meta: {found}"
        );
        Err(ApiError::conflict(&self.resource, &context.name, why))
    }

    fn check_version(&self, metadata: &mut ObjectMeta, current: Revision, context: &Context) -> Result<()> {
        let claimed = match metadata.resource_version.as_str() {
            "" => 0,
            text => text.parse().map_err(|_| {
                ApiError::unclassified(format_args!("strconv.ParseUint: parsing {}: invalid syntax", quote(text)))
            })?,
        };
        if claimed == 0 && !self.policy.unconditional_update {
            let mut errors = FieldErrors::new();
            errors.invalid(FieldPath::root("metadata.resourceVersion"), 0, "must be specified for an update");
            return Err(ApiError::invalid(&self.resource.group, &self.resource.resource, &context.name, &errors));
        }
        if claimed != 0 && claimed != current {
            return Err(ApiError::conflict(&self.resource, &context.name, MODIFIED));
        }
        metadata.resource_version = current.to_string();
        Ok(())
    }

    /// Whether this update takes away the last thing that kept a deleted object.
    fn is_released(&self, new: &dyn Object, old: &ObjectMeta) -> bool {
        old.deletion_timestamp.is_some()
            && old.deletion_grace_period_seconds.unwrap_or(0) == 0
            && new.meta().finalizers.is_empty()
            && !self.main_strategy.holds_deletion(new)
    }
}

fn keep_server_fields(new: &mut ObjectMeta, old: &ObjectMeta) {
    if new.uid.is_empty() {
        new.uid.clone_from(&old.uid);
    }
    new.creation_timestamp = old.creation_timestamp;
    new.deletion_timestamp = old.deletion_timestamp.or(new.deletion_timestamp);
    new.deletion_grace_period_seconds = new.deletion_grace_period_seconds.or(old.deletion_grace_period_seconds);
}

//! The verbs on stored objects, written once for every kind.

mod create;
mod delete;
mod update;

use std::sync::Arc;

pub use create::generate_name;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::meta::{GroupResource, Object, split_api_version};
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::validation;
use keelson_storage::{Freshness, Revision, StorageError};

use super::collection::Collection;
use super::hooks::AnyHooks;
use super::resource::Policy;
use super::strategy::AnyStrategy;
use super::{Amendment, Encoded, Transaction};
use crate::metrics::StorageCall;
use crate::{Context, Result};

/// A collection, with the rules of one of its endpoints.
#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) collection: Arc<Collection>,
    pub(super) resource: GroupResource,
    pub(super) hub: String,
    pub(super) namespaced: bool,
    pub(super) policy: Policy,
    pub(super) strategy: Arc<dyn AnyStrategy>,
    /// The strategy of the resource itself, which decides on deletion for its subresources too.
    pub(super) main_strategy: Arc<dyn AnyStrategy>,
    pub(super) hooks: Option<Arc<dyn AnyHooks>>,
    pub(super) amend: Option<Amendment>,
}

/// Why one attempt to write failed.
enum Failure {
    /// Another write came first.
    Raced,
    /// Nothing was written.
    Refused(ApiError),
    /// The store cannot tell whether it wrote.
    Unknown(ApiError),
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self::Refused(error)
    }
}

impl From<StorageError> for Failure {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::AlreadyExists | StorageError::NotFound | StorageError::Conflict => Self::Raced,
            StorageError::TooLarge => Self::Refused(storage_error(error)),
            _ => Self::Unknown(storage_error(error)),
        }
    }
}

/// `None` if the attempt has to be repeated.
fn settle<T>(attempt: Result<T, Failure>) -> Result<Option<T>> {
    match attempt {
        Ok(outcome) => Ok(Some(outcome)),
        Err(Failure::Raced) => Ok(None),
        Err(Failure::Refused(error) | Failure::Unknown(error)) => Err(error),
    }
}

pub(crate) fn storage_error(error: StorageError) -> ApiError {
    match error {
        StorageError::Compacted { requested, oldest } => {
            ApiError::expired(format_args!("too old resource version: {requested} ({oldest})"))
        }
        StorageError::FutureRevision { requested, current } => {
            ApiError::timeout(format_args!("Too large resource version: {requested}, current: {current}"), 1)
                .with_cause("ResourceVersionTooLarge", "", "Too large resource version")
        }
        _ => ApiError::internal(error),
    }
}

impl Store {
    pub(crate) fn has_hooks(&self) -> bool {
        self.hooks.is_some()
    }

    /// The object that the context names.
    pub(crate) async fn find(&self, context: &Context, freshness: Freshness) -> Result<Option<Encoded>> {
        let key = self.collection.key(&context.namespace, &context.name)?;
        self.read(&key, freshness).await
    }

    async fn read(&self, key: &str, freshness: Freshness) -> Result<Option<Encoded>> {
        let item = self.collection.cache.get(key, freshness).await.map_err(storage_error)?;
        Ok(item.map(Encoded::from))
    }

    /// A stored object at the hub version.
    pub(super) async fn decode(&self, stored: &Encoded) -> Result<Box<dyn Object>> {
        let kind = &self.collection.layout.kind;
        kind.convert(stored.decode(&**kind)?, &self.hub).await
    }

    async fn begin(&self, new: &mut dyn Object, old: Option<&dyn Object>, context: &Context) -> Result<Pending> {
        match &self.hooks {
            Some(hooks) => hooks.begin_write(new, old, context).await.map(Pending),
            None => Ok(Pending(None)),
        }
    }

    /// Validates a prepared object, warns about it, and gives it its canonical form.
    async fn accept(&self, new: &mut dyn Object, old: Option<&dyn Object>, context: &Context) -> Result<()> {
        context.next_step().await;
        let (path, metadata, mut errors) = (FieldPath::root("metadata"), new.meta(), FieldErrors::new());
        let is_strict = old.is_none() || (self.policy.name_rule_on_update && context.endpoint().subresource.is_empty());
        let name_rule = if is_strict { self.policy.name_rule } else { validation::path_segment_name };
        validation::object_meta(path, metadata, self.namespaced, name_rule, &mut errors);
        if let Some(old) = old {
            validation::object_meta_update(path, metadata, old.meta(), &mut errors);
        }
        if self.policy.qualified_finalizers {
            validation::qualified_finalizers(path.child("finalizers"), &metadata.finalizers, &mut errors);
        }
        self.strategy.validate(new, old, context, &mut errors)?;
        if let Some(hooks) = &self.hooks {
            hooks.validate(new, old, context, &mut errors).await?;
        }
        // A full list may lack faults, which must not be forgiven along with the others.
        if let Some(amend) = self.amend.filter(|_| !errors.is_full()) {
            errors = errors.into_iter().filter_map(amend).collect();
        }
        if !errors.is_empty() {
            return Err(ApiError::invalid(
                split_api_version(&self.hub).0,
                &new.types().kind,
                &new.meta().name,
                &errors,
            ));
        }
        self.strategy.accept(new, old, context)
    }

    fn measure(&self, operation: &'static str, context: &Context) -> StorageCall {
        context.assembly.environment.metrics.storage_call(&self.resource, operation)
    }

    /// Stores `object` in the place of `old`, unless nothing would change or this is a dry run.
    async fn put(
        &self,
        key: &str,
        object: Box<dyn Object>,
        old: Option<&Encoded>,
        context: &Context,
    ) -> Result<Encoded, Failure> {
        context.next_step().await;
        let claimed: Revision = object.meta().resource_version.parse().unwrap_or(0);
        let indexed = self.collection.encode(object).await?;
        let (cache, time_to_live) = (&self.collection.cache, self.collection.layout.time_to_live);
        let item = match old {
            Some(old)
                if context.is_dry_run() || old.bytes() == indexed.bytes && !self.collection.is_stale(key).await? =>
            {
                return Ok(Encoded::from(indexed).at(old.revision));
            }
            Some(old) => {
                self.measure("update", context).end(cache.update(key, old.revision, indexed, time_to_live).await)?
            }
            None if context.is_dry_run() => {
                let taken = self.read(key, Freshness::Latest).await?.is_some();
                return if taken { Err(Failure::Raced) } else { Ok(Encoded::from(indexed).at(claimed)) };
            }
            None => self.measure("create", context).end(cache.create(key, indexed, time_to_live).await)?,
        };
        Ok(item.into())
    }
}

/// What the hooks have reserved for one attempt.
struct Pending(Option<Box<dyn Transaction>>);

impl Pending {
    async fn finish<T>(self, attempt: Result<T, Failure>, context: &Context) -> Result<T, Failure> {
        if let Some(transaction) = self.0.filter(|_| !matches!(attempt, Err(Failure::Unknown(_)))) {
            transaction.finish(attempt.is_ok(), context).await;
        }
        attempt
    }
}

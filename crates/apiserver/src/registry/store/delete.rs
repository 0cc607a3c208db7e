//! Delete: preconditions, grace periods, finalizers and propagation.

use jiff::{SignedDuration, Timestamp};
use keelson_apimachinery::meta::{DeleteOptions, Object, ObjectMeta, Time, split_api_version};
use keelson_apimachinery::meta::{GroupResource, Preconditions};
use keelson_apimachinery::status::ApiError;
use keelson_storage::Freshness;

use super::{Failure, Store, settle};
use crate::admission::Operation;
use crate::registry::proposal::{run_mutating, validate};
use crate::registry::{Encoded, Propagation, now};
use crate::{Context, Options, Result};

/// Deletes that run together share one commit.
const CONCURRENT_DELETES: usize = 24;
const ORPHAN: &str = "orphan";
const FOREGROUND: &str = "foregroundDeletion";

/// What a delete did.
pub(crate) struct Deleted {
    /// The object as it was left, or as it last was.
    pub(crate) object: Encoded,
    pub(crate) is_gone: bool,
    /// Whether the client gets the object, and not a `Status`.
    pub(crate) shows_object: bool,
}

/// What a delete has to do next.
#[derive(Debug, PartialEq, Eq)]
enum Step {
    /// Nothing: the object is on its way out already.
    Wait,
    /// Store the changes to the object, and leave it.
    Mark,
    /// Store the changes, which tell watchers that there was no grace period, then remove it.
    MarkAndRemove,
    Remove,
}

impl Store {
    /// Deletes the object that the context names, with the context's options.
    pub(crate) async fn delete(&self, context: &Context) -> Result<Deleted> {
        let key = self.collection.key(&context.namespace, &context.name)?;
        loop {
            let stored = self.read(&key, Freshness::Latest).await?;
            let stored = stored.ok_or_else(|| ApiError::not_found(&self.resource, &context.name))?;
            if let Some(deleted) = settle(self.try_delete(&key, stored, context).await)? {
                return Ok(deleted);
            }
        }
    }

    /// Deletes each of these objects that still exists, one after another, and stops at the first refusal.
    pub(crate) async fn delete_in_order(&self, objects: &[Encoded], context: &Context) -> Result<()> {
        for object in objects {
            self.delete_listed(object, context).await?;
        }
        Ok(())
    }

    /// The same, but sooner and in no certain order.
    pub(crate) async fn delete_all(&self, objects: &[Encoded], context: &Context) -> Result<()> {
        for batch in objects.chunks(CONCURRENT_DELETES) {
            let deletes = batch.iter().map(|object| self.delete_listed(object, context));
            futures::future::join_all(deletes).await.into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }

    async fn delete_listed(&self, object: &Encoded, context: &Context) -> Result<()> {
        let ObjectMeta { namespace, name, .. } = object.metadata()?;
        match self.delete(&Context { namespace, name, ..context.clone() }).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }

    async fn try_delete(&self, key: &str, mut stored: Encoded, context: &Context) -> Result<Deleted, Failure> {
        let Options::Delete(options) = &context.options else {
            return Err(ApiError::internal("a delete without options").into());
        };
        let old = &*self.decode(&stored).await?;
        if let Some(hooks) = &self.hooks {
            hooks.before_delete(old, context).await?;
        }
        if let Some(preconditions) = &options.preconditions {
            self.check_preconditions(preconditions, old)?;
        }
        let mut marked = old.clone_object();
        let step = self.plan(&mut *marked, options, now());
        if step == Step::Wait {
            let shows_object = self.policy.returns_deleted || self.strategy.holds_deletion(old);
            return Ok(Deleted { object: stored, is_gone: false, shows_object });
        }
        // Admission is told the grace period that the object gets, and not the one that was asked for.
        let granted = self.strategy.grace_period(old, None).and(marked.meta().deletion_grace_period_seconds);
        let settled = granted.map(|seconds| {
            let options = DeleteOptions { grace_period_seconds: Some(seconds), ..options.clone() };
            Context { options: Options::Delete(options), ..context.clone() }
        });
        run_mutating(Operation::Delete, None, Some(old), settled.as_ref().unwrap_or(context)).await?;
        validate(Operation::Delete, None, Some(old), settled.as_ref().unwrap_or(context)).await?;
        if step != Step::Remove {
            stored = self.put(key, marked, Some(&stored), context).await?;
        }
        if step == Step::Mark {
            return Ok(Deleted { object: stored, is_gone: false, shows_object: true });
        }
        let object = match self.remove(key, &stored, old, context).await {
            // Marked without a grace period, the object may be removed by whoever sees it first.
            Err(Failure::Raced)
                if step == Step::MarkAndRemove && self.read(key, Freshness::Latest).await?.is_none() =>
            {
                stored
            }
            removed => removed?,
        };
        Ok(Deleted { object, is_gone: true, shows_object: self.policy.returns_deleted })
    }

    /// Takes the object out of the store, and returns it at the revision of that.
    pub(super) async fn remove(
        &self,
        key: &str,
        stored: &Encoded,
        object: &dyn Object,
        context: &Context,
    ) -> Result<Encoded, Failure> {
        let revision = match context.is_dry_run() {
            true => stored.revision,
            false => self.measure("delete", context).end(self.collection.cache.delete(key, stored.revision).await)?,
        };
        if let Some(hooks) = &self.hooks {
            hooks.after_delete(object, context).await;
        }
        Ok(stored.clone().at(revision))
    }

    fn check_preconditions(&self, preconditions: &Preconditions, object: &dyn Object) -> Result<()> {
        let metadata = object.meta();
        for (field, required, found, cause) in [
            ("UID", &preconditions.uid, &metadata.uid, "deleted and then recreated"),
            ("ResourceVersion", &preconditions.resource_version, &metadata.resource_version, "modified"),
        ] {
            if let Some(required) = required.as_ref().filter(|required| *required != found) {
                // Upstream deletes the kinds that terminate in a way of their own, which has its own words.
                if self.strategy.terminate(&mut *object.clone_object()) {
                    let why = format!(
                        "Precondition failed: {field} in precondition: {required}, {field} in object meta: {found}"
                    );
                    return Err(ApiError::conflict(&self.resource, &metadata.name, why));
                }
                let kind = GroupResource::new(split_api_version(&self.hub).0, &object.types().kind);
                let why = format!(
                    "the {field} in the precondition ({required}) does not match the {field} in record ({found}). \
                     The object might have been {cause}"
                );
                return Err(ApiError::conflict(&kind, &metadata.name, why));
            }
        }
        Ok(())
    }

    /// Decides what to do, and marks `object` accordingly.
    fn plan(&self, object: &mut dyn Object, options: &DeleteOptions, now: Time) -> Step {
        let is_first = object.meta().deletion_timestamp.is_none();
        if is_first && self.strategy.terminate(object) {
            object.meta_mut().deletion_timestamp = Some(now);
            set_collector_finalizers(object.meta_mut(), options, self.policy.propagation);
            return Step::Mark;
        }
        if self.strategy.holds_deletion(object) {
            return Step::Wait;
        }
        let requested = options.grace_period_seconds.map(|seconds| if seconds < 0 { 1 } else { seconds });
        let granted = self.strategy.grace_period(object, requested);
        let metadata = object.meta_mut();
        let grace = match (granted, metadata.deletion_grace_period_seconds.filter(|_| !is_first)) {
            (Some(seconds), _) if is_first => Some(start_grace(metadata, seconds, now)),
            (Some(_), Some(current)) if current != 0 => match requested.filter(|requested| *requested < current) {
                Some(shorter) => Some(shorten_grace(metadata, current, shorter, now)),
                None => return Step::Wait,
            },
            _ => None,
        };
        set_collector_finalizers(metadata, options, self.policy.propagation);
        match (grace, metadata.finalizers.is_empty()) {
            (None, true) => Step::Remove,
            (Some(0), true) => Step::MarkAndRemove,
            (Some(_), _) => Step::Mark,
            (None, false) => {
                let since = metadata.deletion_timestamp.map_or(now, |earlier| earlier.min(now));
                start_grace(metadata, 0, since);
                Step::Mark
            }
        }
    }
}

fn later(time: Time, seconds: i64) -> Time {
    time.timestamp().saturating_add(SignedDuration::from_secs(seconds)).unwrap_or(Timestamp::MAX).into()
}

fn start_grace(metadata: &mut ObjectMeta, seconds: i64, now: Time) -> i64 {
    // Controllers act differently on an object that is being deleted.
    if metadata.deletion_timestamp.is_none() && metadata.generation > 0 {
        metadata.generation += 1;
    }
    (metadata.deletion_timestamp, metadata.deletion_grace_period_seconds) = (Some(later(now, seconds)), Some(seconds));
    seconds
}

/// The shorter period counts from the first delete. If it is over already, it still lasts a second unless it is zero.
fn shorten_grace(metadata: &mut ObjectMeta, current: i64, shorter: i64, now: Time) -> i64 {
    let deadline = later(metadata.deletion_timestamp.unwrap_or(now), shorter.saturating_sub(current));
    let seconds = if deadline < now { shorter.min(1) } else { shorter };
    (metadata.deletion_timestamp, metadata.deletion_grace_period_seconds) = (Some(deadline.max(now)), Some(seconds));
    seconds
}

/// Tells the garbage collector, through a finalizer, what to do with the dependents. The options count first, then a
/// finalizer that is there already, then the resource's default.
fn set_collector_finalizers(metadata: &mut ObjectMeta, options: &DeleteOptions, default: Propagation) {
    let finalizers = &mut metadata.finalizers;
    let present = [ORPHAN, FOREGROUND].into_iter().find(|name| finalizers.iter().any(|finalizer| finalizer == name));
    let wanted = match (options.orphan_dependents, options.propagation_policy.as_deref()) {
        _ if default == Propagation::Unsupported => return,
        (Some(true), _) | (None, Some("Orphan")) => Some(ORPHAN),
        (None, Some("Foreground")) => Some(FOREGROUND),
        (Some(false), _) | (None, Some(_)) => None,
        (None, None) => present.or((default == Propagation::Orphan).then_some(ORPHAN)),
    };
    if wanted != present {
        finalizers.retain(|finalizer| finalizer != ORPHAN && finalizer != FOREGROUND);
        finalizers.extend(wanted.map(String::from));
    }
}

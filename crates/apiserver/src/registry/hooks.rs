//! The rules of one kind that need other objects, or the authorizer.

use async_trait::async_trait;
use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::Object;

use super::strategy::Erased;
use super::{typed, typed_mut};
use crate::{Context, Result};

/// Work around the writes of a resource and of its subresources. A write that has hooks runs to its end even if its
/// client leaves. Hooks also run for a dry run.
#[async_trait]
pub trait Hooks: Send + Sync + 'static {
    /// The kind's hub version.
    type Object: Object;

    /// Runs after mutating admission and before the strategy, on each attempt to write. `old` is `None` for a create.
    async fn begin_write(
        &self,
        _new: &mut Self::Object,
        _old: Option<&Self::Object>,
        _context: &Context,
    ) -> Result<Option<Box<dyn Transaction>>> {
        Ok(None)
    }

    /// Adds faults to those that the strategy found.
    async fn validate(
        &self,
        _new: &Self::Object,
        _old: Option<&Self::Object>,
        _context: &Context,
        _errors: &mut FieldErrors,
    ) {
    }

    /// May refuse a delete.
    async fn before_delete(&self, _object: &Self::Object, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Runs when the object is gone.
    async fn after_delete(&self, _object: &Self::Object, _context: &Context) {}

    /// Whether the resource itself is on its way out, so that discovery offers only to read and to delete.
    fn is_terminating(&self) -> bool {
        false
    }
}

/// Something reserved for one attempt to write.
#[async_trait]
pub trait Transaction: Send {
    /// Keeps it if the write succeeded, and else gives it back. If the store could not tell, this is not called.
    async fn finish(self: Box<Self>, succeeded: bool, context: &Context);
}

#[async_trait]
pub(super) trait AnyHooks: Send + Sync {
    async fn begin_write(
        &self,
        new: &mut dyn Object,
        old: Option<&dyn Object>,
        context: &Context,
    ) -> Result<Option<Box<dyn Transaction>>>;
    async fn validate(
        &self,
        new: &dyn Object,
        old: Option<&dyn Object>,
        context: &Context,
        errors: &mut FieldErrors,
    ) -> Result<()>;
    async fn before_delete(&self, object: &dyn Object, context: &Context) -> Result<()>;
    async fn after_delete(&self, object: &dyn Object, context: &Context);
    fn is_terminating(&self) -> bool;
}

#[async_trait]
impl<H: Hooks> AnyHooks for Erased<H> {
    async fn begin_write(
        &self,
        new: &mut dyn Object,
        old: Option<&dyn Object>,
        context: &Context,
    ) -> Result<Option<Box<dyn Transaction>>> {
        self.0.begin_write(typed_mut(new)?, old.map(typed).transpose()?, context).await
    }

    async fn validate(
        &self,
        new: &dyn Object,
        old: Option<&dyn Object>,
        context: &Context,
        errors: &mut FieldErrors,
    ) -> Result<()> {
        self.0.validate(typed(new)?, old.map(typed).transpose()?, context, errors).await;
        Ok(())
    }

    async fn before_delete(&self, object: &dyn Object, context: &Context) -> Result<()> {
        self.0.before_delete(typed(object)?, context).await
    }

    async fn after_delete(&self, object: &dyn Object, context: &Context) {
        if let Some(object) = object.downcast_ref() {
            self.0.after_delete(object, context).await;
        }
    }

    fn is_terminating(&self) -> bool {
        self.0.is_terminating()
    }
}

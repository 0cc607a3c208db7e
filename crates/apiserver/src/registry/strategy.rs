//! The rules of one kind.

use keelson_apimachinery::field::FieldErrors;
use keelson_apimachinery::meta::Object;

use super::{ResetFields, typed, typed_mut};
use crate::{Context, Result};

/// What is special about writing one kind, or one of its subresources. The registry itself fills in and validates
/// `metadata`, except for `generation`.
pub trait Strategy: Send + Sync + 'static {
    /// The kind's hub version.
    type Object: Object;

    /// What this endpoint cannot write, so that its callers never own it.
    fn reset_fields(&self) -> ResetFields {
        ResetFields::None
    }

    /// Clears what a create may not set, and fills in what the server sets.
    fn prepare_create(&self, _new: &mut Self::Object, _context: &Context) {}

    /// Restores what an update may not change. `new` comes with the generation of `old`.
    fn prepare_update(&self, _new: &mut Self::Object, _old: &Self::Object, _context: &Context) {}

    /// Records every fault. `old` is `None` for a create.
    fn validate(&self, new: &Self::Object, old: Option<&Self::Object>, context: &Context, errors: &mut FieldErrors);

    /// Sends the warnings about a valid object, through [`Context::warn`].
    fn warn(&self, _new: &Self::Object, _old: Option<&Self::Object>, _context: &Context) {}

    /// Puts a valid object into the form in which it is stored.
    fn canonicalize(&self, _new: &mut Self::Object) {}

    /// For a kind that is deleted gracefully, the seconds that this object gets.
    fn grace_period(&self, _object: &Self::Object, _requested: Option<i64>) -> Option<i64> {
        None
    }

    /// For a kind whose first delete never removes it, records that it is terminating and returns true.
    fn terminate(&self, _object: &mut Self::Object) -> bool {
        false
    }

    /// Whether something other than `metadata.finalizers` keeps a terminating object from being removed.
    fn holds_deletion(&self, _object: &Self::Object) -> bool {
        false
    }
}

/// A [`Strategy`] without its type, so that the registry is compiled once.
pub(super) trait AnyStrategy: Send + Sync {
    fn reset_fields(&self) -> ResetFields;
    fn prepare(&self, new: &mut dyn Object, old: Option<&dyn Object>, context: &Context) -> Result<()>;
    fn validate(
        &self,
        new: &dyn Object,
        old: Option<&dyn Object>,
        context: &Context,
        errors: &mut FieldErrors,
    ) -> Result<()>;
    /// Warns, then canonicalizes.
    fn accept(&self, new: &mut dyn Object, old: Option<&dyn Object>, context: &Context) -> Result<()>;
    fn grace_period(&self, object: &dyn Object, requested: Option<i64>) -> Option<i64>;
    fn terminate(&self, object: &mut dyn Object) -> bool;
    fn holds_deletion(&self, object: &dyn Object) -> bool;
}

pub(super) struct Erased<T>(pub(super) T);

impl<S: Strategy> AnyStrategy for Erased<S> {
    fn reset_fields(&self) -> ResetFields {
        self.0.reset_fields()
    }

    fn prepare(&self, new: &mut dyn Object, old: Option<&dyn Object>, context: &Context) -> Result<()> {
        match old {
            Some(old) => self.0.prepare_update(typed_mut(new)?, typed(old)?, context),
            None => self.0.prepare_create(typed_mut(new)?, context),
        }
        Ok(())
    }

    fn validate(
        &self,
        new: &dyn Object,
        old: Option<&dyn Object>,
        context: &Context,
        errors: &mut FieldErrors,
    ) -> Result<()> {
        self.0.validate(typed(new)?, old.map(typed).transpose()?, context, errors);
        Ok(())
    }

    fn accept(&self, new: &mut dyn Object, old: Option<&dyn Object>, context: &Context) -> Result<()> {
        let new = typed_mut(new)?;
        self.0.warn(new, old.map(typed).transpose()?, context);
        self.0.canonicalize(new);
        Ok(())
    }

    fn grace_period(&self, object: &dyn Object, requested: Option<i64>) -> Option<i64> {
        self.0.grace_period(object.downcast_ref()?, requested)
    }

    fn terminate(&self, object: &mut dyn Object) -> bool {
        object.downcast_mut().is_some_and(|object| self.0.terminate(object))
    }

    fn holds_deletion(&self, object: &dyn Object) -> bool {
        object.downcast_ref().is_some_and(|object| self.0.holds_deletion(object))
    }
}

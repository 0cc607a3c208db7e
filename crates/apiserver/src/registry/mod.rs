//! One registry serves every kind. A kind adds only what is special to it: a [`Strategy`], perhaps [`Hooks`], and the
//! [`Resource`] that names them.

mod collection;
mod encoded;
mod endpoint;
mod hooks;
mod outline;
mod peek;
mod proposal;
mod removed;
mod replacement;
mod resource;
mod scale;
mod selection;
mod store;
mod strategy;
pub mod table;
mod unindexed;
mod unstored;

pub(crate) use encoded::Encoded;
pub(crate) use endpoint::{Backend, Listing};
pub use endpoint::{Endpoint, Names, SchemaForm};
pub use hooks::{Hooks, Transaction};
pub use keelson_apimachinery::managed_fields::ResetFields;
pub(crate) use proposal::{Change, PatchType, admit_connect};
#[doc(hidden)]
pub use removed::{Amendment, RemovedVersion, Sibling};
pub(crate) use replacement::Replacement;
pub use resource::{Propagation, Resource};
pub use scale::Scalable;
pub(crate) use selection::Selection;
pub use store::generate_name;
pub(crate) use store::{Store, storage_error};
pub use strategy::Strategy;
pub(crate) use unindexed::Unindexed;
pub use unstored::{Action, Connect, Stream, View};

use keelson_apimachinery::meta::{Object, Time};
use keelson_apimachinery::status::ApiError;

use crate::Result;

/// The present, to the second.
pub fn now() -> Time {
    jiff::Timestamp::now().into()
}

pub(crate) fn wrong_type() -> ApiError {
    ApiError::internal("an object does not have the type that its resource was registered with")
}

fn typed<T: Object>(object: &dyn Object) -> Result<&T> {
    object.downcast_ref().ok_or_else(wrong_type)
}

fn typed_mut<T: Object>(object: &mut dyn Object) -> Result<&mut T> {
    object.downcast_mut().ok_or_else(wrong_type)
}

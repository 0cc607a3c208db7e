//! What all API objects have in common: the types of `meta.k8s.io/v1`, and the few with an encoding of their own.

mod int_or_string;
mod object;
mod quantity;
mod raw;
mod time;
#[rustfmt::skip]
#[path = "generated/meta_v1.rs"]
mod v1;

pub use int_or_string::IntOrString;
pub use object::{GroupResource, Object, TypedObject, Unstructured, split_api_version};
pub use raw::{FieldsV1, Json, RawExtension};
pub use time::{MicroTime, Time};
pub use v1::*;

pub use crate::quantity::Quantity;

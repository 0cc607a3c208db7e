//! Objects: values with a type and metadata.

use std::any::Any;
use std::fmt;

use serde_json::Value;

use super::{ObjectMeta, TypeMeta};
use crate::reflect::{Described, Reflect, Struct};

/// An API object of any kind.
pub trait Object: Struct + fmt::Debug {
    /// Its `apiVersion` and `kind`.
    fn types(&self) -> &TypeMeta;
    /// Its `apiVersion` and `kind`, for writing.
    fn types_mut(&mut self) -> &mut TypeMeta;
    /// Its `metadata`.
    fn meta(&self) -> &ObjectMeta;
    /// Its `metadata`, for writing.
    fn meta_mut(&mut self) -> &mut ObjectMeta;
    /// A copy of it.
    fn clone_object(&self) -> Box<dyn Object>;
    /// Whether `other` has the same type and means the same.
    fn eq_object(&self, other: &dyn Object) -> bool;
}

impl dyn Object {
    /// The object as a `T`, if it is one.
    pub fn downcast_ref<T: Object>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    /// The object as a `T` for writing, if it is one.
    pub fn downcast_mut<T: Object>(&mut self) -> Option<&mut T> {
        (self as &mut dyn Any).downcast_mut()
    }

    /// Turns the object into a `T`, if it is one.
    pub fn downcast<T: Object>(self: Box<Self>) -> Option<Box<T>> {
        (self as Box<dyn Any>).downcast().ok()
    }
}

impl Clone for Box<dyn Object> {
    fn clone(&self) -> Self {
        self.clone_object()
    }
}

/// An object whose kind is known when compiling.
pub trait TypedObject: Object + Described + Default + Clone + PartialEq {
    /// Its `apiVersion`, such as `apps/v1`.
    const API_VERSION: &'static str;
    /// Its `kind`, such as `Deployment`.
    const KIND: &'static str;

    /// An empty object with its type and this name.
    fn named(name: impl Into<String>) -> Self {
        let mut object = Self::default();
        *object.types_mut() = TypeMeta::new(Self::API_VERSION, Self::KIND);
        object.meta_mut().name = name.into();
        object
    }
}

/// An object of a kind that has no Rust type, such as a custom resource.
#[derive(Clone, Default, PartialEq, Reflect)]
#[reflect(object)]
pub struct Unstructured {
    /// Its `apiVersion` and `kind`.
    #[reflect(inline)]
    pub types: TypeMeta,
    /// Its `metadata`.
    #[reflect(name = "metadata")]
    pub metadata: ObjectMeta,
    /// All its other fields.
    #[reflect(inline)]
    pub content: serde_json::Map<String, Value>,
}

impl TypeMeta {
    /// The type with this `apiVersion` and `kind`.
    pub fn new(api_version: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { api_version: api_version.into(), kind: kind.into() }
    }
}

/// Splits an `apiVersion` into its group, which is empty for the core group, and its version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// A resource in any of its versions.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupResource {
    /// Its API group, which is empty for the core group.
    pub group: String,
    /// Its plural name, such as `deployments`.
    pub resource: String,
}

impl GroupResource {
    /// The resource with this plural name in this group.
    pub fn new(group: impl Into<String>, resource: impl Into<String>) -> Self {
        Self { group: group.into(), resource: resource.into() }
    }
}

/// Prints `pods` or `deployments.apps`.
impl fmt::Display for GroupResource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => formatter.write_str(&self.resource),
            group => write!(formatter, "{}.{group}", self.resource),
        }
    }
}

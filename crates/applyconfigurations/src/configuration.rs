//! What all configurations have in common.

use serde::Serialize;
use serde_json::Value;

use crate::support::Field;

/// The fields that a configuration has set, by their names in JSON.
pub type Fields = serde_json::Map<String, Value>;

/// A partial value of one API type.
pub trait Configuration: Field + Sized {
    /// One that has exactly these fields. They are not checked: the server does that.
    fn from_fields(fields: Fields) -> Self;

    /// What it has set.
    fn fields(&self) -> &Fields;

    /// What it has set, to unset a field or to set one that has no method.
    fn fields_mut(&mut self) -> &mut Fields;

    /// One that sets whatever `value` serializes, such as an `OwnerReference` of k8s-openapi.
    fn copy_of(value: &impl Serialize) -> Result<Self, Error> {
        fields_of(value).map(Self::from_fields)
    }
}

/// The configuration of a whole object.
pub trait Kind: Configuration {
    /// Its `apiVersion`, such as `apps/v1`.
    const API_VERSION: &'static str;
    /// Its `kind`, such as `Deployment`.
    const KIND: &'static str;
}

/// Why a value cannot be read as a configuration, or as a registered type.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The value does not have the JSON form that is needed.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// The object is of another kind or version.
    #[error("the object's {field} is {found}, not {expected:?}")]
    WrongType {
        /// `apiVersion` or `kind`.
        field: &'static str,
        /// What the configuration is for.
        expected: &'static str,
        /// What the object says.
        found: Value,
    },
    /// The field manager last applied another version, whose fields may lie elsewhere.
    #[error("{manager:?} applied the version {api_version}: read and extract the object at that version")]
    OtherVersion {
        /// The field manager.
        manager: String,
        /// The version that it applied.
        api_version: String,
    },
    /// The scheme has no Rust type for this kind.
    #[error("no type is registered for the kind {kind:?} of {api_version:?}")]
    NotRegistered {
        /// The object's `apiVersion`.
        api_version: String,
        /// The object's `kind`.
        kind: String,
    },
}

pub(crate) fn fields_of(value: &impl Serialize) -> Result<Fields, Error> {
    match serde_json::to_value(value)? {
        Value::Object(fields) => Ok(fields),
        _ => Err(Error::Json(serde::ser::Error::custom("the value is not a JSON object"))),
    }
}

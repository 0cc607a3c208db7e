//! Validation errors, each naming the field at fault.
//!
//! ```
//! use keelson_apimachinery::field::{FieldErrors, FieldPath};
//! use keelson_apimachinery::names;
//!
//! let mut errors = FieldErrors::default();
//! let spec = FieldPath::root("spec");
//! errors.non_negative(spec.child("replicas"), -1);
//! errors.check(spec.child("hostname"), "a.b", names::dns1123_label("a.b"));
//! assert_eq!(
//!     errors.to_string(),
//!     "[spec.replicas: Invalid value: -1: must be greater than or equal to 0, \
//!       spec.hostname: Invalid value: \"a.b\": must not contain dots]"
//! );
//! ```

mod error;
mod list;
mod path;
#[cfg(test)]
mod tests;

pub use error::{ErrorType, FieldError};
pub use list::FieldErrors;
pub use path::FieldPath;

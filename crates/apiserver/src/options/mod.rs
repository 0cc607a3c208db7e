//! The flags that every API server has, under upstream's names, and what they build.

mod compatibility;
mod config_file;
mod delegated_access;
mod feature_gates;
pub mod flags;
mod logging;
mod operation;
mod private_file;
mod requests;
mod runtime_config;
mod serving;
mod storage;

use std::fmt::Display;
use std::path::Path;

#[doc(hidden)]
pub use compatibility::CompatibilityOptions;
#[doc(hidden)]
pub use config_file::parse_file;
pub(crate) use config_file::{CHECK_INTERVAL, Reloading, of_kind, only_document, versioned};
pub use delegated_access::DelegatedAccessOptions;
pub use logging::LoggingOptions;
pub use operation::OperationOptions;
#[doc(hidden)]
pub use private_file::write_private_file;
pub use requests::RequestOptions;
#[doc(hidden)]
pub use runtime_config::RuntimeConfig;
pub use serving::{ServingOptions, termination};
pub use storage::StorageOptions;

/// Why a server cannot start, in one line.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(String);

impl StartError {
    /// An error with this message.
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    /// A fault in the file that a flag names.
    pub fn in_file(flag: &str, path: &Path, cause: impl Display) -> Self {
        Self(format!("{flag} {}: {cause}", path.display()).replace('\n', " "))
    }
}

/// Reads the file that a flag names.
#[doc(hidden)]
pub fn read_file(flag: &str, path: &Path) -> Result<Vec<u8>, StartError> {
    std::fs::read(path).map_err(|error| StartError::in_file(flag, path, error))
}

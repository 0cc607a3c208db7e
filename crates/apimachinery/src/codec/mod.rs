//! JSON and protobuf for every type that has [`Reflect`](crate::reflect::Reflect).

pub mod json;
pub mod protobuf;
#[cfg(test)]
mod tests;

/// Why bytes could not be read as a type.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// The input is not well-formed, or nests deeper than [`MAX_DEPTH`](crate::MAX_DEPTH).
    #[error("{0}")]
    Malformed(String),
    /// The input is well-formed, but a value does not fit its field.
    #[error("{0}")]
    Mismatch(String),
}

impl DecodeError {
    pub(crate) fn too_deep() -> Self {
        Self::Malformed(format!("exceeded max depth of {}", crate::MAX_DEPTH))
    }
}

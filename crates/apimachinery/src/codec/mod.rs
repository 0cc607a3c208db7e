//! JSON and protobuf for every type that has [`Reflect`](crate::reflect::Reflect).

pub mod json;
pub mod protobuf;
#[cfg(test)]
mod tests;

/// As in Go, invalid UTF-8 becomes U+FFFD. On long text this is several times quicker than the standard library.
pub(crate) fn lossy_text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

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

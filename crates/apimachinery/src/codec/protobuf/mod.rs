//! Protobuf as upstream reads and writes it, and the envelope in which it travels.

mod read;
#[doc(hidden)]
pub mod wire;
mod write;

pub use read::read;
pub use write::write;

use self::wire::{Field, Fields};
use super::DecodeError;
use crate::reflect::Struct;

/// What an envelope starts with.
pub const MAGIC: &[u8] = b"k8s\0";

/// A message together with its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Envelope<'a> {
    /// The message's `apiVersion`.
    pub api_version: &'a str,
    /// The message's `kind`.
    pub kind: &'a str,
    /// The message.
    pub message: &'a [u8],
}

impl<'a> Envelope<'a> {
    /// Opens an envelope.
    pub fn open(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let Some(bytes) = bytes.strip_prefix(MAGIC).filter(|rest| !rest.is_empty()) else {
            let message = "provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]";
            return Err(DecodeError::Malformed(message.into()));
        };
        let mut envelope = Self { api_version: "", kind: "", message: &[] };
        for field in Fields::of(bytes) {
            match field? {
                (1, Field::Bytes(types)) => {
                    let text = |tag| str::from_utf8(wire::find_bytes(types, tag)?).map_err(|_| wire::malformed("type"));
                    (envelope.api_version, envelope.kind) = (text(1)?, text(2)?);
                }
                (2, Field::Bytes(message)) => envelope.message = message,
                _ => {}
            }
        }
        Ok(envelope)
    }
}

/// `value` in an envelope that names this type.
pub fn to_vec(api_version: &str, kind: &str, value: &dyn Struct) -> Vec<u8> {
    let mut out = Vec::with_capacity(8 << 10);
    write_envelope_head(api_version, kind, &mut out);
    wire::write_message(2, &mut out, |out| write(value, out));
    write_envelope_tail(&mut out);
    out
}

/// Appends what precedes the message, which is field 2 of the envelope. For writers that stream the message.
#[doc(hidden)]
pub fn write_envelope_head(api_version: &str, kind: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(MAGIC);
    wire::write_message(1, out, |out| {
        wire::write_bytes(1, api_version.as_bytes(), out);
        wire::write_bytes(2, kind.as_bytes(), out);
    });
}

/// Appends what follows the message: an empty content encoding and content type.
#[doc(hidden)]
pub fn write_envelope_tail(out: &mut Vec<u8>) {
    wire::write_bytes(3, b"", out);
    wire::write_bytes(4, b"", out);
}

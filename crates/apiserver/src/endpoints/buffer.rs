//! Buffers for answers, which begin some way into their allocation.
//!
//! TLS copies an answer to just past the start of another allocation, and some processors copy several times slower to
//! an address that is only slightly further into its page.

use bytes::{Buf, Bytes};

const LEAD: usize = 256;

/// A buffer to append to.
pub(super) fn with_room(length: usize) -> Vec<u8> {
    let mut buffer = Vec::with_capacity(LEAD + length);
    buffer.resize(LEAD, 0);
    buffer
}

/// What was appended.
pub(super) fn contents(buffer: Vec<u8>) -> Bytes {
    let mut contents = Bytes::from(buffer);
    contents.advance(LEAD);
    contents
}

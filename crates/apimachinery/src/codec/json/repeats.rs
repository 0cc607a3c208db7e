//! Finds the parts that an object shares with the one before it, as the Pods of one template do.

use std::ops::Range;

use crate::reflect::FieldInfo;

/// A shorter part is transcoded sooner than found.
const SHORTEST_PART: usize = 24;
/// A larger object is not kept.
const MAX_KEPT_BYTES: usize = 64 << 10;
const SLOT_BITS: u32 = 8;

/// One field's bytes in a message, and in its JSON.
#[derive(Clone, Default)]
struct Part {
    /// The number of its object.
    object: u64,
    /// The address of its `FieldInfo`.
    field: usize,
    input: Range<u32>,
    output: Range<u32>,
}

/// The last object, and where its parts and those of the current one are.
#[derive(Default)]
pub(super) struct Repeats {
    message: Vec<u8>,
    json: Vec<u8>,
    /// The number of the current object. That of the last is one less.
    object: u64,
    /// A hash table in which a collision only loses a part. A slot has a place for even and for odd objects.
    parts: Vec<[Part; 2]>,
}

impl Repeats {
    /// The slot for this field and these bytes, if they are worth looking for.
    #[inline]
    pub(super) fn slot(field: &FieldInfo, run: &[u8]) -> Option<usize> {
        if run.len() < SHORTEST_PART {
            return None;
        }
        let [middle, end] =
            [run[run.len() / 2..].first_chunk()?, run.last_chunk()?].map(|word| u64::from_le_bytes(*word));
        let mixed = (address(field) ^ run.len() << 32) as u64 ^ middle.rotate_left(7) ^ end;
        Some((mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - SLOT_BITS)) as usize)
    }

    /// The JSON that the last object had for the same field and bytes.
    #[inline]
    pub(super) fn find(&self, slot: usize, field: &FieldInfo, run: &[u8]) -> Option<&[u8]> {
        let part = &self.parts.get(slot)?[usize::from(self.object.is_multiple_of(2))];
        let widen = |range: &Range<u32>| range.start as usize..range.end as usize;
        let is_same = part.object + 1 == self.object
            && part.field == address(field)
            && self.message.get(widen(&part.input))? == run;
        is_same.then(|| self.json.get(widen(&part.output)))?
    }

    /// Notes a part of the current object.
    #[inline]
    pub(super) fn note(&mut self, slot: usize, field: &FieldInfo, input: Range<usize>, output: Range<usize>) {
        // A range that this cuts short is in an object that will not be kept.
        let narrow = |range: Range<usize>| range.start as u32..range.end as u32;
        if let Some(places) = self.parts.get_mut(slot) {
            places[usize::from(!self.object.is_multiple_of(2))] =
                Part { object: self.object, field: address(field), input: narrow(input), output: narrow(output) };
        }
    }

    pub(super) fn begin(&mut self) {
        self.parts.resize(1 << SLOT_BITS, Default::default());
        self.object += 1;
    }

    /// Makes the current object the last. Without `json`, as after a failure, nothing of it will be found.
    pub(super) fn end(&mut self, message: &[u8], json: Option<&[u8]>) {
        self.message.clear();
        self.json.clear();
        if let Some(json) = json.filter(|json| json.len().max(message.len()) <= MAX_KEPT_BYTES) {
            self.message.extend_from_slice(message);
            self.json.extend_from_slice(json);
        }
    }
}

fn address(field: &FieldInfo) -> usize {
    std::ptr::from_ref(field).addr()
}

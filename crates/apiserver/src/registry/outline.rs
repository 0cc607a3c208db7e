//! What a list has to know about each object before it writes the first. Reading that from the bytes would load every
//! object from memory several times.

use keelson_apimachinery::codec::protobuf::Envelope;
use keelson_apimachinery::codec::protobuf::wire::{self, Field, Fields};

pub(super) const METADATA_TAG: u32 = 1;
const RESOURCE_VERSION_TAG: u32 = 6;

/// Offsets into an envelope, which are all 0 for JSON.
#[derive(Clone, Copy, Default)]
pub(super) struct Outline {
    metadata: u32,
    version: u32,
    after_version: u32,
    after_metadata: u32,
    end: u32,
    /// Whether the object has the `apiVersion` at which its collection stores.
    pub(super) is_stored_version: bool,
}

impl Outline {
    pub(super) fn of(bytes: &[u8]) -> Self {
        Self::of_envelope(bytes).unwrap_or_default()
    }

    fn of_envelope(bytes: &[u8]) -> Option<Self> {
        let offset = |part: &[u8]| u32::try_from(part.as_ptr().addr() - bytes.as_ptr().addr()).ok();
        let mut outer = Fields::of(Envelope::open(bytes).ok()?.message);
        let (METADATA_TAG, Field::Bytes(metadata)) = outer.next()?.ok()? else { return None };
        let mut fields = Fields::of(metadata);
        let mut version = fields.rest();
        while fields.next()?.ok()?.0 != RESOURCE_VERSION_TAG {
            version = fields.rest();
        }
        Some(Self {
            metadata: offset(metadata)?,
            version: offset(version)?,
            after_version: offset(fields.rest())?,
            after_metadata: offset(outer.rest())?,
            end: offset(&outer.rest()[outer.rest().len()..])?,
            is_stored_version: false,
        })
    }

    /// The length of the message with a `resourceVersion` of so many `digits`, if there is a message.
    pub(super) fn message_length(self, digits: usize) -> Option<usize> {
        let rest = (self.end - self.after_metadata) as usize;
        (self.end != 0).then(|| wire::field_length(METADATA_TAG, self.metadata_length(digits)) + rest)
    }

    fn metadata_length(self, digits: usize) -> usize {
        let others = self.version - self.metadata + self.after_metadata - self.after_version;
        others as usize + wire::field_length(RESOURCE_VERSION_TAG, digits)
    }

    /// Appends the message in `bytes` with this `resourceVersion`, and tells whether there is one.
    pub(super) fn splice(self, bytes: &[u8], version: &str, out: &mut Vec<u8>) -> bool {
        let (Some(before), Some(after), 1..) = (
            bytes.get(self.metadata as usize..self.version as usize),
            bytes.get(self.after_version as usize..self.end as usize),
            self.end,
        ) else {
            return false;
        };
        wire::write_header(METADATA_TAG, self.metadata_length(version.len()), out);
        out.extend_from_slice(before);
        wire::write_bytes(RESOURCE_VERSION_TAG, version.as_bytes(), out);
        out.extend_from_slice(after);
        true
    }
}

impl From<[u32; 6]> for Outline {
    fn from([metadata, version, after_version, after_metadata, end, flag]: [u32; 6]) -> Self {
        Self { metadata, version, after_version, after_metadata, end, is_stored_version: flag != 0 }
    }
}

impl From<Outline> for [u32; 6] {
    fn from(it: Outline) -> Self {
        [it.metadata, it.version, it.after_version, it.after_metadata, it.end, it.is_stored_version.into()]
    }
}

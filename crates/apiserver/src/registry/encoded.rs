//! An object in the form in which it is stored, and the cheap ways from there to an answer.

use std::sync::Arc;

use bytes::Bytes;
use keelson_apimachinery::codec::json::Transcoder;
use keelson_apimachinery::codec::protobuf::{self, Envelope, wire};
use keelson_apimachinery::codec::{DecodeError, json};
use keelson_apimachinery::meta::{Object, ObjectMeta, PartialObjectMetadata, TypeMeta};
use keelson_apimachinery::scheme::Kind;
use keelson_apimachinery::status::ApiError;
use keelson_storage::{Indexed, Item, Revision};

use super::outline::{METADATA_TAG, Outline};
use crate::Result;

const JSON_METADATA: &[u8] = br#""metadata":{"#;

/// Protobuf in its envelope, or our own compact JSON, which starts with the type and the metadata. The bytes lack the
/// `resourceVersion`.
#[derive(Clone)]
pub(crate) struct Encoded {
    item: Arc<Item>,
    /// 0 if the object has none.
    pub(crate) revision: Revision,
}

impl From<Arc<Item>> for Encoded {
    fn from(item: Arc<Item>) -> Self {
        Self { revision: item.revision(), item }
    }
}

impl From<Indexed> for Encoded {
    fn from(indexed: Indexed) -> Self {
        Arc::new(Item::new(Arc::default(), 0, indexed)).into()
    }
}

/// `object` without its `resourceVersion`.
pub(super) fn encode(object: &mut dyn Object, as_json: bool) -> (Bytes, Outline) {
    let resource_version = std::mem::take(&mut object.meta_mut().resource_version);
    let bytes = match as_json {
        true => json::to_vec(object),
        false => protobuf::to_vec(&object.types().api_version, &object.types().kind, object),
    };
    object.meta_mut().resource_version = resource_version;
    let outline = if as_json { Outline::default() } else { Outline::of(&bytes) };
    (bytes.into(), outline)
}

pub(super) fn unreadable(error: DecodeError) -> ApiError {
    ApiError::internal(format_args!("a stored object cannot be read: {error}"))
}

impl Encoded {
    /// `object` as protobuf if its Rust type has that form, and else as JSON.
    pub(crate) fn of(object: &mut dyn Object) -> Self {
        let as_json = object.info().by_tag.is_empty();
        let (bytes, outline) = encode(object, as_json);
        let revision = object.meta().resource_version.parse().unwrap_or(0);
        Self::from(Indexed { bytes, outline: outline.into(), ..Indexed::default() }).at(revision)
    }

    pub(crate) fn at(self, revision: Revision) -> Self {
        Self { revision, ..self }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        self.item.bytes()
    }

    pub(super) fn outline(&self) -> Outline {
        self.item.outline().into()
    }

    fn envelope(&self) -> Result<Option<Envelope<'_>>> {
        self.bytes().starts_with(protobuf::MAGIC).then(|| Envelope::open(self.bytes()).map_err(unreadable)).transpose()
    }

    /// The JSON up to and including the brace that opens the metadata, and the rest.
    fn split_json(&self) -> Result<(&[u8], &[u8])> {
        let found = self.bytes().windows(JSON_METADATA.len()).position(|window| window == JSON_METADATA);
        let start = found.ok_or_else(|| ApiError::internal("a stored object has no metadata"))?;
        Ok(self.bytes().split_at(start + JSON_METADATA.len()))
    }

    pub(crate) fn api_version(&self) -> Result<&str> {
        if let Some(envelope) = self.envelope()? {
            return Ok(envelope.api_version);
        }
        let types = str::from_utf8(self.split_json()?.0).unwrap_or_default();
        Ok(types.split_once(r#""apiVersion":""#).and_then(|(_, rest)| rest.split('"').next()).unwrap_or_default())
    }

    pub(crate) fn resource_version(&self) -> String {
        if self.revision == 0 { String::new() } else { self.revision.to_string() }
    }

    pub(crate) fn decode(&self, kind: &dyn Kind) -> Result<Box<dyn Object>> {
        self.decode_as(kind, self.api_version()?)
    }

    pub(super) fn decode_as(&self, kind: &dyn Kind, api_version: &str) -> Result<Box<dyn Object>> {
        let unknown =
            || ApiError::internal(format_args!("a stored {} has the unknown version {api_version:?}", kind.name()));
        let mut object = kind.new_object(api_version).ok_or_else(unknown)?;
        match self.envelope()? {
            Some(envelope) => protobuf::read(envelope.message, &mut *object),
            None => json::read(self.bytes(), &mut *object).map(drop),
        }
        .map_err(unreadable)?;
        kind.set_embedded_types(&mut *object);
        object.meta_mut().resource_version = self.resource_version();
        Ok(object)
    }

    /// The metadata alone, which is cheaper than the whole.
    pub(crate) fn metadata(&self) -> Result<ObjectMeta> {
        let mut partial = PartialObjectMetadata::default();
        match self.envelope()? {
            Some(envelope) => wire::find_bytes(envelope.message, METADATA_TAG)
                .and_then(|metadata| protobuf::read(metadata, &mut partial.metadata)),
            None => json::read(self.bytes(), &mut partial).map(drop),
        }
        .map_err(unreadable)?;
        Ok(ObjectMeta { resource_version: self.resource_version(), ..partial.metadata })
    }

    /// Appends the JSON. The items of a built-in list go without their type.
    pub(crate) fn write_json(
        &self,
        kind: &dyn Kind,
        with_type: bool,
        series: Option<&mut Transcoder>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        if self.bytes().starts_with(protobuf::MAGIC) {
            // The copy comes first, since it is the quickest way to fetch the object from memory.
            let mut message = Vec::with_capacity(self.bytes().len() + 32);
            self.write_message(kind, &mut message)?;
            let envelope = Envelope::open(self.bytes()).map_err(unreadable)?;
            let types =
                if with_type { TypeMeta::new(envelope.api_version, envelope.kind) } else { TypeMeta::default() };
            let is_done = kind.struct_info(envelope.api_version).is_some_and(|info| match series {
                Some(series) => series.transcode(&message, info, &types, out),
                None => json::transcode(&message, info, &types, out),
            });
            if !is_done {
                let mut object = self.decode(kind)?;
                *object.types_mut() = types;
                json::write(&*object, out);
            }
            return Ok(());
        }
        let (head, rest) = self.split_json()?;
        match with_type {
            true => out.extend_from_slice(head),
            false => out.extend(b"{".iter().chain(JSON_METADATA)),
        }
        if self.revision != 0 {
            let comma = if rest.starts_with(b"}") { "" } else { "," };
            out.extend_from_slice(format!(r#""resourceVersion":"{}"{comma}"#, self.revision).as_bytes());
        }
        out.extend_from_slice(rest);
        Ok(())
    }

    /// Appends the protobuf message, without an envelope.
    pub(crate) fn write_message(&self, kind: &dyn Kind, out: &mut Vec<u8>) -> Result<()> {
        let mut digits = itoa::Buffer::new();
        let version = if self.revision == 0 { "" } else { digits.format(self.revision) };
        if !self.outline().splice(self.bytes(), version, out) {
            protobuf::write(&*self.decode(kind)?, out);
        }
        Ok(())
    }

    /// How many bytes [`write_message`](Self::write_message) appends, if that is known without writing them.
    pub(crate) fn message_length(&self) -> Option<usize> {
        self.outline().message_length(self.revision.checked_ilog10().map_or(0, |log| log as usize + 1))
    }
}

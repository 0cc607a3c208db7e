//! Writing a list. A long one is encoded piece by piece as the client reads it.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::codec::protobuf::{self, wire};
use keelson_apimachinery::meta::{ListMeta, TypeMeta};
use serde_json::json;

use super::options::ContinueToken;
use super::output::{METADATA, METADATA_LIST, Output, Shape};
use super::{buffer, table};
use crate::filters::{COMPRESSION_THRESHOLD, Large};
use crate::handler::{BoxError, Response, full, respond, streamed};
use crate::negotiation::{Media, not_acceptable};
use crate::registry::{Encoded, Endpoint, Listing};
use crate::{Context, Result};

const CHUNK_BYTES: usize = 96 << 10;
/// Decoding more objects than this takes milliseconds.
const LONG_LIST: usize = 100;
const ITEMS_TAG: u32 = 2;

pub(super) async fn respond_with(output: Output, context: &Context, listing: Listing) -> Result<Response> {
    let endpoint = context.endpoint();
    let is_copied = output.shape == Shape::Whole && output.is_streamed() && endpoint.is_at_stored_version();
    context.aside(!is_copied && listing.items.len() > LONG_LIST, pin!(write(output, endpoint, listing))).await
}

async fn write(output: Output, endpoint: &Arc<Endpoint>, mut listing: Listing) -> Result<Response> {
    endpoint.present(&mut listing.items).await?;
    let metadata = ListMeta {
        resource_version: if listing.revision == 0 { String::new() } else { listing.revision.to_string() },
        continue_: listing.next.map(|next| ContinueToken::encode(Some(listing.revision), next)).unwrap_or_default(),
        remaining_item_count: listing.remaining.map(u64::cast_signed),
        ..ListMeta::default()
    };
    let whole = |compact| Ok(respond(200, output.format.media.media_type(), full(output.format.restyle(compact))));
    let types = match output.shape {
        Shape::Whole => TypeMeta::new(&endpoint.body.api_version, &endpoint.names.list_kind),
        Shape::MetadataList(api_version) => TypeMeta::new(api_version, METADATA_LIST),
        Shape::Metadata(_) => {
            return Err(not_acceptable(format_args!("you requested {METADATA}, but the requested object is a list")));
        }
        Shape::Table(api_version, included) => {
            let mut out = Vec::new();
            table::Request { api_version, included, headings: true }
                .write(endpoint, &metadata, &listing.items, &mut out)
                .await?;
            return whole(out);
        }
    };
    let stored_bytes: usize = listing.items.iter().map(|item| item.bytes().len()).sum();
    let mut writer = Writer::new(output, Arc::clone(endpoint), &types, &metadata, listing.items)?;
    if !output.is_streamed() {
        return whole(writer.fill(Vec::new(), usize::MAX)?);
    }
    let media_type = output.format.media.media_type();
    if stored_bytes < COMPRESSION_THRESHOLD {
        return Ok(respond(200, media_type, full(writer.fill(Vec::new(), usize::MAX)?)));
    }
    let chunks = futures::stream::unfold(writer, async |mut writer| {
        // Other requests get their turn between chunks.
        tokio::task::yield_now().await;
        let chunk = (!writer.ended).then(|| writer.next_chunk())?;
        Some((chunk.map_err(BoxError::from), writer))
    });
    let mut response = respond(200, media_type, streamed(chunks));
    response.extensions_mut().insert(Large);
    Ok(response)
}

struct Writer {
    output: Output,
    endpoint: Arc<Endpoint>,
    items: std::vec::IntoIter<Encoded>,
    /// What is written but not yet sent.
    head: Vec<u8>,
    separator: &'static [u8],
    series: json::Transcoder,
    ended: bool,
}

impl Writer {
    fn new(
        output: Output,
        endpoint: Arc<Endpoint>,
        types: &TypeMeta,
        metadata: &ListMeta,
        items: Vec<Encoded>,
    ) -> Result<Self> {
        let (items, series) = (items.into_iter(), json::Transcoder::default());
        let mut writer = Self { output, endpoint, items, head: Vec::new(), separator: b"", series, ended: false };
        match output.format.media {
            Media::Protobuf => writer.begin_protobuf(types, metadata)?,
            _ => writer.begin_json(types, metadata),
        }
        Ok(writer)
    }

    fn begin_json(&mut self, types: &TypeMeta, metadata: &ListMeta) {
        let mut metadata = json::to_value(metadata);
        if !self.endpoint.is_typed() && self.output.shape == Shape::Whole && metadata.get("continue").is_none() {
            // Upstream's lists of custom resources always have the field.
            metadata["continue"] = json!("");
        }
        self.head = json::to_vec(types);
        self.head.pop();
        self.head.extend_from_slice(format!(r#","metadata":{metadata},"items":["#).as_bytes());
    }

    /// The envelope states the length of the whole list, so the items are measured first.
    fn begin_protobuf(&mut self, types: &TypeMeta, metadata: &ListMeta) -> Result<()> {
        let mut list_head = Vec::new();
        wire::write_message(1, &mut list_head, |out| protobuf::write(metadata, out));
        let (mut length, mut scratch) = (list_head.len(), Vec::new());
        for item in self.items.as_slice() {
            scratch.clear();
            length += match self.output.known_length(item) {
                Some(known) => wire::field_length(ITEMS_TAG, known),
                None => {
                    self.output.write_field(ITEMS_TAG, &self.endpoint, item, &mut scratch).map(|()| scratch.len())?
                }
            };
        }
        protobuf::write_envelope_head(&types.api_version, &types.kind, &mut self.head);
        wire::write_header(2, length, &mut self.head);
        self.head.extend_from_slice(&list_head);
        Ok(())
    }

    fn write_item(&mut self, item: &Encoded, out: &mut Vec<u8>) -> Result<()> {
        if self.output.format.media == Media::Protobuf {
            return self.output.write_field(ITEMS_TAG, &self.endpoint, item, out);
        }
        out.extend_from_slice(std::mem::replace(&mut self.separator, b","));
        self.output.write_item(&self.endpoint, item, !self.endpoint.is_typed(), Some(&mut self.series), out)
    }

    fn next_chunk(&mut self) -> Result<Bytes> {
        self.fill(buffer::with_room(CHUNK_BYTES + CHUNK_BYTES / 4), CHUNK_BYTES).map(buffer::contents)
    }

    /// Appends the next bytes until there are at least `size`, or none remain.
    fn fill(&mut self, mut out: Vec<u8>, size: usize) -> Result<Vec<u8>> {
        out.append(&mut self.head);
        while out.len() < size {
            let Some(item) = self.items.next() else {
                match self.output.format.media {
                    Media::Protobuf => protobuf::write_envelope_tail(&mut out),
                    _ => out.extend_from_slice(b"]}\n"),
                }
                self.ended = true;
                break;
            };
            self.write_item(&item, &mut out)?;
        }
        Ok(out)
    }
}

//! The form in which a client wants objects: whole, as metadata or as a table, and in which encoding.

use http::HeaderMap;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::codec::protobuf::{self, wire};
use keelson_apimachinery::meta::{ListMeta, PartialObjectMetadata, Status, StatusDetails, TypeMeta};

use super::buffer;
use super::decode::offered_media;
use super::table::{self, Included};
use crate::handler::{Response, full, respond};
use crate::negotiation::{Clause, Format, Media, not_acceptable};
use crate::registry::{Encoded, Endpoint};
use crate::{RequestInfo, Result};

pub(super) const METADATA: &str = "PartialObjectMetadata";
pub(super) const METADATA_LIST: &str = "PartialObjectMetadataList";

/// The kind of the answer. The text is the `apiVersion` of `meta.k8s.io` that was asked for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Whole,
    Metadata(&'static str),
    MetadataList(&'static str),
    Table(&'static str, Included),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Output {
    pub(super) format: Format,
    pub(super) shape: Shape,
}

impl Output {
    pub(super) fn negotiate(headers: &HeaderMap, info: &RequestInfo, endpoint: &Endpoint) -> Result<Self> {
        let offered = offered_media(endpoint);
        let shape = |clause: Clause<'_>, media| {
            let Some((group, version, kind)) = clause.conversion() else {
                return offered.contains(&media).then_some(Shape::Whole);
            };
            let api_version = match (group, version) {
                ("meta.k8s.io", "v1") => "meta.k8s.io/v1",
                ("meta.k8s.io", "v1beta1") => "meta.k8s.io/v1beta1",
                _ => return None,
            };
            match kind {
                METADATA => Some(Shape::Metadata(api_version)),
                METADATA_LIST => Some(Shape::MetadataList(api_version)),
                "Table" if media != Media::Protobuf && endpoint.printer.is_some() => {
                    Some(Shape::Table(api_version, Included::Metadata))
                }
                _ => None,
            }
        };
        let (format, shape) = Format::negotiate_with(headers, info, Media::ALL, shape).map_err(|mut refusal| {
            let is_known = |clause: Clause<'_>| offered.iter().any(|media| clause.accepts(media.media_type()));
            if !endpoint.is_custom() && !Clause::all(headers).into_iter().any(is_known) {
                // Upstream's router refuses these, and its errors have empty details.
                refusal.details_mut();
            }
            refusal
        })?;
        let shape = match shape {
            Shape::Table(api_version, _) => Shape::Table(api_version, Included::asked_for(info)?),
            other => other,
        };
        Ok(Self { format, shape })
    }

    /// A response with one object.
    pub(super) async fn object(self, code: u16, endpoint: &Endpoint, object: Encoded) -> Result<Response> {
        let mut out = buffer::with_room(self.likely_length(&object));
        self.write_alone(endpoint, object, true, &mut out).await?;
        if self.format.media == Media::Json && !self.format.pretty {
            out.push(b'\n');
        }
        let written = buffer::contents(out);
        let body = if self.is_streamed() { written } else { self.format.restyle(written.into()).into() };
        Ok(respond(code, self.format.media.media_type(), full(body)))
    }

    /// Whether objects are sent as they are written, so that the start of a list can go out before its end.
    pub(super) fn is_streamed(self) -> bool {
        self.format.media != Media::Yaml && !self.format.pretty
    }

    pub(super) fn likely_length(self, object: &Encoded) -> usize {
        object.bytes().len() + if self.format.media == Media::Protobuf { 64 } else { object.bytes().len() * 3 / 4 }
    }

    /// A response with a `Status` of success.
    pub(super) fn success(self, code: u16, details: Option<StatusDetails>) -> Response {
        // Upstream puts the code into the `Status` of an action, but not into that of a delete.
        let shown_code = if details.is_none() { code.into() } else { 0 };
        let (types, details) = (TypeMeta::new("v1", "Status"), details.map(Box::new));
        let status = Status { types, status: "Success".into(), details, code: shown_code, ..Status::default() };
        let mut response = self.format.respond(code, &status);
        // For the audit event.
        response.extensions_mut().insert(status);
        response
    }

    /// Appends an object that is not part of a list, as compact JSON or as protobuf in its envelope.
    pub(super) async fn write_alone(
        self,
        endpoint: &Endpoint,
        object: Encoded,
        headings: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut objects = [object];
        endpoint.present(&mut objects).await?;
        let [object] = &objects;
        let (api_version, kind) = match self.shape {
            Shape::Whole => (&*endpoint.body.api_version, &*endpoint.body.kind),
            Shape::Metadata(api_version) => (api_version, METADATA),
            Shape::MetadataList(_) => {
                return Err(not_acceptable(format_args!(
                    "you requested {METADATA_LIST}, but the requested object is not a list"
                )));
            }
            Shape::Table(api_version, included) => {
                let metadata = ListMeta { resource_version: object.resource_version(), ..ListMeta::default() };
                let table = table::Request { api_version, included, headings };
                return table.write(endpoint, &metadata, &objects, out).await;
            }
        };
        if self.format.media != Media::Protobuf {
            let mut series = endpoint.store().ok().and_then(|store| store.collection.transcoder.try_lock());
            return self.write_item(endpoint, object, true, series.as_deref_mut(), out);
        }
        protobuf::write_envelope_head(api_version, kind, out);
        self.write_field(2, endpoint, object, out)?;
        protobuf::write_envelope_tail(out);
        Ok(())
    }

    /// The length of an object's protobuf message, if that is known without writing it.
    pub(super) fn known_length(self, object: &Encoded) -> Option<usize> {
        (self.shape == Shape::Whole).then(|| object.message_length())?
    }

    /// Appends an object as the field `tag` of a protobuf message.
    pub(super) fn write_field(self, tag: u32, endpoint: &Endpoint, object: &Encoded, out: &mut Vec<u8>) -> Result<()> {
        if let Some(length) = self.known_length(object) {
            wire::write_header(tag, length, out);
            return self.write_item(endpoint, object, true, None, out);
        }
        let mut written = Ok(());
        wire::write_message(tag, out, |out| written = self.write_item(endpoint, object, true, None, out));
        written
    }

    /// Appends an object of the endpoint's version, or its metadata, as compact JSON or as a bare protobuf message.
    pub(super) fn write_item(
        self,
        endpoint: &Endpoint,
        object: &Encoded,
        with_type: bool,
        series: Option<&mut json::Transcoder>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let as_protobuf = self.format.media == Media::Protobuf;
        match self.shape {
            Shape::Metadata(api_version) | Shape::MetadataList(api_version) => {
                let partial = partial(api_version, endpoint, object)?;
                if as_protobuf {
                    protobuf::write(&partial, out)
                } else {
                    json::write(&partial, out)
                }
                Ok(())
            }
            _ if as_protobuf => object.write_message(&*endpoint.kind, out),
            _ => object.write_json(&*endpoint.kind, with_type, series, out),
        }
    }
}

pub(super) fn partial(api_version: &str, endpoint: &Endpoint, object: &Encoded) -> Result<PartialObjectMetadata> {
    let mut metadata = object.metadata()?;
    if let Some(key) = endpoint.field_annotation {
        metadata.annotations.remove(key);
    }
    Ok(PartialObjectMetadata { types: TypeMeta::new(api_version, METADATA), metadata })
}

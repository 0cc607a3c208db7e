//! The body of a response as JSON, whatever it travelled as.

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::codec::protobuf::wire::{self, Field, Fields};
use keelson_apimachinery::codec::protobuf::{self, Envelope};
use keelson_apimachinery::meta::{ListMeta, PartialObjectMetadata, Status};
use keelson_apimachinery::reflect::Struct;
use keelson_apimachinery::yaml;
use serde_json::{Value, json};

use crate::handler::header;
use crate::negotiation::{Clause, PROTOBUF};
use crate::registry::Endpoint;

/// `None` if it cannot be read.
pub(crate) fn as_json(headers: &HeaderMap, body: &[u8], endpoint: Option<&Endpoint>) -> Option<Value> {
    match Clause::parse(header(headers, CONTENT_TYPE)).media_type {
        PROTOBUF => from_protobuf(Envelope::open(body).ok()?, endpoint),
        media_type if media_type.ends_with("yaml") => yaml::from_slice(body).ok(),
        _ => json::from_slice(body).ok(),
    }
}

fn from_protobuf(envelope: Envelope<'_>, endpoint: Option<&Endpoint>) -> Option<Value> {
    let read = |kind: &str, message| {
        let mut value: Box<dyn Struct> = match kind {
            "Status" => Box::<Status>::default(),
            "PartialObjectMetadata" => Box::<PartialObjectMetadata>::default(),
            _ => endpoint?.new_object().ok()?,
        };
        protobuf::read(message, &mut *value).ok()?;
        Some(json::to_value(&*value))
    };
    let mut object = match envelope.kind.strip_suffix("List") {
        None => read(envelope.kind, envelope.message)?,
        Some(kind) => {
            let items = Fields::of(envelope.message).filter_map(|field| match field {
                Ok((2, Field::Bytes(item))) => read(kind, item),
                _ => None,
            });
            let mut metadata = ListMeta::default();
            protobuf::read(wire::find_bytes(envelope.message, 1).ok()?, &mut metadata).ok()?;
            json!({"metadata": json::to_value(&metadata), "items": items.collect::<Vec<_>>()})
        }
    };
    (object["apiVersion"], object["kind"]) = (envelope.api_version.into(), envelope.kind.into());
    Some(object)
}

//! Reading the body of a request.

use http::HeaderMap;
use http::header::CONTENT_TYPE;
use keelson_apimachinery::codec::json::{self, Finding};
use keelson_apimachinery::codec::protobuf::{self, Envelope};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::{ManagedFieldsEntry, Object, TypeMeta, split_api_version};
use keelson_apimachinery::reflect::Struct;
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::yaml;
use serde_json::Value;

use crate::handler::{BoxError, header};
use crate::negotiation::{Clause, JSON, Media};
use crate::registry::Endpoint;
use crate::{Context, Result};

/// What to do about unknown and duplicate fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FieldValidation {
    Ignore,
    Warn,
    Strict,
}

impl FieldValidation {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "Ignore" => Self::Ignore,
            "Strict" => Self::Strict,
            _ => Self::Warn,
        }
    }

    pub(super) fn judge(self, findings: Vec<String>, context: &Context) -> Result<()> {
        match self {
            Self::Strict if !findings.is_empty() => {
                return Err(ApiError::bad_request(format_args!("strict decoding error: {}", findings.join(", "))));
            }
            Self::Warn => findings.into_iter().for_each(|finding| context.warn(finding)),
            _ => {}
        }
        Ok(())
    }
}

/// The media type of a request's body, without its parameters.
pub(super) fn content_type(headers: &HeaderMap) -> &str {
    Clause::parse(header(headers, CONTENT_TYPE)).media_type
}

pub(super) fn unsupported_media_type(accepted: &str) -> ApiError {
    let message =
        format!("the body of the request was in an unknown format - accepted media types include: {accepted}");
    ApiError::new(415, "UnsupportedMediaType", message)
}

pub(super) fn offered_media(endpoint: &Endpoint) -> &'static [Media] {
    if endpoint.is_typed() { Media::ALL } else { &[Media::Json, Media::Yaml] }
}

pub(super) fn body_media(headers: &HeaderMap, offered: &[Media]) -> Result<Media> {
    let media_type = Some(content_type(headers)).filter(|given| !given.is_empty()).unwrap_or(JSON);
    let found = offered.iter().find(|media| media.media_type().eq_ignore_ascii_case(media_type));
    found.copied().ok_or_else(|| unsupported_media_type(&Media::list(offered)))
}

/// Fills in `target`. Returns the findings for field validation, and the type if it travelled beside the fields.
pub(super) fn read(
    media: Media,
    body: &[u8],
    target: &mut dyn Struct,
) -> Result<(Vec<String>, Option<TypeMeta>), BoxError> {
    let texts = |findings: Vec<Finding>| findings.into_iter().map(|finding| finding.to_string());
    Ok(match media {
        Media::Json => (texts(json::read(body, target)?).collect(), None),
        Media::Yaml => {
            let document = yaml::first_document(body)?;
            let duplicates = document.duplicates.iter().map(ToString::to_string);
            (duplicates.chain(texts(json::read_value(&document.value, target)?)).collect(), None)
        }
        Media::Protobuf => {
            let envelope = Envelope::open(body)?;
            protobuf::read(envelope.message, target)?;
            (Vec::new(), Some(TypeMeta::new(envelope.api_version, envelope.kind)))
        }
    })
}

/// The object in a request's body, defaulted and at the hub version.
pub(super) async fn object(
    media: Media,
    body: &[u8],
    validation: FieldValidation,
    context: &Context,
) -> Result<Box<dyn Object>> {
    context.next_step().await;
    let endpoint = context.endpoint();
    let mut object = endpoint.new_object()?;
    if !endpoint.is_typed() {
        *object.types_mut() = TypeMeta::default();
    }
    let unhandled = |why: &dyn std::fmt::Display| {
        let (kind, version) = (&endpoint.body.kind, quote(split_api_version(&endpoint.body.api_version).1));
        ApiError::bad_request(format_args!("{kind} in version {version} cannot be handled as a {kind}: {why}"))
    };
    let (findings, types) = read(media, body, &mut *object).map_err(|error| unhandled(&error))?;
    if let Some(types) = types {
        *object.types_mut() = types;
    }
    if object.meta().managed_fields.is_empty() && memchr::memmem::find(body, b"managedFields").is_some() {
        let document = match media {
            Media::Json => json::from_slice(body).ok(),
            Media::Yaml => yaml::first_document(body).ok().map(|document| document.value),
            Media::Protobuf => None,
        };
        note_cleared_owners(&mut *object, &document.unwrap_or_default());
    }
    check_type(object.types_mut(), endpoint)?;
    finish_decoding(&mut *object, findings, validation, context).map_err(|error| unhandled(&error))?;
    context.notes.set_object(&*object);
    endpoint.kind.convert(object, &endpoint.hub).await
}

/// An empty list of `managedFields` clears them and an absent one keeps them, but both decode alike. So an object read
/// from the former gets the one empty entry that means the same.
pub(crate) fn note_cleared_owners(object: &mut dyn Object, document: &Value) {
    if document["metadata"]["managedFields"].as_array().is_some_and(Vec::is_empty) {
        object.meta_mut().managed_fields = vec![ManagedFieldsEntry::default()];
    }
}

/// Checks the type of an object that was just read, fills in its defaults, and judges its unknown fields.
pub(crate) fn finish_decoding(
    object: &mut dyn Object,
    mut findings: Vec<String>,
    validation: FieldValidation,
    context: &Context,
) -> Result<()> {
    check_type(object.types_mut(), context.endpoint())?;
    let pruned = context.notes.defaulting(object, |object| context.endpoint().kind.normalize(object))?;
    findings.extend(pruned.into_iter().map(|path| Finding::Unknown(path).to_string()));
    validation.judge(findings, context)
}

/// A built-in kind's type may be left out. The wrong kind of a custom resource is a fault for its strategy to report.
fn check_type(types: &mut TypeMeta, endpoint: &Endpoint) -> Result<()> {
    let expected = &endpoint.body;
    if endpoint.is_typed() {
        // Clients still send Evictions as `policy/v1beta1`, which has the same fields.
        let is_sibling = expected.api_version != endpoint.api_version
            && split_api_version(&types.api_version).0 == split_api_version(&expected.api_version).0;
        let is_spelt_with_slash = types.api_version.strip_prefix('/') == Some("v1") && expected.api_version == "v1";
        if types.api_version.is_empty() || is_sibling || is_spelt_with_slash {
            types.api_version.clone_from(&expected.api_version);
        }
        if types.kind.is_empty() {
            types.kind.clone_from(&expected.kind);
        }
    }
    let (found, wanted) = (&types.api_version, &expected.api_version);
    let fault = if types.kind.is_empty() {
        "Object 'Kind' is missing in the request body".to_owned()
    } else if found != wanted {
        format!("the API version in the data ({found}) does not match the expected API version ({wanted})")
    } else if types.kind != expected.kind && endpoint.is_typed() {
        format!(
            "{} in version {} cannot be handled as a {}",
            types.kind,
            quote(split_api_version(found).1),
            expected.kind
        )
    } else {
        return Ok(());
    };
    Err(ApiError::bad_request(fault))
}

/// The 422 for a patch, or its result, that cannot be decoded.
pub(crate) fn invalid_patch(document: &Value, cause: &ApiError) -> ApiError {
    let mut errors = FieldErrors::new();
    errors.invalid(FieldPath::root("patch"), document.to_string(), cause);
    ApiError::invalid("", "", "", &errors)
}

//! Choosing a format from `Accept`, and writing values in it.

use http::HeaderMap;
use http::header::{ACCEPT, RETRY_AFTER, USER_AGENT};
use keelson_apimachinery::codec::{json, protobuf};
use keelson_apimachinery::meta::Status;
use keelson_apimachinery::reflect::Struct;
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::yaml;

use crate::handler::{Response, full, header, respond};
use crate::{RequestInfo, Result};

/// The media type of JSON.
pub const JSON: &str = "application/json";
/// The media type of YAML.
pub const YAML: &str = "application/yaml";
/// The media type of Kubernetes' protobuf.
pub const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

/// A way to encode objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Media {
    /// JSON.
    Json,
    /// YAML.
    Yaml,
    /// Protobuf in its envelope.
    Protobuf,
}

impl Media {
    /// All of them, the preferred one first.
    pub const ALL: &[Self] = &[Self::Json, Self::Yaml, Self::Protobuf];

    /// Its media type.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => JSON,
            Self::Yaml => YAML,
            Self::Protobuf => PROTOBUF,
        }
    }

    pub(crate) fn list(offered: &[Self]) -> String {
        offered.iter().map(|media| media.media_type()).collect::<Vec<_>>().join(", ")
    }
}

/// One alternative of an `Accept` header.
#[derive(Debug, Clone, Copy)]
pub struct Clause<'a> {
    /// The media type, which may have wildcards.
    pub media_type: &'a str,
    parameters: &'a str,
}

impl<'a> Clause<'a> {
    /// The alternatives that a request accepts, best first. No header means anything.
    pub fn all(headers: &'a HeaderMap) -> Vec<Self> {
        let accept = Some(header(headers, ACCEPT)).filter(|accept| !accept.is_empty()).unwrap_or("*/*");
        let mut clauses: Vec<_> = accept.split(',').map(Self::parse).collect();
        clauses.sort_by(|a, b| b.quality().total_cmp(&a.quality()).then_with(|| a.wildcards().cmp(&b.wildcards())));
        clauses
    }

    pub(crate) fn parse(text: &'a str) -> Self {
        let (media_type, parameters) = text.split_once(';').unwrap_or((text, ""));
        Self { media_type: media_type.trim(), parameters }
    }

    /// The value of a parameter.
    pub fn parameter(self, name: &str) -> Option<&'a str> {
        let pairs = self.parameters.split(';').filter_map(|pair| pair.split_once('='));
        pairs.filter(|(key, _)| key.trim() == name).map(|(_, value)| value.trim()).next_back()
    }

    /// The group, version and kind to which it wants the answer converted, if any.
    pub fn conversion(self) -> Option<(&'a str, &'a str, &'a str)> {
        let parts = ["g", "v", "as"].map(|name| self.parameter(name));
        parts.iter().any(Option::is_some).then(|| parts.map(Option::unwrap_or_default).into())
    }

    /// Whether it covers this media type.
    pub fn accepts(self, media_type: &str) -> bool {
        match self.media_type.strip_suffix('*') {
            Some("" | "*/") => true,
            Some(prefix) => prefix.ends_with('/') && media_type.starts_with(prefix),
            None => self.media_type == media_type,
        }
    }

    fn quality(self) -> f32 {
        self.parameter("q").map_or(1.0, |quality| quality.parse().unwrap_or(0.0))
    }

    fn wildcards(self) -> usize {
        self.media_type.matches('*').count()
    }
}

/// How an answer is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Format {
    /// The encoding.
    pub media: Media,
    /// Whether JSON is indented.
    pub pretty: bool,
}

impl Format {
    /// The best format that the request accepts, for an answer that cannot be converted to another kind.
    pub(crate) fn negotiate(headers: &HeaderMap, info: &RequestInfo) -> Result<Self> {
        let plain = |clause: Clause<'_>, _| clause.conversion().is_none().then_some(());
        Self::negotiate_with(headers, info, Media::ALL, plain).map(|(format, ())| format)
    }

    /// The best format among `offered` for which `allows` gives something, together with that.
    pub(crate) fn negotiate_with<T>(
        headers: &HeaderMap,
        info: &RequestInfo,
        offered: &[Media],
        allows: impl Fn(Clause<'_>, Media) -> Option<T>,
    ) -> Result<(Self, T)> {
        let chosen = Clause::all(headers).into_iter().find_map(|clause| {
            let mut covered = offered.iter().filter(|media| clause.accepts(media.media_type()));
            let (media, extra) = covered.find_map(|&media| Some((media, allows(clause, media)?)))?;
            let pretty = media == Media::Json && (clause.parameter("pretty") == Some("1") || is_human(headers, info));
            Some((Self { media, pretty }, extra))
        });
        chosen.ok_or_else(|| {
            not_acceptable(format_args!("only the following media types are accepted: {}", Media::list(offered)))
        })
    }

    /// `value` in this format. Protobuf names it by the `apiVersion` and `kind` of its Rust type.
    pub fn encode(self, value: &dyn Struct) -> Vec<u8> {
        match self.media {
            Media::Protobuf => protobuf::to_vec(value.info().api_version, value.info().kind, value),
            Media::Yaml => yaml::to_string(&json::to_value(value)).into_bytes(),
            Media::Json => self.restyle(json::to_vec(value)),
        }
    }

    /// A response that holds `value`.
    pub fn respond(self, code: u16, value: &dyn Struct) -> Response {
        respond(code, self.media.media_type(), full(self.encode(value)))
    }

    /// Turns our own compact JSON into this format, unless that is protobuf.
    pub(crate) fn restyle(self, mut compact: Vec<u8>) -> Vec<u8> {
        match self.media {
            Media::Yaml => yaml::to_string(&unbounded_value(&compact)).into_bytes(),
            _ if self.pretty => json::indent(&compact),
            _ => {
                compact.push(b'\n');
                compact
            }
        }
    }

    /// The response for a `Status`, in JSON if the request accepts nothing that we write.
    pub(crate) fn respond_with_status(format: Option<Self>, status: &Status) -> Response {
        let format = format.unwrap_or(Self { media: Media::Json, pretty: true });
        let mut response = format.respond(u16::try_from(status.code).unwrap_or(500), status);
        if let Some(details) = status.details.as_ref().filter(|details| details.retry_after_seconds > 0) {
            response.headers_mut().insert(RETRY_AFTER, details.retry_after_seconds.into());
        }
        response
    }
}

/// A list nests two levels deeper than the objects in it may, so the limit for input does not apply.
fn unbounded_value(compact: &[u8]) -> serde_json::Value {
    let mut source = serde_json::Deserializer::from_slice(compact);
    source.disable_recursion_limit();
    serde::Deserialize::deserialize(&mut source).unwrap_or_default()
}

pub(crate) fn not_acceptable(message: impl std::fmt::Display) -> ApiError {
    ApiError::new(406, "NotAcceptable", message)
}

fn is_human(headers: &HeaderMap, info: &RequestInfo) -> bool {
    match info.parameter("pretty").filter(|pretty| !pretty.is_empty()) {
        Some(pretty) => matches!(pretty, "1" | "t" | "T" | "true" | "True" | "TRUE"),
        None => ["curl", "Wget", "Mozilla"].iter().any(|agent| header(headers, USER_AGENT).starts_with(agent)),
    }
}

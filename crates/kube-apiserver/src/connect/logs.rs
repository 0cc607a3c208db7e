//! `pods/log`.

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use http::StatusCode;
use http_body_util::BodyExt;
use keelson_api::core::v1::Pod;
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::{GroupResource, Time};
use keelson_apimachinery::reflect::{Described, Reflect};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::handler::{Body, Request, Response, attached, full, respond, streamed};
use keelson_apiserver::registry::{Connect, Resource, Stream};
use keelson_apiserver::upgrade::{Handshake, Message};
use keelson_apiserver::{Context, RequestInfo, Result};

use super::explanation;
use super::kubelet::{Kubelets, Query, container_of};
use super::options::is_set;

const BINARY: &str = "binary.k8s.io";
const BASE64: &str = "base64.binary.k8s.io";

pub(super) fn resource(kubelets: &Arc<Kubelets>) -> Resource {
    let stream = Stream { kind: "Pod", options: LogOptions::TYPE.struct_info(), methods: &["GET"], has_subpath: false };
    Resource::connect("v1", "pods/log", stream, Logs(Arc::clone(kubelets)))
}

#[derive(Default, Reflect)]
struct LogOptions {
    #[reflect(name = "container")]
    container: String,
    #[reflect(name = "follow")]
    follow: bool,
    #[reflect(name = "previous")]
    previous: bool,
    #[reflect(name = "sinceSeconds")]
    since_seconds: Option<i64>,
    #[reflect(name = "sinceTime")]
    since_time: Option<Time>,
    #[reflect(name = "timestamps")]
    timestamps: bool,
    #[reflect(name = "tailLines")]
    tail_lines: Option<i64>,
    #[reflect(name = "limitBytes")]
    limit_bytes: Option<i64>,
    #[reflect(name = "insecureSkipTLSVerifyBackend")]
    insecure_skip_tls_verify_backend: bool,
    #[reflect(name = "stream")]
    stream: Option<String>,
}

impl LogOptions {
    fn read(info: &RequestInfo) -> Result<Self> {
        let time = |text: &str| if matches!(text, "" | "null") { Ok(Time::default()) } else { text.parse() };
        Ok(Self {
            container: info.parameter("container").unwrap_or_default().into(),
            follow: is_set(info, "follow"),
            previous: is_set(info, "previous"),
            since_seconds: info.integer("sinceSeconds")?,
            since_time: info.parameter("sinceTime").map(time).transpose().map_err(ApiError::bad_request)?,
            timestamps: is_set(info, "timestamps"),
            tail_lines: info.integer("tailLines")?,
            limit_bytes: info.integer("limitBytes")?,
            insecure_skip_tls_verify_backend: is_set(info, "insecureSkipTLSVerifyBackend"),
            stream: info.parameter("stream").map(Into::into),
        })
    }

    fn validate(&self) -> Result<(), FieldErrors> {
        let mut errors = FieldErrors::new();
        errors.non_negative(FieldPath::root("tailLines"), self.tail_lines.unwrap_or(0));
        if let Some(limit @ ..=0) = self.limit_bytes {
            errors.invalid(FieldPath::root("limitBytes"), limit, "must be greater than 0");
        }
        match (self.since_seconds, self.since_time) {
            (Some(_), Some(_)) => {
                errors.forbidden(FieldPath::root(""), "at most one of `sinceTime` or `sinceSeconds` may be specified");
            }
            (Some(since @ ..=0), _) => errors.invalid(FieldPath::root("sinceSeconds"), since, "must be greater than 0"),
            _ => {}
        }
        // Choosing a stream is an alpha feature.
        if self.stream.is_some() {
            errors.forbidden(FieldPath::root("stream"), "may not be specified");
        }
        errors.into_result()
    }

    fn for_kubelet(&self) -> Query {
        let switch = |is_on: bool| is_on.then(|| "true".to_owned());
        let parameters = [
            ("follow", switch(self.follow)),
            ("limitBytes", self.limit_bytes.map(|limit| limit.to_string())),
            ("previous", switch(self.previous)),
            ("sinceSeconds", self.since_seconds.map(|seconds| seconds.to_string())),
            ("sinceTime", self.since_time.map(|time| time.to_string())),
            ("tailLines", self.tail_lines.map(|lines| lines.to_string())),
            ("timestamps", switch(self.timestamps)),
        ];
        parameters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

struct Logs(Arc<Kubelets>);

#[async_trait]
impl Connect for Logs {
    async fn connect(&self, mut request: Request, context: &Context) -> Result<Response> {
        let options = LogOptions::read(attached::<RequestInfo>(request.extensions())?)?;
        options.validate().map_err(|errors| ApiError::invalid("", "PodLogOptions", context.name(), &errors))?;
        let pod = context.client().api::<Pod>().get(context.namespace(), context.name()).await?;
        let container = container_of(&pod, &options.container)?;
        if pod.spec.node_name.is_empty() {
            let mut nothing_yet = Response::new(full(""));
            *nothing_yet.status_mut() = StatusCode::NO_CONTENT;
            return Ok(nothing_yet);
        }
        let url = self.0.url("containerLogs", (&pod, container), options.for_kubelet(), context).await?;
        let client = self.0.client(|tls| tls.insecure |= options.insecure_skip_tls_verify_backend)?;
        let failure = |cause| ApiError::unclassified(format_args!("Get \"{url}\": {cause}"));
        let ask = http::Request::get(&url).body(full("")).map_err(ApiError::internal)?;
        let answer = client.send(ask).await.map_err(failure)?;
        let log = match answer.status().as_u16() {
            200..=206 => answer.into_body(),
            300..400 => return Err(failure("redirects forbidden".into())),
            code => return Err(refusal(code, &explanation(answer).await?, context.name())),
        };
        match Handshake::offers(request.headers()) {
            Some(offers) => over_websocket(Handshake::take(&mut request)?, &offers, log, context),
            None => {
                let chunks = log.into_data_stream().take_until(context.environment().stopping());
                Ok(respond(200, "text/plain", streamed(chunks)))
            }
        }
    }
}

fn over_websocket(handshake: Handshake, offers: &[String], log: Body, context: &Context) -> Result<Response> {
    let protocol = match offers.iter().find(|offer| [BINARY, BASE64].contains(&offer.as_str())) {
        None if !offers.is_empty() => {
            return Err(ApiError::bad_request(format_args!("a log's subprotocol must be {BINARY} or {BASE64}")));
        }
        found => found.map_or("", String::as_str),
    };
    let is_text = protocol == BASE64;
    // An empty message tells the client that the log is open.
    let chunks = futures::stream::iter([Ok(Bytes::new())]).chain(log.into_data_stream());
    let messages = chunks
        .map_ok(move |chunk| if is_text { Message::text(BASE64_STANDARD.encode(chunk)) } else { chunk.into() })
        .scan((), |(), message| std::future::ready(message.ok()));
    handshake.send_all(protocol, context.environment(), messages)
}

/// A kubelet's refusal, in the words that upstream's clients show.
fn refusal(code: u16, explanation: &str, pod: &str) -> ApiError {
    let (reason, message) = match code {
        400 => return ApiError::bad_request(explanation),
        500 => return ApiError::internal(explanation),
        401 => ("Unauthorized", "the server has asked for the client to provide credentials".into()),
        403 => ("Forbidden", explanation.into()),
        404 => ("NotFound", "the server could not find the requested resource".into()),
        405 => ("MethodNotAllowed", "the server does not allow this method on the requested resource".into()),
        429 => ("TooManyRequests", "the server has received too many requests".into()),
        503 => ("ServiceUnavailable", "the server is currently unable to handle the request".into()),
        _ => ("", format!("the server responded with the status code {code}: {}", quote(explanation))),
    };
    let error = ApiError::new(code, reason, format_args!("{message} ( pods/log {pod})"));
    error.about(&GroupResource::new("", "pods/log"), pod)
}

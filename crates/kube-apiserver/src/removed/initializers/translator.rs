//! The side of initializers that admission cannot do: the field in requests and answers, the hiding, and the waiting.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http_body_util::BodyExt;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::{DeleteOptions, Object, Preconditions, Status, TypeMeta};
use keelson_apimachinery::selector::FieldSelector;
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::yaml;
use keelson_apiserver::client::{Api, Client, Event};
use keelson_apiserver::handler::{Handler, Request, Response, attached, full, header, read_body, respond};
use keelson_apiserver::negotiation::JSON;
use keelson_apiserver::registry::Endpoint;
use keelson_apiserver::{Interceptor, Notes, RequestInfo, Result};
use serde_json::Value;

use super::admission::Written;
use super::state::{self, Edit, FIELD, Initializers, KEY};

pub(in crate::removed) struct Translator(pub(in crate::removed) Client);

#[async_trait]
impl Interceptor for Translator {
    async fn intercept(&self, endpoint: &Arc<Endpoint>, mut request: Request, verbs: &dyn Handler) -> Result<Response> {
        if endpoint.stream().is_some() || !endpoint.verbs.contains(&"patch") {
            return verbs.handle(request).await;
        }
        let info = Arc::clone(attached::<RequestInfo>(request.extensions())?);
        let notes = Arc::clone(attached::<Notes>(request.extensions())?);
        let includes = info.flag("includeUninitialized") == Some(true);
        match &*info.verb {
            "list" | "watch" if !includes => {
                request.extensions_mut().insert(Arc::new(only_initialized(&info)));
                return verbs.handle(request).await;
            }
            // Each piece of a watch is a number of whole events.
            "watch" => {
                let response = verbs.handle(request).await?;
                let is_json = is_json(&response);
                let reveal = move |piece| if is_json { revealed(piece, true) } else { piece };
                return Ok(response.map(|body| body.map_frame(move |frame| frame.map_data(reveal)).boxed_unsync()));
            }
            "create" | "update" | "patch" => {
                let (parts, body) = request.into_parts();
                let (edit, body) = take_edit(header(&parts.headers, CONTENT_TYPE), read_body(body).await?);
                notes.attach(Arc::new(edit));
                request = Request::from_parts(parts, full(body));
            }
            _ => {}
        }
        let mut response = verbs.handle(request).await?;
        if let Some(Written { name, uid, state: Some(state) }) =
            notes.attached().filter(|_| info.subresource.is_empty())
        {
            let namespace = if endpoint.namespaced { &*info.namespace } else { "" };
            let object = Unfinished { api: self.0.dynamic(Arc::clone(endpoint)), namespace, name, uid };
            if state.result.is_some() {
                object.discard().await?;
            }
            match (&*info.verb, state.result) {
                ("create", _) if includes => *response.status_mut() = http::StatusCode::ACCEPTED,
                ("create", Some(result)) => return Err(failure(*result)),
                ("create", None) => return Ok(respond(201, JSON, full(json::to_vec(&*object.finished().await?)))),
                _ => {}
            }
        }
        if !is_json(&response) {
            return Ok(response);
        }
        let (parts, body) = response.into_parts();
        let body = body.collect().await.map_err(ApiError::internal)?.to_bytes();
        Ok(Response::from_parts(parts, full(revealed(body, false))))
    }
}

fn only_initialized(info: &RequestInfo) -> RequestInfo {
    let (mut narrowed, asked) = (info.clone(), info.parameter("labelSelector").unwrap_or_default().trim());
    narrowed
        .set_parameter("labelSelector", if asked.is_empty() { format!("!{KEY}") } else { format!("!{KEY},{asked}") });
    narrowed
}

fn is_json(response: &Response) -> bool {
    header(response.headers(), CONTENT_TYPE).starts_with(JSON)
}

fn mentions(bytes: &[u8], word: &str) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| text.contains(word))
}

/// JSON with the field in the place of its stored form. It is one document or, if `by_line`, one on each line.
fn revealed(text: Bytes, by_line: bool) -> Bytes {
    if !mentions(&text, KEY) {
        return text;
    }
    let reveal = |document: &[u8]| {
        let Ok(mut document) = json::from_slice::<Value>(document) else { return document.to_vec() };
        state::reveal(&mut document);
        format!("{document}\n").into_bytes()
    };
    text.split_inclusive(|byte| by_line && *byte == b'\n').flat_map(reveal).collect()
}

/// What a body says about the field, and the body without it. One that cannot be read is left for the verb to refuse.
fn take_edit(content_type: &str, body: Bytes) -> (Edit, Bytes) {
    let is = |word| content_type.contains(word);
    // A whole object that lacks the field clears it, but protobuf has no room for it.
    let unsaid = if is("patch") || is("protobuf") { Edit::Keep } else { Edit::Replace(Value::Null) };
    let document = match mentions(&body, FIELD) {
        true if is("yaml") => yaml::first_document(&body).ok().map(|document| document.value),
        true => json::from_slice(&body).ok(),
        false => None,
    };
    let Some(mut document) = document else { return (unsaid, body) };
    let edit = match &mut document {
        Value::Array(operations) => take_operations(operations),
        object => object.get_mut("metadata").and_then(|it| it.as_object_mut()?.remove(FIELD)).map(|value| match () {
            () if is("strategic-merge-patch") => Edit::Strategic(value),
            () if is("merge-patch") => Edit::Merge(value),
            () => Edit::Replace(value),
        }),
    };
    edit.map_or((unsaid, body), |edit| (edit, document.to_string().into()))
}

fn take_operations(operations: &mut Vec<Value>) -> Option<Edit> {
    let within = |path: &Value| {
        let rest = path.as_str()?.strip_prefix("/metadata")?;
        (rest.split('/').nth(1) == Some(FIELD)).then(|| Value::from(rest))
    };
    let mut taken: Vec<_> = operations.extract_if(.., |operation| within(&operation["path"]).is_some()).collect();
    for operation in &mut taken {
        for pointer in ["path", "from"] {
            within(&operation[pointer]).into_iter().for_each(|inner| operation[pointer] = inner);
        }
    }
    (!taken.is_empty()).then(|| Edit::Json(taken.into()))
}

fn failure(result: Status) -> ApiError {
    let code = if (400..600).contains(&result.code) { result.code } else { 500 };
    Status { types: TypeMeta::new("v1", "Status"), code, ..result }.into()
}

/// A stored object that has initializers.
struct Unfinished<'a> {
    api: Api<Box<dyn Object>>,
    namespace: &'a str,
    name: String,
    uid: String,
}

impl Unfinished<'_> {
    async fn discard(&self) -> Result<()> {
        let preconditions = Some(Preconditions { uid: Some(self.uid.clone()), resource_version: None }.into());
        let propagation_policy = Some("Background".into());
        let options = DeleteOptions { preconditions, propagation_policy, ..DeleteOptions::default() };
        match self.api.delete(self.namespace, &self.name, options).await {
            Err(error) if !error.is_not_found() && !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }

    /// The object when its initializers are done. The request's deadline bounds the wait.
    async fn finished(&self) -> Result<Box<dyn Object>> {
        let only_it = self.api.clone().with_fields(FieldSelector::equals("metadata.name", &self.name));
        let (mut watch, mut is_seen) = (only_it.watch(self.namespace).await?, false);
        while let Some(event) = watch.next().await {
            match event? {
                Event::Present(object) if object.meta().uid == self.uid => match Initializers::of(object.meta()) {
                    None => return Ok(object),
                    Some(Initializers { result: Some(result), .. }) => return Err(failure(*result)),
                    Some(_) => is_seen = true,
                },
                Event::Listed if is_seen => {}
                _ => return Err(ApiError::internal("object deleted while waiting for creation")),
            }
        }
        Err(ApiError::timeout(format_args!("the wait for the initialization of {} has ended", self.name), 0))
    }
}

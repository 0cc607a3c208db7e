//! One request's event, which grows from stage to stage.

use std::net::IpAddr;
use std::sync::Arc;

use http::header::USER_AGENT;
use http::request::Parts;
use keelson_apimachinery::meta::{MicroTime, Status};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::policy::Verdict;
use super::{Auditor, Level};
use crate::authentication::User;
use crate::handler::header;
use crate::serving::Peer;
use crate::{Notes, RequestInfo};

const MAX_USER_AGENT_BYTES: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Stage {
    RequestReceived,
    /// Only for long-running requests, and those that are not authenticated.
    ResponseStarted,
    ResponseComplete,
    Panic,
}

pub(crate) struct Event {
    verdict: Verdict,
    fields: Value,
    notes: Arc<Notes>,
}

fn now() -> String {
    MicroTime::from(jiff::Timestamp::now()).to_string()
}

/// `fields` without those that are empty, as Go leaves them out.
fn compact(mut fields: Value) -> Value {
    if let Value::Object(fields) = &mut fields {
        fields.retain(|_, value| *value != "" && *value != json!([]) && *value != json!({}));
    }
    fields
}

fn user_info(user: &User) -> Value {
    compact(json!({"username": user.name, "uid": user.uid, "groups": user.groups, "extra": user.extra}))
}

/// The addresses that proxies claim, and last the one that cannot be forged.
fn source_addresses(request: &Parts) -> Vec<IpAddr> {
    let claimed = header(&request.headers, "x-forwarded-for").split(',').chain([header(&request.headers, "x-real-ip")]);
    let peer = request.extensions.get::<Arc<Peer>>().map(|peer| peer.address.ip());
    let mut addresses: Vec<_> = claimed.filter_map(|address| address.trim().parse().ok()).chain(peer).collect();
    addresses.dedup();
    addresses
}

impl Event {
    /// The event of a request, if the policy wants one.
    pub(crate) fn begin(auditor: &Auditor, request: &Parts, info: &RequestInfo, user: &User) -> Option<Self> {
        let verdict = auditor.policy.judge(user, info)?;
        let notes: &Arc<Notes> = request.extensions.get()?;
        notes.begin_audit();
        let agent = header(&request.headers, USER_AGENT);
        let mut fields = compact(json!({
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": verdict.level,
            "auditID": notes.id(),
            "requestURI": request.uri.path_and_query().map_or("", |target| target.as_str()),
            "verb": info.verb,
            "sourceIPs": source_addresses(request),
            "userAgent": agent.get(..MAX_USER_AGENT_BYTES).unwrap_or(agent),
            "requestReceivedTimestamp": now(),
        }));
        fields["user"] = user_info(user);
        if info.is_resource() {
            fields["objectRef"] = compact(json!({
                "resource": info.resource, "namespace": info.namespace, "name": info.name,
                "apiGroup": info.group, "apiVersion": info.version, "subresource": info.subresource,
            }));
        }
        Some(Self { verdict, fields, notes: Arc::clone(notes) })
    }

    pub(crate) fn level(&self) -> Level {
        self.verdict.level
    }

    /// Records the request's body as far as the level allows. A create is known by name only from here.
    pub(crate) fn set_request(&mut self, object: Value) {
        for field in ["name", "uid", "resourceVersion"] {
            if let (Some(reference), Some(value)) =
                (self.fields.get_mut("objectRef"), object["metadata"][field].as_str())
                && reference.get(field).is_none()
            {
                reference[field] = value.into();
            }
        }
        if self.level() >= Level::Request {
            self.set_object("requestObject", object);
        }
    }

    pub(crate) fn set_response(&mut self, object: Value) {
        self.set_object("responseObject", object);
    }

    pub(crate) fn set_code(&mut self, code: u16) {
        self.fields["responseStatus"] = json!({"metadata": {}, "code": code});
    }

    pub(crate) fn set_failure(&mut self, status: &Status) {
        self.fields["responseStatus"] = json!(Status { types: Default::default(), ..status.clone() });
        if self.level() == Level::RequestResponse {
            self.set_response(json!(status));
        }
    }

    fn set_object(&mut self, field: &str, mut object: Value) {
        fn drop_managed_fields(object: &mut Value) {
            object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("managedFields"));
        }
        if self.verdict.omits_managed_fields {
            drop_managed_fields(&mut object);
            object.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().for_each(drop_managed_fields);
        }
        self.fields[field] = object;
    }

    /// Its JSON at a stage, unless the policy omits that.
    pub(super) fn at(&self, stage: Stage) -> Option<String> {
        #[derive(Serialize)]
        struct Staged<'a> {
            #[serde(flatten)]
            known: &'a Value,
            #[serde(flatten)]
            latest: Value,
        }
        if self.verdict.omitted_stages.contains(&stage) {
            return None;
        }
        let mut annotations = self.notes.annotations();
        if self.verdict.level < Level::Request {
            // A webhook's patch shows parts of the object, which may be a Secret.
            annotations.retain(|key, _| !key.starts_with("patch.webhook.admission.k8s.io/"));
        }
        let impersonated = self.notes.impersonated().map_or(json!({}), |user| user_info(user));
        let latest = json!({"stage": stage, "stageTimestamp": now(), "impersonatedUser": impersonated, "annotations": annotations});
        serde_json::to_string(&Staged { known: &self.fields, latest: compact(latest) }).ok()
    }
}

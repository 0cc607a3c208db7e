//! One request's event, which grows from stage to stage.

use std::net::IpAddr;
use std::sync::Arc;

use http::header::USER_AGENT;
use http::request::Parts;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::{MicroTime, Status};
use keelson_apimachinery::status::ApiError;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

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
    let claimed =
        |name| header(&request.headers, name).split(',').filter_map(|text| text.trim().parse::<IpAddr>().ok());
    let mut addresses: Vec<_> = claimed("x-forwarded-for").collect();
    addresses.extend(claimed("x-real-ip").next().filter(|real| !addresses.contains(real)));
    let peer = request.extensions.get::<Arc<Peer>>().map(|peer| peer.address.ip().to_canonical());
    addresses.extend(peer.filter(|peer| addresses.last() != Some(peer)));
    addresses
}

fn user_agent(request: &Parts) -> String {
    let agent = request.headers.get(USER_AGENT).map_or(&[][..], |agent| agent.as_bytes());
    let (kept, rest) = agent.split_at(agent.len().min(MAX_USER_AGENT_BYTES));
    String::from_utf8_lossy(kept).into_owned() + if rest.is_empty() { "" } else { "...TRUNCATED" }
}

impl Event {
    /// The event of a request, if the policy wants one.
    pub(crate) fn begin(auditor: &Auditor, request: &Parts, info: &RequestInfo, user: &User) -> Option<Self> {
        let verdict = auditor.policy.judge(user, info);
        let level = verdict.as_ref().map_or(Level::None, |verdict| verdict.level);
        auditor.metrics.levels.with_label_values(&[&format!("{level:?}")]).inc();
        let (verdict, notes) = (verdict?, request.extensions.get::<Arc<Notes>>()?);
        notes.begin_audit(level);
        let mut fields = compact(json!({
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": verdict.level,
            "auditID": notes.id(),
            "requestURI": request.uri.path_and_query().map_or("", |target| target.as_str()),
            "verb": info.verb,
            "sourceIPs": source_addresses(request),
            "userAgent": user_agent(request),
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

    /// Takes in what the handler has noted of the request's body. A create is known by name only from here.
    pub(crate) fn add_request(&mut self) {
        let body = self.notes.take_body();
        if let Some(Value::Object(reference)) = self.fields.get_mut("objectRef") {
            for (field, value) in body.identity {
                reference.entry(field).or_insert(value.into());
            }
        }
        body.object.into_iter().for_each(|object| self.set_object("requestObject", object));
    }

    pub(crate) fn set_response(&mut self, object: Value) {
        self.set_object("responseObject", object);
    }

    pub(crate) fn set_code(&mut self, code: u16) {
        self.fields["responseStatus"] = json!({"metadata": {}, "code": code});
    }

    pub(crate) fn set_status(&mut self, code: u16, status: &Status) {
        let shown = Status { types: Default::default(), code: code.into(), ..status.clone() };
        self.fields["responseStatus"] = json!(shown);
    }

    pub(crate) fn set_failure(&mut self, error: &ApiError) {
        self.set_status(error.code(), error.status());
        if self.level() == Level::RequestResponse {
            self.set_response(json!(error.status()));
        }
    }

    fn set_object(&mut self, field: &str, mut object: Value) {
        fn drop_managed_fields(object: &mut Value) {
            object.get_mut("metadata").and_then(Value::as_object_mut).map(|metadata| metadata.remove("managedFields"));
        }
        if self.verdict.omits_managed_fields {
            drop_managed_fields(&mut object);
            object.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten().for_each(drop_managed_fields);
            let rows = object.get_mut("rows").and_then(Value::as_array_mut).into_iter().flatten();
            rows.filter_map(|row| row.get_mut("object")).for_each(drop_managed_fields);
        }
        self.fields[field] = object;
    }

    /// What it is at a stage, unless the policy omits that.
    pub(super) fn at(&self, stage: Stage) -> Option<Staged<'_>> {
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
        Some(Staged { known: &self.fields, latest: compact(latest) })
    }
}

/// An event at one stage.
#[derive(Serialize)]
pub(super) struct Staged<'a> {
    #[serde(flatten)]
    known: &'a Value,
    #[serde(flatten)]
    latest: Value,
}

impl Staged<'_> {
    pub(super) fn to_json(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    /// Without the bodies, and marked so.
    pub(super) fn to_truncated_json(&self) -> Option<String> {
        let kept = self.known.as_object()?.iter().filter(|(field, _)| !field.ends_with("Object"));
        let known = &kept.map(|(field, value)| (field.clone(), value.clone())).collect::<Map<_, _>>().into();
        let mut latest = self.latest.clone();
        latest["annotations"]["audit.k8s.io/truncated"] = "true".into();
        Staged { known, latest }.to_json()
    }

    /// In the format from before events were JSON.
    pub(super) fn to_legacy_line(&self) -> String {
        let (known, acted_as) = (self.known, &self.latest["impersonatedUser"]);
        let text = |value: &Value, absent: &str| value.as_str().unwrap_or(absent).to_owned();
        let groups = |user: &Value, absent: &str| match user["groups"].as_array() {
            Some(groups) => Vec::from_iter(groups.iter().map(|group| quote(&text(group, "")).to_string())).join(","),
            None => absent.to_owned(),
        };
        let fields = [
            ("id", text(&known["auditID"], "")),
            ("stage", text(&self.latest["stage"], "")),
            ("ip", text(&known["sourceIPs"][0], "<unknown>")),
            ("method", text(&known["verb"], "")),
            ("user", text(&known["user"]["username"], "<none>")),
            ("groups", groups(&known["user"], "<none>")),
            ("as", text(&acted_as["username"], "<self>")),
            ("asgroups", groups(acted_as, "<lookup>")),
            ("user-agent", text(&known["userAgent"], "")),
            ("namespace", text(&known["objectRef"]["namespace"], "<none>")),
            ("uri", text(&known["requestURI"], "")),
            ("response", known["responseStatus"]["code"].as_u64().map_or("<deferred>".into(), |code| code.to_string())),
        ];
        let fields = fields.map(|(name, value)| format!("{name}={}", quote(&value))).join(" ");
        format!("{} AUDIT: {fields}", text(&known["requestReceivedTimestamp"], ""))
    }
}

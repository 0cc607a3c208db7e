//! What goes out beside an answer: to the client, or into the audit trail.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::{Object, ObjectMeta};
use keelson_apimachinery::reflect::Reflect;
use parking_lot::Mutex;
use serde_json::Value;

use crate::audit::Level;
use crate::authentication::User;

/// Upstream's bound on all the warnings of one response, in characters.
const MAX_WARNING_CHARACTERS: usize = 4096;
/// What is kept of each warning once they pass that bound.
const SHORT_WARNING_CHARACTERS: usize = 256;
const MAX_WARNINGS: usize = 512;
const MAX_ID_BYTES: usize = 256;

/// The warnings and audit annotations of one request.
#[derive(Debug, Default)]
pub struct Notes {
    id: String,
    audit_level: OnceLock<Level>,
    body: Mutex<RequestBody>,
    /// How long the request has waited for others, and when it last did.
    waited: Mutex<(Duration, Option<Instant>)>,
    has_default_labels: AtomicBool,
    impersonated: OnceLock<Arc<User>>,
    flow_uids: OnceLock<[http::HeaderValue; 2]>,
    warnings: Mutex<Vec<String>>,
    annotations: Mutex<BTreeMap<String, String>>,
    attachments: Mutex<http::Extensions>,
}

/// As much of a request's body as is audited.
#[derive(Debug, Default)]
pub(crate) struct RequestBody {
    /// The fields of an `objectRef` that it has.
    pub(crate) identity: Vec<(&'static str, String)>,
    pub(crate) object: Option<Value>,
}

impl Notes {
    /// For a request with this `Audit-ID` header. Without one, it gets a random id.
    pub(crate) fn new(id: &str) -> Self {
        let random = || uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string();
        Self { id: if (1..=MAX_ID_BYTES).contains(&id.len()) { id.into() } else { random() }, ..Self::default() }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    pub(crate) fn begin_audit(&self, level: Level) {
        self.audit_level.get_or_init(|| level);
    }

    /// Whether anything will read the annotations.
    pub(crate) fn is_audited(&self) -> bool {
        self.audit_level.get().is_some()
    }

    /// Notes the object in the request's body.
    pub(crate) fn set_object(&self, object: &dyn Object) {
        if self.is_audited() {
            let ObjectMeta { name, namespace, uid, resource_version, .. } = object.meta();
            let all = [("name", name), ("namespace", namespace), ("uid", uid), ("resourceVersion", resource_version)];
            let given = all.into_iter().filter(|(_, value)| !value.is_empty());
            self.body.lock().identity = given.map(|(field, value)| (field, value.clone())).collect();
            self.set_body(object);
        }
    }

    /// Notes the request's body, such as a patch or the options of a delete.
    pub(crate) fn set_body(&self, body: &dyn Reflect) {
        if self.audit_level.get() >= Some(&Level::Request) {
            self.body.lock().object = Some(json::to_value(body));
        }
    }

    pub(crate) fn take_body(&self) -> RequestBody {
        std::mem::take(&mut self.body.lock())
    }

    /// Notes a wait for a webhook or for a seat that ends now. Waits that overlap count once.
    pub(crate) fn add_wait(&self, began: Instant) {
        let (now, (total, last)) = (Instant::now(), &mut *self.waited.lock());
        *total += now - last.replace(now).map_or(began, |last| last.max(began));
    }

    pub(crate) fn waited(&self) -> Duration {
        self.waited.lock().0
    }

    /// Runs `fill_in`, which gives the request's object its defaults, and notes whether labels were among them.
    pub(crate) fn defaulting<T>(&self, object: &mut dyn Object, fill_in: impl FnOnce(&mut dyn Object) -> T) -> T {
        let had_none = object.meta().labels.is_empty();
        let outcome = fill_in(object);
        self.has_default_labels.store(had_none && !object.meta().labels.is_empty(), Ordering::Relaxed);
        outcome
    }

    /// Whether the request's object came without labels, and got them from its kind's defaults.
    pub fn has_default_labels(&self) -> bool {
        self.has_default_labels.load(Ordering::Relaxed)
    }

    pub(crate) fn set_impersonated(&self, user: &Arc<User>) {
        self.impersonated.get_or_init(|| Arc::clone(user));
    }

    pub(crate) fn impersonated(&self) -> Option<&Arc<User>> {
        self.impersonated.get()
    }

    /// Names the request's FlowSchema and priority level in its answer.
    pub(crate) fn set_flow_uids(&self, uids: [http::HeaderValue; 2]) {
        self.flow_uids.get_or_init(|| uids);
    }

    pub(crate) fn flow_uids(&self) -> Option<&[http::HeaderValue; 2]> {
        self.flow_uids.get()
    }

    /// Sends the client a `Warning`, unless it gets that one already.
    pub fn warn(&self, warning: impl Into<String>) {
        let (warning, mut warnings) = (warning.into(), self.warnings.lock());
        if !warning.is_empty() && warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Adds an annotation to the request's audit event. The first value of a key stays.
    pub fn annotate(&self, key: impl Into<String>, value: impl Into<String>) {
        self.annotations.lock().entry(key.into()).or_insert_with(|| value.into());
    }

    /// Leaves a value for a later step of this request, in the place of any other of its type.
    pub fn attach<T: Clone + Send + Sync + 'static>(&self, value: T) {
        self.attachments.lock().insert(value);
    }

    /// What an earlier step has attached.
    pub fn attached<T: Clone + Send + Sync + 'static>(&self) -> Option<T> {
        self.attachments.lock().get().cloned()
    }

    /// The audit annotations so far.
    pub fn annotations(&self) -> BTreeMap<String, String> {
        self.annotations.lock().clone()
    }

    /// Takes the warnings, cut to what a response may carry.
    pub(crate) fn take_warnings(&self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut *self.warnings.lock());
        if warnings.iter().map(|warning| warning.chars().count()).sum::<usize>() > MAX_WARNING_CHARACTERS {
            let mut written = 0;
            warnings.retain_mut(|warning| {
                let fits = written < MAX_WARNING_CHARACTERS;
                *warning = warning.chars().take(SHORT_WARNING_CHARACTERS).collect();
                written += warning.chars().count();
                fits
            });
        }
        warnings
    }
}

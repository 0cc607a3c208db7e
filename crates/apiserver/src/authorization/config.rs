//! The file of `--authorization-config`.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keelson_apimachinery::names;
use keelson_cel::{Environment, Program, Type};
use serde::Deserialize;

use super::chain::Chain;
use super::options::{Modes, WEBHOOK};
use super::webhook::AccessWebhook;
use super::{Authorizer, Verdict};
use crate::authentication::compile_expression;
use crate::client::Client;
use crate::options::{flags, versioned};
use crate::outgoing::{ReviewVersion, Reviewer, Webhook};
use crate::ttl_cache::TtlCache;

const MAX_CONDITIONS: usize = 64;
pub(super) const MAX_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Configuration {
    authorizers: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "type")]
    mode: String,
    name: String,
    webhook: Option<WebhookSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WebhookSettings {
    #[serde(rename = "authorizedTTL")]
    authorized_ttl: Option<Period>,
    #[serde(rename = "unauthorizedTTL")]
    unauthorized_ttl: Option<Period>,
    cache_authorized_requests: Option<bool>,
    cache_unauthorized_requests: Option<bool>,
    timeout: Period,
    subject_access_review_version: ReviewVersion,
    match_condition_subject_access_review_version: Option<String>,
    failure_policy: FailurePolicy,
    connection_info: Connection,
    #[serde(default)]
    match_conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Period(Duration);

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        flags::duration(&text).map(Self)
    }
}

#[derive(Deserialize)]
enum FailurePolicy {
    NoOpinion,
    Deny,
}

#[derive(Deserialize)]
#[serde(tag = "type", deny_unknown_fields, rename_all_fields = "camelCase")]
enum Connection {
    KubeConfigFile { kube_config_file: PathBuf },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    expression: String,
}

pub(super) fn parse(text: &str, old: Option<&Chain>, modes: &Modes, client: &Client) -> Result<Chain, String> {
    let Configuration { authorizers: entries } = versioned(text, "AuthorizationConfiguration")?;
    let (root, mut errors) = (FieldPath::root("authorizers"), FieldErrors::new());
    if entries.is_empty() {
        errors.required(root, "at least one authorization mode must be defined");
    }
    let (mut seen_names, mut seen_modes, mut authorizers) = (HashSet::new(), HashSet::new(), Vec::new());
    for (index, Entry { mode, name, webhook }) in entries.iter().enumerate() {
        let path = root.index(index);
        errors.check(path.child("name"), name, names::dns1123_subdomain(name));
        if !seen_names.insert(name) {
            errors.duplicate(path.child("name"), name);
        }
        if mode != WEBHOOK && !seen_modes.insert(mode) {
            errors.duplicate(path.child("type"), mode);
        }
        match (mode.as_str(), webhook, modes.get(mode)) {
            (WEBHOOK, Some(settings), _) => {
                authorizers.extend(settings.build(path.child("webhook"), client, &mut errors))
            }
            (WEBHOOK, None, _) => errors.required(path.child("webhook"), "required when type=Webhook"),
            (_, Some(_), _) => errors.forbidden(path.child("webhook"), "may only be specified when type=Webhook"),
            (_, None, Some(authorizer)) => authorizers.push(authorizer),
            (_, None, None) => errors.not_supported(path.child("type"), mode, &modes.names()),
        }
    }
    if old.is_some_and(|old| seen_modes != old.modes.iter().filter(|mode| *mode != WEBHOOK).collect()) {
        errors.forbidden(root, "only webhooks can be added or removed while the server runs");
    }
    errors.into_result().map_err(|errors| errors.to_string())?;
    Ok(Chain { authorizers, modes: entries.into_iter().map(|entry| entry.mode).collect() })
}

impl WebhookSettings {
    fn build(&self, path: FieldPath<'_>, client: &Client, errors: &mut FieldErrors) -> Option<Arc<dyn Authorizer>> {
        let Period(timeout) = self.timeout;
        if timeout.is_zero() || timeout > MAX_TIMEOUT {
            errors.invalid(path.child("timeout"), format!("{timeout:?}"), "must be > 0s and <= 30s");
        }
        let conditions = self.conditions(path, errors);
        let Connection::KubeConfigFile { kube_config_file: file } = &self.connection_info;
        let connection = path.child("connectionInfo.kubeConfigFile");
        if file.is_relative() {
            errors.invalid(connection, file, "must be an absolute path");
            return None;
        }
        let webhook =
            Webhook::from_kubeconfig("reading", file).map_err(|error| errors.invalid(connection, file, error));
        let version = self.subject_access_review_version;
        Some(Arc::new(AccessWebhook {
            reviewer: Reviewer { webhook: webhook.ok()?, client: client.clone(), version, timeout },
            conditions,
            on_failure: match self.failure_policy {
                FailurePolicy::NoOpinion => Verdict::NoOpinion,
                FailurePolicy::Deny => Verdict::Deny,
            },
            allowed_cache_time: cache_time(self.cache_authorized_requests, self.authorized_ttl, 300),
            refused_cache_time: cache_time(self.cache_unauthorized_requests, self.unauthorized_ttl, 30),
            answers: TtlCache::default(),
        }))
    }

    fn conditions(&self, webhook: FieldPath<'_>, errors: &mut FieldErrors) -> Vec<Program> {
        let (path, given) = (webhook.child("matchConditions"), &self.match_conditions);
        let version = self.match_condition_subject_access_review_version.as_deref().unwrap_or_default();
        if !given.is_empty() || !version.is_empty() {
            errors.required_one_of(webhook.child("matchConditionSubjectAccessReviewVersion"), version, &["v1"]);
        }
        if given.len() > MAX_CONDITIONS {
            errors.too_many(path, given.len(), MAX_CONDITIONS);
        }
        let (scope, mut seen, mut programs) = (Environment::access_review(), HashSet::new(), Vec::new());
        for (index, Condition { expression }) in given.iter().enumerate().take(MAX_CONDITIONS) {
            let path = path.index(index);
            if !seen.insert(expression) {
                errors.duplicate(path.child("expression"), expression);
            }
            programs.extend(compile_expression(path.child("expression"), &scope, expression, &[Type::bool()], errors));
        }
        programs
    }
}

/// As upstream, a time of zero stands for the default, and only the switch turns a cache off.
fn cache_time(is_on: Option<bool>, given: Option<Period>, default_seconds: u64) -> Duration {
    match (is_on, given) {
        (Some(false), _) => Duration::ZERO,
        (_, Some(Period(time))) if !time.is_zero() => time,
        _ => Duration::from_secs(default_seconds),
    }
}

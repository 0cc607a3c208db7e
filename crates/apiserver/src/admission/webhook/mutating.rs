//! Mutating webhooks, which are called one after another.

use std::collections::BTreeSet;

use async_trait::async_trait;
use keelson_api::admission::v1::AdmissionResponse;
use keelson_api::admissionregistration::v1::MutatingWebhookConfiguration;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::Object;
use keelson_apimachinery::patch::{PatchError, json_patch};
use keelson_apimachinery::status::ApiError;
use serde_json::{Value, json};

use super::hook::{Hook, Phase, Refusal, annotation_key};
use super::is_configuration;
use super::review::JSON_PATCH;
use crate::admission::dynamic::{Case, Configuration, Configurations, View};
use crate::admission::{Admission, Attributes};
use crate::client::Client;
use crate::outgoing::WebhookCredentials;
use crate::{Context, Result};

/// The plugin `MutatingAdmissionWebhook`. If a webhook changes the object, the plugins before this one run once more,
/// and then the webhooks that ask for it.
pub struct MutatingWebhooks {
    configurations: Configurations<MutatingWebhookConfiguration>,
    credentials: WebhookCredentials,
}

impl Configuration for MutatingWebhookConfiguration {
    type Prepared = Vec<Hook>;

    fn prepare(self) -> Vec<Hook> {
        Hook::all(&self.metadata.name, Phase::Mutating, self.webhooks.into_iter())
    }
}

impl MutatingWebhooks {
    /// Calls the webhooks of the MutatingWebhookConfigurations that `client` finds.
    pub fn new(client: &Client, credentials: WebhookCredentials) -> Self {
        Self { configurations: Configurations::new(client), credentials }
    }
}

#[async_trait]
impl Admission for MutatingWebhooks {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        !is_configuration(request)
    }

    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let configurations = self.configurations.current().await?;
        let hooks: Vec<&Hook> = configurations.values().flat_map(|hooks| hooks.iter()).collect();
        if hooks.is_empty() {
            return Ok(());
        }
        let mutation = Mutation {
            request,
            hooks: &hooks,
            credentials: &self.credentials,
            current: Vec::new(),
            outdated: BTreeSet::new(),
        };
        Box::pin(mutation.run(object)).await
    }
}

/// One object's way through the webhooks, which are known by their places in `hooks`.
struct Mutation<'a> {
    request: &'a Attributes<'a>,
    hooks: &'a [&'a Hook],
    credentials: &'a WebhookCredentials,
    /// The reinvocable webhooks that have seen the object as it is now.
    current: Vec<usize>,
    /// Those that saw it before a change.
    outdated: BTreeSet<usize>,
}

impl Mutation<'_> {
    async fn run(mut self, mut object: Option<&mut Box<dyn Object>>) -> Result<()> {
        let is_changed = self.round(0, object.as_deref_mut()).await?;
        let Some(object) = object.filter(|_| is_changed) else { return Ok(()) };
        let before = object.clone();
        self.request.mutate_again(object).await?;
        if !before.eq_object(&**object) {
            self.outdated.extend(self.current.drain(..));
        }
        self.round(1, Some(object)).await.map(drop)
    }

    /// Tells whether any webhook changed the object.
    async fn round(&mut self, round: usize, mut object: Option<&mut Box<dyn Object>>) -> Result<bool> {
        let (mut next, mut is_changed) = (0, false);
        loop {
            let case = Case::new(self.request, object.as_ref().map(|object| &***object));
            let Some(changed) = self.until_changed(round, &mut next, case).await? else { return Ok(is_changed) };
            if let Some(object) = &mut object {
                **object = changed;
            }
            is_changed = true;
        }
    }

    /// Calls webhooks from `next` on, until one changes the object.
    async fn until_changed(
        &mut self,
        round: usize,
        next: &mut usize,
        mut case: Case<'_>,
    ) -> Result<Option<Box<dyn Object>>> {
        let context = self.request.context;
        while let Some(hook) = self.hooks.get(*next) {
            let index = *next;
            *next += 1;
            if round > 0 && !self.outdated.contains(&index) {
                continue;
            }
            let Some(view) = hook.view(&mut case).await? else { continue };
            let outcome = self.call(hook, &view, annotation_key("patch", round, index)).await;
            let mutated = matches!(outcome, Ok(Some(_)));
            let record = json!({"configuration": hook.configuration, "webhook": hook.name, "mutated": mutated});
            context.notes().annotate(annotation_key("mutation", round, index), record.to_string());
            if mutated {
                self.outdated.extend(self.current.drain(..));
            }
            self.current.extend(hook.is_reinvocable.then_some(index));
            match outcome {
                Ok(None) => {}
                Ok(changed) => return Ok(changed),
                Err(refusal) => hook.settle(refusal, round, index, context)?,
            }
        }
        Ok(None)
    }

    /// The object at the hub version, if the webhook changes it.
    async fn call(&self, hook: &Hook, view: &View<'_>, patch_key: String) -> Result<Option<Box<dyn Object>>, Refusal> {
        let context = self.request.context;
        let Some(patch) = patch_in(&hook.call(view, self.credentials, context).await?)? else { return Ok(None) };
        let Some(object) = view.object() else {
            let why = "attempted to modify the object, which is not supported for this operation";
            return Err(ApiError::internal(format_args!("admission webhook {} {why}", quote(&hook.name))).into());
        };
        let patched = apply(&patch, object, context)?;
        let record =
            json!({"configuration": hook.configuration, "webhook": hook.name, "patch": patch, "patchType": JSON_PATCH});
        context.notes().annotate(patch_key, record.to_string());
        match patched.eq_object(object) {
            true => Ok(None),
            false => Ok(Some(context.endpoint().take_in(patched).await?)),
        }
    }
}

fn undecodable(why: impl std::fmt::Display) -> Refusal {
    Refusal::NoAnswer(format!("received undecodable patch in webhook response: {why}"))
}

/// The patch in a response, unless it is empty.
fn patch_in(response: &AdmissionResponse) -> Result<Option<Value>, Refusal> {
    if response.patch.is_empty() {
        return Ok(None);
    }
    let patch: Value = json::from_slice(&response.patch).map_err(undecodable)?;
    match response.patch_type.as_deref().unwrap_or_default() {
        _ if patch.is_null() || patch.as_array().is_some_and(Vec::is_empty) => Ok(None),
        JSON_PATCH => Ok(Some(patch)),
        other => Err(Refusal::NoAnswer(format!("unsupported patch type {}", quote(other)))),
    }
}

/// A patch that does not fit the object fails the request whatever the failure policy.
fn apply(patch: &Value, object: &dyn Object, context: &Context) -> Result<Box<dyn Object>, Refusal> {
    let mut document = json::to_value(object);
    json_patch(&mut document, patch).map_err(|error| match error {
        PatchError::Malformed(why) => undecodable(why),
        _ => ApiError::internal(error).into(),
    })?;
    let blank = context.endpoint().kind.new_object(&object.types().api_version);
    let mut patched = blank.ok_or_else(crate::registry::wrong_type)?;
    json::read_value(&document, &mut *patched).map_err(ApiError::internal)?;
    if patched.types() != object.types() {
        return Err(ApiError::internal("a webhook may not change the apiVersion or kind of the object").into());
    }
    Ok(patched)
}

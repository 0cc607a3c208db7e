//! One configured webhook: when it is called, and the call.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use keelson_api::admission::v1::AdmissionResponse;
use keelson_api::admissionregistration::v1::{
    MatchResources, MutatingWebhook, NamedRuleWithOperations, WebhookClientConfig,
};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::Status;
use keelson_apimachinery::names;
use keelson_apimachinery::status::ApiError;
use keelson_cel::Environment;

use super::review::Review;
use crate::admission::dynamic::{Case, Conditions, Scope, View, fails_open};
use crate::handler::BoxError;
use crate::outgoing::{ServiceReference, Webhook, WebhookAddress, WebhookCredentials};
use crate::{Context, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Mutating,
    Validating,
}

pub(crate) struct Hook {
    pub(super) name: String,
    /// The name of the object that it is part of.
    pub(super) configuration: String,
    pub(super) is_reinvocable: bool,
    phase: Phase,
    scope: Scope,
    conditions: Conditions,
    fails_open: bool,
    allows_dry_run: bool,
    review_versions: Vec<String>,
    timeout: Duration,
    client_config: WebhookClientConfig,
    /// Made for the first call.
    connection: OnceLock<Result<Webhook, String>>,
}

/// Why a webhook did not admit a request.
pub(super) enum Refusal {
    /// It gave no usable answer, so its failure policy decides.
    NoAnswer(String),
    Final(ApiError),
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Self::Final(error)
    }
}

impl Hook {
    pub(super) fn all(configuration: &str, phase: Phase, webhooks: impl Iterator<Item = MutatingWebhook>) -> Vec<Self> {
        let environment = Environment::admission().with_authorizer().stored();
        let unnamed =
            |rule_with_operations| NamedRuleWithOperations { rule_with_operations, resource_names: Vec::new() };
        let prepare = |webhook: MutatingWebhook| Self {
            name: webhook.name,
            configuration: configuration.to_owned(),
            is_reinvocable: webhook.reinvocation_policy.as_deref() == Some("IfNeeded"),
            phase,
            scope: Scope::only_by_rules(MatchResources {
                namespace_selector: webhook.namespace_selector,
                object_selector: webhook.object_selector,
                resource_rules: webhook.rules.into_iter().map(unnamed).collect(),
                exclude_resource_rules: Vec::new(),
                match_policy: webhook.match_policy,
            }),
            conditions: Conditions::new(webhook.match_conditions, &environment),
            fails_open: fails_open(webhook.failure_policy.as_deref()),
            allows_dry_run: matches!(webhook.side_effects.as_deref(), Some("None" | "NoneOnDryRun")),
            review_versions: webhook.admission_review_versions,
            timeout: Duration::from_secs(webhook.timeout_seconds.unwrap_or_default().unsigned_abs().into()),
            client_config: webhook.client_config,
            connection: OnceLock::new(),
        };
        webhooks.map(prepare).collect()
    }

    /// The request as this webhook wants to see it, if it is to be called.
    pub(super) async fn view<'a>(&self, case: &mut Case<'a>) -> Result<Option<Arc<View<'a>>>> {
        let Some(target) = self.scope.target(case).await? else { return Ok(None) };
        let view = case.view(&target).await?;
        match self.conditions.hold(case, &view, None).await {
            Err(why) if !self.fails_open => {
                Err(ApiError::forbidden(&case.request.context.endpoint().resource, case.request.name, why))
            }
            hold => Ok((hold == Ok(true)).then_some(view)),
        }
    }

    /// Asks the webhook, and passes on its warnings and audit annotations. The answer, if any, allows the request.
    pub(super) async fn call(
        &self,
        view: &View<'_>,
        credentials: &WebhookCredentials,
        context: &Context,
    ) -> Result<AdmissionResponse, Refusal> {
        if context.is_dry_run() && !self.allows_dry_run {
            return Err(ApiError::bad_request(format_args!(
                "admission webhook {} does not support dry run",
                quote(&self.name)
            ))
            .into());
        }
        let began = Instant::now();
        let response = self.ask(view, credentials, context).await;
        self.measure(began, response.as_ref().map_or(self.fails_open, |response| response.allowed), view, context);
        let response = response.map_err(Refusal::NoAnswer)?;
        for (key, value) in &response.audit_annotations {
            let key = format!("{}/{key}", self.name);
            if names::qualified_name(&key).is_empty() {
                context.notes().annotate(key, value);
            }
        }
        response.warnings.iter().for_each(|warning| context.warn(warning));
        match response.allowed {
            true => Ok(response),
            false => Err(self.denial(*response.status.unwrap_or_default()).into()),
        }
    }

    fn measure(&self, began: Instant, is_admitted: bool, view: &View<'_>, context: &Context) {
        context.notes().add_wait(began);
        let phase = if self.phase == Phase::Mutating { "admit" } else { "validating" };
        let labels = [&*self.name, &*view.request.operation, if is_admitted { "false" } else { "true" }, phase];
        let durations = &context.assembly.environment.metrics.webhook_duration;
        durations.with_label_values(&labels).observe(began.elapsed().as_secs_f64());
    }

    async fn ask(
        &self,
        view: &View<'_>,
        credentials: &WebhookCredentials,
        context: &Context,
    ) -> Result<AdmissionResponse, String> {
        let review =
            Review::new(&self.review_versions).map_err(|why| format!("could not create admission objects: {why}"))?;
        let connection = self.connection.get_or_init(|| self.connect(credentials).map_err(|error| error.to_string()));
        let webhook = connection.as_ref().map_err(|why| format!("could not get REST client: {why}"))?;
        let answer = webhook.post(context.client(), review.question(view), self.timeout).await;
        let answer = answer.map_err(|why| format!("failed to call webhook: {why}"))?;
        review.response(&answer, self.phase).map_err(|why| format!("received invalid webhook response: {why}"))
    }

    fn connect(&self, credentials: &WebhookCredentials) -> Result<Webhook, BoxError> {
        let address = match (&self.client_config.url, &self.client_config.service) {
            (Some(url), _) => WebhookAddress::Url(url.clone()),
            (None, Some(service)) => {
                let (namespace, name, port) =
                    (service.namespace.clone(), service.name.clone(), service.port.unwrap_or_default());
                let path = service.path.clone().unwrap_or_default();
                WebhookAddress::Service(ServiceReference { namespace, name, port: port.try_into()? }, path)
            }
            (None, None) => return Err("webhook configuration must have either service or URL".into()),
        };
        credentials.webhook(address, &self.client_config.ca_bundle)
    }

    fn denial(&self, status: Status) -> ApiError {
        let denied = format!("admission webhook {} denied the request", quote(&self.name));
        let message = match [&status.message, &status.reason].into_iter().find(|text| !text.is_empty()) {
            Some(why) => format!("{denied}: {why}"),
            None => format!("{denied} without explanation"),
        };
        // Anything else would read as a success, or is no HTTP status at all.
        let code = status.code.try_into().ok().filter(|code| (400..1000).contains(code)).unwrap_or(400);
        let mut error = ApiError::new(code, &status.reason, message);
        error.status_mut().details = status.details;
        error
    }

    /// Applies the failure policy. A request that passes unchecked is marked in its audit event.
    pub(super) fn settle(&self, refusal: Refusal, round: usize, index: usize, context: &Context) -> Result<()> {
        let failure = match refusal {
            Refusal::Final(error) => return Err(error),
            Refusal::NoAnswer(why) => format!("failed calling webhook {}: {why}", quote(&self.name)),
        };
        if !self.fails_open {
            return Err(ApiError::internal(failure));
        }
        tracing::warn!(failure, "admitting a request without the webhook's answer");
        let prefix = if self.phase == Phase::Mutating { "failed-open.mutation" } else { "failed-open.validating" };
        context.notes().annotate(annotation_key(prefix, round, index), &self.name);
        Ok(())
    }
}

pub(super) fn annotation_key(prefix: &str, round: usize, index: usize) -> String {
    format!("{prefix}.webhook.admission.k8s.io/round_{round}_index_{index}")
}

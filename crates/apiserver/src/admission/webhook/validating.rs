//! Validating webhooks, which are all called at once.

use async_trait::async_trait;
use futures::future::join_all;
use keelson_api::admissionregistration::v1::ValidatingWebhookConfiguration;
use keelson_apimachinery::meta::Object;

use super::hook::{Hook, Phase};
use super::is_configuration;
use crate::Result;
use crate::admission::dynamic::{Case, Configuration, Configurations};
use crate::admission::{Admission, Attributes};
use crate::client::Client;
use crate::outgoing::WebhookCredentials;

/// The plugin `ValidatingAdmissionWebhook`.
pub struct ValidatingWebhooks {
    configurations: Configurations<ValidatingWebhookConfiguration>,
    credentials: WebhookCredentials,
}

impl Configuration for ValidatingWebhookConfiguration {
    type Prepared = Vec<Hook>;

    fn prepare(self) -> Vec<Hook> {
        Hook::all(&self.metadata.name, Phase::Validating, self.webhooks.into_iter().map(Into::into))
    }
}

impl ValidatingWebhooks {
    /// Calls the webhooks of the ValidatingWebhookConfigurations that `client` finds.
    pub fn new(client: &Client, credentials: WebhookCredentials) -> Self {
        Self { configurations: Configurations::new(client), credentials }
    }

    async fn ask(&self, hooks: Vec<&Hook>, mut case: Case<'_>) -> Result<()> {
        let (context, mut due) = (case.request.context, Vec::new());
        for hook in hooks {
            due.extend(hook.view(&mut case).await?.map(|view| (hook, view)));
        }
        let calls: Vec<_> = due.iter().map(|(hook, view)| hook.call(view, &self.credentials, context)).collect();
        let mut outcome = Ok(());
        for (index, (answer, (hook, _))) in join_all(calls).await.into_iter().zip(&due).enumerate() {
            outcome = outcome.and(answer.map(drop).or_else(|refusal| hook.settle(refusal, 0, index, context)));
        }
        outcome
    }
}

#[async_trait]
impl Admission for ValidatingWebhooks {
    fn handles(&self, request: &Attributes<'_>) -> bool {
        !is_configuration(request)
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        let configurations = self.configurations.current().await?;
        let hooks: Vec<&Hook> = configurations.values().flat_map(|hooks| hooks.iter()).collect();
        if hooks.is_empty() { Ok(()) } else { Box::pin(self.ask(hooks, Case::new(request, object))).await }
    }
}

//! The flags for authorization.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::chain::{AlwaysAllow, AlwaysDeny, Chain};
use super::webhook::AccessWebhook;
use super::{Authorizer, Verdict, config};
use crate::Policies;
use crate::authentication::{AuthenticationOptions, Extensions};
use crate::client::Client;
use crate::options::{Reloading, StartError, flags};
use crate::outgoing::{ReviewVersion, Reviewer, Webhook};
use crate::ttl_cache::TtlCache;

pub(super) const WEBHOOK: &str = "Webhook";
const ALWAYS_ALLOW: &str = "AlwaysAllow";

/// The flags for authorization.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Authorization")]
pub struct AuthorizationOptions {
    /// The authorizers, in order: Node, RBAC, Webhook, AlwaysAllow or AlwaysDeny. By default, Node,RBAC
    #[arg(long, value_name = "MODES", value_delimiter = ',', conflicts_with = "authorization_config")]
    authorization_mode: Vec<String>,

    /// An AuthorizationConfiguration, in place of the other flags for authorization
    #[arg(long, value_name = "FILE")]
    authorization_config: Option<PathBuf>,

    /// A kubeconfig for the mode Webhook
    #[arg(long, value_name = "FILE", conflicts_with = "authorization_config")]
    authorization_webhook_config_file: Option<PathBuf>,

    /// The version of SubjectAccessReview that the webhook speaks
    #[arg(long, value_name = "VERSION", default_value = "v1beta1", conflicts_with = "authorization_config")]
    authorization_webhook_version: ReviewVersion,

    /// How long the webhook's consent is remembered
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = flags::duration,
          conflicts_with = "authorization_config")]
    authorization_webhook_cache_authorized_ttl: Duration,

    /// How long the webhook's refusal is remembered
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = flags::duration,
          conflicts_with = "authorization_config")]
    authorization_webhook_cache_unauthorized_ttl: Duration,
}

/// Authorizers by the names under which they can be chosen.
pub type NamedAuthorizers = Vec<(&'static str, Arc<dyn Authorizer>)>;

/// The authorizers that the flags have chosen.
pub struct Authorizers {
    chain: Arc<dyn Authorizer>,
    modes: Vec<String>,
}

impl Authorizers {
    /// Reads the files for authentication, and gives the policies with both. These are made together because
    /// `AlwaysAllow` must turn anonymous requests off.
    pub fn with_authentication(
        self,
        options: &AuthenticationOptions,
        client: &Client,
        extensions: Extensions,
    ) -> Result<Policies, StartError> {
        let allows_everything = self.modes.iter().any(|mode| mode == ALWAYS_ALLOW);
        Ok(Policies::new(options.build(client, extensions, allows_everything)?, self.chain))
    }
}

/// The modes that have no settings.
pub(super) struct Modes(NamedAuthorizers);

impl Modes {
    pub(super) fn get(&self, mode: &str) -> Option<Arc<dyn Authorizer>> {
        self.0.iter().find(|(name, _)| *name == mode).map(|(_, authorizer)| Arc::clone(authorizer))
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| *name).chain([WEBHOOK]).collect()
    }
}

impl AuthorizationOptions {
    /// Reads the files, and builds the authorizers.
    ///
    /// `own` are the server's own modes. They are the default, in their order.
    pub fn build(&self, client: &Client, own: NamedAuthorizers) -> Result<Authorizers, StartError> {
        let chosen = match self.authorization_mode.is_empty() {
            true => own.iter().map(|(name, _)| (*name).to_owned()).collect(),
            false => self.authorization_mode.clone(),
        };
        let mut modes = Modes(own);
        modes.0.extend([(ALWAYS_ALLOW, Arc::new(AlwaysAllow) as _), ("AlwaysDeny", Arc::new(AlwaysDeny) as _)]);
        let Some(path) = &self.authorization_config else {
            return Ok(Authorizers { chain: Arc::new(self.chain(&chosen, &modes, client)?), modes: chosen });
        };
        let client = client.clone();
        let file =
            Reloading::new("--authorization-config", path, move |text, old| config::parse(text, old, &modes, &client))?;
        Ok(Authorizers { modes: file.current().modes.clone(), chain: Arc::new(file) })
    }

    fn chain(&self, chosen: &[String], modes: &Modes, client: &Client) -> Result<Chain, StartError> {
        let webhook = self.webhook(client)?;
        if webhook.is_some() != chosen.iter().any(|mode| mode == WEBHOOK) {
            return Err(StartError::new(
                "--authorization-mode=Webhook and --authorization-webhook-config-file go together",
            ));
        }
        let mut authorizers = Vec::new();
        for (index, mode) in chosen.iter().enumerate() {
            if chosen[..index].contains(mode) {
                return Err(StartError::new(format_args!("--authorization-mode has {mode} twice")));
            }
            let found = if mode == WEBHOOK { webhook.clone() } else { modes.get(mode) };
            authorizers.push(found.ok_or_else(|| {
                StartError::new(format_args!(
                    "--authorization-mode: {mode:?} is not among {}",
                    modes.names().join(", ")
                ))
            })?);
        }
        Ok(Chain { authorizers, modes: chosen.into() })
    }

    fn webhook(&self, client: &Client) -> Result<Option<Arc<dyn Authorizer>>, StartError> {
        let Some(path) = &self.authorization_webhook_config_file else { return Ok(None) };
        Ok(Some(Arc::new(AccessWebhook {
            reviewer: Reviewer {
                webhook: Webhook::from_kubeconfig("--authorization-webhook-config-file", path)?,
                client: client.clone(),
                version: self.authorization_webhook_version,
                timeout: config::MAX_TIMEOUT,
            },
            conditions: Vec::new(),
            on_failure: Verdict::NoOpinion,
            allowed_cache_time: self.authorization_webhook_cache_authorized_ttl,
            refused_cache_time: self.authorization_webhook_cache_unauthorized_ttl,
            answers: TtlCache::default(),
        })))
    }
}

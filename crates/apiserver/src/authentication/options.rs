//! The flags for authentication.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::authorities::Authorities;
use super::chain::Chain;
use super::config::Anonymous;
use super::front_proxy::{FrontProxy, FrontProxyOptions};
use super::oidc::{self, OidcOptions};
use super::token_file::TokenFile;
use super::webhook::TokenWebhook;
use super::{Authenticator, TokenAuthenticator, TtlCache};
use crate::client::Client;
use crate::options::{Reloading, StartError, flags, parse_file};
use crate::outgoing::{ReviewVersion, Reviewer, Webhook};

const CLIENT_CA: &str = "--client-ca-file";
const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(30);

/// The flags for authentication.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Authentication")]
#[non_exhaustive]
pub struct AuthenticationOptions {
    /// Let in requests without credentials, as system:anonymous. By default true, unless AlwaysAllow authorizes
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true",
          value_parser = clap::builder::BoolishValueParser::new(), hide_possible_values = true)]
    anonymous_auth: Option<bool>,

    /// The names of this server as an audience of tokens. By default, the issuers of service account tokens
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    api_audiences: Vec<String>,

    /// An AuthenticationConfiguration, with JWT issuers and the paths that are open to anonymous requests
    #[arg(long, value_name = "FILE")]
    authentication_config: Option<PathBuf>,

    /// The authorities of client certificates, in PEM. The common name is the user, and the organizations its groups
    #[arg(long, value_name = "FILE")]
    #[doc(hidden)]
    pub client_ca_file: Option<PathBuf>,

    /// Further authorities, which a program adds to those of `--client-ca-file`.
    #[arg(skip)]
    #[doc(hidden)]
    pub other_client_ca_file: Option<PathBuf>,

    /// Bearer tokens, as lines of token,user,uid,"group,group"
    #[arg(long, value_name = "FILE")]
    #[doc(hidden)]
    pub token_auth_file: Option<PathBuf>,

    /// A kubeconfig for the webhook that reviews bearer tokens
    #[arg(long, value_name = "FILE")]
    authentication_token_webhook_config_file: Option<PathBuf>,

    /// The version of TokenReview that the webhook speaks
    #[arg(long, value_name = "VERSION", default_value = "v1beta1")]
    authentication_token_webhook_version: ReviewVersion,

    /// How long the webhook's answers are remembered
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = flags::duration)]
    authentication_token_webhook_cache_ttl: Duration,

    #[command(flatten)]
    oidc: OidcOptions,

    /// The flags for an authenticating proxy.
    #[command(flatten)]
    #[doc(hidden)]
    pub front_proxy: FrontProxyOptions,
}

/// What a server adds to the authentication that its flags describe.
#[derive(Default)]
#[non_exhaustive]
pub struct Extensions {
    /// Its own sources of tokens. They are asked after the token file, and before any other.
    pub token_sources: Vec<Box<dyn TokenAuthenticator>>,
    /// The issuers of its own tokens, which no identity provider may share.
    pub issuers: Vec<String>,
}

impl AuthenticationOptions {
    /// Whether clients have to be asked for certificates.
    pub fn uses_certificates(&self) -> bool {
        self.client_ca_file.is_some() || self.front_proxy.client_ca_file.is_some()
    }

    /// The names of the server as an audience, given the issuers of its own tokens.
    #[doc(hidden)]
    pub fn audiences(&self, issuers: &[String]) -> Vec<String> {
        if self.api_audiences.is_empty() { issuers.to_vec() } else { self.api_audiences.clone() }
    }

    /// Reads the files, and builds the authenticator. With `allows_everything`, nobody is let in anonymously.
    pub(crate) fn build(
        &self,
        client: &Client,
        extensions: Extensions,
        allows_everything: bool,
    ) -> Result<Arc<dyn Authenticator>, StartError> {
        let Extensions { token_sources: own_sources, issuers } = extensions;
        let (providers, anonymous) = oidc::providers(&self.oidc, self.authentication_config.as_deref(), &issuers)?;
        if anonymous.is_some() && self.anonymous_auth.is_some() {
            return Err(StartError::new("--anonymous-auth cannot be given if --authentication-config has `anonymous`"));
        }
        if allows_everything && self.anonymous_auth == Some(true) {
            tracing::warn!("Turning off --anonymous-auth, since AlwaysAllow would let anyone do anything");
        }
        let enabled = self.anonymous_auth.unwrap_or(true) && !allows_everything;
        let mut token_sources: Vec<Box<dyn TokenAuthenticator>> = Vec::new();
        if let Some(path) = &self.token_auth_file {
            token_sources.push(Box::new(parse_file("--token-auth-file", path, TokenFile::parse)?));
        }
        token_sources.extend(own_sources.into_iter().chain(providers).chain(self.webhook(client)?));
        let other = self.other_client_ca_file.as_deref().map(|path| (CLIENT_CA, path));
        let load = |path| {
            Reloading::of_several((CLIENT_CA, path), other, |bundles, _| {
                // A file that is being rewritten is empty for a moment, which the other must not hide.
                Authorities::from_pem(&bundles[0]).and_then(|_| Authorities::from_pem(&bundles.join("\n")))
            })
        };
        Ok(Arc::new(Chain {
            front_proxy: FrontProxy::new(&self.front_proxy)?,
            client_authorities: self.client_ca_file.as_deref().map(load).transpose()?,
            token_sources,
            audiences: self.audiences(&issuers),
            anonymous: anonymous.unwrap_or(Anonymous { enabled, conditions: Vec::new() }),
        }))
    }

    fn webhook(&self, client: &Client) -> Result<Option<Box<dyn TokenAuthenticator>>, StartError> {
        let Some(path) = &self.authentication_token_webhook_config_file else { return Ok(None) };
        let reviewer = Reviewer {
            webhook: Webhook::from_kubeconfig("--authentication-token-webhook-config-file", path)?,
            client: client.clone(),
            version: self.authentication_token_webhook_version,
            timeout: WEBHOOK_TIMEOUT,
        };
        let cache_time = self.authentication_token_webhook_cache_ttl;
        Ok(Some(Box::new(TokenWebhook { reviewer, cache_time, answers: TtlCache::default() })))
    }
}

//! The ways to authenticate and authorize that rest on built-in kinds, and all the flags for access.

mod bootstrap_tokens;
mod extension_trust;
pub(crate) mod node;
mod service_account_tokens;

use std::sync::Arc;

use bootstrap_tokens::BootstrapTokens;
use keelson_apiserver::authentication::{AuthenticationOptions, Extensions};
use keelson_apiserver::authorization::{AuthorizationOptions, NamedAuthorizers};
use keelson_apiserver::options::StartError;
use keelson_apiserver::{Policies, Server};
use node::NodeAuthorizer;
pub use service_account_tokens::ServiceAccountOptions;

use crate::Config;
use crate::rbac::{self, Rbac};

/// The flags for authentication and authorization.
#[derive(Debug, Clone, clap::Args)]
#[non_exhaustive]
pub struct AccessOptions {
    /// The flags for authentication.
    #[command(flatten)]
    pub authentication: AuthenticationOptions,

    /// Accept the tokens in the bootstrap.kubernetes.io/token secrets of kube-system
    #[arg(long)]
    enable_bootstrap_token_auth: bool,

    /// The flags for service account tokens.
    #[command(flatten)]
    #[doc(hidden)]
    pub service_accounts: ServiceAccountOptions,

    #[command(flatten)]
    authorization: AuthorizationOptions,
}

impl AccessOptions {
    /// Reads the files, gives the server of the built-in resources RBAC and the issuing of tokens, and returns the
    /// policies that are to guard the chain.
    pub fn install(&self, server: &Server, config: &Config) -> Result<Policies, StartError> {
        let client = server.environment().client();
        let rbac = Arc::new(Rbac::new(client));
        rbac::install(server, &rbac);
        let modes: NamedAuthorizers = vec![("Node", Arc::new(NodeAuthorizer::new(client))), ("RBAC", rbac)];
        let authorizers = self.authorization.build(client, modes)?;

        let mut own = Extensions::default();
        own.issuers.clone_from(&self.service_accounts.issuers);
        let audiences = self.authentication.audiences(&own.issuers);
        own.token_sources.push(Box::new(self.service_accounts.install(server, config, audiences)?));
        if self.enable_bootstrap_token_auth {
            own.token_sources.push(Box::new(BootstrapTokens(client.clone())));
        }
        let policies = authorizers.with_authentication(&self.authentication, client, own)?;
        extension_trust::publish(server.environment(), &self.authentication);
        Ok(policies)
    }
}

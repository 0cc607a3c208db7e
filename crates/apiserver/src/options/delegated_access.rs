//! For an extension server: the cluster that it extends decides who is asking, and whether they may.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::request::Parts;
use keelson_api::core::v1::ConfigMap;
use keelson_apimachinery::codec::json;
use parking_lot::RwLock;

use super::StartError;
use crate::authentication::{self, Authenticator, User};
use crate::authorization::{self, Attributes, Authorizer, Decision};
use crate::client::Client;
use crate::handler::BoxError;
use crate::outgoing::{ReviewVersion, Reviewer, Webhook};
use crate::{Environment, Policies};

const TRUST: &str = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";
const TOKEN_REVIEWS: &str = "/apis/authentication.k8s.io/v1/tokenreviews";
const ACCESS_REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
const TIMEOUT: Duration = Duration::from_secs(10);
/// How long the cluster's answers are remembered.
const CACHE_TIME: Duration = Duration::from_secs(10);
const REFRESH_INTERVAL: Duration = Duration::from_secs(60);

/// The flags for leaving authentication and authorization to a cluster.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Delegated access")]
pub struct DelegatedAccessOptions {
    /// A kubeconfig for the cluster that reviews tokens, and says which certificates and proxies to believe
    #[arg(long, value_name = "FILE")]
    authentication_kubeconfig: PathBuf,

    /// A kubeconfig for the cluster that reviews requests
    #[arg(long, value_name = "FILE")]
    authorization_kubeconfig: PathBuf,

    /// The paths that anyone may ask for. A final * stands for any rest
    #[arg(long, value_name = "PATHS", value_delimiter = ',', default_value = "/healthz,/readyz,/livez")]
    authorization_always_allow_paths: Vec<String>,
}

impl DelegatedAccessOptions {
    /// Asks the cluster whom it trusts, and builds the policies. The server must ask its clients for certificates.
    ///
    /// The kubeconfigs and the cluster's trust are read again each minute, since tokens and authorities are replaced.
    pub async fn policies(&self, environment: &Environment) -> Result<Policies, StartError> {
        let (options, client) = (self.clone(), environment.client().clone());
        let delegate = Arc::new(Delegate(RwLock::new(options.connect(&client).await?)));
        let policies = Policies::new(delegate.clone(), delegate.clone());
        environment.spawn(async move {
            loop {
                tokio::time::sleep(REFRESH_INTERVAL).await;
                match options.connect(&client).await {
                    Ok(access) => *delegate.0.write() = access,
                    Err(error) => tracing::warn!(error = ?error.to_string(), "Keeping the last good configuration"),
                }
            }
        });
        Ok(policies)
    }

    async fn connect(&self, client: &Client) -> Result<Access, StartError> {
        const FLAG: &str = "--authentication-kubeconfig";
        let identities = Webhook::from_kubeconfig(FLAG, &self.authentication_kubeconfig)?;
        let permissions = Webhook::from_kubeconfig("--authorization-kubeconfig", &self.authorization_kubeconfig)?;
        let reviewer =
            |webhook| Reviewer { webhook, client: client.clone(), version: ReviewVersion::V1, timeout: TIMEOUT };
        let authenticator = async {
            let trust: ConfigMap = json::from_slice(&identities.below(TRUST).get(client, TIMEOUT).await?)?;
            authentication::delegated(&trust.data, reviewer(identities.below(TOKEN_REVIEWS)), CACHE_TIME)
        };
        let authenticator = authenticator.await.map_err(|error| {
            let cause = format!(
                "cannot use the ConfigMap kube-system/extension-apiserver-authentication, which the Role \
                 extension-apiserver-authentication-reader lets a user read: {error}"
            );
            StartError::in_file(FLAG, &self.authentication_kubeconfig, cause)
        })?;
        let open_paths = self.authorization_always_allow_paths.clone();
        let authorizer = authorization::delegated(open_paths, reviewer(permissions.below(ACCESS_REVIEWS)), CACHE_TIME);
        Ok(Access { authenticator, authorizer })
    }
}

struct Access {
    authenticator: Arc<dyn Authenticator>,
    authorizer: Arc<dyn Authorizer>,
}

/// Passes each question to the latest [`Access`].
struct Delegate(RwLock<Access>);

#[async_trait]
impl Authenticator for Delegate {
    async fn authenticate(&self, request: &mut Parts) -> Result<Option<Arc<User>>, BoxError> {
        let current = Arc::clone(&self.0.read().authenticator);
        current.authenticate(request).await
    }
}

#[async_trait]
impl Authorizer for Delegate {
    async fn authorize(&self, attributes: &Attributes<'_>) -> Decision {
        let current = Arc::clone(&self.0.read().authorizer);
        current.authorize(attributes).await
    }
}

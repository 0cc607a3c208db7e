//! The tokens of service accounts: issuing them, checking them, and publishing the keys.

mod discovery;
mod issue;
mod legacy;
mod verify;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use issue::IssueToken;
use keelson_apimachinery::meta::ObjectMeta;
use keelson_apiserver::Server;
use keelson_apiserver::authentication::TtlCache;
use keelson_apiserver::authentication::jwt::{PublicKey, SigningKey};
use keelson_apiserver::options::{StartError, flags, parse_file};
use keelson_apiserver::registry::Resource;
use serde::{Deserialize, Serialize};
use verify::ServiceAccountTokens;

use crate::Config;

/// The claim that holds the [`Scope`].
const SCOPE_CLAIM: &str = "kubernetes.io";
const MAX_LIFETIME_SECONDS: i64 = 1 << 32;

/// Whose a token is, and the objects that it does not outlive.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Scope {
    namespace: String,
    serviceaccount: Reference,
    #[serde(skip_serializing_if = "Option::is_none")]
    pod: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<Reference>,
    /// Beside a pod, this only tells where the pod runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<Reference>,
    /// When the client expects the token to expire, if it lasts longer.
    #[serde(skip_serializing_if = "Option::is_none")]
    warnafter: Option<i64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Reference {
    name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    uid: String,
}

impl From<&ObjectMeta> for Reference {
    fn from(metadata: &ObjectMeta) -> Self {
        Self { name: metadata.name.clone(), uid: metadata.uid.clone() }
    }
}

/// The flags for service account tokens.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Service account tokens")]
#[non_exhaustive]
pub struct ServiceAccountOptions {
    /// The issuer that tokens name. If repeated, the first is for new tokens and all are accepted
    #[arg(long = "service-account-issuer", value_name = "URL", default_value = "https://kubernetes.default.svc",
          value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) issuers: Vec<String>,

    /// The private RSA or ECDSA key that signs tokens, in PEM. By default a new key, which is lost on exit
    #[arg(long = "service-account-signing-key-file", value_name = "FILE")]
    pub signing_key_file: Option<PathBuf>,

    /// Further keys whose tokens are accepted, private or public, in PEM. May be repeated
    #[arg(long = "service-account-key-file", value_name = "FILE")]
    pub key_files: Vec<PathBuf>,

    /// The longest life of a token, at least 1h
    #[arg(long = "service-account-max-token-expiration", value_name = "DURATION", value_parser = longest_life)]
    max_lifetime: Option<Duration>,

    /// Let the tokens that are mounted in pods last a year, for programs that never read them again
    #[arg(long = "service-account-extend-token-expiration", default_value = "true")]
    extends_lifetime: bool,

    /// Accept a token from a Secret only while that Secret and its service account exist
    #[arg(long = "service-account-lookup", default_value = "true")]
    looks_up_secrets: bool,

    /// The https URL of the keys, as the discovery document gives it. By default, at this server
    #[arg(long = "service-account-jwks-uri", value_name = "URL", value_parser = https_url)]
    jwks_uri: Option<String>,

    /// The host by which this server is known outside the cluster. By default, the advertised address
    #[arg(long, value_name = "HOST")]
    external_hostname: Option<String>,
}

fn longest_life(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_secs(3600)..=Duration::from_secs(MAX_LIFETIME_SECONDS.unsigned_abs());
    let time = flags::duration(text)?;
    if time.is_zero() || allowed.contains(&time) {
        Ok(time)
    } else {
        Err("it must be between 1h and 2^32 seconds".into())
    }
}

fn https_url(text: &str) -> Result<String, &'static str> {
    if text.starts_with("https://") { Ok(text.into()) } else { Err("it must be an https URL") }
}

impl ServiceAccountOptions {
    /// Serves `serviceaccounts/token` and the keys, and returns what checks the tokens.
    pub(super) fn install(
        &self,
        server: &Server,
        config: &Config,
        audiences: Vec<String>,
    ) -> Result<ServiceAccountTokens, StartError> {
        let issuer =
            self.issuers.first().ok_or_else(|| StartError::new("--service-account-issuer is required"))?.clone();
        let key = match &self.signing_key_file {
            Some(path) => parse_file("--service-account-signing-key-file", path, SigningKey::from_pem)?,
            None => SigningKey::generate().map_err(StartError::new)?,
        };
        let keys = self.public_keys(&key)?;
        discovery::mount(server, &issuer, &self.keys_url(config), &keys);
        let max_seconds =
            self.max_lifetime.filter(|time| !time.is_zero()).and_then(|time| time.as_secs().try_into().ok());
        let issue = IssueToken { key, issuer, audiences, max_seconds, extends_lifetime: self.extends_lifetime };
        server.install(Resource::action("serviceaccounts/token", issue).served_as("v1"));
        Ok(ServiceAccountTokens {
            client: server.environment().client().clone(),
            keys,
            issuers: self.issuers.clone(),
            looks_up_secrets: self.looks_up_secrets,
            verified: TtlCache::default(),
        })
    }

    fn public_keys(&self, signing_key: &SigningKey) -> Result<Vec<PublicKey>, StartError> {
        let mut keys = vec![signing_key.public_key().clone()];
        for path in &self.key_files {
            keys.extend(parse_file("--service-account-key-file", path, PublicKey::all_from_pem)?);
        }
        keys.sort_by(|left, right| left.id().cmp(right.id()));
        keys.dedup();
        Ok(keys)
    }

    fn keys_url(&self, config: &Config) -> String {
        let port = config.secure_port;
        let authority = match (&self.external_hostname, config.advertise_address) {
            (Some(host), _) if host.contains(':') => host.clone(),
            (Some(host), _) => format!("{host}:{port}"),
            (None, Some(address)) => SocketAddr::new(address, port).to_string(),
            (None, None) => format!("localhost:{port}"),
        };
        self.jwks_uri.clone().unwrap_or_else(|| format!("https://{authority}{}", discovery::KEYS_PATH))
    }
}

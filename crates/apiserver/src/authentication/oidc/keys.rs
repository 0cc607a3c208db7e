//! An issuer's keys, found through its discovery document.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::authentication::Refusal;
use crate::authentication::config::Issuer;
use crate::authentication::jwt::{Algorithm, Claims, PublicKey, TokenError, Unverified};
use crate::handler::{BoxError, full};
use crate::outgoing::{HttpsClient, TlsSettings};

const TIMEOUT: Duration = Duration::from_secs(10);
/// Anyone can send a token with an unknown key, so this bounds the calls that they can cause.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(1);
/// How long a key that the issuer has withdrawn may still work, if the issuer can be reached.
const MAX_AGE: Duration = Duration::from_secs(300);

/// The keys are fetched when a token first needs them, so an issuer that is down does not hold up the start.
pub(super) struct IssuerKeys {
    issuer: String,
    discovery_url: String,
    https: HttpsClient,
    known: RwLock<Option<(Instant, Arc<[PublicKey]>)>>,
    /// When the last fetch ended, and how. It is held during a fetch.
    last_fetch: Mutex<Option<(Instant, Result<(), Refusal>)>>,
}

impl IssuerKeys {
    pub(super) fn new(issuer: &Issuer) -> Result<Self, BoxError> {
        let discovery_url = match issuer.discovery_url.as_str() {
            "" => format!("{}/.well-known/openid-configuration", issuer.url.trim_end_matches('/')),
            given => given.to_owned(),
        };
        let tls = TlsSettings { authorities: issuer.certificate_authority.clone().into(), ..TlsSettings::default() };
        let (known, last_fetch) = Default::default();
        Ok(Self { issuer: issuer.url.clone(), discovery_url, https: HttpsClient::new(&tls)?, known, last_fetch })
    }

    pub(super) async fn verify(&self, token: &Unverified<'_>, algorithms: &[Algorithm]) -> Result<Claims, Refusal> {
        let known = self.known.read().clone();
        if let Some((_, keys)) = known.filter(|(since, _)| since.elapsed() < MAX_AGE) {
            match token.verify(&keys, algorithms) {
                Err(TokenError::Signature) => {}
                settled => return Ok(settled?),
            }
        }
        let refreshed = self.refresh().await;
        let keys = self.known.read().clone().map(|(_, keys)| keys).unwrap_or_default();
        token.verify(&keys, algorithms).map_err(|error| refreshed.err().unwrap_or(error.into()))
    }

    async fn refresh(&self) -> Result<(), Refusal> {
        let (asked, mut last_fetch) = (Instant::now(), self.last_fetch.lock().await);
        if let Some((ended, outcome)) = &*last_fetch {
            if *ended > asked {
                return outcome.clone();
            }
            // Waiting, not refusing, lets a token through whose key is only a moment old.
            tokio::time::sleep_until(*ended + MIN_FETCH_INTERVAL).await;
        }
        *last_fetch = Some((Instant::now(), Err(Refusal::new("fetching the issuer's keys was cancelled"))));
        let fetched = self.fetch().await;
        let mut known = self.known.write();
        // If the issuer is down, the old keys serve for another period.
        let keys = fetched.as_ref().ok().cloned().or_else(|| known.take().map(|(_, keys)| keys));
        *known = keys.map(|keys| (Instant::now(), keys));
        let outcome =
            fetched.map(drop).map_err(|error| Refusal::new(format_args!("cannot fetch the issuer's keys: {error}")));
        *last_fetch = Some((Instant::now(), outcome.clone()));
        outcome
    }

    async fn fetch(&self) -> Result<Arc<[PublicKey]>, BoxError> {
        let document = self.get(&self.discovery_url).await?;
        if document["issuer"] != *self.issuer {
            return Err(format!("its discovery document names the issuer {}", document["issuer"]).into());
        }
        let url = document["jwks_uri"].as_str().filter(|url| url.starts_with("https://"));
        let key_set = self.get(url.ok_or("its discovery document has no https jwks_uri")?).await?;
        let keys = key_set["keys"].as_array().ok_or("its key set has no list of keys")?;
        Ok(keys.iter().filter_map(PublicKey::from_jwk).collect())
    }

    async fn get(&self, url: &str) -> Result<Value, BoxError> {
        let request = http::Request::get(url).header(http::header::USER_AGENT, "kube-apiserver").body(full(""))?;
        let response = self.https.fetch(request, TIMEOUT).await?;
        if !response.status().is_success() {
            return Err(format!("{url} answered {}", response.status()).into());
        }
        Ok(serde_json::from_slice(response.body())?)
    }
}

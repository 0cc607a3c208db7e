//! ID tokens of OpenID Connect providers.

mod compile;
mod keys;
mod mapping;
mod options;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
pub(crate) use compile::compile as compile_expression;
use jiff::{SignedDuration, Timestamp};
use keelson_apimachinery::field::{FieldErrors, FieldPath};
use keys::IssuerKeys;
use mapping::Mapping;
pub(super) use options::OidcOptions;

use super::config::{Anonymous, Configuration, JwtAuthenticator};
use super::jwt::{Algorithm, Unverified};
use super::{CacheKey, Refusal, TokenAuthenticator, TokenOwner, TtlCache};
use crate::options::{Reloading, StartError, versioned};

const MAX_ISSUERS: usize = 64;
const CACHE_TIME: Duration = Duration::from_secs(10);
/// How far ahead of this server's clock a provider's may be.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

type Source = Box<dyn TokenAuthenticator>;

/// The providers that the flags or the file name, and what the file says of anonymous requests.
pub(super) fn providers(
    flags: &OidcOptions,
    file: Option<&Path>,
    reserved_issuers: &[String],
) -> Result<(Option<Source>, Option<Anonymous>), StartError> {
    let load = |path| {
        let reserved = reserved_issuers.to_vec();
        Reloading::new("--authentication-config", path, move |text, old| Providers::parse(text, old, &reserved))
    };
    let file = file.map(load).transpose()?;
    let current = file.as_ref().map(Reloading::current);
    let anonymous = current.as_ref().and_then(|current| current.anonymous.clone());
    let Some(flagged) = flags.as_configuration()? else { return Ok((file.map(|file| Box::new(file) as _), anonymous)) };
    if current.is_some_and(|current| !current.by_issuer.is_empty()) {
        return Err(StartError::new("the --oidc flags cannot be given if --authentication-config has `jwt`"));
    }
    let configuration = Configuration { jwt: vec![flagged], anonymous: None };
    let providers = Providers::new(configuration, &flags.oidc_signing_algs, reserved_issuers)
        .map_err(|errors| StartError::new(format_args!("the --oidc flags: {errors}")))?;
    Ok((Some(Box::new(providers)), anonymous))
}

struct Providers {
    by_issuer: HashMap<String, Provider>,
    algorithms: Vec<Algorithm>,
    anonymous: Option<Anonymous>,
    verified: TtlCache<TokenOwner>,
}

struct Provider {
    keys: IssuerKeys,
    audiences: Vec<String>,
    mapping: Mapping,
}

impl Providers {
    fn parse(text: &str, old: Option<&Self>, reserved_issuers: &[String]) -> Result<Self, String> {
        let configuration: Configuration = versioned(text, "AuthenticationConfiguration")?;
        if old.is_some_and(|old| old.anonymous != configuration.anonymous) {
            return Err("`anonymous` cannot change while the server runs".into());
        }
        Self::new(configuration, Algorithm::ALL, reserved_issuers).map_err(|errors| errors.to_string())
    }

    fn new(configuration: Configuration, algorithms: &[Algorithm], reserved: &[String]) -> Result<Self, FieldErrors> {
        let (Configuration { jwt, anonymous }, mut errors) = (configuration, FieldErrors::new());
        if anonymous.as_ref().is_some_and(|anonymous| !anonymous.enabled && !anonymous.conditions.is_empty()) {
            errors.forbidden(FieldPath::root("anonymous.conditions"), "enabled must be true if there are conditions");
        }
        let root = FieldPath::root("jwt");
        if jwt.len() > MAX_ISSUERS {
            errors.too_many(root, jwt.len(), MAX_ISSUERS);
        }
        let (mut by_issuer, mut discovery_urls) = (HashMap::new(), HashSet::new());
        for (index, entry) in jwt.iter().enumerate().take(MAX_ISSUERS) {
            let (path, issuer) = (root.index(index), &entry.issuer);
            if reserved.contains(&issuer.url) {
                errors.invalid(
                    path.child("issuer.url"),
                    &issuer.url,
                    "must not be an issuer of service account tokens",
                );
            }
            if !issuer.discovery_url.is_empty() && !discovery_urls.insert(&issuer.discovery_url) {
                errors.duplicate(path.child("issuer.discoveryURL"), &issuer.discovery_url);
            }
            let provider = Provider::new(path, entry, &mut errors);
            if provider.is_some_and(|provider| by_issuer.insert(issuer.url.clone(), provider).is_some()) {
                errors.duplicate(path.child("issuer.url"), &issuer.url);
            }
        }
        errors.into_result()?;
        Ok(Self { by_issuer, algorithms: algorithms.into(), anonymous, verified: TtlCache::default() })
    }
}

impl Provider {
    fn new(path: FieldPath<'_>, entry: &JwtAuthenticator, errors: &mut FieldErrors) -> Option<Self> {
        compile::check_issuer(path.child("issuer"), &entry.issuer, errors);
        let mapping = compile::mapping(path, entry, errors);
        let keys = IssuerKeys::new(&entry.issuer)
            .map_err(|error| errors.invalid(path.child("issuer.certificateAuthority"), "<omitted>", error));
        Some(Self { keys: keys.ok()?, audiences: entry.issuer.audiences.clone(), mapping: mapping? })
    }
}

#[async_trait]
impl TokenAuthenticator for Providers {
    async fn authenticate(&self, token: &str, _: &[String]) -> Result<Option<TokenOwner>, Refusal> {
        let key = CacheKey::of([token]);
        if let Some(owner) = self.verified.get(&key) {
            return Ok(Some(owner));
        }
        let Some(token) = Unverified::parse(token) else { return Ok(None) };
        // Google leaves the scheme out of some of its tokens.
        let issuer =
            if token.issuer() == "accounts.google.com" { "https://accounts.google.com" } else { token.issuer() };
        let Some(provider) = self.by_issuer.get(issuer) else { return Ok(None) };
        let claims = provider.keys.verify(&token, &self.algorithms).await?;
        let remaining = claims.remaining_life(Timestamp::now(), CLOCK_SKEW, SignedDuration::ZERO)?;
        if !claims.texts("aud")?.iter().any(|named| provider.audiences.iter().any(|accepted| accepted == named)) {
            return Err(Refusal::new(format_args!(
                "the ID token is for none of the audiences {:?}",
                provider.audiences
            )));
        }
        let owner = TokenOwner::from(provider.mapping.user(&claims)?);
        self.verified.insert(key, owner.clone(), remaining.unsigned_abs().min(CACHE_TIME));
        Ok(Some(owner))
    }
}

#[async_trait]
impl TokenAuthenticator for Reloading<Providers> {
    async fn authenticate(&self, token: &str, audiences: &[String]) -> Result<Option<TokenOwner>, Refusal> {
        self.current().authenticate(token, audiences).await
    }
}

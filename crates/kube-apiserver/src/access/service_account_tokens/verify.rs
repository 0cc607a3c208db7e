//! Checks a service account's token.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use keelson_api::core::v1::{Node, Pod, Secret, ServiceAccount};
use keelson_apimachinery::meta::TypedObject;
use keelson_apiserver::authentication::jwt::{Algorithm, Claims, PublicKey, TokenError, Unverified};
use keelson_apiserver::authentication::{CacheKey, Refusal, TokenAuthenticator, TokenOwner, TtlCache, User};
use keelson_apiserver::client::Client;
use serde::Deserialize;

use super::{Reference, SCOPE_CLAIM, Scope, legacy};

/// For clocks that differ, and for how long a token works once its object is due to be removed.
const LEEWAY: SignedDuration = SignedDuration::from_mins(1);
const CACHE_TIME: Duration = Duration::from_secs(60);

pub(in crate::access) struct ServiceAccountTokens {
    pub(super) client: Client,
    pub(super) keys: Vec<PublicKey>,
    pub(super) issuers: Vec<String>,
    pub(super) looks_up_secrets: bool,
    /// Spares only the signature and the parsing. The objects are looked up for every request.
    pub(super) verified: TtlCache<Arc<(TokenOwner, Scope)>>,
}

#[async_trait]
impl TokenAuthenticator for ServiceAccountTokens {
    async fn authenticate(&self, token: &str, _: &[String]) -> Result<Option<TokenOwner>, Refusal> {
        let key = CacheKey::of([token]);
        let verified = match self.verified.get(&key) {
            Some(verified) => verified,
            None => {
                let Some(parsed) = Unverified::parse(token) else { return Ok(None) };
                if parsed.issuer() == legacy::ISSUER {
                    let claims = parsed.verify(&self.keys, Algorithm::ALL)?;
                    let client = self.looks_up_secrets.then_some(&self.client);
                    return Box::pin(legacy::owner(token, &claims, client)).await.map(Some);
                }
                if !self.issuers.iter().any(|issuer| issuer == parsed.issuer()) {
                    return Ok(None);
                }
                let claims = parsed.verify(&self.keys, Algorithm::ALL)?;
                let remaining = claims.remaining_life(Timestamp::now(), LEEWAY, LEEWAY)?;
                let verified = Arc::new(read(&claims)?);
                self.verified.insert(key, Arc::clone(&verified), remaining.unsigned_abs().min(CACHE_TIME));
                verified
            }
        };
        let (owner, scope) = &*verified;
        self.require_objects(scope).await?;
        Ok(Some(owner.clone()))
    }
}

impl ServiceAccountTokens {
    async fn require_objects(&self, scope: &Scope) -> Result<(), Refusal> {
        self.require::<ServiceAccount>(&scope.namespace, &scope.serviceaccount).await?;
        if let Some(secret) = &scope.secret {
            self.require::<Secret>(&scope.namespace, secret).await?;
        }
        match (&scope.pod, &scope.node) {
            (Some(pod), _) => self.require::<Pod>(&scope.namespace, pod).await,
            (None, Some(node)) => self.require::<Node>("", node).await,
            (None, None) => Ok(()),
        }
    }

    async fn require<T: TypedObject>(&self, namespace: &str, wanted: &Reference) -> Result<(), Refusal> {
        let is_alive = |object: &T| {
            let overdue = object.meta().deletion_timestamp.map(|due| Timestamp::now().duration_since(due.timestamp()));
            object.meta().uid == wanted.uid && overdue.is_none_or(|overdue| overdue <= LEEWAY)
        };
        // What another server has only just created may be missing from the cache.
        let (client, name) = (&self.client, &wanted.name);
        if client.peek(namespace, name).await.map_err(Refusal::new)?.is_some_and(|object| is_alive(&object))
            || client.api().find(namespace, name).await.map_err(Refusal::new)?.is_some_and(|object| is_alive(&object))
        {
            return Ok(());
        }
        Err(Refusal::new(format_args!("service account token has been invalidated: its {} is gone", T::KIND)))
    }
}

fn read(claims: &Claims) -> Result<(TokenOwner, Scope), TokenError> {
    let scope = claims.0.get(SCOPE_CLAIM).and_then(|scope| Scope::deserialize(scope).ok());
    let scope = scope.ok_or_else(|| TokenError::Claim(SCOPE_CLAIM.into()))?;
    let mut user = User::service_account(&scope.namespace, &scope.serviceaccount.name);
    user.uid.clone_from(&scope.serviceaccount.uid);
    for (kind, object) in [("pod", &scope.pod), ("node", &scope.node)] {
        let details = object.iter().flat_map(|object| [("name", &object.name), ("uid", &object.uid)]);
        for (detail, value) in details.filter(|(_, value)| !value.is_empty()) {
            user.extra.insert(format!("authentication.kubernetes.io/{kind}-{detail}"), vec![value.clone()]);
        }
    }
    if let Ok(id) = claims.text("jti") {
        user.extra.insert(User::CREDENTIAL_ID.into(), vec![format!("JTI={id}")]);
    }
    let mut owner = TokenOwner::from(user);
    owner.audiences = claims.texts("aud")?.into_iter().map(Into::into).collect();
    Ok((owner, scope))
}

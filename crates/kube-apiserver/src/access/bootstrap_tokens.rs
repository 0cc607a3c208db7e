//! The short tokens with which new nodes join.

use std::collections::BTreeSet;

use async_trait::async_trait;
use jiff::Timestamp;
use keelson_api::core::v1::Secret;
use keelson_apiserver::authentication::{CacheKey, Refusal, TokenAuthenticator, TokenOwner, User};
use keelson_apiserver::client::Client;

const GROUP: &str = "system:bootstrappers";

pub(super) struct BootstrapTokens(pub(super) Client);

#[async_trait]
impl TokenAuthenticator for BootstrapTokens {
    async fn authenticate(&self, token: &str, _: &[String]) -> Result<Option<TokenOwner>, Refusal> {
        let is_part = |part: &str, length| part.len() == length && part.bytes().all(is_lower_alphanumeric);
        let Some((id, password)) =
            token.split_once('.').filter(|(id, password)| is_part(id, 6) && is_part(password, 16))
        else {
            return Ok(None);
        };
        let secrets = self.0.api::<Secret>().cached();
        let secret = secrets.find("kube-system", &format!("bootstrap-token-{id}")).await.map_err(Refusal::new)?;
        Ok(secret.and_then(|secret| owner(&secret, id, password)).map(TokenOwner::from))
    }
}

fn owner(secret: &Secret, id: &str, password: &str) -> Option<User> {
    let value = |key: &str| secret.data.get(key).map_or(Some(""), |bytes| str::from_utf8(bytes).ok());
    let has_expired = match value("expiration")? {
        "" => false,
        time => time.parse::<Timestamp>().ok()? < Timestamp::now(),
    };
    let is_good = secret.type_ == "bootstrap.kubernetes.io/token"
        && secret.metadata.deletion_timestamp.is_none()
        && value("token-id")? == id
        // Comparing digests takes a time that tells nothing about the password.
        && CacheKey::of([value("token-secret")?]) == CacheKey::of([password])
        && value("usage-bootstrap-authentication")? == "true"
        && !has_expired;
    let extra_groups = Some(value("auth-extra-groups")?).filter(|groups| !groups.is_empty());
    let mut groups: BTreeSet<_> = extra_groups.iter().flat_map(|groups| groups.split(',')).collect();
    if !is_good || !groups.iter().all(|group| is_bootstrap_group(group)) {
        return None;
    }
    groups.insert(GROUP);
    Some(User {
        name: format!("system:bootstrap:{id}"),
        groups: groups.into_iter().map(Into::into).collect(),
        ..User::default()
    })
}

/// Whoever may write secrets in kube-system must not thereby get into any group.
fn is_bootstrap_group(group: &str) -> bool {
    group.strip_prefix(GROUP).and_then(|rest| rest.strip_prefix(':')).is_some_and(|name| {
        name.len() <= 256
            && name.bytes().all(|byte| is_lower_alphanumeric(byte) || b":-".contains(&byte))
            && name.bytes().last().is_some_and(is_lower_alphanumeric)
    })
}

fn is_lower_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

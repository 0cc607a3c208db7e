//! The tokens that the controller manager puts into Secrets. They never expire.

use jiff::Timestamp;
use keelson_api::core::v1::{Secret, ServiceAccount};
use keelson_apiserver::authentication::jwt::Claims;
use keelson_apiserver::authentication::{Refusal, TokenOwner, User};
use keelson_apiserver::client::Client;

pub(super) const ISSUER: &str = "kubernetes/serviceaccount";
/// By these two labels the controller manager finds the tokens that nobody uses, and retires them.
const LAST_USED: &str = "kubernetes.io/legacy-token-last-used";
const INVALID_SINCE: &str = "kubernetes.io/legacy-token-invalid-since";

/// Whose the token is. With a client, its Secret and its service account must still exist.
pub(super) async fn owner(token: &str, claims: &Claims, client: Option<&Client>) -> Result<TokenOwner, Refusal> {
    let claim = |name| claims.text(&format!("kubernetes.io/serviceaccount/{name}"));
    let (namespace, name, secret_name) = (claim("namespace")?, claim("service-account.name")?, claim("secret.name")?);
    let user = User { uid: claim("service-account.uid")?.into(), ..User::service_account(namespace, name) };
    if claims.text("sub")? != user.name {
        return Err(Refusal::new("sub claim is invalid"));
    }
    let Some(client) = client else { return Ok(user.into()) };
    let secret = client.api::<Secret>().find(namespace, secret_name).await.map_err(Refusal::new)?;
    let account = client.api::<ServiceAccount>().find(namespace, name).await.map_err(Refusal::new)?;
    let holds_token = |secret: &Secret| secret.data.get("token").is_some_and(|held| held == token.as_bytes());
    let secret = secret.filter(|secret| secret.metadata.deletion_timestamp.is_none() && holds_token(secret));
    let account =
        account.filter(|account| account.metadata.deletion_timestamp.is_none() && account.metadata.uid == user.uid);
    let (secret, _) = secret.zip(account).ok_or_else(|| Refusal::new("token has been invalidated"))?;
    record_use(client, &secret).await;
    if secret.metadata.labels.contains_key(INVALID_SINCE) {
        return Err(Refusal::new(format_args!(
            "the token in secret {namespace}/{secret_name} has been marked invalid"
        )));
    }
    Ok(user.into())
}

async fn record_use(client: &Client, secret: &Secret) {
    let (metadata, today) = (&secret.metadata, today());
    if metadata.labels.get(LAST_USED).is_some_and(|day| *day >= today) {
        return;
    }
    let label = |secret: &mut Secret| {
        secret.metadata.labels.insert(LAST_USED.into(), today.clone());
        Ok(())
    };
    if let Err(error) = client.api().modify(&metadata.namespace, &metadata.name, label).await {
        tracing::warn!(error = ?error.to_string(), "Cannot record the use of a token");
    }
}

fn today() -> String {
    Timestamp::now().strftime("%F").to_string()
}

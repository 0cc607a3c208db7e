//! Tokens that a webhook vouches for.

use std::time::Duration;

use async_trait::async_trait;
use keelson_api::authentication::v1::{TokenReview, TokenReviewSpec};
use keelson_apimachinery::meta::TypedObject;

use super::{CacheKey, Refusal, TokenAuthenticator, TokenOwner, TtlCache, User};
use crate::outgoing::Reviewer;

pub(super) struct TokenWebhook {
    pub(super) reviewer: Reviewer,
    pub(super) cache_time: Duration,
    pub(super) answers: TtlCache<Option<TokenOwner>>,
}

#[async_trait]
impl TokenAuthenticator for TokenWebhook {
    async fn authenticate(&self, token: &str, audiences: &[String]) -> Result<Option<TokenOwner>, Refusal> {
        let key = CacheKey::of(audiences.iter().map(String::as_str).chain([token]));
        if let Some(answer) = self.answers.get(&key) {
            return Ok(answer);
        }
        let spec = TokenReviewSpec { token: token.into(), audiences: audiences.into() };
        let status =
            self.reviewer.review(&TokenReview { spec, ..TokenReview::named("") }).await.map_err(Refusal::new)?.status;
        let answer = match status.authenticated {
            true if status.user.username.is_empty() => return Err(Refusal::new("the token webhook named no user")),
            true => Some(TokenOwner { audiences: status.audiences, ..User::from(status.user).into() }),
            false if status.error.is_empty() => None,
            false => return Err(Refusal::new(status.error.replace(token, "[token]"))),
        };
        self.answers.insert(key, answer.clone(), self.cache_time);
        Ok(answer)
    }
}

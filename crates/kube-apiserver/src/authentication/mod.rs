//! `authentication.k8s.io`: asking whose a token is, or who one is oneself.

use async_trait::async_trait;
use keelson_api::authentication::v1::{SelfSubjectReview, TokenReview, TokenReviewStatus};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::registry::{Action, Resource, now};
use keelson_apiserver::{Context, Result, Server};

pub(crate) fn install(server: &Server) {
    server.install(Resource::action("tokenreviews", ReviewToken).cluster_scoped());
    server.install(Resource::action("selfsubjectreviews", ReviewSelf).cluster_scoped());
}

struct ReviewToken;

#[async_trait]
impl Action for ReviewToken {
    type Object = TokenReview;

    fn check(&self, review: &TokenReview, _: &Context) -> Result<()> {
        match review.spec.token.is_empty() {
            true => Err(ApiError::bad_request("token is required for TokenReview in authentication")),
            false => Ok(()),
        }
    }

    async fn run(&self, mut review: TokenReview, context: &Context) -> Result<Option<TokenReview>> {
        // As in a header, the token ends at the first space.
        let token = review.spec.token.trim_end().split(' ').next().unwrap_or_default();
        review.status = match context.client().authenticator()?.review_token(token, &review.spec.audiences).await {
            Ok(owner) => {
                let (user, audiences) = ((&*owner.user).into(), owner.audiences);
                TokenReviewStatus { authenticated: true, user, audiences, error: String::new() }
            }
            Err(refusal) => TokenReviewStatus { error: refusal.to_string(), ..TokenReviewStatus::default() },
        };
        Ok(Some(review))
    }
}

struct ReviewSelf;

#[async_trait]
impl Action for ReviewSelf {
    type Object = SelfSubjectReview;

    async fn run(&self, _: SelfSubjectReview, context: &Context) -> Result<Option<SelfSubjectReview>> {
        let mut answer = SelfSubjectReview::default();
        answer.metadata.creation_timestamp = now();
        answer.status.user_info = (&**context.user()).into();
        Ok(Some(answer))
    }
}

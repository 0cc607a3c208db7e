//! Authentication and authorization.

use std::sync::Arc;

use async_trait::async_trait;
use http::header::AUTHORIZATION;
use keelson_apimachinery::status::ApiError;

use super::{Filter, Next};
use crate::Result;
use crate::authentication::{Authenticator, User};
use crate::authorization::{Attributes, Authorizer};
use crate::handler::{Request, Response, attached};

pub(super) struct Authenticate(pub(super) Arc<dyn Authenticator>);

#[async_trait]
impl Filter for Authenticate {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let (mut head, body) = request.into_parts();
        let user = self.0.authenticate(&mut head).await.unwrap_or_else(|error| {
            tracing::info!(error = ?error.to_string(), "A request's credentials were refused");
            None
        });
        head.extensions.insert(user.ok_or_else(ApiError::unauthorized)?);
        head.headers.remove(AUTHORIZATION);
        next.run(Request::from_parts(head, body)).await
    }
}

pub(super) struct Authorize(pub(super) Arc<dyn Authorizer>);

#[async_trait]
impl Filter for Authorize {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let user = Arc::clone(attached::<User>(request.extensions())?);
        self.0.require(&Attributes::of_request(&user, next.info)).await?;
        next.run(request).await
    }
}

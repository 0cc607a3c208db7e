//! Authentication and authorization.

use std::sync::Arc;

use async_trait::async_trait;
use http::header::AUTHORIZATION;
use http::request::Parts;
use keelson_apimachinery::status::ApiError;

use super::{Filter, Next};
use crate::audit::{Auditor, Event, Stage};
use crate::authentication::{Authenticator, User};
use crate::authorization::{Attributes, Authorizer, Verdict};
use crate::handler::{Request, Response, attached};
use crate::{Notes, RequestInfo, Result};

/// Only code in this process can attach a user to a request beforehand, and is then believed.
pub(super) struct Authenticate(pub(super) Arc<dyn Authenticator>, pub(super) Option<Arc<Auditor>>);

#[async_trait]
impl Filter for Authenticate {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let (mut head, body) = request.into_parts();
        if head.extensions.get::<Arc<User>>().is_none() {
            let outcome = self.0.authenticate(&mut head).await;
            let result = outcome.as_ref().map_or("error", |user| if user.is_some() { "success" } else { "failure" });
            next.metrics().authentications.with_label_values(&[result]).inc();
            let user = outcome.unwrap_or_else(|error| {
                tracing::info!(error = ?error.to_string(), "A request's credentials were refused");
                None
            });
            let user = user.ok_or_else(|| self.refuse(&head, next.info))?;
            head.extensions.insert(user);
        }
        head.headers.remove(AUTHORIZATION);
        next.run(Request::from_parts(head, body)).await
    }
}

impl Authenticate {
    fn refuse(&self, request: &Parts, info: &RequestInfo) -> ApiError {
        let refusal = ApiError::unauthorized();
        if let Some(auditor) = &self.1
            && let Some(mut event) = Event::begin(auditor, request, info, &User::default())
        {
            event.set_failure(&refusal);
            // A stranger is not made to wait for a webhook.
            drop(auditor.record(&event, Stage::ResponseStarted));
        }
        refusal
    }
}

pub(super) struct Authorize(pub(super) Arc<dyn Authorizer>);

#[async_trait]
impl Filter for Authorize {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let user = Arc::clone(attached::<User>(request.extensions())?);
        let attributes = Attributes::of_request(&user, next.info);
        let decision = self.0.authorize(&attributes).await;
        let result = match decision.verdict {
            Verdict::Allow => "allowed",
            _ if decision.error.is_some() => "error",
            Verdict::Deny => "denied",
            _ => "no-opinion",
        };
        next.metrics().authorizations.with_label_values(&[result]).inc();
        let notes = attached::<Notes>(request.extensions())?;
        if notes.is_audited() {
            let verdict = if decision.verdict == Verdict::Allow { "allow" } else { "forbid" };
            notes.annotate("authorization.k8s.io/decision", verdict);
            notes.annotate("authorization.k8s.io/reason", &decision.reason);
        }
        decision.into_result(&attributes)?;
        next.run(request).await
    }
}

//! While the last requests finish, a new one is told to come again, by when it should reach another server.

use async_trait::async_trait;
use http::header::{CONNECTION, RETRY_AFTER};
use http::{HeaderValue, Version};

use super::{Filter, Next};
use crate::Result;
use crate::handler::{Request, Response, text};

const OBSERVERS: [&str; 4] = ["/healthz", "/livez", "/readyz", "/metrics"];

pub(super) struct RetryElsewhere;

#[async_trait]
impl Filter for RetryElsewhere {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        if !next.assembly.environment.shutdown.closing.is_cancelled() || OBSERVERS.contains(&&*next.info.path) {
            return next.run(request).await;
        }
        let mut response = text(429, "The apiserver is shutting down, please try again later.\n");
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("5"));
        if request.version() != Version::HTTP_2 {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response)
    }
}

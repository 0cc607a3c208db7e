//! A panic costs one request.

use std::panic::AssertUnwindSafe;

use async_trait::async_trait;
use futures::FutureExt;
use keelson_apimachinery::status::ApiError;

use super::{Filter, Next};
use crate::Result;
use crate::handler::{Request, Response};

pub(super) struct CatchPanic;

#[async_trait]
impl Filter for CatchPanic {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let outcome = AssertUnwindSafe(next.run(request)).catch_unwind().await;
        outcome.unwrap_or_else(|_| Err(ApiError::internal("this request caused the server to panic")))
    }
}

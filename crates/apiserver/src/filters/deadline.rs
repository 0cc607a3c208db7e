//! A request that is not long-running ends in time.

use std::time::Duration;

use async_trait::async_trait;
use keelson_apimachinery::duration;
use keelson_apimachinery::status::ApiError;

use super::{Filter, Next};
use crate::Result;
use crate::handler::{Request, Response};

pub(super) struct Deadline(pub(super) Duration);

#[async_trait]
impl Filter for Deadline {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        if next.info.is_long_running() {
            return next.run(request).await;
        }
        let asked = next.info.parameter("timeout").filter(|text| !text.is_empty()).map(duration::parse).transpose();
        let asked = asked.map_err(|error| {
            ApiError::bad_request(format!("invalid timeout specified in the request URL - {error}"))
        })?;
        let limit = asked.filter(|asked| asked.is_positive()).map_or(self.0, |asked| asked.unsigned_abs().min(self.0));
        let late = |_| Err(ApiError::timeout("request did not complete within the allotted timeout", 0));
        tokio::time::timeout(limit, next.run(request)).await.unwrap_or_else(late)
    }
}

//! Without priority and fairness: a plain bound on the reads, and one on the writes, that are being served.

use async_trait::async_trait;
use keelson_apimachinery::status::ApiError;
use tokio::sync::Semaphore;

use super::{Filter, Next};
use crate::Result;
use crate::authentication::{MASTERS, User};
use crate::handler::{Request, Response, attached};

pub(super) struct MaxInFlight {
    reads: Semaphore,
    writes: Semaphore,
}

impl MaxInFlight {
    /// A bound of 0 is none.
    pub(super) fn new(reads: usize, writes: usize) -> Self {
        let seats = |bound| Semaphore::new(if bound == 0 { Semaphore::MAX_PERMITS } else { bound });
        Self { reads: seats(reads), writes: seats(writes) }
    }
}

#[async_trait]
impl Filter for MaxInFlight {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        if next.info.is_long_running() || attached::<User>(request.extensions())?.is_in(MASTERS) {
            return next.run(request).await;
        }
        let seats = if request.method().is_safe() { &self.reads } else { &self.writes };
        let _seat = seats.try_acquire().map_err(|_| overloaded())?;
        next.run(request).await
    }
}

pub(crate) fn overloaded() -> ApiError {
    ApiError::too_many_requests("Too many requests, please try again later.", 1)
}

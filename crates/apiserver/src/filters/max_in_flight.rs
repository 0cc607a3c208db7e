//! Without priority and fairness: a plain bound on the reads, and one on the writes, that are being served.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Semaphore;

use super::{Filter, Next, seats};
use crate::Result;
use crate::authentication::{MASTERS, User};
use crate::handler::{Request, Response, attached};

pub(super) struct MaxInFlight {
    reads: Option<Arc<Semaphore>>,
    writes: Option<Arc<Semaphore>>,
}

impl MaxInFlight {
    /// A bound of 0 is none.
    pub(super) fn new(reads: usize, writes: usize) -> Self {
        let seats = |bound: usize| (bound > 0).then(|| Arc::new(Semaphore::new(bound.min(Semaphore::MAX_PERMITS))));
        Self { reads: seats(reads), writes: seats(writes) }
    }
}

#[async_trait]
impl Filter for MaxInFlight {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let bound = if request.method().is_safe() { &self.reads } else { &self.writes };
        let Some(bound) = bound.clone().filter(|_| !next.info.is_long_running()) else {
            return next.run(request).await;
        };
        match bound.try_acquire_owned() {
            Ok(seat) => seats::serve(seat, request, next).await,
            Err(_) if attached::<User>(request.extensions())?.is_in(MASTERS) => next.run(request).await,
            Err(_) => Ok(seats::refusal()),
        }
    }
}

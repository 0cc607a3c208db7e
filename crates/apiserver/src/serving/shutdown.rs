//! The stages on the way to a stop. A later stage implies the earlier ones.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

const COHORTS: u32 = 32;

pub(crate) struct Shutdown {
    /// The server is no longer ready, but serves as before.
    pub(crate) leaving: CancellationToken,
    /// It takes no new request.
    pub(crate) closing: CancellationToken,
    /// Each watch ends with one of these, so that their clients do not all turn to the next server at once.
    cohorts: Vec<CancellationToken>,
}

impl Shutdown {
    pub(crate) fn before(stopping: &CancellationToken) -> Self {
        let (closing, cohorts) = (stopping.child_token(), (0..COHORTS).map(|_| stopping.child_token()).collect());
        Self { leaving: closing.child_token(), closing, cohorts }
    }

    pub(crate) fn end_of_watch(&self) -> CancellationToken {
        self.cohorts[fastrand::usize(..self.cohorts.len())].clone()
    }

    /// Ends all watches, evenly over a period.
    pub(super) async fn end_watches(&self, period: Duration) {
        for cohort in &self.cohorts {
            if !period.is_zero() {
                cohort.run_until_cancelled(tokio::time::sleep(period / COHORTS)).await;
            }
            cohort.cancel();
        }
    }
}

//! The audit trail: who did what, as `audit.k8s.io/v1` events.

mod backend;
mod body;
mod event;
mod log_file;
mod options;
mod policy;
mod webhook;

pub(crate) use body::as_json;
pub(crate) use event::{Event, Stage};
use keelson_apimachinery::status::ApiError;
pub use options::AuditOptions;
pub(crate) use policy::Level;

use self::backend::Backend;
use self::policy::Policy;
use crate::metrics::AuditMetrics;

/// A policy, and where the events that it selects go. [`AuditOptions`] builds it.
pub struct Auditor {
    policy: Policy,
    backends: Vec<Backend>,
    metrics: AuditMetrics,
}

impl Auditor {
    /// Sends the event as it is at this stage, unless the policy omits that. It is on its way whether or not the result
    /// is awaited, which waits for the blocking backends and tells whether the strict ones have it.
    pub(crate) fn record(&self, event: &Event, stage: Stage) -> impl Future<Output = bool> + Send + use<> {
        let mut receipts = Vec::new();
        if let Some(staged) = event.at(stage) {
            self.metrics.events.inc();
            receipts.extend(self.backends.iter().map(|backend| backend.take(&staged)));
        }
        async move {
            let mut is_kept = true;
            for receipt in receipts {
                is_kept &= receipt.wait().await;
            }
            is_kept
        }
    }

    /// The answer to a request that is not served because a strict backend lacks its first event.
    pub(crate) fn refuse(&self) -> ApiError {
        self.metrics.rejected.inc();
        ApiError::internal("failed to store audit event")
    }
}

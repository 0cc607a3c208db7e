//! The audit trail: who did what, as `audit.k8s.io/v1` events.

mod body;
mod event;
mod log_file;
mod options;
mod policy;
mod webhook;

pub(crate) use body::as_json;
pub(crate) use event::{Event, Stage};
pub use options::AuditOptions;
pub(crate) use policy::Level;

use self::log_file::LogFile;
use self::policy::Policy;
use self::webhook::Batches;

/// A policy, and where the events that it selects go. [`AuditOptions`] builds it.
pub struct Auditor {
    policy: Policy,
    log: Option<LogFile>,
    webhook: Option<Batches>,
    written: prometheus::IntCounter,
}

impl Auditor {
    /// Sends the event as it is at this stage, unless the policy omits that.
    pub(crate) fn record(&self, event: &Event, stage: Stage) {
        let Some(line) = event.at(stage) else { return };
        self.written.inc();
        if let Some(log) = &self.log {
            log.append(&line);
        }
        if let Some(webhook) = &self.webhook {
            webhook.offer(line);
        }
    }
}

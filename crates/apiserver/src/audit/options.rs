//! The flags for auditing.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use super::Auditor;
use super::log_file::{LogFile, Retention};
use super::policy::Policy;
use super::webhook::{Batches, Batching};
use crate::Environment;
use crate::options::{StartError, flags, parse_file};
use crate::outgoing::Webhook;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// The flags for auditing.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Audit")]
pub struct AuditOptions {
    /// The policy that says which requests are recorded, and in how much detail
    #[arg(long, value_name = "FILE")]
    audit_policy_file: Option<PathBuf>,

    /// Write events to this file, one per line. `-` is standard output
    #[arg(long, value_name = "FILE", requires = "audit_policy_file")]
    audit_log_path: Option<PathBuf>,

    /// The size at which the file is set aside. 0 means never
    #[arg(long, value_name = "MB", default_value_t = 100)]
    audit_log_maxsize: u32,

    /// How many full files to keep. 0 means all
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    audit_log_maxbackup: usize,

    /// How long to keep full files. 0 means for ever
    #[arg(long, value_name = "DAYS", default_value_t = 0)]
    audit_log_maxage: u32,

    /// The format of the file
    #[arg(long, value_name = "FORMAT", default_value = "json", value_parser = ["json"])]
    audit_log_format: String,

    /// A request waits until its event is in the file
    #[arg(long, value_name = "MODE", default_value = "blocking", value_parser = ["blocking"])]
    audit_log_mode: String,

    /// Send events to the webhook that this kubeconfig names
    #[arg(long, value_name = "FILE", requires = "audit_policy_file")]
    audit_webhook_config_file: Option<PathBuf>,

    /// Events are sent in the background
    #[arg(long, value_name = "MODE", default_value = "batch", value_parser = ["batch"])]
    audit_webhook_mode: String,

    /// How many events may wait for the webhook. Further ones are dropped
    #[arg(long, value_name = "COUNT", default_value = "10000")]
    audit_webhook_batch_buffer_size: NonZeroU32,

    /// The most events in one call
    #[arg(long, value_name = "COUNT", default_value = "400")]
    audit_webhook_batch_max_size: NonZeroU32,

    /// How long an event waits for others to join it
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = flags::duration)]
    audit_webhook_batch_max_wait: Duration,

    /// The pause after a first failed call
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = flags::duration)]
    audit_webhook_initial_backoff: Duration,
}

impl AuditOptions {
    /// The auditor, if there is a policy.
    pub fn build(&self, environment: &Environment) -> Result<Option<Auditor>, StartError> {
        let Some(policy_file) = &self.audit_policy_file else { return Ok(None) };
        let policy = parse_file("--audit-policy-file", policy_file, Policy::parse)?;
        let log = self.audit_log_path.as_ref().map(|path| {
            let (file_bytes, age) = (u64::from(self.audit_log_maxsize) << 20, DAY * self.audit_log_maxage);
            LogFile::open(path, Retention { file_bytes, full_files: self.audit_log_maxbackup, age })
                .map_err(|error| StartError::in_file("--audit-log-path", path, error))
        });
        let batching = Batching {
            buffer: self.audit_webhook_batch_buffer_size.get() as usize,
            size: self.audit_webhook_batch_max_size.get() as usize,
            wait: self.audit_webhook_batch_max_wait,
            backoff: self.audit_webhook_initial_backoff,
        };
        let webhook = self
            .audit_webhook_config_file
            .as_ref()
            .map(|file| Webhook::from_kubeconfig("--audit-webhook-config-file", file));
        let webhook = webhook.transpose()?.map(|webhook| Batches::start(webhook, batching, environment));
        Ok(Some(Auditor { policy, log: log.transpose()?, webhook, written: environment.metrics.audit_events.clone() }))
    }
}

//! The flags for auditing.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Auditor;
use super::backend::{Backend, Format, Mode, Sink};
use super::log_file::{LogFile, Retention};
use super::policy::Policy;
use super::webhook::{Batching, Queue};
use crate::Environment;
use crate::options::{StartError, flags, parse_file};
use crate::outgoing::Webhook;

const ATTEMPTS: u32 = 5;
const DAY: Duration = Duration::from_secs(24 * 3600);

/// The flags for auditing.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Audit")]
pub struct AuditOptions {
    /// The policy that says which requests are recorded, and in how much detail
    #[arg(long, value_name = "FILE")]
    audit_policy_file: Option<PathBuf>,

    /// Write events to this file, one per line. `-` is standard output
    #[arg(long, value_name = "FILE")]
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

    /// Compress full files with gzip
    #[arg(long)]
    audit_log_compress: bool,

    /// The format of the file
    #[arg(long, value_name = "FORMAT", value_enum, default_value = "json")]
    audit_log_format: Format,

    /// In every mode an event is written at once. With blocking-strict, a request fails if its first cannot be
    #[arg(long, value_name = "MODE", value_enum, default_value = "blocking", hide_possible_values = true)]
    audit_log_mode: Mode,

    /// Leave the bodies out of an event that is too large for the file
    #[arg(long)]
    audit_log_truncate_enabled: bool,

    /// What is too large. An event that is so even without its bodies is dropped
    #[arg(long, value_name = "BYTES", default_value_t = 100 << 10)]
    audit_log_truncate_max_event_size: usize,

    /// Send events to the webhook that this kubeconfig names
    #[arg(long, value_name = "FILE")]
    audit_webhook_config_file: Option<PathBuf>,

    /// Whether a request waits until the webhook has its events, and whether it fails if not
    #[arg(long, value_name = "MODE", value_enum, default_value = "batch")]
    audit_webhook_mode: Mode,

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

    /// Leave the bodies out of an event that is too large for the webhook, and split a batch that is
    #[arg(long)]
    audit_webhook_truncate_enabled: bool,

    /// What is too large for an event. One that is so even without its bodies is dropped
    #[arg(long, value_name = "BYTES", default_value_t = 100 << 10)]
    audit_webhook_truncate_max_event_size: usize,

    /// What is too large for a batch
    #[arg(long, value_name = "BYTES", default_value_t = 10 << 20)]
    audit_webhook_truncate_max_batch_size: usize,
}

impl AuditOptions {
    /// The auditor, if there is a policy and a place for its events.
    pub fn build(&self, environment: &Environment) -> Result<Option<Auditor>, StartError> {
        let has_backend = self.audit_log_path.is_some() || self.audit_webhook_config_file.is_some();
        let policy = self.audit_policy_file.as_ref().map(|file| parse_file("--audit-policy-file", file, Policy::parse));
        let policy = match (policy.transpose()?, has_backend) {
            (None, false) => return Ok(None),
            (Some(policy), true) => policy,
            _ => {
                tracing::warn!("Nothing is audited: that takes --audit-policy-file, and a log or a webhook");
                return Ok(None);
            }
        };
        let log = self.audit_log_path.as_ref().map(|path| self.log(path, environment));
        let webhook = self.audit_webhook_config_file.as_ref().map(|file| self.webhook(file, environment));
        let backends = log.into_iter().chain(webhook).collect::<Result<_, _>>()?;
        Ok(Some(Auditor { policy, backends, metrics: environment.metrics.audit.clone() }))
    }

    fn log(&self, path: &Path, environment: &Environment) -> Result<Backend, StartError> {
        let retention = Retention {
            file_bytes: u64::from(self.audit_log_maxsize) << 20,
            full_files: self.audit_log_maxbackup,
            age: DAY * self.audit_log_maxage,
            compresses: self.audit_log_compress,
        };
        let log =
            LogFile::open(path, retention).map_err(|error| StartError::in_file("--audit-log-path", path, error))?;
        Ok(Backend {
            sink: Sink::Log(log, self.audit_log_format),
            mode: self.audit_log_mode,
            max_event_bytes: limit(self.audit_log_truncate_enabled, self.audit_log_truncate_max_event_size),
            lost: environment.metrics.audit.errors.with_label_values(&["log"]),
        })
    }

    fn webhook(&self, kubeconfig: &Path, environment: &Environment) -> Result<Backend, StartError> {
        let webhook = Webhook::from_kubeconfig("--audit-webhook-config-file", kubeconfig)?;
        let (mode, truncates) = (self.audit_webhook_mode, self.audit_webhook_truncate_enabled);
        // Requests that wait for the webhook must not wait for company too, or through the pauses between attempts.
        let (wait, attempts) =
            if mode == Mode::Batch { (self.audit_webhook_batch_max_wait, ATTEMPTS) } else { (Duration::ZERO, 1) };
        let batching = Batching {
            buffer: self.audit_webhook_batch_buffer_size.get() as usize,
            max_events: self.audit_webhook_batch_max_size.get() as usize,
            max_bytes: limit(truncates, self.audit_webhook_truncate_max_batch_size),
            wait,
            attempts,
            backoff: self.audit_webhook_initial_backoff,
        };
        let lost = environment.metrics.audit.errors.with_label_values(&["webhook"]);
        Ok(Backend {
            sink: Sink::Webhook(Queue::start(webhook, batching, lost.clone(), environment)),
            mode,
            max_event_bytes: limit(truncates, self.audit_webhook_truncate_max_event_size),
            lost,
        })
    }
}

fn limit(is_enabled: bool, bytes: usize) -> usize {
    if is_enabled { bytes } else { usize::MAX }
}

//! Connections, health checks, metrics and the shutdown.

use std::time::Duration;

use clap::Parser;
use http::HeaderValue;

use super::flags;

const DEFAULT_STREAMS: u32 = 1000;
const MAX_GOAWAY_CHANCE: f64 = 0.02;

/// The flags for connections, health checks, metrics and the shutdown.
#[derive(Debug, Clone, Parser)]
#[command(next_help_heading = "Operation")]
pub struct OperationOptions {
    /// How many requests one HTTP/2 connection may have open. 0 means 1000
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    http2_max_streams_per_connection: u32,

    /// The share of HTTP/2 requests, up to 0.02, whose client is told to connect anew, perhaps to another server
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = goaway_chance)]
    pub(crate) goaway_chance: f64,

    /// Send a Strict-Transport-Security header with these directives, such as max-age=31536000,preload
    #[arg(long, value_name = "DIRECTIVES", value_parser = transport_security)]
    strict_transport_security_directives: Option<HeaderValue>,

    /// How long the health check `etcd` waits for the store
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = flags::duration)]
    pub(crate) etcd_healthcheck_timeout: Duration,

    /// How long the health check `etcd-readiness` waits for the store
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = flags::duration)]
    pub(crate) etcd_readycheck_timeout: Duration,

    /// The metrics to leave out of /metrics
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub(crate) disabled_metrics: Vec<String>,

    /// How long to go on serving after SIGTERM, while /readyz fails
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = flags::duration)]
    pub(crate) shutdown_delay_duration: Duration,

    /// After that delay, answer new requests with 429 until the last has finished, and do not refuse connections
    #[arg(long)]
    pub(crate) shutdown_send_retry_after: bool,

    /// After that delay, end the watches evenly over this time, and not all at once
    #[arg(long, value_name = "DURATION", default_value = "0s", value_parser = flags::duration)]
    pub(crate) shutdown_watch_termination_grace_period: Duration,
}

impl Default for OperationOptions {
    fn default() -> Self {
        Self::parse_from([""])
    }
}

impl OperationOptions {
    pub(crate) fn max_streams(&self) -> u32 {
        Some(self.http2_max_streams_per_connection).filter(|count| *count > 0).unwrap_or(DEFAULT_STREAMS)
    }

    pub(crate) fn transport_security(&self) -> Option<HeaderValue> {
        self.strict_transport_security_directives.clone().filter(|value| !value.is_empty())
    }
}

fn goaway_chance(text: &str) -> Result<f64, String> {
    let chance = text.parse().ok().filter(|chance| (0.0..=MAX_GOAWAY_CHANCE).contains(chance));
    chance.ok_or_else(|| format!("it must be a number from 0 to {MAX_GOAWAY_CHANCE}"))
}

fn transport_security(text: &str) -> Result<HeaderValue, &'static str> {
    let directives: Vec<_> = text.split(',').map(str::trim).filter(|directive| !directive.is_empty()).collect();
    let is_known =
        |directive: &&str| directive.starts_with("max-age=") || ["includeSubDomains", "preload"].contains(directive);
    let value = HeaderValue::try_from(directives.join("; ")).ok().filter(|_| directives.iter().all(is_known));
    value.ok_or("the directives are max-age=SECONDS, includeSubDomains and preload")
}

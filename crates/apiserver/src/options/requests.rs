//! Limits on requests.

use std::time::Duration;

use super::flags;
use crate::Policies;

/// The flags that limit requests.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Requests")]
pub struct RequestOptions {
    /// How long a request other than a watch or a stream may take
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = flags::duration)]
    request_timeout: Duration,

    /// A watch that names no timeout lasts between this long and twice this long
    #[arg(long, value_name = "SECONDS", default_value_t = 1800)]
    min_request_timeout: u32,

    /// How many reads are served at once. With priority and fairness, the sum with the next flag is shared out
    #[arg(long, value_name = "COUNT", default_value_t = 400)]
    max_requests_inflight: u32,

    /// How many writes are served at once
    #[arg(long, value_name = "COUNT", default_value_t = 200)]
    max_mutating_requests_inflight: u32,
}

impl RequestOptions {
    /// Sets the limits.
    pub fn apply(&self, policies: &mut Policies) {
        policies.max_in_flight = (self.max_requests_inflight as usize, self.max_mutating_requests_inflight as usize);
        policies.request_timeout = self.request_timeout;
        policies.min_watch_timeout = Duration::from_secs(self.min_request_timeout.into());
    }
}

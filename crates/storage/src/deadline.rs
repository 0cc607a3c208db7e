//! When a key expires, by the wall clock: no other clock outlasts a restart.

use std::time::{Duration, SystemTime};

/// Milliseconds since the Unix epoch.
pub(crate) type Deadline = u64;

pub(crate) fn now() -> Deadline {
    after(Duration::ZERO)
}

pub(crate) fn after(delay: Duration) -> Deadline {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_epoch.saturating_add(delay).as_millis().try_into().unwrap_or(Deadline::MAX)
}

pub(crate) fn time_until(deadline: Deadline) -> Duration {
    Duration::from_millis(deadline.saturating_sub(now()))
}

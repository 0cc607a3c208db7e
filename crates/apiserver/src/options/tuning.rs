//! Upstream's pure tuning knobs, for parts that Keelson does not have or sizes by itself.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

const KNOBS: [&str; 6] = [
    "default-watch-cache-size",
    "delete-collection-workers",
    "etcd-count-metric-poll-period",
    "etcd-db-metric-poll-interval",
    "log-flush-frequency",
    "watch-cache-sizes",
];
const SWITCHES: [&str; 3] = ["contention-profiling", "profiling", "watch-cache"];

/// The tuning knobs that were given. They are accepted without effect.
#[derive(Debug, Clone, Default)]
pub struct TuningOptions(Vec<&'static str>);

impl TuningOptions {
    /// Says in the log that each has no effect.
    pub fn log(&self) {
        self.0.iter().for_each(|knob| tracing::info!("The tuning flag --{knob} has no effect"));
    }
}

impl Args for TuningOptions {
    fn augment_args(command: Command) -> Command {
        let knob = |name: &'static str| Arg::new(name).long(name).hide(true);
        let switch = |name| knob(name).num_args(0..=1).require_equals(true);
        command.args(KNOBS.map(knob)).args(SWITCHES.map(switch))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for TuningOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(KNOBS.into_iter().chain(SWITCHES).filter(|name| matches.contains_id(name)).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

//! Upstream's flags for which there is no code: tuning knobs, which are accepted, and features, which are refused.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use super::feature_gates;

/// Why they have no effect, and the flags.
const KNOBS: [(&str, &[&str]); 12] = [
    (
        "The watch cache is always on, and sizes itself",
        &["default-watch-cache-size", "watch-cache", "watch-cache-sizes"],
    ),
    ("The deletes of a collection always run one after another", &["delete-collection-workers"]),
    ("Objects are counted when /metrics is read", &["etcd-count-metric-poll-period", "etcd-db-metric-poll-interval"]),
    ("An etcd lease is always used for up to a minute", &["lease-reuse-duration-seconds"]),
    ("Requests are served only once the start is over", &["livez-grace-period", "storage-initialization-timeout"]),
    ("SO_REUSEADDR is always set", &["permit-address-sharing"]),
    ("There is no /debug/pprof", &["contention-profiling", "profiling"]),
    ("Log lines are not buffered", &["log-flush-frequency", "log-json-info-buffer-size", "log-text-info-buffer-size"]),
    ("It names upstream's source files", &["vmodule"]),
    (
        "Events are written to the file one by one",
        &[
            "audit-log-batch-buffer-size",
            "audit-log-batch-max-size",
            "audit-log-batch-max-wait",
            "audit-log-batch-throttle-burst",
            "audit-log-batch-throttle-enable",
            "audit-log-batch-throttle-qps",
            "audit-log-truncate-max-batch-size",
        ],
    ),
    (
        "The webhook gets one call at a time",
        &[
            "audit-webhook-batch-throttle-burst",
            "audit-webhook-batch-throttle-enable",
            "audit-webhook-batch-throttle-qps",
        ],
    ),
    (
        "Coordinated leader election is off",
        &[
            "coordinated-leadership-lease-duration",
            "coordinated-leadership-renew-deadline",
            "coordinated-leadership-retry-period",
        ],
    ),
];

/// The knobs that need no value.
const SWITCHES: [&str; 6] = [
    "audit-log-batch-throttle-enable",
    "audit-webhook-batch-throttle-enable",
    "contention-profiling",
    "permit-address-sharing",
    "profiling",
    "watch-cache",
];

/// What is not supported, the only value that is accepted because it asks for nothing else, and the flags.
const REFUSED: [(&str, &str, &[&str]); 19] = [
    ("ABAC", "", &["authorization-policy-file"]),
    ("A plugin order of one's own; use --enable-admission-plugins", "", &["admission-control"]),
    ("CORS", "", &["cors-allowed-origins"]),
    ("A socket for profiling", "", &["debug-socket-path"]),
    ("Egress selectors", "", &["egress-selector-config-file"]),
    ("A store for each resource", "", &["etcd-servers-overrides"]),
    ("Limits on the labels of metrics", "", &["allow-metric-labels", "allow-metric-labels-manifest"]),
    ("Hidden metrics", "", &["show-hidden-metrics-for-version"]),
    ("Proxying to servers of other versions", "", &["peer-advertise-ip", "peer-advertise-port", "peer-ca-file"]),
    ("An external signer of tokens", "", &["service-account-signing-endpoint"]),
    ("Tracing", "", &["tracing-config-file"]),
    ("Emulating another version", "1.34", &["emulated-version"]),
    (
        "Emulating another version",
        "false",
        &["emulation-forward-compatible", "runtime-config-emulation-forward-compatible"],
    ),
    ("Serving /var/log", "false", &["enable-logs-handler"]),
    ("Logging to standard output", "false", &["log-json-split-stream", "log-text-split-stream"]),
    ("Deletion without regard to owners", "true", &["enable-garbage-collector"]),
    ("Other versions of audit events", "audit.k8s.io/v1", &["audit-log-version", "audit-webhook-version"]),
    ("Other protocols of etcd", "etcd3", &["storage-backend"]),
    ("Storing built-in kinds in other formats", "application/vnd.kubernetes.protobuf", &["storage-media-type"]),
];

/// The flags and feature gates that were given, and have no effect.
#[derive(Debug, Clone, Default)]
pub struct CompatibilityOptions(Vec<String>);

impl CompatibilityOptions {
    /// Says in the log that each has no effect.
    pub fn log(&self) {
        self.0.iter().for_each(|setting| tracing::info!("The {setting} has no effect"));
    }
}

fn hidden(name: &'static str, is_switch: bool) -> Arg {
    let flag = Arg::new(name).long(name).hide(true);
    if is_switch { flag.num_args(0..=1).require_equals(true).default_missing_value("true") } else { flag }
}

fn refused(name: &'static str, feature: &'static str, only: &'static str) -> Arg {
    let check = move |value: &str| match value.strip_prefix("kube=").unwrap_or(value) {
        value if value.is_empty() || value.eq_ignore_ascii_case(only) => Ok(()),
        _ if only.is_empty() => Err(format!("not supported: {feature}")),
        _ => Err(format!("only {only} is accepted; not supported: {feature}")),
    };
    let flag = hidden(name, matches!(only, "true" | "false")).help_heading("Not supported").value_parser(check);
    flag.help(if only.is_empty() { feature.to_owned() } else { format!("{feature}. Only `{only}` is accepted") })
}

impl Args for CompatibilityOptions {
    fn augment_args(mut command: Command) -> Command {
        for (why, names) in KNOBS {
            let knob = |name: &&'static str| hidden(name, SWITCHES.contains(name)).help_heading("No effect").help(why);
            command = command.args(names.iter().map(knob));
        }
        for (feature, only, names) in REFUSED {
            command = command.args(names.iter().map(|name| refused(name, feature, only)));
        }
        command.arg(feature_gates::flag().help_heading("Feature gates"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for CompatibilityOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let knobs = KNOBS.into_iter().flat_map(|(_, names)| names).filter(|name| matches.contains_id(name));
        let gates = matches.get_many::<Vec<String>>(feature_gates::FLAG).into_iter().flatten().flatten();
        let gates = gates.map(|name| format!("feature gate {name}"));
        Ok(Self(knobs.map(|name| format!("tuning flag --{name}")).chain(gates).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

//! Levels and versions of the Pod Security Standards, and the labels by which a namespace chooses them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use keelson_apimachinery::field::{FieldErrors, FieldPath};

pub(super) const LABEL_PREFIX: &str = "pod-security.kubernetes.io/";

/// From the most permissive to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "privileged" => Ok(Self::Privileged),
            "baseline" => Ok(Self::Baseline),
            "restricted" => Ok(Self::Restricted),
            _ => Err("must be one of privileged, baseline, restricted"),
        }
    }
}

/// The release whose definition of a level applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    Minor(u64),
    #[default]
    Latest,
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "latest" {
            return Ok(Self::Latest);
        }
        let minor = text.strip_prefix("v1.").and_then(|minor| minor.parse().ok());
        minor.filter(|minor| text == format!("v1.{minor}")).map(Self::Minor).ok_or(r#"must be "latest" or "v1.x""#)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Standard {
    pub(super) level: Level,
    pub(super) version: Version,
}

impl Standard {
    pub(super) fn allows_anything(self) -> bool {
        self.level == Level::Privileged
    }

    /// Whether it refuses nothing that `other` allows.
    pub(super) fn is_within(self, other: Self) -> bool {
        self.allows_anything() || (self.version == other.version && self.level <= other.level)
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.level {
            Level::Privileged => "privileged",
            Level::Baseline => "baseline",
            Level::Restricted => "restricted",
        };
        match self.version {
            Version::Latest => write!(f, "{level}:latest"),
            Version::Minor(minor) => write!(f, "{level}:v1.{minor}"),
        }
    }
}

/// The standards that refuse a pod, mark it in the audit log, and warn its sender.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Policy {
    pub(super) enforce: Standard,
    pub(super) audit: Standard,
    pub(super) warn: Standard,
}

impl Policy {
    pub(super) fn modes(self) -> [(&'static str, Standard); 3] {
        [("enforce", self.enforce), ("audit", self.audit), ("warn", self.warn)]
    }

    /// The policy of a namespace with these labels, where `self` is the default. A level that cannot be read is
    /// enforced as the strictest.
    pub(super) fn with_labels(self, labels: &BTreeMap<String, String>) -> (Self, FieldErrors) {
        let mut reader = LabelReader { labels, errors: FieldErrors::new() };
        let enforce = reader.standard("enforce", self.enforce, Level::Restricted);
        let audit = reader.standard("audit", self.audit, Level::Privileged);
        let mut warn = reader.standard("warn", self.warn, Level::Privileged);
        // So that a workload's author hears of it, and not only the controller that makes its pods.
        let is_enforced = label(labels, "enforce").is_some_and(|(_, level)| level.parse::<Level>().is_ok());
        if is_enforced && label(labels, "warn").is_none() && enforce.level > warn.level {
            warn.level = enforce.level;
            if label(labels, "warn-version").is_none() {
                warn.version = enforce.version;
            }
        }
        (Self { enforce, audit, warn }, reader.errors)
    }
}

/// The label `name` of Pod Security, with its whole key.
pub(super) fn label<'a>(labels: &'a BTreeMap<String, String>, name: &str) -> Option<(&'a String, &'a String)> {
    labels.iter().find(|(key, _)| key.strip_prefix(LABEL_PREFIX) == Some(name))
}

struct LabelReader<'a> {
    labels: &'a BTreeMap<String, String>,
    errors: FieldErrors,
}

impl LabelReader<'_> {
    fn standard(&mut self, mode: &str, default: Standard, unreadable: Level) -> Standard {
        Standard {
            level: self.read(mode, unreadable).unwrap_or(default.level),
            version: self.read(&format!("{mode}-version"), Version::Latest).unwrap_or(default.version),
        }
    }

    fn read<T: FromStr<Err = &'static str>>(&mut self, name: &str, unreadable: T) -> Option<T> {
        let (key, value) = label(self.labels, name)?;
        let report = |why: &&str| self.errors.invalid(FieldPath::root("metadata.labels").key(key), value, why);
        Some(value.parse().inspect_err(report).unwrap_or(unreadable))
    }
}

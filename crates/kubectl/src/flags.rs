//! Flags that several commands share.
//!
//! A `bool` field also takes `--flag=false`, and is on by default with `default_value_t = true`: see `cli`.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::error::{Result, bail};

// The ids are qualified, since a command may have a flag of the same name, which then takes its place.
#[derive(Args, Default)]
pub(crate) struct GlobalFlags {
    /// The kubeconfig file to use, in place of $KUBECONFIG and ~/.kube/config
    #[arg(id = "global.kubeconfig", long = "kubeconfig", value_name = "FILE")]
    pub(crate) kubeconfig: Option<String>,
    /// The kubeconfig's context to use
    #[arg(id = "global.context", long = "context", value_name = "NAME")]
    pub(crate) context: Option<String>,
    /// The kubeconfig's cluster to use
    #[arg(id = "global.cluster", long = "cluster", value_name = "NAME")]
    pub(crate) cluster: Option<String>,
    /// The kubeconfig's user to use
    #[arg(id = "global.user", long = "user", value_name = "NAME")]
    pub(crate) user: Option<String>,
    /// The namespace to work in
    #[arg(id = "global.namespace", short = 'n', long = "namespace", value_name = "NAME")]
    pub(crate) namespace: Option<String>,
    /// The address of the API server
    #[arg(id = "global.server", short = 's', long = "server", value_name = "URL")]
    pub(crate) server: Option<String>,
    /// A bearer token to sign in with
    #[arg(id = "global.token", long = "token", value_name = "TOKEN")]
    pub(crate) token: Option<String>,
    /// The name for basic authentication
    #[arg(id = "global.username", long = "username", value_name = "NAME")]
    pub(crate) username: Option<String>,
    /// The password for basic authentication
    #[arg(id = "global.password", long = "password", value_name = "PASSWORD")]
    pub(crate) password: Option<String>,
    /// A user to impersonate
    #[arg(id = "global.as", long = "as", value_name = "USER")]
    pub(crate) as_user: Option<String>,
    /// A group to impersonate; may be repeated
    #[arg(id = "global.as-group", long = "as-group", value_name = "GROUP")]
    pub(crate) as_groups: Vec<String>,
    /// A UID to impersonate
    #[arg(id = "global.as-uid", long = "as-uid", value_name = "UID")]
    pub(crate) as_uid: Option<String>,
    /// The certificates to check the server's against
    #[arg(id = "global.certificate-authority", long = "certificate-authority", value_name = "FILE")]
    pub(crate) certificate_authority: Option<String>,
    /// A certificate to sign in with
    #[arg(id = "global.client-certificate", long = "client-certificate", value_name = "FILE")]
    pub(crate) client_certificate: Option<String>,
    /// The key of the client certificate
    #[arg(id = "global.client-key", long = "client-key", value_name = "FILE")]
    pub(crate) client_key: Option<String>,
    /// Do not check the server's certificate
    #[arg(id = "global.insecure-skip-tls-verify", long = "insecure-skip-tls-verify")]
    pub(crate) insecure_skip_tls_verify: bool,
    /// The name to expect in the server's certificate
    #[arg(id = "global.tls-server-name", long = "tls-server-name", value_name = "NAME")]
    pub(crate) tls_server_name: Option<String>,
    /// How long one request may take, such as 30s; 0 is without limit
    #[arg(id = "global.request-timeout", long = "request-timeout", value_name = "DURATION", value_parser = seconds_or_duration)]
    pub(crate) request_timeout: Option<Duration>,
    /// Where to keep what the server serves [default: ~/.kube/cache]
    #[arg(id = "global.cache-dir", long = "cache-dir", value_name = "FOLDER")]
    pub(crate) cache_dir: Option<PathBuf>,
    /// Do not ask for compressed answers, which keelctl never does
    #[arg(id = "global.disable-compression", long = "disable-compression")]
    pub(crate) disable_compression: bool,
    /// Fail if the server sends a warning
    #[arg(id = "global.warnings-as-errors", long = "warnings-as-errors")]
    pub(crate) warnings_as_errors: bool,
    /// From 6, log each request
    #[arg(id = "global.v", short = 'v', long = "v", value_name = "LEVEL", default_value_t = 0)]
    pub(crate) verbosity: u8,
}

#[derive(Args, Default, Clone)]
pub(crate) struct FileFlags {
    /// A manifest, a folder of them, a URL, or - for the standard input; may be repeated
    #[arg(short = 'f', long = "filename", value_name = "FILE", value_delimiter = ',')]
    pub(crate) filenames: Vec<String>,
    /// A folder with a kustomization, in place of -f
    #[arg(short = 'k', long, value_name = "FOLDER")]
    pub(crate) kustomize: Option<String>,
    /// Also read the folders inside those given with -f
    #[arg(short = 'R', long)]
    pub(crate) recursive: bool,
}

impl FileFlags {
    pub(crate) fn is_empty(&self) -> bool {
        self.filenames.is_empty() && self.kustomize.is_none()
    }

    /// For a command that works on nothing but manifests.
    pub(crate) fn require(&self) -> Result {
        if self.is_empty() {
            bail!("must specify one of -f and -k");
        }
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct SelectorFlag {
    /// Only the objects with these labels, such as app=web,tier!=cache
    #[arg(short = 'l', long)]
    selector: Option<String>,
}

impl SelectorFlag {
    /// Empty if there is none.
    pub(crate) fn text(&self) -> &str {
        self.selector.as_deref().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum DryRun {
    #[default]
    None,
    Client,
    Server,
}

impl DryRun {
    /// What follows `created` and the like.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Client => " (dry run)",
            Self::Server => " (server dry run)",
        }
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        match (text, boolean(text)) {
            ("none", _) | (_, Ok(false)) => Ok(Self::None),
            ("client" | "unchanged", _) | (_, Ok(true)) => Ok(Self::Client),
            ("server", _) => Ok(Self::Server),
            _ => Err(r#"must be "none", "server", or "client""#),
        }
    }
}

#[derive(Args, Default, Clone, Copy)]
pub(crate) struct DryRunFlag {
    /// Change nothing: "client" sends no write, "server" has the server check it
    #[arg(id = "dry-run", long = "dry-run", value_name = "MODE", value_parser = DryRun::parse, default_value = "none")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "unchanged")]
    pub(crate) mode: DryRun,
}

#[derive(Args, Clone)]
pub(crate) struct ValidateFlag {
    /// What the server does about unknown and duplicate fields: strict (or true), warn, ignore (or false)
    #[arg(id = "validate", long = "validate", value_name = "MODE", value_parser = validation, default_value = "strict")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "strict")]
    pub(crate) directive: &'static str,
}

impl ValidateFlag {
    pub(crate) fn is_on(&self) -> bool {
        self.directive != "Ignore"
    }
}

fn validation(text: &str) -> Result<&'static str, &'static str> {
    match (text, boolean(text)) {
        ("strict", _) | (_, Ok(true)) => Ok("Strict"),
        ("warn", _) => Ok("Warn"),
        ("ignore", _) | (_, Ok(false)) => Ok("Ignore"),
        _ => Err("must be one of: strict (or true), warn, ignore (or false)"),
    }
}

/// A boolean as Go's flags spell it.
pub(crate) fn boolean(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Ok(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Ok(false),
        _ => Err("must be true or false"),
    }
}

/// A duration as Go spells it, such as `1m30s`. A negative one counts as none.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let duration = keelson_apimachinery::duration::parse(text).map_err(|error| error.to_string())?;
    Ok(duration.try_into().unwrap_or_default())
}

/// A time limit in which zero stands for none.
pub(crate) fn or_forever(limit: Duration) -> Duration {
    if limit.is_zero() { Duration::MAX } else { limit }
}

fn seconds_or_duration(text: &str) -> Result<Duration, String> {
    text.parse::<u32>().map(|seconds| Duration::from_secs(seconds.into())).or_else(|_| duration(text))
}

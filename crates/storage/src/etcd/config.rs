use std::fmt::Display;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcd_client::{Certificate, Identity, TlsOptions};

/// How to reach an etcd, and which of its keys are ours.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EtcdConfig {
    /// The client URLs of its members, `http://` or `https://`. One is used until it fails.
    pub endpoints: Vec<String>,
    /// The [`key_prefix`](crate::Storage::key_prefix) of the store.
    pub prefix: String,
    /// The authorities, in PEM, that the members' certificates must come from. Required for `https://`.
    pub ca_file: Option<PathBuf>,
    /// The PEM files of the client's certificate and its key.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
    /// How often to compact etcd's history, in turn with the other API servers. Zero leaves that to them.
    pub compaction_interval: Duration,
    /// How long to keep trying for the first answer.
    pub connect_timeout: Duration,
}

impl EtcdConfig {
    /// With upstream's defaults: the prefix `/registry`, and a compaction every five minutes.
    pub fn new(endpoints: Vec<String>) -> Self {
        Self {
            endpoints,
            prefix: "/registry".to_owned(),
            ca_file: None,
            client_certificate: None,
            compaction_interval: Duration::from_secs(5 * 60),
            connect_timeout: Duration::from_secs(20),
        }
    }

    /// Between slashes, as upstream has it, so that `/registry` does not take in `/registry-two`.
    pub(super) fn key_prefix(&self) -> String {
        self.prefix.split('/').filter(|part| !part.is_empty()).fold("/".to_owned(), |path, part| path + part + "/")
    }

    pub(super) fn unreachable(&self, reason: &dyn Display) -> ConnectError {
        ConnectError::Unreachable { endpoints: self.endpoints.join(","), reason: reason.to_string() }
    }

    pub(super) fn tls_for(&self, endpoint: &str) -> Result<Option<TlsOptions>, ConnectError> {
        let refuse = |reason: &str| Err(ConnectError::Endpoint { endpoint: endpoint.into(), reason: reason.into() });
        let has_tls_files = self.ca_file.is_some() || self.client_certificate.is_some();
        let ca_file = match (endpoint.split_once("://").map(|(scheme, _)| scheme), &self.ca_file) {
            (Some("http"), _) => return Ok(None),
            (None, _) if !has_tls_files => return Ok(None),
            (Some("https") | None, Some(ca_file)) => ca_file,
            (Some("https") | None, None) => return refuse("TLS needs the file of its certificate authority"),
            (Some(_), _) => return refuse("only http:// and https:// are supported"),
        };
        let tls = TlsOptions::new().ca_certificate(Certificate::from_pem(read(ca_file)?));
        Ok(Some(match &self.client_certificate {
            Some((certificate, key)) => tls.identity(Identity::from_pem(read(certificate)?, read(key)?)),
            None => tls,
        }))
    }
}

fn read(file: &Path) -> Result<Vec<u8>, ConnectError> {
    fs::read(file).map_err(|error| ConnectError::File { file: file.to_owned(), error })
}

/// Why an etcd cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// An endpoint, or what TLS needs for it, is not valid.
    #[error("cannot use the etcd endpoint {endpoint:?}: {reason}")]
    Endpoint {
        /// The endpoint.
        endpoint: String,
        /// What is wrong.
        reason: String,
    },
    /// A certificate or key cannot be read.
    #[error("cannot read {}: {error}", file.display())]
    File {
        /// The file.
        file: PathBuf,
        /// What the operating system said.
        error: io::Error,
    },
    /// No member answered in time.
    #[error("cannot reach etcd at {endpoints}: {reason}")]
    Unreachable {
        /// Those that were tried.
        endpoints: String,
        /// The last failure.
        reason: String,
    },
    /// A restore into this prefix is under way, or was cut short.
    #[error("etcd holds an unfinished restore under {prefix}: delete those keys and restore again")]
    UnfinishedRestore {
        /// The prefix.
        prefix: String,
    },
}

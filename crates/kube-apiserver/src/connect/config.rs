//! The flags for reaching nodes.

use std::path::PathBuf;
use std::time::Duration;

use keelson_apiserver::options::{StartError, flags, read_file};
use keelson_apiserver::outgoing::{HttpsClient, TlsSettings};

const AUTHORITY_FLAG: &str = "--kubelet-certificate-authority";
const CERTIFICATE_FLAG: &str = "--kubelet-client-certificate";

/// How logs, streams and proxied requests reach nodes, pods and services.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Nodes")]
pub(crate) struct NodeConfig {
    /// The authorities that sign kubelets' serving certificates, in PEM. Without it, any certificate is accepted
    #[arg(long, value_name = "FILE")]
    pub(crate) kubelet_certificate_authority: Option<PathBuf>,

    /// The client certificate that kubelets are shown, in PEM
    #[arg(long, value_name = "FILE", requires = "kubelet_client_key")]
    pub(crate) kubelet_client_certificate: Option<PathBuf>,

    /// The key of --kubelet-client-certificate
    #[arg(long, value_name = "FILE", requires = "kubelet_client_certificate")]
    pub(crate) kubelet_client_key: Option<PathBuf>,

    /// The types of a node's addresses at which its kubelet is sought, best first
    #[arg(
        long,
        value_name = "TYPES",
        value_delimiter = ',',
        default_value = "Hostname,InternalDNS,InternalIP,ExternalDNS,ExternalIP"
    )]
    pub(crate) kubelet_preferred_address_types: Vec<String>,

    /// The port of a kubelet whose node reports none
    #[arg(long, value_name = "PORT", default_value_t = 10250)]
    pub(crate) kubelet_port: u16,

    /// How long opening a connection to a kubelet may take. 0 is no limit
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = flags::duration)]
    pub(crate) kubelet_timeout: Duration,

    /// If not 0, the most bytes a second in each direction of an exec, an attach, a port-forward or an upgraded proxy
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    pub(crate) max_connection_bytes_per_sec: u64,

    /// Let the proxy subresources reach loopback addresses. Whoever may use them can then reach this machine's ports
    #[arg(long)]
    pub(crate) allow_loopback_proxy_targets: bool,
}

impl NodeConfig {
    pub(crate) fn read_tls(&self) -> Result<TlsSettings, StartError> {
        let mut tls = TlsSettings { insecure: true, ..TlsSettings::default() };
        if let Some(path) = &self.kubelet_certificate_authority {
            (tls.authorities, tls.insecure) = (read_file(AUTHORITY_FLAG, path)?, false);
            // It would stand for the authorities of the system.
            if tls.authorities.is_empty() {
                return Err(StartError::in_file(AUTHORITY_FLAG, path, "it is empty"));
            }
        }
        if let (Some(chain), Some(key)) = (&self.kubelet_client_certificate, &self.kubelet_client_key) {
            tls.identity = Some((read_file(CERTIFICATE_FLAG, chain)?, read_file("--kubelet-client-key", key)?));
        }
        Ok(tls)
    }

    pub(crate) fn validate(&self, tls: &TlsSettings) -> Result<(), StartError> {
        for (flag, path, part) in [
            (AUTHORITY_FLAG, &self.kubelet_certificate_authority, TlsSettings { identity: None, ..tls.clone() }),
            (CERTIFICATE_FLAG, &self.kubelet_client_certificate, TlsSettings { insecure: true, ..tls.clone() }),
        ] {
            if let Some(path) = path {
                HttpsClient::new(&part).map_err(|error| StartError::in_file(flag, path, error))?;
            }
        }
        Ok(())
    }
}

//! The aggregator's flags.

use std::path::PathBuf;

use keelson_apiserver::options::{StartError, read_file};
use keelson_apiserver::outgoing::{HttpsClient, TlsSettings};

/// How the aggregator reaches extension servers, and proves itself to them.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Aggregation")]
#[non_exhaustive]
pub struct AggregatorOptions {
    /// The client certificate, in PEM, for which extension servers believe the X-Remote-* headers.
    #[arg(long, value_name = "FILE", requires = "proxy_client_key_file")]
    #[doc(hidden)]
    pub proxy_client_cert_file: Option<PathBuf>,

    /// The key of --proxy-client-cert-file.
    #[arg(long, value_name = "FILE", requires = "proxy_client_cert_file")]
    #[doc(hidden)]
    pub proxy_client_key_file: Option<PathBuf>,

    /// Reach extension servers and webhooks at an endpoint of their Service, and not at its cluster IP
    #[arg(long)]
    #[doc(hidden)]
    pub enable_aggregator_routing: bool,

    /// Answer 502 in place of an extension server's redirect
    #[arg(long, default_value = "true")]
    pub(crate) aggregator_reject_forwarding_redirect: bool,
}

impl Default for AggregatorOptions {
    fn default() -> Self {
        Self {
            proxy_client_cert_file: None,
            proxy_client_key_file: None,
            enable_aggregator_routing: false,
            aggregator_reject_forwarding_redirect: true,
        }
    }
}

impl AggregatorOptions {
    /// Settings with just the certificate that the files hold now.
    pub(crate) fn tls(&self) -> Result<TlsSettings, StartError> {
        let (Some(chain), Some(key)) = (&self.proxy_client_cert_file, &self.proxy_client_key_file) else {
            return Ok(TlsSettings::default());
        };
        let identity = (read_file("--proxy-client-cert-file", chain)?, read_file("--proxy-client-key-file", key)?);
        let tls = TlsSettings { identity: Some(identity), ..TlsSettings::default() };
        // A client that is never used shows now, and not on the first request, whether the two files fit together.
        HttpsClient::new(&TlsSettings { insecure: true, ..tls.clone() })
            .map_err(|error| StartError::in_file("--proxy-client-cert-file", chain, error))?;
        Ok(tls)
    }
}

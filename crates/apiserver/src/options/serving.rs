//! The port and the certificate.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::{StartError, read_file, write_private_file};
use crate::serving::Identity;

/// The flags for listening.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Serving")]
#[non_exhaustive]
pub struct ServingOptions {
    /// The address on which to listen
    #[arg(long, value_name = "IP", default_value = "0.0.0.0")]
    pub bind_address: IpAddr,

    /// The port on which to serve HTTPS. 0 takes any free one
    #[arg(long, value_name = "PORT", default_value_t = 6443)]
    pub secure_port: u16,

    /// The serving certificate and its intermediates, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file")]
    pub tls_cert_file: Option<PathBuf>,

    /// The private key of --tls-cert-file, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    pub tls_private_key_file: Option<PathBuf>,

    /// Without --tls-cert-file, where apiserver.crt and apiserver.key are. If missing, they are made, self-signed
    #[arg(long, value_name = "DIR", default_value = "/var/run/kubernetes")]
    pub cert_dir: PathBuf,
}

impl ServingOptions {
    /// Takes the port. Connections wait until they are served.
    pub async fn listen(&self) -> Result<TcpListener, StartError> {
        let address = SocketAddr::new(self.bind_address, self.secure_port);
        TcpListener::bind(address)
            .await
            .map_err(|error| StartError::new(format_args!("cannot listen on {address}: {error}")))
    }

    /// The names and addresses by which programs on this machine reach the server.
    pub fn names(&self) -> Vec<String> {
        vec!["localhost".into(), "127.0.0.1".into(), "::1".into(), self.bind_address.to_string()]
    }

    /// The serving certificate. A self-signed one is valid for [`names`](Self::names) and `other_names`.
    pub fn identity(&self, other_names: &[String], asks_for_certificates: bool) -> Result<Identity, StartError> {
        let (flag, chain, key) = match (&self.tls_cert_file, &self.tls_private_key_file) {
            (Some(chain), Some(key)) => ("--tls-cert-file", chain.clone(), key.clone()),
            _ => ("--cert-dir", self.cert_dir.join("apiserver.crt"), self.cert_dir.join("apiserver.key")),
        };
        if self.tls_cert_file.is_none() && !chain.exists() {
            let names = [&self.names(), other_names].concat();
            let made = rcgen::generate_simple_self_signed(names).map_err(StartError::new)?;
            // The certificate goes last: once it exists, so does its key.
            for (path, pem) in [(&key, made.signing_key.serialize_pem()), (&chain, made.cert.pem())] {
                write_private_file(path, pem.as_bytes()).map_err(|error| StartError::in_file(flag, path, error))?;
            }
        }
        Identity::from_pem(
            &read_file(flag, &chain)?,
            &read_file("--tls-private-key-file", &key)?,
            asks_for_certificates,
        )
        .map_err(|error| StartError::in_file(flag, &chain, error))
    }
}

/// Completes on SIGTERM or SIGINT, from the moment of this call.
pub fn termination() -> Result<impl Future<Output = ()> + Send, StartError> {
    let mut terminate = signal(SignalKind::terminate()).map_err(StartError::new)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(StartError::new)?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

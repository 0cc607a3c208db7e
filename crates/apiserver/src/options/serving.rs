//! The port and the certificate.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};

use super::{StartError, write_private_file};
use crate::serving::{Certificate, Certificates, Identity, Protocols, Source};

/// Room for all the clients of a cluster, which come at once after a restart.
const BACKLOG: u32 = 4096;

/// The flags for listening.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Serving")]
#[non_exhaustive]
pub struct ServingOptions {
    /// The address on which to listen
    #[arg(long, value_name = "IP", default_value = "0.0.0.0")]
    #[doc(hidden)]
    pub bind_address: IpAddr,

    /// The port on which to serve HTTPS. 0 takes any free one
    #[arg(long, value_name = "PORT", default_value_t = 6443)]
    #[doc(hidden)]
    pub secure_port: u16,

    /// The serving certificate and its intermediates, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file")]
    #[doc(hidden)]
    pub tls_cert_file: Option<PathBuf>,

    /// The private key of --tls-cert-file, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    #[doc(hidden)]
    pub tls_private_key_file: Option<PathBuf>,

    /// Without --tls-cert-file, where apiserver.crt and apiserver.key are. If missing, they are made, self-signed
    #[arg(long, value_name = "DIR", default_value = "/var/run/kubernetes")]
    #[doc(hidden)]
    pub cert_dir: PathBuf,

    /// A certificate for clients that ask for one of these names or, without any, of its own. May be repeated
    #[arg(long, value_name = "CERT,KEY[:NAME,...]", value_parser = named_certificate)]
    tls_sni_cert_key: Vec<NamedCertificate>,

    /// The oldest version of TLS to offer. None before 1.2 ever is
    #[arg(long, value_name = "VERSION", value_parser = ["VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"])]
    tls_min_version: Option<String>,

    /// The only suites to offer with TLS 1.2. Those without ECDHE and either AES-GCM or ChaCha20 never are
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tls_cipher_suites: Vec<String>,

    /// Offer only HTTP/1.1
    #[arg(long)]
    disable_http2_serving: bool,

    /// Let several servers listen on the same address and port
    #[arg(long)]
    permit_port_sharing: bool,
}

#[derive(Debug, Clone)]
struct NamedCertificate {
    chain: PathBuf,
    key: PathBuf,
    names: Vec<String>,
}

fn named_certificate(text: &str) -> Result<NamedCertificate, &'static str> {
    let (files, names) = text.split_once(':').unwrap_or((text, ""));
    let (chain, key) = files.split_once(',').ok_or("it must name a certificate and a key")?;
    let names = names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect();
    Ok(NamedCertificate { chain: chain.trim().into(), key: key.trim().into(), names })
}

impl ServingOptions {
    /// Takes the port. Connections wait until they are served.
    pub async fn listen(&self) -> Result<TcpListener, StartError> {
        let address = SocketAddr::new(self.bind_address, self.secure_port);
        let listen = |socket: TcpSocket| {
            socket.set_reuseaddr(true)?;
            socket.set_reuseport(self.permit_port_sharing)?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
        socket.and_then(listen).map_err(|error| StartError::new(format_args!("cannot listen on {address}: {error}")))
    }

    /// The names and addresses by which programs on this machine reach the server.
    #[doc(hidden)]
    pub fn names(&self) -> Vec<String> {
        vec!["localhost".into(), "127.0.0.1".into(), "::1".into(), self.bind_address.to_string()]
    }

    /// The serving certificates, which follow their files. A self-signed one is valid for this machine's loopback, the
    /// bind address and `other_names`.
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
        self.identity_with(Source::files((flag, &chain), ("--tls-private-key-file", &key))?, asks_for_certificates)
    }

    /// Like [`identity`](Self::identity), with this certificate chain and key, in PEM, as the default.
    #[doc(hidden)]
    pub fn identity_from_pem(
        &self,
        chain: &str,
        key: &str,
        asks_for_certificates: bool,
    ) -> Result<Identity, StartError> {
        let certificate = Certificate::new(chain.as_bytes(), key.as_bytes()).map_err(StartError::new)?;
        self.identity_with(Source::Fixed(certificate.into()), asks_for_certificates)
    }

    fn identity_with(&self, default: Source, asks_for_certificates: bool) -> Result<Identity, StartError> {
        const FLAG: &str = "--tls-sni-cert-key";
        let named = self.tls_sni_cert_key.iter().map(|NamedCertificate { chain, key, names }| {
            Source::files((FLAG, chain), (FLAG, key)).map(|source| (source, names.clone()))
        });
        let protocols = Protocols {
            only_tls_1_3: self.tls_min_version.as_deref() == Some("VersionTLS13"),
            suites: &self.tls_cipher_suites,
            only_http_1: self.disable_http2_serving,
            asks_for_certificates,
        };
        Identity::new(Certificates { default, named: named.collect::<Result<_, _>>()? }, &protocols)
            .map_err(StartError::new)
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

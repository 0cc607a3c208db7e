//! The folder's `etcd`: the embedded store behind etcd's API, with etcd's flags.

use std::path::PathBuf;
use std::sync::Arc;

use keelson_apiserver::options::{LoggingOptions, StartError, termination};
use keelson_etcd_server::EtcdServer;
use keelson_storage::{EmbeddedStorage, Storage};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

/// They say how members find one another, or tune what this store does not have.
const WITHOUT_EFFECT: [&str; 6] = [
    "advertise-client-urls",
    "initial-advertise-peer-urls",
    "listen-peer-urls",
    "log-level",
    "name",
    "quota-backend-bytes",
];

/// A store in one process, with the part of etcd's API that a Kubernetes API server uses.
#[derive(clap::Parser)]
#[command(name = super::ETCD, version)]
#[command(args = WITHOUT_EFFECT.map(|name| clap::Arg::new(name).long(name).hide(true)))]
pub(super) struct Options {
    /// Where the data is kept
    #[arg(long, value_name = "DIR", default_value = "default.etcd")]
    data_dir: PathBuf,

    /// Where to listen, without TLS
    #[arg(long, value_name = "URL,...", default_value = "http://localhost:2379", value_delimiter = ',')]
    #[arg(value_parser = address)]
    listen_client_urls: Vec<String>,

    /// The size of the largest key and value
    #[arg(long, value_name = "BYTES", default_value_t = EtcdServer::DEFAULT_MAX_REQUEST_BYTES)]
    max_request_bytes: usize,

    /// Do not wait for the disk. The data then outlasts the process, but not a crash of the machine
    #[arg(long)]
    unsafe_no_fsync: bool,

    #[arg(long, hide = true, value_parser = one_member)]
    initial_cluster: Option<String>,

    #[command(flatten)]
    logging: LoggingOptions,
}

fn address(url: &str) -> Result<String, &'static str> {
    let address = url.strip_prefix("http://").ok_or("only http:// is supported")?;
    Ok(address.trim_end_matches('/').to_owned())
}

fn one_member(members: &str) -> Result<String, &'static str> {
    if members.contains(',') { Err("this store has only one member") } else { Ok(members.to_owned()) }
}

impl Options {
    pub(super) async fn run(self) -> Result<(), StartError> {
        self.logging.install()?;
        let stop = termination()?;
        // First, so that a client that asks early waits for its answer and does not have to ask again.
        let mut listeners = Vec::new();
        for address in &self.listen_client_urls {
            let refused = |error| StartError::new(format_args!("cannot listen on {address}: {error}"));
            listeners.push(TcpListener::bind(address).await.map_err(refused)?);
        }
        let storage = Arc::new(self.open()?);
        let server = EtcdServer::new(storage.clone()).max_request_bytes(self.max_request_bytes);
        let _serving: JoinSet<()> = listeners.into_iter().map(|listener| server.clone().serve(listener)).collect();
        tracing::info!("The store is ready. These flags have no effect: --{}", WITHOUT_EFFECT.join(", --"));
        stop.await;
        storage.close().await;
        Ok(())
    }

    fn open(&self) -> Result<EmbeddedStorage, StartError> {
        if self.data_dir.join("member").exists() {
            return Err(StartError::in_file("--data-dir", &self.data_dir, "it holds the data of a real etcd"));
        }
        // Its values are not an API server's, so it must not be taken for the data folder of one.
        let dir = self.data_dir.join("keelson-etcd");
        let open = if self.unsafe_no_fsync { EmbeddedStorage::open_without_sync } else { EmbeddedStorage::open };
        open(&dir).map_err(StartError::new)
    }
}

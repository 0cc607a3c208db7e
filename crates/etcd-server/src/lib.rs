//! The part of etcd's gRPC API that a Kubernetes API server uses, served from a [`Storage`] by one process.
//!
//! ```
//! use std::sync::Arc;
//!
//! use keelson_etcd_server::EtcdServer;
//! use keelson_storage::MemoryStorage;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
//! let address = listener.local_addr()?.to_string();
//! tokio::spawn(EtcdServer::new(Arc::new(MemoryStorage::new())).serve(listener));
//!
//! let mut client = etcd_client::Client::connect([address], None).await?;
//! client.put("/greeting", "hello", None).await?;
//! assert_eq!(client.get("/greeting", None).await?.kvs()[0].value(), b"hello");
//! # Ok(())
//! # }
//! ```
//!
//! Keys are text, a transaction concerns one key, and a lease runs out but is neither renewed nor revoked. Whatever
//! else is asked for is refused as unimplemented. There is no TLS and no access control.

mod key_range;
mod lease;
mod protocol;
mod read;
mod record;
mod routes;
mod watch;
mod write;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use keelson_storage::{BoxError, Storage, StorageError};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tonic::Status;

const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const MAX_STREAMS: u32 = 1000;

/// Answers etcd's clients. Clones share the store.
#[derive(Clone)]
pub struct EtcdServer {
    storage: Arc<dyn Storage>,
    max_request_bytes: usize,
}

impl EtcdServer {
    /// The size of the largest write that etcd takes by default.
    pub const DEFAULT_MAX_REQUEST_BYTES: usize = 1536 << 10;

    /// Serves a store that holds nothing but what such a server has written.
    pub fn new(storage: Arc<dyn Storage>) -> Self {
        Self { storage, max_request_bytes: Self::DEFAULT_MAX_REQUEST_BYTES }
    }

    /// Refuses a key and value that together are larger than this.
    #[must_use]
    pub fn max_request_bytes(self, max_request_bytes: usize) -> Self {
        Self { max_request_bytes, ..self }
    }

    /// Serves gRPC, and `/health` over HTTP, until the future is dropped, which ends all connections.
    pub async fn serve(self, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            match listener.accept().await {
                Ok((socket, _)) => drop(connections.spawn(self.clone().connection(socket))),
                Err(error) => {
                    tracing::warn!(%error, "Cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
            while connections.try_join_next().is_some() {}
        }
    }

    async fn connection(self, socket: TcpStream) -> Result<(), BoxError> {
        socket.set_nodelay(true)?;
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http2().max_concurrent_streams(MAX_STREAMS);
        let answer = service_fn(move |request| self.clone().route(request).map(Ok::<_, Infallible>).boxed());
        http.serve_connection(TokioIo::new(socket), answer).into_owned().await
    }
}

/// Clients tell etcd's refusals apart by their text.
fn status(error: StorageError) -> Status {
    match error {
        StorageError::Compacted { .. } => {
            Status::out_of_range("etcdserver: mvcc: required revision has been compacted")
        }
        StorageError::FutureRevision { .. } => {
            Status::out_of_range("etcdserver: mvcc: required revision is a future revision")
        }
        StorageError::TooLarge => Status::invalid_argument("etcdserver: request is too large"),
        StorageError::Corrupt { .. } => Status::data_loss(error.to_string()),
        error => Status::unavailable(error.to_string()),
    }
}

fn unsupported(what: &str) -> Status {
    Status::unimplemented(format!("Keelson's etcd does not support {what}"))
}

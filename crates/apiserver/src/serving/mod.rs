//! Serving an [`ApiService`] over TLS, with HTTP/1.1 and HTTP/2.

mod certificates;
mod cork;
mod exchange;
mod request_body;
mod shutdown;
mod signal;
mod streams;
mod tether;
mod tls;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

pub use certificates::IdentityError;
pub(crate) use certificates::{Certificate, Certificates, Source};
use futures::FutureExt;
use rustls::pki_types::CertificateDer;
pub(crate) use shutdown::Shutdown;
pub(crate) use signal::Signal;
pub(crate) use tether::Tether;
pub(crate) use tls::Protocols;
pub use tls::{Identity, crypto_provider};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::exchange::exchange;
use crate::ApiService;
use crate::handler::BoxError;
use crate::options::StartError;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long requests under way get to finish when the server stops.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(8);
/// The pause after a failed accept, which usually means that no file descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// The other end of a connection. Each request's extensions hold an `Arc` of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Peer {
    /// Its address.
    pub address: SocketAddr,
    /// The chain that it presented. It has the first certificate's key, but nothing else is verified.
    pub certificates: Vec<CertificateDer<'static>>,
}

/// The life of a server program: starts the service, calls `on_ready`, serves until `stop` completes, and closes the
/// store. Until it is ready, clients wait in the listener's queue, so none sees a half-started server.
pub async fn run(
    listener: TcpListener,
    identity: &Identity,
    service: ApiService,
    on_ready: impl FnOnce() -> Result<(), StartError>,
    stop: impl Future<Output = ()>,
) -> Result<(), StartError> {
    let mut stop = std::pin::pin!(stop);
    let outcome = tokio::select! {
        started = service.start() => started.map_err(StartError::new).and_then(|()| on_ready()).map(|()| true),
        () = &mut stop => Ok(false),
    };
    if matches!(outcome, Ok(true)) {
        let told = service.environment().shutdown.leaving.run_until_cancelled(stop).map(|_| service.shut_down());
        tokio::join!(serve(listener, identity, service.clone()), told);
        service.environment().say_farewell().await;
    }
    service.stop();
    service.environment().storage().close().await;
    outcome.map(drop)
}

/// Serves until the service is shut down or stopped, then lets the requests under way finish.
pub async fn serve(listener: TcpListener, identity: &Identity, service: ApiService) {
    let (environment, options) = (service.environment(), service.operation());
    let (connections, cut_off) = (TaskTracker::new(), CancellationToken::new());
    let _cut_off_on_exit = cut_off.clone().drop_guard();
    let door = |closing: &CancellationToken| Door {
        acceptor: identity.acceptor(),
        service: service.clone(),
        closing: closing.clone(),
        cut_off: cut_off.clone(),
    };
    let delay = async {
        environment.leaving().await;
        environment.stopping.run_until_cancelled(tokio::time::sleep(options.shutdown_delay_duration)).await;
    };
    door(&environment.shutdown.closing).accept(&listener, &connections, delay).await;
    environment.shutdown.closing.cancel();
    connections.close();
    let drain = async {
        tokio::select! {
            () = environment.shutdown.end_watches(options.shutdown_watch_termination_grace_period) => {}
            () = connections.wait() => {}
        }
        service.stop();
        if tokio::time::timeout(DRAIN_TIMEOUT, connections.wait()).await.is_err() {
            tracing::warn!(connections = connections.len(), "Closing connections that did not finish in time");
        }
    };
    if options.shutdown_send_retry_after {
        // These connections are only told to go elsewhere, so nothing waits for them.
        door(&cut_off).accept(&listener, &TaskTracker::new(), drain).await;
    } else {
        drop(listener);
        drain.await;
    }
}

/// What the connections that come in during one stage of a server's life share.
struct Door {
    acceptor: TlsAcceptor,
    service: ApiService,
    /// From then on they take no new request.
    closing: CancellationToken,
    cut_off: CancellationToken,
}

impl Door {
    async fn accept(self, listener: &TcpListener, connections: &TaskTracker, until: impl Future<Output = ()>) {
        let (door, mut until) = (Arc::new(self), std::pin::pin!(until));
        loop {
            let accepted = tokio::select! {
                biased;
                () = &mut until => return,
                accepted = listener.accept() => accepted,
            };
            match accepted {
                Ok((socket, address)) => {
                    let connection = Arc::clone(&door).connection(socket, address).map(move |outcome| {
                        outcome.unwrap_or_else(|error| tracing::debug!(%address, %error, "A connection failed"));
                    });
                    connections.spawn(connection);
                }
                Err(error) => {
                    tracing::warn!(%error, "Cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    async fn connection(self: Arc<Self>, socket: TcpStream, address: SocketAddr) -> Result<(), BoxError> {
        socket.set_nodelay(true)?;
        let handshake = tokio::time::timeout(HANDSHAKE_TIMEOUT, self.acceptor.accept(socket));
        let stream = tokio::select! {
            stream = Box::pin(handshake) => stream,
            () = self.closing.cancelled() => return Ok(()),
            () = self.cut_off.cancelled() => return Ok(()),
        };
        let stream = stream.unwrap_or_else(|late| Err(late.into()));
        let stream = stream.inspect_err(|_| self.service.environment().metrics.handshake_errors.inc())?;
        exchange(stream, address, self.service.clone(), self.closing.child_token(), self.cut_off.clone()).await
    }
}

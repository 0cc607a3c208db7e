//! The program `kube-apiserver`.

use std::net::SocketAddr;

use keelson_apiserver::options::{StartError, termination};
use keelson_apiserver::serving;
use tokio::net::TcpListener;

use crate::ServerOptions;

impl ServerOptions {
    /// Serves until SIGTERM or SIGINT. It sets the process's logger and signal handlers.
    pub async fn run(mut self) -> Result<(), StartError> {
        self.begin_logging()?;
        let stop = termination()?;
        let (listener, address) = self.listen().await?;
        let identity =
            self.serving.identity(&self.names_in_cluster(), self.access.authentication.uses_certificates())?;
        let on_ready = || {
            tracing::info!(%address, "The API server is ready");
            Ok(())
        };
        serving::run(listener, &identity, self.build().await?, on_ready, stop).await
    }

    pub(crate) fn begin_logging(&self) -> Result<(), StartError> {
        self.logging.install().map(|()| self.compatibility.log())
    }

    /// Takes the port, and tells the built-in resources where the server is.
    pub(crate) async fn listen(&mut self) -> Result<(TcpListener, SocketAddr), StartError> {
        let listener = self.serving.listen().await?;
        let address = listener.local_addr().map_err(StartError::new)?;
        self.built_in.secure_port = address.port();
        self.built_in.advertise_address.get_or_insert(address.ip());
        Ok((listener, address))
    }

    /// The names by which members of the cluster reach the server.
    pub(crate) fn names_in_cluster(&self) -> Vec<String> {
        let service =
            ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];
        let addresses = self.built_in.advertise_address.into_iter().chain([self.built_in.service_address()]);
        service.map(String::from).into_iter().chain(addresses.map(|address| address.to_string())).collect()
    }
}

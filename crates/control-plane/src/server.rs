//! The program `kube-apiserver`.

use keelson_apiserver::options::{StartError, termination};
use keelson_apiserver::serving;

use crate::ServerOptions;

impl ServerOptions {
    /// Serves until SIGTERM or SIGINT. It sets the process's logger and signal handlers.
    pub async fn run(mut self) -> Result<(), StartError> {
        self.logging.install()?;
        self.tuning.log();
        let stop = termination()?;
        let listener = self.serving.listen().await?;
        let address = listener.local_addr().map_err(StartError::new)?;
        self.built_in.secure_port = address.port();
        self.built_in.advertise_address.get_or_insert(address.ip());
        let identity =
            self.serving.identity(&self.names_in_cluster(), self.access.authentication.uses_certificates())?;
        let on_ready = || {
            tracing::info!(%address, "The API server is ready");
            Ok(())
        };
        serving::run(listener, &identity, self.build().await?, on_ready, stop).await
    }

    /// The names by which members of the cluster reach the server.
    pub(crate) fn names_in_cluster(&self) -> Vec<String> {
        let service = ["kubernetes", "kubernetes.default", "kubernetes.default.svc"].map(String::from);
        service.into_iter().chain(self.built_in.advertise_address.map(|address| address.to_string())).collect()
    }
}

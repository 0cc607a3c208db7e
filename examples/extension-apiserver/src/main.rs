//! An extension API server for the kind `PortPool`, on the generic server alone. The cluster that it extends tells it
//! who is asking, and whether they may. `manifests.yaml` registers it there.

mod port_pool;
#[cfg(test)]
mod tests;
mod v1;
mod v1beta1;

use std::net::SocketAddr;
use std::process::ExitCode;

use keelson_apiserver::options::{
    DelegatedAccessOptions, LoggingOptions, ServingOptions, StartError, StorageOptions, flags, termination,
};
use keelson_apiserver::{ApiService, Environment, Server, serving};

/// The aggregator expects the certificate to have the name of the Service.
const SERVICE_NAME: &str = "pools.default.svc";

/// Serves the group pools.example.com.
#[derive(clap::Parser)]
struct Options {
    #[command(flatten)]
    storage: StorageOptions,

    #[command(flatten)]
    serving: ServingOptions,

    #[command(flatten)]
    access: DelegatedAccessOptions,

    #[command(flatten)]
    logging: LoggingOptions,
}

impl Options {
    async fn serve(self, on_ready: impl FnOnce(SocketAddr), stop: impl Future<Output = ()>) -> Result<(), StartError> {
        let listener = self.serving.listen().await?;
        let address = listener.local_addr().map_err(StartError::new)?;
        let identity = self.serving.identity(&[SERVICE_NAME.into()], true)?;

        let environment = Environment::new(self.storage.open().await?);
        let server = Server::new(&environment, None);
        port_pool::install(&server);
        let service = ApiService::new(server, self.access.policies(&environment).await?);

        let announce = || {
            on_ready(address);
            Ok(())
        };
        serving::run(listener, &identity, service, announce, stop).await
    }
}

fn main() -> ExitCode {
    flags::main(async |options: Options| {
        options.logging.install()?;
        options.serve(|address| println!("Serving on https://{address}"), termination()?).await
    })
}

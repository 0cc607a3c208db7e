//! The folder's `kube-apiserver`: the API server, with controllers.

use std::collections::BTreeSet;

use keelson_apiserver::openapi::Descriptions;
use keelson_apiserver::options::{StartError, termination};

use crate::startup::Startup;
use crate::{Controller, ServerOptions};

/// The others put objects into every namespace, which suites that were written for envtest do not expect.
const DEFAULT_CONTROLLERS: &str = "*,-service-account,-root-ca";

/// The Kubernetes API server, with the controllers of `keelson up`.
#[derive(clap::Parser)]
#[command(name = super::API_SERVER, version = keelson_apiserver::KUBERNETES_VERSION)]
pub(super) struct Options {
    /// Which controllers run, as for `keelson up`
    #[arg(long, value_name = "LIST", env = "KEELSON_CONTROLLERS", default_value = DEFAULT_CONTROLLERS)]
    #[arg(allow_hyphen_values = true, value_parser = Controller::parse_list)]
    controllers: BTreeSet<Controller>,

    #[command(flatten)]
    server: ServerOptions,
}

impl Options {
    pub(super) async fn run(self, descriptions: fn() -> Descriptions) -> Result<(), StartError> {
        let mut options = self.server.with_descriptions(descriptions);
        options.begin_logging()?;
        let stop = termination()?;
        // envtest trusts only the certificate that it has put there.
        let serving = &mut options.serving;
        let given = serving.cert_dir.join("apiserver.crt");
        if serving.tls_cert_file.is_none() && given.exists() {
            serving.tls_private_key_file = Some(given.with_extension("key"));
            serving.tls_cert_file = Some(given);
        }
        let plane = Startup { options, controllers: self.controllers, users: Vec::new() }.start().await?;
        tracing::info!(address = %plane.address(), "The API server is ready");
        stop.await;
        plane.stop().await;
        Ok(())
    }
}

//! An API server for control planes that want custom resources and nothing else.

use std::process::ExitCode;

use keelson_apiserver::audit::AuditOptions;
use keelson_apiserver::authentication::{AuthenticationOptions, Extensions};
use keelson_apiserver::authorization::AuthorizationOptions;
use keelson_apiserver::encryption::EncryptionOptions;
use keelson_apiserver::options::{
    LoggingOptions, OperationOptions, RequestOptions, ServingOptions, StartError, StorageOptions, flags, termination,
};
use keelson_apiserver::{ApiService, Environment, Policies, serving};

/// A Kubernetes API server that serves CustomResourceDefinitions, their resources, and no built-in kind.
#[derive(clap::Parser)]
#[command(name = "apiextensions-apiserver", version = keelson_apiserver::KUBERNETES_VERSION)]
#[command(mut_arg("authorization_mode", |flag| {
    flag.help("The authorizers, in order: Webhook, AlwaysAllow or AlwaysDeny. By default only system:masters is let in")
}))]
struct Options {
    #[command(flatten)]
    storage: StorageOptions,

    #[command(flatten)]
    encryption: EncryptionOptions,

    #[command(flatten)]
    serving: ServingOptions,

    #[command(flatten)]
    authentication: AuthenticationOptions,

    #[command(flatten)]
    authorization: AuthorizationOptions,

    #[command(flatten)]
    requests: RequestOptions,

    #[command(flatten)]
    audit: AuditOptions,

    #[command(flatten)]
    operation: OperationOptions,

    #[command(flatten)]
    logging: LoggingOptions,
}

impl Options {
    async fn run(self) -> Result<(), StartError> {
        self.logging.install()?;
        let stop = termination()?;
        let listener = self.serving.listen().await?;
        let address = listener.local_addr().map_err(StartError::new)?;
        let identity = self.serving.identity(&[], self.authentication.uses_certificates())?;
        let environment = Environment::new(self.storage.open().await?);
        self.encryption.install(&environment)?;
        let head = keelson_apiextensions_apiserver::server(&environment, None);
        let service = ApiService::new(head, self.policies(&environment)?);
        let on_ready = || {
            tracing::info!(target: "keelson", %address, "The API server is ready");
            Ok(())
        };
        serving::run(listener, &identity, service, on_ready, stop).await
    }

    fn policies(&self, environment: &Environment) -> Result<Policies, StartError> {
        let authorizers = self.authorization.build(environment.client(), Vec::new())?;
        let mut policies =
            authorizers.with_authentication(&self.authentication, environment.client(), Extensions::default())?;
        policies.auditor = self.audit.build(environment)?.map(Into::into);
        policies.operation = self.operation.clone();
        self.requests.apply(&mut policies);
        Ok(policies)
    }
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    flags::main(Options::run)
}

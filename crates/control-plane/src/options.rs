//! All the flags of the API server.

use keelson_apiserver::openapi::Descriptions;
use keelson_apiserver::options::{
    CompatibilityOptions, LoggingOptions, OperationOptions, RequestOptions, ServingOptions, StorageOptions,
};

/// The Kubernetes API server.
#[derive(Debug, Clone, clap::Parser)]
#[command(name = "kube-apiserver", version = keelson_apiserver::KUBERNETES_VERSION)]
pub struct ServerOptions {
    #[command(flatten)]
    pub(crate) storage: StorageOptions,

    #[command(flatten)]
    pub(crate) encryption: keelson_apiserver::encryption::EncryptionOptions,

    #[command(flatten)]
    pub(crate) serving: ServingOptions,

    #[command(flatten)]
    pub(crate) built_in: keelson_kube_apiserver::Config,

    #[command(flatten)]
    pub(crate) runtime_config: keelson_apiserver::options::RuntimeConfig,

    #[command(flatten)]
    pub(crate) access: keelson_kube_apiserver::AccessOptions,

    #[command(flatten)]
    pub(crate) aggregator: keelson_kube_aggregator::AggregatorOptions,

    #[command(flatten)]
    pub(crate) admission: keelson_kube_apiserver::AdmissionOptions,

    #[command(flatten)]
    pub(crate) requests: RequestOptions,

    /// Share the seats for requests out among priority levels, each with fair queues
    #[arg(long, default_value = "true")]
    pub(crate) enable_priority_and_fairness: bool,

    #[command(flatten)]
    pub(crate) audit: keelson_apiserver::audit::AuditOptions,

    #[command(flatten)]
    pub(crate) operation: OperationOptions,

    #[command(flatten)]
    pub(crate) logging: LoggingOptions,

    #[command(flatten)]
    pub(crate) compatibility: CompatibilityOptions,

    #[arg(skip)]
    pub(crate) descriptions: Option<fn() -> Descriptions>,
}

impl ServerOptions {
    /// Gives OpenAPI the texts that `kubectl explain` shows. `load` is called when they are first asked for.
    #[must_use]
    pub fn with_descriptions(self, load: fn() -> Descriptions) -> Self {
        Self { descriptions: Some(load), ..self }
    }
}

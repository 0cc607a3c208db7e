//! All the flags of the API server.

use keelson_apiserver::options::{LoggingOptions, RequestOptions, ServingOptions, StorageOptions, TuningOptions};

/// The Kubernetes API server.
#[derive(Debug, Clone, clap::Parser)]
#[command(name = "kube-apiserver", version = keelson_apiserver::KUBERNETES_VERSION)]
pub struct ServerOptions {
    #[command(flatten)]
    pub(crate) storage: StorageOptions,

    #[command(flatten)]
    pub(crate) serving: ServingOptions,

    #[command(flatten)]
    pub(crate) built_in: keelson_kube_apiserver::Config,

    #[command(flatten)]
    pub(crate) access: keelson_kube_apiserver::AccessOptions,

    #[command(flatten)]
    pub(crate) aggregator: keelson_kube_aggregator::AggregatorOptions,

    #[command(flatten)]
    pub(crate) admission: keelson_kube_apiserver::AdmissionOptions,

    #[command(flatten)]
    pub(crate) requests: RequestOptions,

    #[command(flatten)]
    pub(crate) logging: LoggingOptions,

    #[command(flatten)]
    pub(crate) tuning: TuningOptions,
}

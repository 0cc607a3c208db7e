//! The delegation chain and its policies.

use std::sync::Arc;

use keelson_apiserver::options::StartError;
use keelson_apiserver::{ApiService, Environment};
use keelson_storage::Storage;

use crate::ServerOptions;
use crate::peers::Identity;

impl ServerOptions {
    /// Opens the store and builds the server on it. It listens nowhere, and is not started yet.
    pub async fn build(&self) -> Result<ApiService, StartError> {
        self.build_on(self.storage.open().await?)
    }

    /// Like [`build`](Self::build), on a store that is open already and that other servers may share.
    pub fn build_on(&self, storage: Arc<dyn Storage>) -> Result<ApiService, StartError> {
        self.built_in.check()?;
        let environment = Environment::new(storage);
        self.encryption.install(&environment)?;
        if self.storage.is_shared() {
            let address = self.built_in.advertise_address.unwrap_or(self.serving.bind_address);
            Identity::new((address, self.built_in.secure_port).into())?.announce(&environment);
        }
        let custom = keelson_apiextensions_apiserver::server(&environment, None);
        let head = keelson_kube_apiserver::server(&environment, &self.built_in, Some(custom));
        let mut policies = self.access.install(&head, &self.built_in)?;
        keelson_kube_apiserver::serve_removed(&head, &self.runtime_config);
        let head = keelson_kube_aggregator::server(&environment, head, &self.aggregator)?;
        self.runtime_config.apply(&head)?;
        self.descriptions.into_iter().for_each(|load| head.describe_types(load));
        let admission = self.admission.clone().with_removed(&self.runtime_config).map_err(StartError::new)?;
        policies.admission = Arc::new(admission.chain(&environment).map_err(StartError::new)?);
        policies.interceptor = admission.interceptor(&environment);
        policies.auditor = self.audit.build(&environment)?.map(Arc::new);
        policies.operation = self.operation.clone();
        policies.priority_and_fairness = self.enable_priority_and_fairness;
        policies.routes_to_endpoints = self.aggregator.enable_aggregator_routing;
        self.requests.apply(&mut policies);
        if policies.priority_and_fairness && policies.max_in_flight == (0, 0) {
            let flags = "--max-requests-inflight and --max-mutating-requests-inflight";
            return Err(StartError::new(format_args!("with priority and fairness, {flags} cannot both be 0")));
        }
        Ok(ApiService::new(head, policies))
    }
}

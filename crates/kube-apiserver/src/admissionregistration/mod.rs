//! The group `admissionregistration.k8s.io`.

mod binding;
mod expressions;
pub(crate) mod matching;
mod parameters;
mod policy;
mod webhook_configuration;

use keelson_apiserver::Server;

pub(crate) fn install(server: &Server) {
    let (mutating, validating) = (webhook_configuration::mutating(), webhook_configuration::validating());
    for resource in [mutating, validating, policy::resource(), binding::resource()] {
        let resource = resource.cluster_scoped().name_rule_on_update().versioned_updates().any_finalizers();
        server.install(resource.categories(&["api-extensions"]));
    }
}

const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];

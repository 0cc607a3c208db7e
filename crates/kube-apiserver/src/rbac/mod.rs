//! `rbac.authorization.k8s.io`: roles and bindings, the authorizer that goes by them, and the default policy.

mod authorizer;
mod binding;
mod bootstrap;
mod escalation;
mod index;
mod role;
mod rules;
mod validation;

use std::sync::Arc;

pub(crate) use authorizer::Rbac;
use keelson_api::rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding};
use keelson_apimachinery::names;
use keelson_apiserver::Server;

const GROUP: &str = "rbac.authorization.k8s.io";

pub(crate) fn install(server: &Server, rbac: &Arc<Rbac>) {
    let resources = [
        role::resource::<Role>("roles", rbac),
        role::resource::<ClusterRole>("clusterroles", rbac).cluster_scoped(),
        binding::resource::<RoleBinding>("rolebindings", rbac),
        binding::resource::<ClusterRoleBinding>("clusterrolebindings", rbac).cluster_scoped(),
    ];
    for resource in resources {
        server.install(resource.name_rule(|name, _| names::path_segment_name(name)).create_on_update());
    }
    let environment = server.environment();
    environment.on_start("rbac/bootstrap-roles", bootstrap::reconcile(environment.client().clone()));
}

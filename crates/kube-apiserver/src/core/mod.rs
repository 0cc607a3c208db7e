//! The core group, served under `/api`.

mod built_in;
mod component_status;
mod config;
mod config_map;
mod endpoints;
mod event;
mod limit_range;
mod namespace;
mod node;
pub(crate) mod persistent_volume;
pub(crate) mod persistent_volume_claim;
pub(crate) mod pod;
pub(crate) mod pod_template;
mod records;
mod replication_controller;
mod resource_quota;
mod secret;
mod service;
mod service_account;

pub(crate) use config::{CoreConfig, EndpointReconciler, ServiceRanges};
use keelson_apiserver::Server;

use crate::Config;

pub(crate) fn install(server: &Server, config: &Config) {
    let environment = server.environment();
    server.install(component_status::resource(environment));
    server.install(config_map::resource());
    server.install(endpoints::resource());
    event::resources(config.core.event_ttl).into_iter().for_each(|events| server.install(events));
    server.install(limit_range::resource());
    server.install(namespace::resource());
    server.install(node::resource());
    server.install(persistent_volume::resource());
    server.install(persistent_volume_claim::resource());
    pod::install(server, config);
    server.install(pod_template::resource(config.into()));
    server.install(replication_controller::resource(config.into()));
    server.install(resource_quota::resource());
    server.install(secret::resource());
    server.install(service::resource(environment, &config.core));
    server.install(service_account::resource());
    built_in::keep(environment, config);
}

//! The `kubernetes` Service, and the ServiceCIDR of the same name, whose first address it has.

use keelson_api::core::v1::{Service, ServicePort, ServiceSpec};
use keelson_api::networking::v1::ServiceCIDR;
use keelson_apimachinery::meta::{Condition, TypedObject};
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;
use keelson_apiserver::registry::now;

use super::{API_SERVICE, blank, ensure};
use crate::Config;
use crate::core::ServiceRanges;

pub(super) const PORT_NAME: &str = "https";
const PORT: i32 = 443;

/// Stored ranges outlast a change of the configuration, but for gaining the second family.
pub(super) async fn ensure_ranges(client: &Client, configured: ServiceRanges) -> Result<()> {
    let configured: Vec<_> = configured.iter().map(|range| range.to_string()).collect();
    ensure(client, ServiceCIDR::named(API_SERVICE.1), |ranges: &mut ServiceCIDR| {
        if !configured.starts_with(&ranges.spec.cidrs) || ranges.metadata.deletion_timestamp.is_some() {
            return;
        }
        ranges.spec.cidrs.clone_from(&configured);
        if ranges.status.conditions.iter().all(|condition| condition.type_ != "Ready") {
            ranges.status.conditions.push(Condition {
                type_: "Ready".into(),
                status: "True".into(),
                message: "Kubernetes default Service CIDR is ready".into(),
                last_transition_time: now(),
                ..Default::default()
            });
        }
    })
    .await
}

pub(super) async fn ensure_service(client: &Client, config: &Config) -> Result<()> {
    let mut service: Service = blank(API_SERVICE);
    service.metadata.labels =
        [("component".into(), "apiserver".into()), ("provider".into(), "kubernetes".into())].into();
    service.spec.cluster_ip = config.core.service_cluster_ip_range.first_address().to_string();
    service.spec.ip_family_policy = Some("SingleStack".into());
    point_at(&mut service.spec, config);
    ensure(client, service, |_| {}).await
}

/// Only a starting server corrects the ports, so that servers that differ in them do not fight.
pub(super) async fn retarget(client: &Client, config: &Config) -> Result<()> {
    let change = |service: &mut Service| {
        point_at(&mut service.spec, config);
        Ok(())
    };
    client.api().modify(API_SERVICE.0, API_SERVICE.1, change).await.map(drop)
}

fn point_at(spec: &mut ServiceSpec, config: &Config) {
    let node_port = config.core.kubernetes_service_node_port.into();
    spec.type_ = if node_port == 0 { "ClusterIP" } else { "NodePort" }.into();
    spec.ports = vec![ServicePort {
        name: PORT_NAME.into(),
        protocol: "TCP".into(),
        port: PORT,
        target_port: i32::from(config.secure_port).into(),
        node_port,
        app_protocol: None,
    }];
}

//! What a service's spec implies.

use keelson_api::core::v1::ServiceSpec;

pub(super) const CLUSTER_IP: &str = "ClusterIP";
pub(super) const EXTERNAL_NAME: &str = "ExternalName";
pub(super) const LOAD_BALANCER: &str = "LoadBalancer";
pub(super) const NODE_PORT: &str = "NodePort";

pub(super) const PREFER_DUAL_STACK: &str = "PreferDualStack";
pub(super) const REQUIRE_DUAL_STACK: &str = "RequireDualStack";
pub(super) const SINGLE_STACK: &str = "SingleStack";

/// The cluster IP of a headless service.
pub(super) const NO_IP: &str = "None";

pub(super) trait Needs {
    fn is_headless(&self) -> bool;
    fn is_load_balancer(&self) -> bool;
    fn is_single_stack(&self) -> bool;
    /// Whether the service has a cluster IP, if only `None`.
    fn needs_cluster_ip(&self) -> bool;
    fn may_have_node_ports(&self) -> bool;
    /// Whether a port that names no node port is given one.
    fn needs_node_ports(&self) -> bool;
    fn needs_health_check_port(&self) -> bool;
}

impl Needs for ServiceSpec {
    fn is_headless(&self) -> bool {
        self.cluster_ips == [NO_IP]
    }

    fn is_load_balancer(&self) -> bool {
        self.type_ == LOAD_BALANCER
    }

    fn is_single_stack(&self) -> bool {
        self.ip_family_policy.as_deref() == Some(SINGLE_STACK)
    }

    fn needs_cluster_ip(&self) -> bool {
        self.type_ != EXTERNAL_NAME
    }

    fn may_have_node_ports(&self) -> bool {
        self.type_ == NODE_PORT || self.is_load_balancer()
    }

    fn needs_node_ports(&self) -> bool {
        self.type_ == NODE_PORT || (self.is_load_balancer() && self.allocate_load_balancer_node_ports != Some(false))
    }

    fn needs_health_check_port(&self) -> bool {
        self.is_load_balancer() && self.external_traffic_policy == "Local"
    }
}

/// The node ports that the service's ports name.
pub(super) fn node_ports(spec: &ServiceSpec) -> impl Iterator<Item = i32> {
    spec.ports.iter().map(|port| port.node_port).filter(|port| *port != 0)
}

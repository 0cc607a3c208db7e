//! Defaults of `networking.k8s.io`.

use keelson_apimachinery::scheme::Defaults;

use crate::networking::v1::{IPAddress, Ingress, IngressClass, NetworkPolicy, ServiceCIDR};

impl Defaults for IPAddress {}

impl Defaults for Ingress {}

impl Defaults for ServiceCIDR {}

impl Defaults for IngressClass {
    fn set_defaults(&mut self) {
        if let Some(parameters) = &mut self.spec.parameters {
            parameters.scope.get_or_insert_with(|| "Cluster".into());
        }
    }
}

impl Defaults for NetworkPolicy {
    fn set_defaults(&mut self) {
        let spec = &mut self.spec;
        if spec.policy_types.is_empty() {
            spec.policy_types.push("Ingress".into());
            if !spec.egress.is_empty() {
                spec.policy_types.push("Egress".into());
            }
        }
        let ingress_ports = spec.ingress.iter_mut().flat_map(|rule| &mut rule.ports);
        for port in ingress_ports.chain(spec.egress.iter_mut().flat_map(|rule| &mut rule.ports)) {
            port.protocol.get_or_insert_with(|| "TCP".into());
        }
    }
}

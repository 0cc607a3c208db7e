//! Where a Service is reached.

use std::net::SocketAddr;

use keelson_api::core::v1::Service;
use keelson_api::discovery::v1::EndpointSlice;

use crate::client::Client;
use crate::handler::BoxError;

/// One port of a Service.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ServiceReference {
    /// The Service's namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// The port.
    pub port: u16,
}

impl ServiceReference {
    /// The name for which its certificate must be valid.
    pub fn dns_name(&self) -> String {
        format!("{}.{}.svc", self.name, self.namespace)
    }

    /// The host and port at which it is reached now.
    pub async fn resolve(&self, client: &Client) -> Result<String, BoxError> {
        let (name, port) = (&self.name, self.port);
        let service = client.api::<Service>().cached().find(&self.namespace, name).await?;
        let spec = service.ok_or_else(|| format!("service {name:?} not found"))?.spec;
        if spec.type_ == "ExternalName" {
            return Ok(format!("{}:{port}", spec.external_name));
        }
        let offered = spec.ports.iter().find(|offered| offered.port == i32::from(port));
        let offered = offered.ok_or_else(|| format!("no service port {port} found for service {name:?}"))?;
        if !client.assembly()?.policies.routes_to_endpoints {
            let address = spec.cluster_ip.parse().map_err(|_| r#"cannot route to service with ClusterIP "None""#)?;
            return Ok(SocketAddr::new(address, port).to_string());
        }
        let slices = client.api::<EndpointSlice>().cached();
        let slices =
            slices.labelled(format!("kubernetes.io/service-name={name}").parse()?).list(&self.namespace).await?;
        let ready = ready_endpoints(&slices, &offered.name, spec.ip_families.first());
        Ok(fastrand::choice(ready).ok_or_else(|| format!("no endpoints available for service {name:?}"))?.to_string())
    }
}

/// The ready endpoints of a port: those of the Service's first family, if it has any.
fn ready_endpoints(slices: &[EndpointSlice], port_name: &String, first_family: Option<&String>) -> Vec<SocketAddr> {
    let of_slice = |slice: &EndpointSlice| -> Option<Vec<_>> {
        let port = slice.ports.iter().flatten().find(|port| port.name.as_ref() == Some(port_name))?;
        let port = port.port?.try_into().ok()?;
        let ready = slice.endpoints.iter().flatten().filter(|endpoint| endpoint.conditions.ready != Some(false));
        Some(
            ready
                .filter_map(|endpoint| Some(SocketAddr::new(endpoint.addresses.first()?.parse().ok()?, port)))
                .collect(),
        )
    };
    let preferred = slices.iter().filter(|slice| Some(&slice.address_type) == first_family);
    match Vec::from_iter(preferred.filter_map(of_slice).flatten()) {
        none if none.is_empty() => slices.iter().filter_map(of_slice).flatten().collect(),
        some => some,
    }
}

#[cfg(test)]
mod tests {
    use keelson_apimachinery::codec::json::from_value;
    use serde_json::json;

    use super::*;

    #[test]
    fn ready_endpoints_of_the_first_family_are_preferred() {
        let slice = |family: &str, ports, ready: &str, unready: &str| {
            let endpoints = json!([{"addresses": [ready]}, {"addresses": [unready], "conditions": {"ready": false}}]);
            from_value(&json!({"addressType": family, "ports": ports, "endpoints": endpoints})).unwrap()
        };
        let slices = [
            slice("IPv4", json!([{"name": "a", "port": 1}, {"name": "b", "port": 2}]), "192.0.2.1", "192.0.2.2"),
            slice("IPv6", json!([{"name": "a", "port": 1}]), "2001:db8::1", "2001:db8::2"),
        ];
        for (port, expected) in [("a", vec!["[2001:db8::1]:1"]), ("b", vec!["192.0.2.1:2"]), ("c", vec![])] {
            let found = ready_endpoints(&slices, &port.into(), Some(&"IPv6".into()));
            assert_eq!(Vec::from_iter(found.iter().map(ToString::to_string)), expected, "{port}");
        }
    }
}

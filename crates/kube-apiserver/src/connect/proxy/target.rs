//! Where a proxied request goes, and where it may not.

use std::net::IpAddr;

use http::uri::Authority;
use keelson_api::core::v1::{EndpointAddress, Endpoints, Pod, Service};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::names::parse_legacy_ip;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::{Context, Result};

use crate::connect::authority;
use crate::connect::kubelet::{Address, Kubelets};

pub(super) struct Target {
    pub(super) scheme: &'static str,
    /// It has an address that was checked, and never a name that could resolve to another.
    pub(super) authority: Authority,
    /// If it is a kubelet, the name that it must prove.
    pub(super) kubelet_name: Option<String>,
}

/// The name in a URL: `name`, `name:port` or `scheme:name:port`.
#[derive(Debug, PartialEq)]
struct Id<'a> {
    scheme: &'static str,
    name: &'a str,
    port: &'a str,
}

impl<'a> Id<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (scheme, name, port) = match Vec::from_iter(text.split(':'))[..] {
            [name] => ("http", name, ""),
            [name, port] | ["" | "http", name, port] => ("http", name, port),
            ["https", name, port] => ("https", name, port),
            _ => return None,
        };
        (!name.is_empty()).then_some(Self { scheme, name, port })
    }

    fn port_number(&self) -> Result<Option<u16>> {
        let number = Some(self.port).filter(|port| !port.is_empty()).map(str::parse).transpose();
        number.map_err(|_| ApiError::bad_request(format_args!("{} is not a port number", quote(self.port))))
    }
}

impl Target {
    /// The target that the request names.
    pub(super) async fn find(kubelets: &Kubelets, context: &Context) -> Result<Self> {
        let kind = context.endpoint().resource.resource.trim_end_matches('s');
        let invalid = || ApiError::bad_request(format_args!("invalid {kind} request {}", quote(context.name())));
        let id = Id::parse(context.name()).ok_or_else(invalid)?;
        let (mut scheme, mut kubelet_name) = (id.scheme, None);
        let (address, port) = match kind {
            "pod" => of_pod(&id, context).await?,
            "service" => of_service(&id, context).await?,
            _ => {
                let Address { host, port: kubelet_port } = kubelets.address(id.name, context).await?;
                let (address, port) = (resolve(&host).await?, id.port_number()?.unwrap_or(kubelet_port));
                if port == kubelet_port {
                    (scheme, kubelet_name) = ("https", Some(host));
                }
                (address, Some(port))
            }
        };
        let address = address.filter(|&address| is_allowed(address, kubelets.config.allow_loopback_proxy_targets));
        let address = address.ok_or_else(|| ApiError::bad_request("address not allowed"))?;
        Ok(Self { scheme, authority: authority(&address.to_string(), port)?, kubelet_name })
    }
}

/// Whether the address is that of one other machine. A pod or a node reports its own, and must not be able to turn
/// the proxy on this machine, or on what only this machine's link offers.
fn is_allowed(address: IpAddr, allows_loopback: bool) -> bool {
    let address = address.to_canonical();
    let is_of_the_link = match address {
        IpAddr::V4(address) => address.is_link_local() || address.is_broadcast(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    !is_of_the_link
        && !address.is_unspecified()
        && !address.is_multicast()
        && (allows_loopback || !address.is_loopback())
}

async fn resolve(host: &str) -> Result<Option<IpAddr>> {
    let found = tokio::net::lookup_host((host, 0)).await;
    let mut found = found.map_err(|error| ApiError::bad_request(format_args!("lookup {host}: {error}")))?;
    Ok(found.next().map(|socket| socket.ip()))
}

/// Without a port in the id, the first that a container declares.
async fn of_pod(id: &Id<'_>, context: &Context) -> Result<(Option<IpAddr>, Option<u16>)> {
    let pod = context.client().api::<Pod>().get(context.namespace(), id.name).await?;
    let declared = pod.spec.containers.iter().find_map(|container| container.ports.first());
    let port = id.port_number()?.or_else(|| declared?.container_port.try_into().ok());
    Ok((pod.status.pod_ips.first().and_then(|own| parse_legacy_ip(&own.ip)), port))
}

/// Any ready endpoint of the port, which the id gives by its name or its number.
async fn of_service(id: &Id<'_>, context: &Context) -> Result<(Option<IpAddr>, Option<u16>)> {
    let mut port_name = id.port.to_owned();
    if let Ok(number) = id.port.parse::<i64>() {
        let service = context.client().api::<Service>().get(context.namespace(), id.name).await?;
        let port = service.spec.ports.into_iter().find(|port| i64::from(port.port) == number).ok_or_else(|| {
            ApiError::unavailable(format_args!("no service port {number} found for service {}", quote(id.name)))
        })?;
        port_name = port.name;
    }
    let endpoints = context.client().api::<Endpoints>().get(context.namespace(), id.name).await?;
    let mut candidates = Vec::new();
    for subset in &endpoints.subsets {
        if let Some(port) = subset.ports.iter().find(|port| port.name == port_name) {
            candidates.extend(subset.addresses.iter().map(|address| (address, port.port)));
        }
    }
    fastrand::shuffle(&mut candidates);
    for (address, port) in candidates {
        if is_of_its_pod(address, context).await? {
            return Ok((parse_legacy_ip(&address.ip), port.try_into().ok()));
        }
    }
    let named = if endpoints.subsets.is_empty() { id.name } else { context.name() };
    Err(ApiError::unavailable(format_args!("no endpoints available for service {}", quote(named))))
}

/// Whoever may write Endpoints could otherwise send the proxy anywhere.
async fn is_of_its_pod(address: &EndpointAddress, context: &Context) -> Result<bool> {
    let Some(named) = address.target_ref.as_ref().filter(|named| named.namespace == context.namespace()) else {
        return Ok(false);
    };
    let pod = context.client().api::<Pod>().cached().find(&named.namespace, &named.name).await?;
    Ok(pod.is_some_and(|pod| pod.status.pod_ips.iter().any(|own| own.ip == address.ip)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_machine_is_allowed_unless_the_flag_adds_loopback() {
        for (addresses, by_default, with_flag) in [
            ("192.0.2.1 10.0.0.1 2001:db8::1 fd00::1 ::ffff:192.0.2.1", true, true),
            ("127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1", false, true),
            ("169.254.0.1 ::ffff:169.254.0.1 fe80::1 febf::1", false, false),
            ("0.0.0.0 :: ::ffff:0.0.0.0 255.255.255.255 224.0.0.1 ff02::1", false, false),
        ] {
            for address in addresses.split(' ').map(|address| address.parse().unwrap()) {
                assert_eq!([false, true].map(|flag| is_allowed(address, flag)), [by_default, with_flag], "{address}");
            }
        }
    }

    #[test]
    fn an_id_has_a_name_and_may_have_a_scheme_and_a_port() {
        for (text, expected) in [
            ("web", Some(("http", "web", ""))),
            ("web:80", Some(("http", "web", "80"))),
            ("https:web:", Some(("https", "web", ""))),
            (":web:metrics", Some(("http", "web", "metrics"))),
            ("ftp:web:21", None),
            (":80", None),
            ("http:web:80:80", None),
        ] {
            assert_eq!(Id::parse(text), expected.map(|(scheme, name, port)| Id { scheme, name, port }), "{text}");
        }
    }
}

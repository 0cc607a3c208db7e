//! Finding the kubelet of a node or a pod, and the client that it accepts.

use std::time::Duration;

use http::Uri;
use keelson_api::core::v1::{Node, Pod};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::options::StartError;
use keelson_apiserver::outgoing::{HttpsClient, TlsSettings};
use keelson_apiserver::upgrade::Pace;
use keelson_apiserver::{Context, Result};
use parking_lot::Mutex;

use super::{NodeConfig, authority};

/// The parameters of a request to a kubelet.
pub(super) type Query = Vec<(&'static str, String)>;

pub(super) struct Kubelets {
    pub(super) config: NodeConfig,
    /// What the files said when they last fitted together.
    last_good: Mutex<Option<TlsSettings>>,
}

/// Where a kubelet listens.
#[derive(Debug, PartialEq)]
pub(super) struct Address {
    pub(super) host: String,
    pub(super) port: u16,
}

impl Kubelets {
    pub(super) fn new(config: &NodeConfig) -> Self {
        Self { config: config.clone(), last_good: Mutex::new(config.read_tls().ok()) }
    }

    pub(super) fn pace(&self) -> Pace {
        Pace::bytes_per_second(self.config.max_connection_bytes_per_sec)
    }

    pub(super) async fn address(&self, node: &str, context: &Context) -> Result<Address> {
        let node = context.client().api::<Node>().get("", node).await?;
        address_of(&node, &self.config.kubelet_preferred_address_types, self.config.kubelet_port)
    }

    /// The URL at which the pod's kubelet does `action` to it or, unless that is empty, to `container`.
    pub(super) async fn url(
        &self,
        action: &str,
        (pod, container): (&Pod, &str),
        query: Query,
        context: &Context,
    ) -> Result<Uri> {
        let Address { host, port } = self.address(&pod.spec.node_name, context).await?;
        let path = format!("/{action}/{}/{}/{container}", pod.metadata.namespace, pod.metadata.name);
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let target = format!("{}{}{query}", path.trim_end_matches('/'), if query.is_empty() { "" } else { "?" });
        let url = Uri::builder().scheme("https").authority(authority(&host, Some(port))?).path_and_query(target);
        url.build().map_err(ApiError::bad_request)
    }

    /// A client for one request, with the certificates that the files hold now.
    pub(super) fn client(&self, adjust: impl FnOnce(&mut TlsSettings)) -> Result<HttpsClient> {
        let mut tls = self.tls().map_err(ApiError::internal)?;
        adjust(&mut tls);
        let timeout = Some(self.config.kubelet_timeout).filter(|timeout| !timeout.is_zero()).unwrap_or(Duration::MAX);
        HttpsClient::with_connect_timeout(&tls, timeout).map_err(ApiError::internal)
    }

    fn tls(&self) -> Result<TlsSettings, StartError> {
        let (read, mut last_good) = (self.config.read_tls(), self.last_good.lock());
        let is_known = read.as_ref().ok() == last_good.as_ref();
        match read.and_then(|tls| if is_known { Ok(tls) } else { self.config.validate(&tls).map(|()| tls) }) {
            Ok(tls) => Ok(last_good.insert(tls).clone()),
            Err(error) => {
                tracing::warn!(error = ?error.to_string(), "Keeping the last good certificates for kubelets");
                last_good.clone().ok_or(error)
            }
        }
    }
}

fn address_of(node: &Node, preferred_types: &[String], default_port: u16) -> Result<Address> {
    let known = &node.status.addresses;
    let Some(found) = preferred_types.iter().find_map(|wanted| known.iter().find(|one| one.type_ == *wanted)) else {
        let known = Vec::from_iter(known.iter().map(|one| format!("{{{} {}}}", one.type_, one.address))).join(" ");
        return Err(ApiError::unclassified(format_args!("no preferred addresses found; known addresses: [{known}]")));
    };
    let port = match node.status.daemon_endpoints.kubelet_endpoint.port {
        ..=0 => default_port,
        port => port.try_into().map_err(|_| ApiError::unclassified(format_args!("{port} is not a port")))?,
    };
    Ok(Address { host: found.address.clone(), port })
}

/// The container that a request means: the one that it names, or the only one.
pub(super) fn container_of<'a>(pod: &'a Pod, asked: &str) -> Result<&'a str> {
    let (name, spec) = (&pod.metadata.name, &pod.spec);
    let lasting = spec.init_containers.iter().chain(&spec.containers).map(|container| container.name.as_str());
    let mut all = lasting.chain(spec.ephemeral_containers.iter().map(|one| &*one.ephemeral_container_common.name));
    match (asked, &spec.containers[..]) {
        ("", [only]) => Ok(&only.name),
        ("", _) => Err(ApiError::bad_request(format_args!(
            "a container name must be specified for pod {name}, choose one of: [{}]",
            Vec::from_iter(all).join(" ")
        ))),
        _ => all
            .find(|container| *container == asked)
            .ok_or_else(|| ApiError::bad_request(format_args!("container {asked} is not valid for pod {name}"))),
    }
}

#[cfg(test)]
mod tests {
    use keelson_api::core::v1::NodeAddress;

    use super::*;

    #[test]
    fn the_first_preferred_type_gives_the_host_and_the_node_the_port() {
        let mut node = Node::default();
        node.status.addresses = [("InternalIP", "192.0.2.1"), ("Hostname", "a.example")]
            .map(|(type_, address)| NodeAddress { type_: type_.into(), address: address.into() })
            .into();
        for (types, reported_port, expected) in [
            ("Hostname,InternalIP", 0, "a.example 10250"),
            ("ExternalIP,InternalIP,Hostname", 7, "192.0.2.1 7"),
            ("Hostname", 70_000, "70000 is not a port"),
            (
                "ExternalIP",
                0,
                "no preferred addresses found; known addresses: [{InternalIP 192.0.2.1} {Hostname a.example}]",
            ),
        ] {
            node.status.daemon_endpoints.kubelet_endpoint.port = reported_port;
            let found = address_of(&node, &Vec::from_iter(types.split(',').map(String::from)), 10250);
            let found = found.map_or_else(|error| error.to_string(), |Address { host, port }| format!("{host} {port}"));
            assert_eq!(found, expected);
        }
    }
}

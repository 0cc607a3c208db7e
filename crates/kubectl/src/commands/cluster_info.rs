//! `cluster-info`.

use clap::Args;
use serde_json::Value;

use crate::client::Resource;
use crate::error::Result;
use crate::object::ObjectExt;
use crate::session::Session;

/// Print the addresses of the API server and of the cluster's own services
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl cluster-info")]
pub(crate) struct ClusterInfo {}

impl ClusterInfo {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let services = Resource::known("v1", "services", "Service", true);
        let namespace = session.explicit_namespace().unwrap_or("kube-system");
        let found = session.list(&services, namespace, "kubernetes.io/cluster-service=true", "").await?;
        let server = &session.connection()?.server;
        session.println(format_args!("Kubernetes control plane is running at {server}"))?;
        for service in &found {
            let name = service["metadata"]["labels"]["kubernetes.io/name"].as_str().unwrap_or(service.name());
            session.println(format_args!("{name} is running at {}", address(service, server)))?;
        }
        Ok(())
    }
}

/// Where its load balancer listens, or else the API server's proxy for it.
fn address(service: &Value, server: &str) -> String {
    let ports = service.list("/spec/ports");
    if let Some(ingress) = service.list("/status/loadBalancer/ingress").first() {
        let host = ingress["ip"].as_str().unwrap_or(ingress.text("/hostname"));
        return ports.iter().map(|port| format!("http://{host}:{} ", port["port"])).collect();
    }
    let (name, port) = (service.name(), ports.first().unwrap_or(&Value::Null));
    let target = match port.text("/name") {
        label if label == "https" || port["port"] == 443 => format!("https:{name}:{label}"),
        "" => name.to_owned(),
        label => format!("{name}:{label}"),
    };
    format!("{server}/api/v1/namespaces/{}/services/{target}/proxy", service.namespace())
}

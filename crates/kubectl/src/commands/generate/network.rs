//! Services and Ingresses.

use clap::Args;
use keelson_apimachinery::names;
use serde_json::{Map, Value, json};

use super::{Recipe, int_or_string};
use crate::client::Resource;
use crate::error::{Result, bail};
use crate::key_values::pair;
use crate::object::ObjectExt;
use crate::session::Session;

#[derive(Args)]
struct Ports {
    /// A port to serve, and the pods' port if it differs; may be repeated
    #[arg(long, value_name = "PORT[:TARGET]", value_delimiter = ',')]
    tcp: Vec<String>,
}

impl Ports {
    /// A Service for the pods labelled `app=name`, whose spec also has the members of `spec`.
    fn service(&self, name: &str, mut spec: Value, node_port: Option<u16>) -> Result<Value> {
        if self.tcp.is_empty() && spec["clusterIP"] != "None" && spec["type"] != "ExternalName" {
            bail!("at least one tcp port specifier must be provided");
        }
        let ports = self.tcp.iter().map(|text| service_port(text, node_port));
        spec.set(&["ports"], ports.collect::<Result<Value>>()?);
        spec.set(&["selector", "app"], name);
        Ok(json!({"metadata": {"labels": {"app": name}}, "spec": spec}))
    }
}

fn service_port(text: &str, node_port: Option<u16>) -> Result<Value> {
    let (port, target) = text.split_once(':').unwrap_or((text, text));
    let Ok(port) = port.parse::<u16>() else { bail!("--tcp={text}: {port:?} is not a port number") };
    if let Some(fault) = target.parse().map_or_else(|_| names::port_name(target), names::port_number).first() {
        bail!("--tcp={text}: the target port {fault}");
    }
    Ok(json!({
        "name": text.replace(':', "-"),
        "protocol": "TCP",
        "port": port,
        "targetPort": int_or_string(target),
        "nodePort": node_port,
    }))
}

fn services() -> Resource {
    Resource::known("v1", "services", "Service", true)
}

pub(super) const CLUSTER_IP_EXAMPLES: &str = "Examples:
  # Serve port 80 from port 8080 of the pods labelled app=web
  keelctl create service clusterip web --tcp=80:8080

  # Give the pods DNS names, but no shared address
  keelctl create service clusterip db --clusterip=None";

#[derive(Args)]
#[command(after_help = CLUSTER_IP_EXAMPLES)]
pub(crate) struct ClusterIp {
    #[command(flatten)]
    ports: Ports,
    /// The address to ask for, or None for a headless Service
    #[arg(long, value_name = "ADDRESS")]
    clusterip: Option<String>,
}

impl Recipe for ClusterIp {
    fn resource() -> Resource {
        services()
    }

    async fn build(&self, name: &str, _: &Session) -> Result<Value> {
        self.ports.service(name, json!({"type": "ClusterIP", "clusterIP": self.clusterip}), None)
    }
}

#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl create service nodeport web --tcp=80:8080 --node-port=30080")]
pub(crate) struct NodePort {
    #[command(flatten)]
    ports: Ports,
    /// The port to open on the nodes, in place of a free one
    #[arg(long, value_name = "PORT")]
    node_port: Option<u16>,
}

impl Recipe for NodePort {
    fn resource() -> Resource {
        services()
    }

    async fn build(&self, name: &str, _: &Session) -> Result<Value> {
        self.ports.service(name, json!({"type": "NodePort"}), self.node_port)
    }
}

#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl create service loadbalancer web --tcp=443:8443")]
pub(crate) struct LoadBalancer {
    #[command(flatten)]
    ports: Ports,
}

impl Recipe for LoadBalancer {
    fn resource() -> Resource {
        services()
    }

    async fn build(&self, name: &str, _: &Session) -> Result<Value> {
        self.ports.service(name, json!({"type": "LoadBalancer"}), None)
    }
}

#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl create service externalname db --external-name=db.example.com")]
pub(crate) struct ExternalName {
    /// The DNS name that the Service stands for
    #[arg(long, value_name = "HOST")]
    external_name: String,
    #[command(flatten)]
    ports: Ports,
}

impl Recipe for ExternalName {
    fn resource() -> Resource {
        services()
    }

    async fn build(&self, name: &str, _: &Session) -> Result<Value> {
        if !names::dns1123_subdomain(&self.external_name).is_empty() {
            bail!("invalid service external name {}", self.external_name);
        }
        self.ports.service(name, json!({"type": "ExternalName", "externalName": self.external_name}), None)
    }
}

const INGRESS_EXAMPLES: &str = "Examples:
  # Send everything below /api to a Service, with TLS
  keelctl create ingress shop --class=nginx --rule='shop.example/api*=api:80,tls=shop-cert'

  # Send one exact path of any host to one Service, and the rest to another
  keelctl create ingress site --rule=/health=probe:http --default-backend=web:80";

#[derive(Args)]
#[command(after_help = INGRESS_EXAMPLES)]
pub(crate) struct Ingress {
    /// A route, as [HOST]/PATH=SERVICE:PORT[,tls[=SECRET]], where a final * makes the path a prefix; may be repeated
    #[arg(long)]
    rule: Vec<String>,
    /// Where requests go that match no rule
    #[arg(long, value_name = "SERVICE:PORT")]
    default_backend: Option<String>,
    /// The IngressClass that serves it
    #[arg(long)]
    class: Option<String>,
    /// An annotation; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    annotation: Vec<String>,
}

struct Route<'a> {
    host: &'a str,
    path: Value,
    /// Empty for TLS with the controller's own certificate.
    tls_secret: Option<&'a str>,
}

impl<'a> Route<'a> {
    fn parse(rule: &'a str) -> Option<Self> {
        let (route, tls_secret) = match rule.split_once(',') {
            None => (rule, None),
            Some((route, "tls")) => (route, Some("")),
            Some((route, tls)) => (route, Some(tls.strip_prefix("tls=")?)),
        };
        let (place, service) = route.rsplit_once('=')?;
        let (host, path) = place.split_at(place.find('/')?);
        let (path, path_type) = path.strip_suffix('*').map_or((path, "Exact"), |prefix| (prefix, "Prefix"));
        Some(Self {
            host,
            path: json!({"path": path, "pathType": path_type, "backend": backend(service)?}),
            tls_secret,
        })
    }
}

fn backend(text: &str) -> Option<Value> {
    let (name, port) = text.split_once(':').filter(|(name, port)| !name.is_empty() && !port.is_empty())?;
    let port = port.parse::<i32>().map_or_else(|_| json!({"name": port}), |number| json!({"number": number}));
    Some(json!({"service": {"name": name, "port": port}}))
}

/// The values of each key, with the keys in the order in which they first appear.
fn grouped<'a, T>(entries: impl Iterator<Item = (&'a str, T)>) -> impl Iterator<Item = (&'a str, Vec<T>)> {
    let mut groups: Vec<(&str, Vec<T>)> = Vec::new();
    for (key, value) in entries {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, values)) => values.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups.into_iter()
}

impl Recipe for Ingress {
    fn resource() -> Resource {
        Resource::known("networking.k8s.io/v1", "ingresses", "Ingress", true)
    }

    async fn build(&self, _: &str, _: &Session) -> Result<Value> {
        let default_backend = match self.default_backend.as_deref().map(backend) {
            Some(None) => bail!("default-backend should be in format servicename:serviceport"),
            None if self.rule.is_empty() => bail!("an ingress needs a --rule or a --default-backend"),
            backend => backend.flatten(),
        };
        let (mut routes, mut annotations) = (Vec::new(), Map::new());
        for rule in &self.rule {
            let Some(route) = Route::parse(rule) else {
                bail!("rule {rule} is invalid and should be in format host/path=svcname:svcport[,tls[=secret]]");
            };
            routes.push(route);
        }
        for annotation in &self.annotation {
            let (key, value) = pair(annotation)?;
            annotations.insert(key.to_owned(), value.into());
        }
        let rules = grouped(routes.iter().map(|route| (route.host, &route.path)));
        let rules: Value = rules.map(|(host, paths)| json!({"host": host, "http": {"paths": paths}})).collect();
        // A host keeps the first secret that it was given.
        let secrets = grouped(routes.iter().filter_map(|route| Some((route.host, route.tls_secret?))));
        let tls = grouped(secrets.map(|(host, secrets)| (secrets[0], host))).filter_map(|(secret, mut hosts)| {
            hosts.retain(|host| !host.is_empty());
            (!secret.is_empty() || !hosts.is_empty()).then(|| json!({"hosts": hosts, "secretName": secret}))
        });
        Ok(json!({
            "metadata": {"annotations": annotations},
            "spec": {
                "ingressClassName": self.class,
                "defaultBackend": default_backend,
                "tls": tls.collect::<Value>(),
                "rules": rules,
            },
        }))
    }
}

//! `expose`.

use clap::Args;
use keelson_apimachinery::names::MAX_LABEL_LENGTH;
use serde_json::{Value, json};

use super::generate::{CreationFlags, OverrideFlags, int_or_string, labels};
use crate::change_cause::RecordFlag;
use crate::error::{Result, bail};
use crate::flags::FileFlags;
use crate::input::{Found, Selection};
use crate::object::ObjectExt;
use crate::session::Session;
use crate::{typed, workload};

const EXAMPLES: &str = "Examples:
  # Serve the ports that a Deployment's containers declare
  keelctl expose deployment web

  # Serve port 80 from port 8080, on every node
  keelctl expose deployment web --name=front --port=80 --target-port=8080 --type=NodePort";

/// Create a Service for a Deployment, ReplicaSet, ReplicationController, Pod or Service
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Expose {
    /// TYPE NAME, or TYPE/NAME
    #[arg(value_name = "OBJECT")]
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    /// The Service's name, in place of the object's
    #[arg(long)]
    name: Option<String>,
    /// The ports to serve, in place of the object's
    #[arg(long, value_delimiter = ',')]
    port: Vec<i64>,
    /// The number or name of the pods' port, if it differs
    #[arg(long, value_name = "PORT")]
    target_port: Option<String>,
    /// TCP, UDP or SCTP, in place of what the object declares
    #[arg(long)]
    protocol: Option<String>,
    /// ClusterIP, NodePort, LoadBalancer or ExternalName
    #[arg(long = "type", value_name = "TYPE")]
    service_type: Option<String>,
    /// The labels of the pods to serve from, in place of the object's selector
    #[arg(long)]
    selector: Option<String>,
    /// The Service's labels, in place of the object's
    #[arg(short = 'l', long)]
    labels: Option<String>,
    /// The address to ask for, or None for a headless Service
    #[arg(long, value_name = "ADDRESS")]
    cluster_ip: Option<String>,
    /// A further address, which is routed to a node by other means
    #[arg(long, value_name = "ADDRESS")]
    external_ip: Option<String>,
    /// The address to ask of the load balancer
    #[arg(long, value_name = "ADDRESS")]
    load_balancer_ip: Option<String>,
    /// Whether a client keeps reaching the same pod
    #[arg(long, value_name = "AFFINITY", value_parser = ["None", "ClientIP"])]
    session_affinity: Option<String>,
    #[command(flatten)]
    overrides: OverrideFlags,
    #[command(flatten)]
    record: RecordFlag,
    #[command(flatten)]
    creation: CreationFlags,
}

impl Expose {
    pub(crate) async fn run(self, session: &Session) -> Result {
        let printer = self.creation.printer()?;
        let selection = Selection { arguments: &self.arguments, files: Some(&self.files), ..Selection::default() };
        let Found { items, mut errors, .. } = selection.load(session).await?;
        for item in items {
            let expose = async {
                let mut service = self.overrides.apply(self.service(&item.object)?)?;
                self.record.annotate(session, &mut service);
                let created = self.creation.create_as(session, "kubectl-expose", "services", service).await?;
                typed::print(session, &printer, created, "exposed")
            };
            errors.keep(expose.await);
        }
        errors.finish()
    }

    fn service(&self, object: &Value) -> Result<Value> {
        let own_selector = match (object.group(), object.kind()) {
            ("", "Pod") => &object["metadata"]["labels"],
            ("", "Service" | "ReplicationController") => &object["spec"]["selector"],
            ("apps" | "extensions", "Deployment" | "ReplicaSet") => &object["spec"]["selector"]["matchLabels"],
            (_, kind) => bail!("cannot expose a {kind}"),
        };
        if self.selector.is_none() && !object.list("/spec/selector/matchExpressions").is_empty() {
            bail!("a Service cannot select by expressions, as {} does: give --selector", object.qualified_name());
        }
        let given_or = |flag: &Option<String>, own: &Value| match flag {
            Some(text) => labels(text),
            None => Ok(own.as_object().cloned().unwrap_or_default()),
        };
        let selector = given_or(&self.selector, own_selector)?;
        if selector.is_empty() {
            bail!("couldn't retrieve selectors via --selector flag or introspection");
        }
        let name = self.name.clone().unwrap_or_else(|| object.name().chars().take(MAX_LABEL_LENGTH).collect());
        let is_balanced = self.service_type.as_deref() == Some("LoadBalancer");
        Ok(json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": name, "labels": given_or(&self.labels, &object["metadata"]["labels"])?},
            "spec": {
                "selector": selector,
                "ports": self.ports(object)?,
                "type": self.service_type,
                "clusterIP": self.cluster_ip,
                "externalIPs": self.external_ip.as_slice(),
                "loadBalancerIP": self.load_balancer_ip.as_ref().filter(|_| is_balanced),
                "sessionAffinity": self.session_affinity,
            },
        }))
    }

    fn ports(&self, object: &Value) -> Result<Vec<Value>> {
        let declared = declared_ports(object);
        let mut numbers = self.port.clone();
        for (number, _) in declared.iter().filter(|_| self.port.is_empty()) {
            if !numbers.contains(number) {
                numbers.push(*number);
            }
        }
        if numbers.is_empty() && self.cluster_ip.as_deref() != Some("None") {
            bail!("couldn't find port via --port flag or introspection");
        }
        let mut ports = Vec::new();
        for (position, number) in (1..).zip(&numbers) {
            let mut protocols: Vec<_> = declared.iter().filter(|port| port.0 == *number).map(|port| port.1).collect();
            if self.protocol.is_some() || protocols.is_empty() {
                protocols = vec![self.protocol.as_deref().unwrap_or("TCP")];
            }
            for protocol in &protocols {
                let name = match (numbers.len(), protocols.len()) {
                    (1, 1) => String::new(),
                    (_, 1) => format!("port-{position}"),
                    _ => format!("port-{position}-{}", protocol.to_lowercase()),
                };
                let target = self.target_port.as_deref().map_or(json!(number), int_or_string);
                ports.push(json!({"name": name, "protocol": protocol, "port": number, "targetPort": target}));
            }
        }
        Ok(ports)
    }
}

/// The number and the protocol of each port of a Service, or of a workload's containers.
fn declared_ports(object: &Value) -> Vec<(i64, &str)> {
    let (holders, field) = match workload::pod_spec_pointer(object) {
        Some(spec) => (object.list(&format!("{spec}/containers")), "containerPort"),
        None => (std::slice::from_ref(&object["spec"]), "port"),
    };
    let ports = holders.iter().flat_map(|holder| holder.list("/ports"));
    ports.filter_map(|port| Some((port[field].as_i64()?, port["protocol"].as_str().unwrap_or("TCP")))).collect()
}

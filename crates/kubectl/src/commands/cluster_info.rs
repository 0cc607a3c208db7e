//! `cluster-info`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::client::{Request, Resource};
use crate::error::{Result, bail};
use crate::object::ObjectExt;
use crate::pods;
use crate::print::indented_json;
use crate::session::Session;

/// What is dumped of each namespace: the name of its file, and its version, resource and kind.
const DUMPED: [[&str; 4]; 7] = [
    ["events", "v1", "events", "Event"],
    ["replication-controllers", "v1", "replicationcontrollers", "ReplicationController"],
    ["services", "v1", "services", "Service"],
    ["daemonsets", "apps/v1", "daemonsets", "DaemonSet"],
    ["deployments", "apps/v1", "deployments", "Deployment"],
    ["replicasets", "apps/v1", "replicasets", "ReplicaSet"],
    ["pods", "v1", "pods", "Pod"],
];

/// Print the addresses of the API server and of the cluster's own services
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl cluster-info")]
pub(crate) struct ClusterInfo {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    Dump(Dump),
}

impl ClusterInfo {
    pub(crate) async fn run(self, session: &Session) -> Result {
        if let Some(Action::Dump(dump)) = self.action {
            return dump.run(session).await;
        }
        let services = Resource::known("v1", "services", "Service", true);
        let namespace = session.explicit_namespace().unwrap_or("kube-system");
        let found = session.list(&services, namespace, "kubernetes.io/cluster-service=true", "").await?;
        let server = &session.connection()?.server;
        session.println(format_args!("Kubernetes control plane is running at {server}"))?;
        for service in &found {
            let name = service["metadata"]["labels"]["kubernetes.io/name"].as_str().unwrap_or(service.name());
            session.println(format_args!("{name} is running at {}", address(service, server)))?;
        }
        session.println("\nTo further debug and diagnose cluster problems, use 'keelctl cluster-info dump'.")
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

/// Print the nodes, and the workloads, services, events and logs of namespaces
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl cluster-info dump --namespaces=shop --output-directory=state")]
struct Dump {
    /// The namespaces, in place of kube-system and the one in use
    #[arg(long, value_delimiter = ',')]
    namespaces: Vec<String>,
    /// All namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Write files below this folder, in place of printing
    #[arg(long, value_name = "FOLDER")]
    output_directory: Option<PathBuf>,
}

impl Dump {
    async fn run(mut self, session: &Session) -> Result {
        self.output_directory.take_if(|folder| folder == Path::new("-"));
        self.dump_list(["nodes", "v1", "nodes", "Node"], "", session).await?;
        if self.all_namespaces {
            let all = session.list(&Resource::known("v1", "namespaces", "Namespace", false), "", "", "").await?;
            self.namespaces = all.iter().map(|namespace| namespace.name().to_owned()).collect();
        } else if self.namespaces.is_empty() {
            self.namespaces = vec!["kube-system".to_owned(), session.namespace()?];
        }
        for namespace in &self.namespaces {
            for what in DUMPED {
                let list = self.dump_list(what, namespace, session).await?;
                for pod in list.list("/items").iter().filter(|object| object.kind() == "Pod") {
                    self.dump_logs(pod, session).await?;
                }
            }
        }
        self.output_directory
            .map_or(Ok(()), |folder| session.println(format_args!("Cluster info dumped to {}", folder.display())))
    }

    async fn dump_list(
        &self,
        [file, api_version, plural, kind]: [&str; 4],
        namespace: &str,
        session: &Session,
    ) -> Result<Value> {
        let mut items = session.list(&Resource::known(api_version, plural, kind, true), namespace, "", "").await?;
        items.iter_mut().for_each(|item| drop(item.unset(&["metadata", "managedFields"])));
        let list = json!({"apiVersion": api_version, "kind": format!("{kind}List"), "items": items});
        self.write(&[namespace, &format!("{file}.json")], indented_json(&list).as_bytes(), session)?;
        Ok(list)
    }

    async fn dump_logs(&self, pod: &Value, session: &Session) -> Result {
        let (path, mut text) = (pods::path(pod, "log")?, Vec::new());
        for container in pods::containers(pod).map(|container| container.text("/name")) {
            let log = session.send_raw(Request::get(&path).query("container", container)).await;
            let subject = format!("logs for container {container} of pod {}/{}", pod.namespace(), pod.name());
            text.extend(format!("==== START {subject} ====\n").bytes());
            text.extend(log.unwrap_or_else(|error| format!("Request log error: {error}\n").into()));
            text.extend(format!("==== END {subject} ====\n").bytes());
        }
        self.write(&[pod.namespace(), pod.name(), "logs.txt"], &text, session)
    }

    /// The steps are safe as a path, since they have been checked as those of a URL.
    fn write(&self, steps: &[&str], content: &[u8], session: &Session) -> Result {
        let Some(folder) = &self.output_directory else { return session.print(content) };
        let path = folder.join(steps.iter().collect::<PathBuf>());
        if let Err(error) =
            std::fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| std::fs::write(&path, content))
        {
            bail!("cannot write {}: {error}", path.display());
        }
        Ok(())
    }
}

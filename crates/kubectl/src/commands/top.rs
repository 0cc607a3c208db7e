//! `top`, from the API that a metrics server adds.

use std::cmp::Reverse;
use std::collections::HashMap;

use clap::{Args, Subcommand};
use keelson_apimachinery::quantity::Quantity;
use serde_json::Value;

use crate::client::{Request, Resource};
use crate::error::{Result, bail};
use crate::object::ObjectExt;
use crate::print::Table;
use crate::session::Session;

const METRICS: &str = "metrics.k8s.io/v1beta1";

/// Print how much CPU and memory is in use
#[derive(Args)]
#[command(after_help = "The cluster needs a metrics server.\n\nExamples:\n  keelctl top node")]
#[command(arg_required_else_help = true)]
pub(crate) struct Top {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    #[command(aliases = ["nodes", "no"])]
    Node(Nodes),
    #[command(aliases = ["pods", "po"])]
    Pod(Pods),
}

#[derive(Args)]
struct Listing {
    #[arg(conflicts_with = "selector")]
    name: Option<String>,
    /// Those with these labels
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// Put those first that use the most of this
    #[arg(long, value_name = "RESOURCE", value_parser = ["cpu", "memory"])]
    sort_by: Option<String>,
    /// Leave out the line of headers
    #[arg(long)]
    no_headers: bool,
}

/// By node
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl top node --sort-by=memory")]
struct Nodes {
    #[command(flatten)]
    listing: Listing,
    /// Compare with all that a node has, and not with what pods may take
    #[arg(long)]
    show_capacity: bool,
}

/// By pod
#[derive(Args)]
#[command(after_help = "Examples:\n  keelctl top pod -A --sort-by=cpu\n  keelctl top pod web --containers")]
struct Pods {
    #[command(flatten)]
    listing: Listing,
    /// Those of all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Those with these fields
    #[arg(long, value_name = "SELECTOR", conflicts_with = "name")]
    field_selector: Option<String>,
    /// A line for each container
    #[arg(long)]
    containers: bool,
    /// End with the total
    #[arg(long)]
    sum: bool,
}

/// Thousandths of a core, and bytes.
#[derive(Clone, Copy, Default)]
struct Usage {
    cpu: i64,
    memory: i64,
}

impl Usage {
    fn total<'a>(lists: impl IntoIterator<Item = &'a Value>) -> Self {
        let (mut cpu, mut memory) = (Quantity::default(), Quantity::default());
        for list in lists {
            cpu += &list.text("/cpu").parse().unwrap_or_default();
            memory += &list.text("/memory").parse().unwrap_or_default();
        }
        Self { cpu: cpu.milli_value(), memory: memory.value() }
    }

    fn of_containers<'a>(containers: impl IntoIterator<Item = &'a Value>) -> Self {
        Self::total(containers.into_iter().map(|container| &container["usage"]))
    }

    fn cells(self) -> [String; 2] {
        [format!("{}m", self.cpu), format!("{}Mi", self.memory >> 20)]
    }
}

impl Top {
    pub(crate) async fn run(self, session: &Session) -> Result {
        if session.resource_of(METRICS, "NodeMetrics").await?.is_none() {
            bail!("Metrics API not available");
        }
        let rows = match self.action {
            Action::Node(nodes) => nodes.rows(session).await?,
            Action::Pod(pods) => pods.rows(session).await?,
        };
        let mut table = Table::default();
        // kubectl pads the last column too.
        rows.into_iter().for_each(|row| table.row(row.into_iter().chain([String::new()])));
        session.print(table.flush())
    }
}

impl Listing {
    async fn fetch(&self, resource: &Resource, namespace: &str, fields: &str, session: &Session) -> Result<Vec<Value>> {
        match &self.name {
            Some(name) => Ok(vec![session.send(Request::get(resource.object_path(namespace, name, "")?)).await?]),
            None => session.list(resource, namespace, self.selector.as_deref().unwrap_or_default(), fields).await,
        }
    }

    fn rank(&self, usage: Usage) -> Reverse<Option<i64>> {
        Reverse(self.sort_by.as_ref().map(|resource| if resource == "cpu" { usage.cpu } else { usage.memory }))
    }
}

impl Nodes {
    async fn rows(&self, session: &Session) -> Result<Vec<Vec<String>>> {
        let metrics = self.listing.fetch(&Resource::known(METRICS, "nodes", "", false), "", "", session).await?;
        if metrics.is_empty() {
            bail!("metrics not available yet");
        }
        let mut nodes = self.listing.fetch(&Resource::known("v1", "nodes", "", false), "", "", session).await?;
        let usages: HashMap<_, _> =
            metrics.iter().map(|found| (found.name(), Usage::total([&found["usage"]]))).collect();
        let usage = |node: &Value| usages.get(node.name()).copied();
        nodes.sort_by_cached_key(|node| usage(node).map(|usage| self.listing.rank(usage)).ok_or(()));
        let headers = ["NAME", "CPU(cores)", "CPU(%)", "MEMORY(bytes)", "MEMORY(%)"].map(str::to_owned).to_vec();
        let row = |node: &Value| {
            let mut row = vec!["<unknown>".to_owned(); 5];
            if let Some(used) = usage(node) {
                let had = Usage::total([&node["status"][if self.show_capacity { "capacity" } else { "allocatable" }]]);
                let share =
                    |used: i64, had| format!("{}%", used.saturating_mul(100).checked_div(had).unwrap_or_default());
                let [cpu, memory] = used.cells();
                row = vec![String::new(), cpu, share(used.cpu, had.cpu), memory, share(used.memory, had.memory)];
            }
            row[0] = node.name().to_owned();
            row
        };
        Ok((!self.listing.no_headers).then_some(headers).into_iter().chain(nodes.iter().map(row)).collect())
    }
}

impl Pods {
    async fn rows(&self, session: &Session) -> Result<Vec<Vec<String>>> {
        let namespace = if self.all_namespaces { String::new() } else { session.namespace()? };
        let (resource, fields) = (Resource::known(METRICS, "pods", "", true), self.field_selector.as_deref());
        let mut pods = self.listing.fetch(&resource, &namespace, fields.unwrap_or_default(), session).await?;
        if pods.is_empty() {
            session.eprintln("No resources found");
            return Ok(Vec::new());
        }
        let usage = |pod: &Value| Usage::of_containers(pod.list("/containers"));
        pods.sort_by_cached_key(|pod| {
            (self.listing.rank(usage(pod)), pod.namespace().to_owned(), pod.name().to_owned())
        });
        let row = |[namespace, pod, name]: [&str; 3], amounts: [String; 2]| {
            let names = [self.all_namespaces.then_some(namespace), self.containers.then_some(pod), Some(name)];
            names.into_iter().flatten().map(str::to_owned).chain(amounts).collect()
        };
        let headers = row(["NAMESPACE", "POD", "NAME"], ["CPU(cores)", "MEMORY(bytes)"].map(str::to_owned));
        let mut rows = Vec::from_iter((!self.listing.no_headers).then_some(headers));
        for pod in &pods {
            let mut parts = vec![(pod.name(), usage(pod))];
            if self.containers {
                parts = pod
                    .list("/containers")
                    .iter()
                    .map(|one| (one.text("/name"), Usage::of_containers([one])))
                    .collect();
                parts.sort_by_key(|(name, usage)| (self.listing.rank(*usage), *name));
            }
            rows.extend(parts.into_iter().map(|(name, usage)| row([pod.namespace(), pod.name(), name], usage.cells())));
        }
        if self.sum {
            let total = Usage::of_containers(pods.iter().flat_map(|pod| pod.list("/containers")));
            rows.extend([row([""; 3], ["________"; 2].map(str::to_owned)), row([""; 3], total.cells())]);
        }
        Ok(rows)
    }
}

//! `describe`. The common kinds have the layouts that kubectl gives them, and any other shows all its fields.

mod access;
mod autoscaler;
mod containers;
mod generic;
mod namespace;
mod network;
mod node;
mod page;
mod pod;
mod storage;
mod workloads;

use clap::Args;
use jiff::tz::TimeZone;
use serde_json::Value;

use self::page::Page;
use super::events;
use crate::client::{Item, Request, Resource};
use crate::error::{Result, bail};
use crate::flags::{FileFlags, SelectorFlag};
use crate::input::{Found, Selection};
use crate::object::ObjectExt;
use crate::pods;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  # A pod with its events, or else all pods whose names start so
  keelctl describe pod web

  # Services by label, in every namespace
  keelctl describe services -l app=shop -A";

const NAME: &str = "Name:\t{/metadata/name}";
const NAMES: &str = "Name:\t{/metadata/name}\nNamespace:\t{/metadata/namespace}";
const LABELS: &str = "Labels:\t{/metadata/labels:labels}\nAnnotations:\t{/metadata/annotations:annotations}";
const CREATED: &str = "CreationTimestamp:\t{/metadata/creationTimestamp:time}";

/// A pod template as `rollout` shows it, with tabs between the cells.
pub(super) fn pod_template(template: &Value) -> String {
    let mut page = Page::new(TimeZone::UTC);
    pod::template(&mut page, template);
    page.unaligned()
}

/// Print objects for people to read, with their events and what belongs to them
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Describe {
    /// TYPE [NAME…], or TYPE/NAME…
    arguments: Vec<String>,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    labels: SelectorFlag,
    /// Those of all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// List each object's events
    #[arg(long, default_value_t = true)]
    show_events: bool,
}

impl Describe {
    pub(crate) async fn run(self, session: &Session) -> Result {
        if self.arguments.is_empty() && self.files.is_empty() {
            bail!("You must specify the type of resource to describe. \"keelctl api-resources\" lists the types.");
        }
        let selection = Selection {
            arguments: &self.arguments,
            files: Some(&self.files),
            selector: self.labels.text(),
            all: true,
            all_namespaces: self.all_namespaces,
            ..Selection::default()
        };
        let Found { items, mut errors, is_single } = selection.fetch(session).await?;
        if let ([], [_, prefix], true) = (items.as_slice(), self.arguments.as_slice(), is_single) {
            let mut all = Selection { arguments: &self.arguments[..1], ..selection }.fetch(session).await?.items;
            all.retain(|item| item.name.starts_with(prefix));
            for item in &all {
                session.println(self.describe(item, session).await?)?;
                errors.ignore_not_found();
            }
        } else if items.is_empty() && errors.is_empty() {
            let place =
                if self.all_namespaces { String::new() } else { format!(" in {} namespace.", session.namespace()?) };
            session.eprintln(format_args!("No resources found{place}"));
        }
        let mut separator = "";
        for item in &items {
            if let Some(text) = errors.keep(self.describe(item, session).await) {
                session.print(format!("{separator}{text}"))?;
                separator = "\n\n";
            }
        }
        errors.finish()
    }

    async fn describe(&self, item: &Item, session: &Session) -> Result<String> {
        let (mut page, kind) = (Page::new(local_zone(session)), item.resource.qualified_kind());
        let related = Related { session, namespace: &item.namespace };
        let has_events = !Self::write_plain(&mut page, &kind, &item.object, related).await?;
        if has_events {
            Self::write(&mut page, item, related).await?;
        }
        // Whoever may not read events still gets the rest.
        if has_events
            && self.show_events
            && let Ok(events) = related.events(&item.object).await
        {
            write_events(&mut page, &events);
        }
        Ok(page.finish())
    }

    /// Describes an object if it is of a kind that is shown without events.
    async fn write_plain(page: &mut Page, kind: &str, object: &Value, related: Related<'_>) -> Result<bool> {
        match kind.strip_suffix(".rbac.authorization.k8s.io").unwrap_or(kind) {
            "role" | "clusterrole" => access::role(page, object),
            "rolebinding" | "clusterrolebinding" => access::binding(page, object),
            "secret" => storage::secret(page, object),
            "limitrange" => namespace::limit_range(page, object),
            "resourcequota" => namespace::quota(page, object),
            "namespace" => namespace::namespace(page, object, Related { namespace: object.name(), ..related }).await?,
            "networkpolicy.networking.k8s.io" => network::policy(page, object),
            _ => return Ok(false),
        }
        Ok(true)
    }

    async fn write(page: &mut Page, item: &Item, related: Related<'_>) -> Result {
        let (object, version) = (&item.object, item.resource.version.as_str());
        match item.resource.qualified_kind().as_str() {
            "certificatesigningrequest.certificates.k8s.io" => access::signing_request(page, object)?,
            "configmap" => storage::config_map(page, object),
            "cronjob.batch" => workloads::cron_job(page, object),
            "daemonset.apps" => workloads::daemon_set(page, object, related).await,
            "deployment.apps" => workloads::deployment(page, object, related).await,
            "endpoints" => network::endpoints(page, object),
            "endpointslice.discovery.k8s.io" => network::endpoint_slice(page, object),
            "horizontalpodautoscaler.autoscaling" if version == "v2" => autoscaler::describe(page, object),
            "ingress.networking.k8s.io" if version == "v1" => network::ingress(page, object, related).await,
            "ingressclass.networking.k8s.io" => network::ingress_class(page, object),
            "ipaddress.networking.k8s.io" => network::address(page, object),
            "job.batch" => workloads::job(page, object),
            "node" => node::describe(page, object, related).await?,
            "persistentvolume" => storage::volume(page, object),
            "persistentvolumeclaim" => storage::claim(page, object, related).await?,
            "pod" => pod::describe(page, object),
            "poddisruptionbudget.policy" => workloads::disruption_budget(page, object),
            "priorityclass.scheduling.k8s.io" => workloads::priority_class(page, object),
            "replicaset.apps" | "replicationcontroller" => workloads::replica_set(page, object, related).await,
            "service" => network::service(page, object, related).await,
            "serviceaccount" => access::service_account(page, object, related).await,
            "servicecidr.networking.k8s.io" => network::range(page, object),
            "statefulset.apps" => workloads::stateful_set(page, object, related).await,
            "storageclass.storage.k8s.io" => storage::class(page, object),
            _ => generic::describe(page, object),
        }
        Ok(())
    }
}

/// Reads the objects around the one that is described.
#[derive(Clone, Copy)]
struct Related<'a> {
    session: &'a Session,
    namespace: &'a str,
}

impl Related<'_> {
    async fn list(self, api_version: &str, plural: &str, labels: &str) -> Result<Vec<Value>> {
        self.session.list(&Resource::known(api_version, plural, "", true), self.namespace, labels, "").await
    }

    async fn get(self, api_version: &str, plural: &str, name: &str) -> Result<Value> {
        let path = Resource::known(api_version, plural, "", true).object_path(self.namespace, name, "")?;
        self.session.send(Request::get(path)).await
    }

    async fn events(self, object: &Value) -> Result<Vec<Value>> {
        let fields = events::about(&[("name", object.name()), ("namespace", self.namespace), ("kind", object.kind())]);
        let mut found = self.session.list(&events::resource(), self.namespace, "", &fields).await?;
        // A kubelet gives its node's name for the uid, and knows a static pod by another than the server's.
        let uids = [
            &object["metadata"]["uid"],
            &object["metadata"]["annotations"][pods::MIRROR],
            if object.kind() == "Node" { &object["metadata"]["name"] } else { &Value::Null },
        ];
        found.retain(|event| event["involvedObject"].get("uid").is_some_and(|uid| uids.contains(&uid)));
        found.sort_by_cached_key(events::last_seen);
        Ok(found)
    }
}

fn write_events(page: &mut Page, events: &[Value]) {
    if events.is_empty() {
        return page.line("Events:\t<none>");
    }
    page.line("Events:\n  Type\tReason\tAge\tFrom\tMessage\n  ----\t------\t----\t----\t-------");
    for event in events {
        let source = event["source"]["component"].as_str().unwrap_or(event.text("/reportingComponent"));
        let (kind, reason, message) = (event.text("/type"), event.text("/reason"), event.text("/message").trim());
        page.line(format!("  {kind}\t{reason}\t{}\t{source}\t{message}", events::occurrences(event)));
    }
}

fn local_zone(session: &Session) -> TimeZone {
    match session.variable("TZ") {
        Some(name) => TimeZone::get(name.trim_start_matches(':')).ok(),
        None => std::fs::read("/etc/localtime").ok().and_then(|rules| TimeZone::tzif("Local", &rules).ok()),
    }
    .unwrap_or(TimeZone::UTC)
}

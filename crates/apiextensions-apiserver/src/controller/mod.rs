//! Follows the definitions: grants their names, serves their resources, and cleans up after the deleted ones.

mod cleanup;
mod naming;
mod status;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use keelson_api::apiextensions::v1::{CustomResourceDefinition, CustomResourceDefinitionNames as Names};
use keelson_apimachinery::meta::{GroupResource, ObjectMeta};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::client::{Api, Event, Watch};
use keelson_apiserver::registry::now;
use keelson_apiserver::{Result, Server};
use tokio::time::Instant;
use tokio_util::sync::DropGuard;

use crate::definition::conditions::{self, ESTABLISHED};
use crate::resource::{self, Gate};
use naming::Claims;

const RETRY_DELAY: Duration = Duration::from_secs(1);
/// A definition of one of these would share its keys in the store with a built-in resource.
const RESERVED: [&str; 2] = ["apiservices.apiregistration.k8s.io", "customresourcedefinitions.apiextensions.k8s.io"];

/// Serves the stored definitions, then follows their changes in the background.
pub(crate) async fn start(server: Arc<Server>) -> Result<()> {
    let environment = Arc::clone(server.environment());
    let mut controller =
        Controller { definitions: environment.client().api(), server, groups: BTreeMap::new(), queue: BTreeSet::new() };
    let watch = controller.load().await?;
    environment.spawn(controller.run(watch));
    Ok(())
}

struct Controller {
    server: Arc<Server>,
    definitions: Api<CustomResourceDefinition>,
    /// By group, then plural.
    groups: BTreeMap<String, BTreeMap<String, Entry>>,
    /// The definitions to look at, by name.
    queue: BTreeSet<String>,
}

/// The little that is kept of a definition. The rest is read from the cache when it changes.
#[derive(Default)]
struct Entry {
    uid: String,
    revision: u64,
    accepted: Names,
    /// Whether it asks for a name that it does not have.
    wants_names: bool,
    /// The generation whose resources are installed.
    served: Option<i64>,
    gate: Gate,
    /// Stops the cleanup, if one was started.
    cleanup: Option<DropGuard>,
}

/// A definition is named after its resource.
fn resource_of(name: &str) -> GroupResource {
    let (plural, group) = name.split_once('.').unwrap_or((name, ""));
    GroupResource::new(group, plural)
}

fn revision_of(metadata: &ObjectMeta) -> u64 {
    metadata.resource_version.parse().unwrap_or_default()
}

impl Controller {
    /// Serves all definitions as their status says. No name is granted until every claim is known.
    async fn load(&mut self) -> Result<Watch<CustomResourceDefinition>> {
        let mut watch = self.definitions.watch("").await?;
        let known = self
            .groups
            .iter()
            .flat_map(|(group, entries)| entries.keys().map(move |plural| format!("{plural}.{group}")));
        let mut vanished: BTreeSet<_> = known.collect();
        loop {
            match watch.next().await.ok_or_else(|| ApiError::unavailable("the watch of definitions ended"))?? {
                Event::Present(definition) => {
                    vanished.remove(&definition.metadata.name);
                    self.record(&definition);
                    if status::desired(&definition, &Claims::default(), now()) != definition.status {
                        self.queue.insert(definition.metadata.name);
                    }
                }
                Event::Gone(_) => {}
                Event::Listed => break,
            }
        }
        self.queue.append(&mut vanished);
        Ok(watch)
    }

    async fn run(mut self, mut watch: Watch<CustomResourceDefinition>) {
        loop {
            self.follow(watch).await;
            watch = loop {
                match self.load().await {
                    Ok(watch) => break watch,
                    Err(error) => tracing::warn!(%error, "cannot list the custom resource definitions"),
                }
                tokio::time::sleep(RETRY_DELAY).await;
            };
        }
    }

    /// Returns when the watch ends.
    async fn follow(&mut self, mut watch: Watch<CustomResourceDefinition>) {
        let (mut failed, mut retry_at) = (BTreeSet::new(), Instant::now());
        loop {
            while let Some(name) = self.queue.pop_first() {
                match self.reconcile(&name).await {
                    // After a conflict, the write that came first brings the definition up again.
                    Err(error) if !error.is_conflict() && !error.is_not_found() => {
                        tracing::warn!(name, %error, "cannot update the status of a custom resource definition");
                        if failed.is_empty() {
                            retry_at = Instant::now() + RETRY_DELAY;
                        }
                        failed.insert(name);
                    }
                    _ => {}
                }
            }
            tokio::select! {
                () = tokio::time::sleep_until(retry_at), if !failed.is_empty() => self.queue.append(&mut failed),
                event = watch.next_metadata() => match event {
                    Some(Ok(Event::Present(metadata))) if self.has_seen(&metadata) => {}
                    Some(Ok(Event::Present(metadata) | Event::Gone(metadata))) => self.queue.extend([metadata.name]),
                    Some(Ok(Event::Listed)) => {}
                    Some(Err(_)) | None => return self.queue.append(&mut failed),
                },
            }
        }
    }

    fn has_seen(&self, metadata: &ObjectMeta) -> bool {
        let resource = resource_of(&metadata.name);
        let entry = self.groups.get(&resource.group).and_then(|entries| entries.get(&resource.resource));
        entry.is_some_and(|entry| entry.revision >= revision_of(metadata))
    }

    async fn reconcile(&mut self, name: &str) -> Result<()> {
        let resource = resource_of(name);
        let Some(mut definition) = self.definitions.find("", name).await? else {
            self.forget(&resource);
            return Ok(());
        };
        self.record(&definition);
        let claims = self.groups.get(&resource.group).into_iter().flatten().map(|(_, entry)| &entry.accepted).collect();
        let desired = status::desired(&definition, &claims, now());
        if desired == definition.status {
            return Ok(());
        }
        // Served first, so that whoever sees it established can use it.
        definition.status = desired;
        self.record(&definition);
        let updated = self.definitions.clone().subresource("status").update(definition).await?;
        self.record(&updated);
        Ok(())
    }

    /// Takes note of a definition's names, and serves what its status says.
    fn record(&mut self, definition: &CustomResourceDefinition) {
        let (metadata, accepted) = (&definition.metadata, &definition.status.accepted_names);
        let resource = resource_of(&metadata.name);
        let entry =
            self.groups.entry(resource.group.clone()).or_default().entry(resource.resource.clone()).or_default();
        let is_new = entry.uid != metadata.uid;
        if is_new {
            (entry.uid, entry.gate, entry.cleanup) = (metadata.uid.clone(), Gate::default(), None);
        }
        let is_served =
            conditions::holds(&definition.status, ESTABLISHED) && !RESERVED.contains(&metadata.name.as_str());
        let (served, is_renamed) = (is_served.then_some(metadata.generation), entry.accepted != *accepted);
        if served != entry.served || (is_served && (is_new || is_renamed)) {
            let client = self.server.environment().client();
            let versions = is_served.then(|| resource::served(definition, &entry.gate, client));
            self.server.replace(&resource, versions.unwrap_or_default());
        }
        (entry.served, entry.revision) = (served, revision_of(metadata));
        entry.accepted.clone_from(accepted);
        entry.wants_names = definition.spec.names != *accepted;
        if metadata.deletion_timestamp.is_some() && entry.cleanup.is_none() {
            entry.cleanup = Some(cleanup::start(&self.server, metadata, entry.gate.clone()));
        }
        if is_renamed {
            self.offer_names(&resource);
        }
    }

    fn forget(&mut self, resource: &GroupResource) {
        let entry = self.groups.get_mut(&resource.group).and_then(|entries| entries.remove(&resource.resource));
        if entry.is_some_and(|entry| entry.served.is_some()) {
            self.server.replace(resource, Vec::new());
        }
        self.groups.retain(|_, entries| !entries.is_empty());
        self.offer_names(resource);
    }

    /// The definition of `resource` may have given up a name that another of its group is waiting for.
    fn offer_names(&mut self, resource: &GroupResource) {
        let entries = self.groups.get(&resource.group).into_iter().flatten();
        let waiting = entries.filter(|(plural, entry)| entry.wants_names && **plural != resource.resource);
        self.queue.extend(waiting.map(|(plural, _)| format!("{plural}.{}", resource.group)));
    }
}

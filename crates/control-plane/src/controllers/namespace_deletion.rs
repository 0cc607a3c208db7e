//! Empties a deleted namespace, then takes its finalizer away.

use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_api::core::v1::{Namespace, NamespaceCondition, Node, Pod};
use keelson_apimachinery::meta::{DeleteOptions, GroupResource, Preconditions};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::client::Client;
use keelson_apiserver::registry::{Endpoint, now};

use super::queue::{Progress, Queue};
use super::{MANAGER, deletable_resources, unless};

const FINALIZER: &str = "kubernetes";

pub(super) async fn run(client: Client) {
    let queue = Queue::default();
    tokio::join!(
        queue.follow(client.api::<Namespace>(), |namespace| namespace.deletion_timestamp.map(|_| namespace.name)),
        queue.work("namespace", |name| drain(&client, name)),
    );
}

async fn drain(client: &Client, name: String) -> Result<Progress> {
    let namespaces = client.api::<Namespace>().manager(MANAGER);
    let Some(mut namespace) = namespaces.find("", &name).await? else { return Ok(Progress::Done) };
    if namespace.metadata.deletion_timestamp.is_none()
        || !namespace.spec.finalizers.iter().any(|held| held == FINALIZER)
    {
        return Ok(Progress::Done);
    }
    let mut resources = deletable_resources(client)?;
    let mut sweep = Sweep::default();
    // Pods go first, so that none outlives the policies that confine it.
    if let Some(pods) = resources.remove(&GroupResource::new("", "pods")) {
        sweep.delete(client, pods, &name).await;
    }
    if sweep.is_clear() {
        for endpoint in resources.into_values().filter(|endpoint| endpoint.namespaced) {
            sweep.delete(client, endpoint, &name).await;
        }
    } else {
        remove_stranded_pods(client, &name).await?;
    }
    sweep.report(&mut namespace.status.conditions);
    namespace = namespaces.clone().subresource("status").update(namespace).await?;
    // Only a pass that met nothing shows that no create was still under way.
    if !sweep.is_clear() || sweep.deleted > 0 {
        return Ok(Progress::Pending);
    }
    namespace.spec.finalizers.retain(|held| held != FINALIZER);
    unless(ApiError::is_not_found, namespaces.subresource("finalize").update(namespace).await)?;
    Ok(Progress::Done)
}

/// No kubelet will ever confirm the end of a Pod whose Node does not exist.
async fn remove_stranded_pods(client: &Client, namespace: &str) -> Result<()> {
    for pod in client.api::<Pod>().list(namespace).await? {
        if !pod.spec.node_name.is_empty() && client.api::<Node>().find("", &pod.spec.node_name).await?.is_none() {
            let preconditions = Some(Box::new(Preconditions { uid: Some(pod.metadata.uid), resource_version: None }));
            let at_once = DeleteOptions { grace_period_seconds: Some(0), preconditions, ..DeleteOptions::default() };
            unless(ApiError::is_not_found, client.api::<Pod>().delete(namespace, &pod.metadata.name, at_once).await)?;
        }
    }
    Ok(())
}

/// What one pass over a namespace did, and what it left.
#[derive(Default)]
struct Sweep {
    deleted: usize,
    remaining: Vec<String>,
    finalizers: BTreeMap<String, usize>,
    failures: Vec<String>,
}

impl Sweep {
    fn is_clear(&self) -> bool {
        self.remaining.is_empty() && self.failures.is_empty()
    }

    async fn delete(&mut self, client: &Client, endpoint: Arc<Endpoint>, namespace: &str) {
        if let Err(error) = self.try_delete(client, endpoint, namespace).await {
            self.failures.push(error.to_string());
        }
    }

    async fn try_delete(&mut self, client: &Client, endpoint: Arc<Endpoint>, namespace: &str) -> Result<()> {
        let api = client.dynamic(Arc::clone(&endpoint));
        let options = DeleteOptions { propagation_policy: Some("Background".into()), ..DeleteOptions::default() };
        let deleted = api.delete_all(namespace, options).await?;
        self.deleted += deleted;
        let left = if deleted == 0 { Vec::new() } else { api.list_metadata(namespace).await? };
        if !left.is_empty() {
            let GroupResource { group, resource } = &endpoint.resource;
            self.remaining.push(format!("{resource}.{group} has {} resource instances", left.len()));
        }
        for finalizer in left.into_iter().flat_map(|object| object.finalizers) {
            *self.finalizers.entry(finalizer).or_default() += 1;
        }
        Ok(())
    }

    /// Says in the namespace's conditions what keeps it.
    fn report(&self, conditions: &mut Vec<NamespaceCondition>) {
        let finalizers = self.finalizers.iter().map(|(name, count)| format!("{name} in {count} resource instances"));
        for (type_, findings, (bad, heading), good) in [
            (
                "NamespaceDeletionContentFailure",
                self.failures.clone(),
                ("ContentDeletionFailed", "Failed to delete all resource types"),
                ("ContentDeleted", "All content successfully deleted, may be waiting on finalization"),
            ),
            (
                "NamespaceContentRemaining",
                self.remaining.clone(),
                ("SomeResourcesRemain", "Some resources are remaining"),
                ("ContentRemoved", "All content successfully removed"),
            ),
            (
                "NamespaceFinalizersRemaining",
                finalizers.collect(),
                ("SomeFinalizersRemain", "Some content in the namespace has finalizers remaining"),
                ("ContentHasNoFinalizers", "All content-preserving finalizers finished"),
            ),
        ] {
            let (status, reason, message) = match findings.is_empty() {
                true => ("False", good.0, good.1.to_owned()),
                false => ("True", bad, format!("{heading}: {}", findings.join(", "))),
            };
            let earlier = conditions.iter_mut().find(|condition| condition.type_ == type_);
            let unchanged = earlier.as_ref().filter(|earlier| earlier.status == status);
            let last_transition_time = unchanged.map_or_else(now, |earlier| earlier.last_transition_time);
            let (type_, status, reason) = (type_.into(), status.into(), reason.into());
            let condition = NamespaceCondition { type_, status, last_transition_time, reason, message };
            match earlier {
                Some(earlier) => *earlier = condition,
                None => conditions.push(condition),
            }
        }
    }
}

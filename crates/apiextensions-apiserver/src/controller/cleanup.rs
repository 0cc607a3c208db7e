//! Deletes the objects of a deleted definition, then lets the definition go.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use keelson_api::apiextensions::v1::CustomResourceDefinition;
use keelson_apimachinery::meta::{DeleteOptions, Object, ObjectMeta};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::client::{Api, Event};
use keelson_apiserver::registry::now;
use keelson_apiserver::{Result, Server};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::RESERVED;
use crate::definition::CLEANUP_FINALIZER;
use crate::definition::conditions::{self, Condition, ESTABLISHED, TERMINATING};
use crate::resource::{self, Gate};

const RETRY_DELAY: Duration = Duration::from_secs(2);

/// Cleans up in the background, until that is done or the guard is dropped.
pub(super) fn start(server: &Arc<Server>, definition: &ObjectMeta, gate: Gate) -> DropGuard {
    let definitions = server.environment().client().api();
    let cleanup =
        Cleanup { server: Arc::clone(server), definitions, name: definition.name.clone(), uid: definition.uid.clone() };
    let cancelled = CancellationToken::new();
    let work = cancelled.clone().run_until_cancelled_owned(async move {
        gate.close().await;
        cleanup.run().await;
    });
    server.environment().spawn(async move {
        work.await;
    });
    cancelled.drop_guard()
}

struct Cleanup {
    server: Arc<Server>,
    definitions: Api<CustomResourceDefinition>,
    name: String,
    uid: String,
}

impl Cleanup {
    async fn run(self) {
        while let Err(error) = self.attempt().await {
            tracing::warn!(name = self.name, %error, "cannot yet clean up after a custom resource definition");
            let message = format!("could not delete all instances: {error}");
            // If this fails as well, the next attempt says so again.
            let _ = self.report(conditions::new(TERMINATING, true, "InstanceDeletionFailed", message)).await;
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }

    fn is_waiting(&self, definition: &CustomResourceDefinition) -> bool {
        definition.metadata.uid == self.uid
            && definition.metadata.finalizers.iter().any(|name| name == CLEANUP_FINALIZER)
    }

    async fn attempt(&self) -> Result<()> {
        let found = self.definitions.find("", &self.name).await?;
        let Some(definition) = found.filter(|definition| self.is_waiting(definition)) else { return Ok(()) };
        let (reason, message) = if RESERVED.contains(&self.name.as_str()) {
            ("OverlappingBuiltInResource", "instances overlap with built-in resources in storage")
        } else if conditions::holds(&definition.status, ESTABLISHED) {
            let message = "CustomResource deletion is in progress";
            self.report(conditions::new(TERMINATING, true, "InstanceDeletionInProgress", message)).await?;
            delete_all(self.objects_of(definition)?).await?;
            ("InstanceDeletionCompleted", "removed all instances")
        } else {
            ("NeverEstablished", "resource was never established")
        };
        self.report(conditions::new(TERMINATING, false, reason, message)).await
    }

    /// Sets the `Terminating` condition. One that does not hold takes the finalizer with it.
    async fn report(&self, condition: Condition) -> Result<()> {
        let change = |definition: &mut CustomResourceDefinition| {
            if self.is_waiting(definition) {
                conditions::set(&mut definition.status, condition.clone(), now());
                if !conditions::holds(&definition.status, TERMINATING) {
                    definition.metadata.finalizers.retain(|name| name != CLEANUP_FINALIZER);
                }
            }
            Ok(())
        };
        self.definitions.clone().subresource("status").modify("", &self.name, change).await.map(drop)
    }

    /// The objects at the storage version, where most need no conversion. If that version is not served, it is
    /// installed in a server that is part of no chain.
    fn objects_of(&self, mut definition: CustomResourceDefinition) -> Result<Api<Box<dyn Object>>> {
        let environment = self.server.environment();
        let mut server = Arc::clone(&self.server);
        if definition.spec.versions.iter().any(|version| version.storage && !version.served) {
            definition.spec.versions.iter_mut().for_each(|version| version.served = version.storage);
            server = Server::new(environment, None);
            server.replace(
                &super::resource_of(&self.name),
                resource::served(&definition, &Gate::default(), environment.client()),
            );
        }
        let spec = &definition.spec;
        let stored = spec.versions.iter().find(|version| version.storage);
        let served = stored.and_then(|stored| server.group_version(&spec.group, &stored.name));
        let endpoint = served.and_then(|served| served.endpoint(&spec.names.plural, "").cloned());
        let endpoint = endpoint.ok_or_else(|| ApiError::unavailable("the storage version is not served yet"))?;
        Ok(environment.client().dynamic(endpoint).direct())
    }
}

/// Deletes every object, and waits until their finalizers have let them go.
async fn delete_all(objects: Api<Box<dyn Object>>) -> Result<()> {
    objects.delete_all("", DeleteOptions::default()).await?;
    let mut watch = objects.watch("").await?;
    let (mut remaining, mut is_listed) = (HashSet::new(), false);
    while !(is_listed && remaining.is_empty()) {
        match watch.next_metadata().await.ok_or_else(|| ApiError::unavailable("the definition has changed"))?? {
            Event::Present(object) => {
                // Another server may have let it in.
                if object.deletion_timestamp.is_none() {
                    match objects.delete(&object.namespace, &object.name, DeleteOptions::default()).await {
                        Err(error) if !error.is_not_found() => return Err(error),
                        _ => {}
                    }
                }
                remaining.insert((object.namespace, object.name));
            }
            Event::Gone(object) => drop(remaining.remove(&(object.namespace, object.name))),
            Event::Listed => is_listed = true,
        }
    }
    Ok(())
}

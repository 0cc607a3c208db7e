//! The few controllers without which the API is not whole.

mod deployment_rollback;
mod garbage_collector;
mod namespace_defaults;
mod namespace_deletion;
mod queue;
mod role_aggregation;
mod volume_protection;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clap::ValueEnum;
use futures::FutureExt;
use futures::future::{BoxFuture, lazy};
use keelson_apimachinery::meta::{GroupResource, Object, ObjectMeta};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::client::{Api, Client};
use keelson_apiserver::options::StartError;
use keelson_apiserver::registry::Endpoint;
use keelson_apiserver::{Environment, Result};
pub(crate) use role_aggregation::aggregate_roles;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::peers;

/// The field manager of the controllers' writes, as on a cluster.
const MANAGER: &str = "kube-controller-manager";

/// A controller that the control plane can run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
#[non_exhaustive]
pub enum Controller {
    /// Deletes or orphans the dependents of a deleted object.
    GarbageCollector,
    /// Empties a deleted namespace, and finalizes it.
    Namespace,
    /// Gives each namespace its service account `default`.
    ServiceAccount,
    /// Gives each namespace the ConfigMap `kube-root-ca.crt`.
    RootCa,
    /// Fills in the rules of ClusterRoles that have an `aggregationRule`.
    ClusterRoleAggregation,
    /// Releases deleted volumes, claims and attribute classes that are no longer in use.
    VolumeProtection,
    /// Carries out `deployments/rollback`, if a removed version serves that.
    DeploymentRollback,
}

impl Controller {
    /// All of them.
    pub fn all() -> BTreeSet<Self> {
        Self::value_variants().iter().copied().collect()
    }

    /// Reads a list such as `*,-garbage-collector`.
    pub(crate) fn parse_list(text: &str) -> Result<BTreeSet<Self>, String> {
        let named = |name: &str| Self::from_str(name, false).map_err(|_| format!("there is no controller {name:?}"));
        let (mut enabled, mut disabled) = (BTreeSet::new(), BTreeSet::new());
        for item in text.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            match item.strip_prefix('-') {
                Some(name) => disabled.extend([named(name)?]),
                None if item == "*" => enabled.extend(Self::all()),
                None => enabled.extend([named(item)?]),
            }
        }
        Ok(&enabled - &disabled)
    }

    fn run(self, client: Client, catalog_changes: watch::Receiver<u64>, root_ca: &str) -> BoxFuture<'static, ()> {
        match self {
            Self::GarbageCollector => garbage_collector::run(client, catalog_changes).boxed(),
            Self::Namespace => namespace_deletion::run(client).boxed(),
            Self::ServiceAccount => namespace_defaults::service_accounts(client).boxed(),
            Self::RootCa => namespace_defaults::root_ca(client, root_ca.to_owned()).boxed(),
            Self::ClusterRoleAggregation => role_aggregation::run(client).boxed(),
            Self::VolumeProtection => volume_protection::run(client).boxed(),
            Self::DeploymentRollback => deployment_rollback::run(client).boxed(),
        }
    }
}

/// Runs controllers for as long as the server does or, on a store that is shared, while it is the leader.
pub(crate) fn start(
    controllers: BTreeSet<Controller>,
    environment: &Environment,
    root_ca: String,
    is_shared: bool,
) -> Result<(), StartError> {
    let (client, catalog_changes) = (environment.client().clone(), environment.catalog_changes());
    if controllers.contains(&Controller::ServiceAccount) {
        environment.on_start("default-service-account", namespace_defaults::first_service_account(client.clone()));
    }
    // A server with nothing to run must not take the lead from one that has.
    if controllers.is_empty() {
        return Ok(());
    }
    let run_all = move || {
        let each = controllers.iter().map(|one| one.run(client.clone(), catalog_changes.clone(), &root_ca));
        // Dropping the set ends them all. The panic of one leaves the others running.
        let mut running: JoinSet<()> = each.collect();
        async move { while running.join_next().await.is_some() {} }.boxed()
    };
    if is_shared {
        return peers::while_leading(environment, run_all);
    }
    environment.spawn(lazy(move |_| run_all()).flatten());
    Ok(())
}

/// Every resource whose objects can be listed and deleted, at the version that needs no conversion if that is served.
fn deletable_resources(client: &Client) -> Result<BTreeMap<GroupResource, Arc<Endpoint>>> {
    let mut resources = BTreeMap::new();
    for served in client.head()?.group_versions() {
        for endpoint in served.endpoints.iter().filter(|endpoint| endpoint.verbs.contains(&"watch")) {
            if endpoint.stored_as() == Some(&endpoint.api_version) || !resources.contains_key(&endpoint.resource) {
                resources.insert(endpoint.resource.clone(), Arc::clone(endpoint));
            }
        }
    }
    Ok(resources)
}

/// Changes the metadata of this very object. It is no error if the object is gone, or another has its name.
async fn edit_metadata(
    api: Api<Box<dyn Object>>,
    object: &ObjectMeta,
    edit: impl Fn(&mut ObjectMeta) + Sync,
) -> Result<()> {
    let change = |current: &mut Box<dyn Object>| {
        if current.meta().uid == object.uid {
            edit(current.meta_mut());
        }
        Ok(())
    };
    unless(ApiError::is_not_found, api.manager(MANAGER).modify(&object.namespace, &object.name, change).await)
}

/// Success, also if the error is one that means that there is nothing left to do.
fn unless<T>(is_harmless: fn(&ApiError) -> bool, outcome: Result<T>) -> Result<()> {
    outcome.map(drop).or_else(|error| if is_harmless(&error) { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::Controller::{self, *};

    #[test]
    fn a_list_enables_and_disables_controllers() {
        assert_eq!(Controller::parse_list("*"), Ok(Controller::all()));
        assert_eq!(Controller::parse_list(""), Ok([].into()));
        assert_eq!(Controller::parse_list("namespace, root-ca"), Ok([Namespace, RootCa].into()));
        assert_eq!(Controller::parse_list("-namespace,*"), Ok(&Controller::all() - &[Namespace].into()));
        assert_eq!(Controller::parse_list("deployment"), Err(r#"there is no controller "deployment""#.into()));
    }
}

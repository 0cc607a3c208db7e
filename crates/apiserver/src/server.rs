//! One link of the delegation chain.

use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_apimachinery::meta::{GroupResource, split_api_version};
use keelson_apimachinery::scheme::Kind;
use parking_lot::RwLock;

use crate::Environment;
use crate::aggregation::Registrations;
use crate::handler::Handler;
use crate::openapi::Descriptions;
use crate::registry::{Endpoint, RemovedVersion, Resource};

/// Serves the resources and paths installed in it, and passes on the rest. Its 404 within one of its own group
/// versions is final.
pub struct Server {
    environment: Arc<Environment>,
    /// By group, then version.
    groups: RwLock<BTreeMap<String, BTreeMap<String, Arc<GroupVersion>>>>,
    /// The group versions of which something is withheld, as they were before.
    withheld: RwLock<Vec<Arc<GroupVersion>>>,
    paths: RwLock<Vec<(&'static str, Arc<dyn Handler>)>>,
    delegate: Option<Arc<Server>>,
    registrations: RwLock<Arc<Registrations>>,
    descriptions: RwLock<fn() -> Descriptions>,
}

/// The endpoints at one version of one group.
#[derive(Clone)]
#[non_exhaustive]
pub struct GroupVersion {
    /// Such as `v1` or `apps/v1`.
    pub api_version: String,
    /// Sorted by resource, then subresource.
    pub endpoints: Vec<Arc<Endpoint>>,
}

impl GroupVersion {
    /// The endpoint of a resource or, unless `subresource` is empty, of that subresource.
    pub fn endpoint(&self, resource: &str, subresource: &str) -> Option<&Arc<Endpoint>> {
        self.endpoints.get(self.position(resource, subresource).ok()?)
    }

    /// Whether its resources are custom ones.
    pub fn is_custom(&self) -> bool {
        self.endpoints.iter().all(|endpoint| endpoint.is_custom())
    }

    /// Whether Kubernetes has removed it.
    #[doc(hidden)]
    pub fn is_removed(&self) -> bool {
        self.endpoints.iter().all(|endpoint| endpoint.is_removed)
    }

    fn position(&self, resource: &str, subresource: &str) -> Result<usize, usize> {
        self.endpoints.binary_search_by_key(&(resource, subresource), |endpoint| {
            (endpoint.resource.resource.as_str(), endpoint.subresource.as_str())
        })
    }

    fn insert(&mut self, endpoint: Endpoint) {
        match self.position(&endpoint.resource.resource, &endpoint.subresource) {
            Ok(index) => self.endpoints[index] = Arc::new(endpoint),
            Err(index) => self.endpoints.insert(index, Arc::new(endpoint)),
        }
    }
}

impl Server {
    /// A server with nothing installed. Without a delegate, what it does not serve is not found.
    pub fn new(environment: &Arc<Environment>, delegate: Option<Arc<Server>>) -> Arc<Self> {
        let environment = Arc::clone(environment);
        Arc::new(Self {
            environment,
            groups: RwLock::default(),
            withheld: RwLock::default(),
            paths: RwLock::default(),
            delegate,
            registrations: RwLock::default(),
            descriptions: RwLock::new(Descriptions::new),
        })
    }

    /// What the chain shares.
    pub fn environment(&self) -> &Arc<Environment> {
        &self.environment
    }

    /// Serves a resource, with its subresources, at one version.
    pub fn install(&self, resource: Resource) {
        self.change(None, resource.into_endpoints(&self.environment));
    }

    /// In one step, stops serving a resource at all versions, which ends its watches, and installs `versions`.
    pub fn replace(&self, resource: &GroupResource, versions: Vec<Resource>) {
        self.change(Some(resource), versions.into_iter().flat_map(|it| it.into_endpoints(&self.environment)).collect());
    }

    /// Serves a resource or one of its subresources at removed versions too, if this server has it. `with_versions`
    /// adds them to the kind of its objects.
    #[doc(hidden)]
    pub fn serve_removed(
        &self,
        resource: &GroupResource,
        subresource: &str,
        with_versions: &dyn Fn(Arc<dyn Kind>) -> Arc<dyn Kind>,
        versions: &[RemovedVersion],
    ) {
        let today: Vec<_> = (self.groups.read().get(&resource.group).into_iter())
            .flat_map(|served| served.values().rev())
            .filter_map(|served| served.endpoint(&resource.resource, subresource).cloned())
            .collect();
        if let Some(newest) = today.first() {
            self.change(None, Endpoint::with_removed(&today, &with_versions(Arc::clone(&newest.kind)), versions));
        }
    }

    /// Stops serving these endpoints, except to the in-process client, on which the server's own work depends.
    pub(crate) fn withhold(&self, is_withheld: impl Fn(&Endpoint) -> bool) {
        let mut groups = self.groups.write();
        for served in groups.values_mut().flat_map(BTreeMap::values_mut) {
            if served.endpoints.iter().any(|endpoint| is_withheld(endpoint)) {
                self.withheld.write().push(Arc::clone(served));
                Arc::make_mut(served).endpoints.retain(|endpoint| !is_withheld(endpoint));
            }
        }
        groups.values_mut().for_each(|versions| versions.retain(|_, served| !served.endpoints.is_empty()));
        groups.retain(|_, versions| !versions.is_empty());
    }

    /// Like [`group_version`](Self::group_version), with what is withheld.
    pub(crate) fn installed(&self, api_version: &str) -> Option<Arc<GroupVersion>> {
        let (group, version) = split_api_version(api_version);
        let whole = |server: &Self| server.withheld.read().iter().find(|it| it.api_version == api_version).cloned();
        self.chain().find_map(whole).or_else(|| self.group_version(group, version))
    }

    fn change(&self, removed: Option<&GroupResource>, added: Vec<Endpoint>) {
        let mut groups = self.groups.write();
        if let Some(removed) = removed
            && let Some(versions) = groups.get_mut(&removed.group)
        {
            versions.retain(|_, version| {
                let endpoints = &mut Arc::make_mut(version).endpoints;
                endpoints.extract_if(.., |endpoint| endpoint.resource == *removed).for_each(|old| old.close());
                !endpoints.is_empty()
            });
            groups.retain(|_, versions| !versions.is_empty());
        }
        for endpoint in added {
            let (group, version) = split_api_version(&endpoint.api_version);
            let empty = || Arc::new(GroupVersion { api_version: endpoint.api_version.clone(), endpoints: Vec::new() });
            let version = groups.entry(group.into()).or_default().entry(version.into()).or_insert_with(empty);
            Arc::make_mut(version).insert(endpoint);
        }
        drop(groups);
        self.environment.catalog_changes.send_modify(|count| *count += 1);
    }

    /// Serves a path that names no resource, and all such paths below it.
    pub fn mount(&self, path: &'static str, handler: impl Handler + 'static) {
        self.paths.write().push((path, Arc::new(handler)));
    }

    /// On the head of a chain, replaces the ranks of group versions and the other servers that have some of them.
    #[doc(hidden)]
    pub fn register(&self, registrations: Registrations) {
        *self.registrations.write() = Arc::new(registrations);
    }

    pub(crate) fn registrations(&self) -> Arc<Registrations> {
        Arc::clone(&self.registrations.read())
    }

    /// On the head of a chain that has not started, sets where OpenAPI gets descriptions. By default it has none.
    pub fn describe_types(&self, load: fn() -> Descriptions) {
        *self.descriptions.write() = load;
    }

    pub(crate) fn descriptions(&self) -> Descriptions {
        self.descriptions.read()()
    }

    /// This server and its delegates, in order.
    pub fn chain(&self) -> impl Iterator<Item = &Server> {
        std::iter::successors(Some(self), |server| server.delegate.as_deref())
    }

    /// What this server itself serves, sorted by group and version.
    pub(crate) fn own_group_versions(&self) -> Vec<Arc<GroupVersion>> {
        self.groups.read().values().flat_map(BTreeMap::values).cloned().collect()
    }

    /// What the chain serves from here on. Of two servers with the same group version, the first has it.
    pub fn group_versions(&self) -> Vec<Arc<GroupVersion>> {
        let mut seen = std::collections::HashSet::new();
        self.chain().flat_map(Self::own_group_versions).filter(|found| seen.insert(found.api_version.clone())).collect()
    }

    /// One version of a group, from the first server that has it.
    pub fn group_version(&self, group: &str, version: &str) -> Option<Arc<GroupVersion>> {
        self.chain().find_map(|server| server.groups.read().get(group)?.get(version).cloned())
    }

    /// The paths that are mounted along the chain.
    pub(crate) fn mounted_paths(&self) -> Vec<&'static str> {
        self.chain().flat_map(|server| server.paths.read().iter().map(|(path, _)| *path).collect::<Vec<_>>()).collect()
    }

    pub(crate) fn handler_of(&self, path: &str) -> Option<Arc<dyn Handler>> {
        let covers =
            |mount: &str| path.strip_prefix(mount).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.chain().find_map(|server| {
            server.paths.read().iter().find(|(mount, _)| covers(mount)).map(|(_, handler)| Arc::clone(handler))
        })
    }
}

//! Versions that Kubernetes has removed. Each is a copy of today's endpoint under another name: it keeps today's
//! [`Endpoint::resource`], so admission, quota and the controllers cannot take it for something else.

use std::sync::Arc;

use keelson_apimachinery::field::FieldError;
use keelson_apimachinery::managed_fields::FieldManager;
use keelson_apimachinery::meta::{GroupResource, TypeMeta, split_api_version};
use keelson_apimachinery::scheme::Kind;

use super::scale::ScaleOf;
use super::{Backend, Endpoint, Names, Propagation, ResetFields, Store};

/// Restates a fault for a removed version, or gives `None` if that version allowed it.
pub type Amendment = fn(FieldError) -> Option<FieldError>;

/// How a resource is served at a removed version. See [`Server::serve_removed`](crate::Server::serve_removed).
#[derive(Clone)]
pub struct RemovedVersion {
    /// The group and version in its path, which its objects have too.
    pub api_version: &'static str,
    /// The warning that every request gets.
    pub warning: String,
    /// Whether a delete that does not say leaves the dependents.
    pub orphans: bool,
    /// Where its validation differs from today's.
    pub amend: Amendment,
}

/// One of the versions at which the same endpoint is served.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Sibling {
    /// The group and version in its path.
    pub api_version: String,
    /// The `apiVersion` of its objects.
    pub objects: String,
    /// Whether Kubernetes has removed it.
    pub is_removed: bool,
}

impl Endpoint {
    /// The resource as its path names it. At a removed version, its group may not be that of [`Endpoint::resource`].
    #[doc(hidden)]
    pub fn requested_resource(&self) -> GroupResource {
        GroupResource::new(split_api_version(&self.api_version).0, &self.resource.resource)
    }

    /// Every name of its resource, today's first.
    #[doc(hidden)]
    pub fn resource_names(&self) -> Vec<GroupResource> {
        let mut names = vec![self.resource.clone()];
        for sibling in &*self.siblings {
            let name = GroupResource::new(split_api_version(&sibling.api_version).0, &self.resource.resource);
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// `today`, newest first, and then its copies at `versions`. All of them get `kind`, which has every version.
    pub(crate) fn with_removed(today: &[Arc<Self>], kind: &Arc<dyn Kind>, versions: &[RemovedVersion]) -> Vec<Self> {
        let copies = today.iter().take(1).flat_map(|newest| versions.iter().map(|version| newest.at(version)));
        let mut all: Vec<Self> = today.iter().map(|endpoint| Self::clone(endpoint)).chain(copies).collect();
        let sibling = |endpoint: &Self| Sibling {
            api_version: endpoint.api_version.clone(),
            objects: endpoint.body.api_version.clone(),
            is_removed: endpoint.is_removed,
        };
        let siblings: Arc<[Sibling]> = all.iter().map(sibling).collect();
        for endpoint in &mut all {
            let reset = endpoint.store().map_or(ResetFields::None, |store| store.strategy.reset_fields());
            endpoint.ownership =
                FieldManager::new(Arc::clone(kind), &endpoint.body.api_version, &endpoint.subresource, reset);
            (endpoint.kind, endpoint.siblings) = (Arc::clone(kind), Arc::clone(&siblings));
        }
        all
    }

    fn at(&self, version: &RemovedVersion) -> Self {
        let resource = GroupResource::new(split_api_version(version.api_version).0, &self.resource.resource);
        // A client that found an abbreviation in two groups would warn of it.
        let short_names = if resource == self.resource { self.names.short_names.clone() } else { Vec::new() };
        let store = |today: &Store| {
            let mut store = Store { resource, amend: Some(version.amend), ..today.clone() };
            if version.orphans {
                store.policy.propagation = Propagation::Orphan;
            }
            Arc::new(store)
        };
        let backend = match &self.backend {
            Backend::Stored(today) => Backend::Stored(store(today)),
            Backend::Scale(today) => {
                Backend::Scale(Arc::new(ScaleOf { store: store(&today.store), scalable: Arc::clone(&today.scalable) }))
            }
            other => other.clone(),
        };
        Self {
            api_version: version.api_version.into(),
            body: TypeMeta::new(version.api_version, &self.body.kind),
            names: Names { short_names, categories: Vec::new(), ..self.names.clone() },
            deprecation: Some(version.warning.clone()),
            is_removed: true,
            backend,
            ..self.clone()
        }
    }
}

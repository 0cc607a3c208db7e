//! The resources of one group version, in both forms of discovery.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use keelson_api::apidiscovery::v2::{APIResourceDiscovery, APISubresourceDiscovery, APIVersionDiscovery};
use keelson_apimachinery::meta::{APIResource, APIResourceList, GroupVersionKind, TypeMeta, split_api_version};
use ring::digest::{SHA256, digest};

use crate::GroupVersion;
use crate::registry::Endpoint;

/// Upstream sorts the verbs of a built-in resource, and lists those of a custom resource in this order.
const CUSTOM_VERBS: [&str; 8] = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];
const TERMINATING_VERBS: [&str; 5] = ["delete", "deletecollection", "get", "list", "watch"];

/// The document at the group version's own path.
pub(super) fn list(served: &GroupVersion) -> APIResourceList {
    let entry = |endpoint: &Endpoint| {
        let GroupVersionKind { group, version, kind } = response_kind(endpoint, false);
        APIResource {
            name: match endpoint.subresource.as_str() {
                "" => endpoint.resource.resource.clone(),
                subresource => format!("{}/{subresource}", endpoint.resource.resource),
            },
            singular_name: endpoint.names.singular.clone(),
            namespaced: endpoint.namespaced,
            group,
            version,
            kind,
            verbs: verbs(endpoint),
            short_names: endpoint.names.short_names.clone(),
            categories: endpoint.names.categories.clone(),
            storage_version_hash: storage_version_hash(endpoint).unwrap_or_default(),
        }
    };
    APIResourceList {
        // The documents of the core group have never had an `apiVersion`.
        types: TypeMeta::new(if served.api_version.contains('/') { "v1" } else { "" }, "APIResourceList"),
        group_version: served.api_version.clone(),
        resources: in_order(served).map(entry).collect(),
    }
}

pub(super) fn aggregated(served: &GroupVersion) -> APIVersionDiscovery {
    let mut resources: Vec<APIResourceDiscovery> = Vec::new();
    for endpoint in in_order(served) {
        let response_kind = Some(Box::new(response_kind(endpoint, endpoint.is_custom())));
        if endpoint.subresource.is_empty() {
            resources.push(APIResourceDiscovery {
                resource: endpoint.resource.resource.clone(),
                response_kind,
                scope: if endpoint.namespaced { "Namespaced" } else { "Cluster" }.into(),
                singular_resource: endpoint.names.singular.clone(),
                verbs: verbs(endpoint),
                short_names: endpoint.names.short_names.clone(),
                categories: endpoint.names.categories.clone(),
                subresources: Vec::new(),
            });
        } else if let Some(parent) = resources.last_mut().filter(|last| last.resource == endpoint.resource.resource) {
            let (subresource, verbs) = (endpoint.subresource.clone(), verbs(endpoint));
            parent.subresources.push(APISubresourceDiscovery {
                subresource,
                response_kind,
                verbs,
                ..Default::default()
            });
        }
    }
    let version = split_api_version(&served.api_version).1.into();
    APIVersionDiscovery { version, resources, freshness: "Current".into() }
}

/// By name, except that a custom resource has `status` before `scale`.
fn in_order(served: &GroupVersion) -> impl Iterator<Item = &Endpoint> {
    let mut endpoints: Vec<&Endpoint> = served.endpoints.iter().map(|endpoint| &**endpoint).collect();
    endpoints.sort_by_key(|endpoint| (&endpoint.resource, endpoint.is_custom() && endpoint.subresource == "scale"));
    endpoints.into_iter()
}

fn verbs(endpoint: &Endpoint) -> Vec<String> {
    let order = match endpoint.is_custom() {
        true if endpoint.subresource.is_empty() && endpoint.is_terminating() => &TERMINATING_VERBS[..],
        true => &CUSTOM_VERBS,
        false => &endpoint.verbs,
    };
    order.iter().filter(|verb| endpoint.verbs.contains(verb)).map(|verb| (*verb).into()).collect()
}

/// Unless `in_full`, the group and version are left out where they are those of the path.
fn response_kind(endpoint: &Endpoint, in_full: bool) -> GroupVersionKind {
    let implied = !in_full && endpoint.body.api_version == endpoint.api_version;
    let (group, version) = split_api_version(if implied { "" } else { &endpoint.body.api_version });
    GroupVersionKind { group: group.into(), version: version.into(), kind: endpoint.body.kind.clone() }
}

/// Changes when the resource is stored at another version, which tells a migrator to rewrite its objects.
fn storage_version_hash(endpoint: &Endpoint) -> Option<String> {
    let (group, version) = split_api_version(endpoint.stored_as()?);
    let hash = digest(&SHA256, format!("{group}/{version}/{}", endpoint.body.kind).as_bytes());
    Some(BASE64_STANDARD.encode(hash.as_ref().get(..8)?))
}

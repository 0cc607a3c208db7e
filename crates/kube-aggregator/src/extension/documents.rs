//! What an extension server says about itself. It is fetched in the background, so that no client waits for it.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::HeaderValue;
use http::header::{ACCEPT, ETAG, IF_NONE_MATCH};
use keelson_api::apidiscovery::v2::{APIGroupDiscoveryList, APIResourceDiscovery, APISubresourceDiscovery};
use keelson_apimachinery::codec::json;
use keelson_apimachinery::meta::{APIResourceList, GroupVersionKind};
use serde_json::Value;

use super::Extension;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// Each part is kept until the server gives a newer one.
#[derive(Default)]
pub(super) struct Documents {
    pub(super) resources: Vec<APIResourceDiscovery>,
    /// Whether the last attempt to fetch `resources` succeeded.
    pub(super) is_current: bool,
    pub(super) openapi_v3_url: Option<String>,
    pub(super) openapi_v2: Option<http::Response<Bytes>>,
}

impl Extension {
    pub(super) async fn refresh_discovery(&self, is_available: bool) {
        let resources = if is_available { self.resources().await } else { None };
        let mut documents = self.documents.lock();
        documents.is_current = resources.map(|resources| documents.resources = resources).is_some();
    }

    async fn resources(&self) -> Option<Vec<APIResourceDiscovery>> {
        if let Some(resources) = self.aggregated_resources().await {
            return Some(resources);
        }
        let answer = self.fetch(&format!("/apis/{}", self.api_version), None).await.ok()?;
        Some(from_list(json::from_slice(answer.body()).ok()?))
    }

    async fn aggregated_resources(&self) -> Option<Vec<APIResourceDiscovery>> {
        let answer = self.fetch("/apis", Some((ACCEPT, HeaderValue::from_static(AGGREGATED)))).await.ok()?;
        let all: APIGroupDiscoveryList = json::from_slice(answer.body()).ok()?;
        let group = all.items.into_iter().find(|group| group.metadata.name == self.object.spec.group)?;
        Some(group.versions.into_iter().find(|version| version.version == self.object.spec.version)?.resources)
    }

    pub(super) async fn refresh_openapi(&self) {
        if let Ok(answer) = self.fetch("/openapi/v3", None).await {
            let (index, name) =
                (json::from_slice::<Value>(answer.body()).unwrap_or_default(), format!("apis/{}", self.api_version));
            // Only the hash is taken over: the server may not send clients to another path.
            let url = index["paths"][&name]["serverRelativeURL"].as_str();
            let query = url.map(|url| url.find('?').map_or("", |start| &url[start..]));
            self.documents.lock().openapi_v3_url = query.map(|query| format!("/openapi/v3/{name}{query}"));
        }
        let etag = self.documents.lock().openapi_v2.as_ref().and_then(|earlier| earlier.headers().get(ETAG).cloned());
        if let Ok(answer) = self.fetch("/openapi/v2", etag.map(|etag| (IF_NONE_MATCH, etag))).await
            && answer.status().is_success()
        {
            self.documents.lock().openapi_v2 = Some(answer);
        }
    }
}

/// The older form of discovery in the newer one.
fn from_list(list: APIResourceList) -> Vec<APIResourceDiscovery> {
    let mut resources: BTreeMap<String, APIResourceDiscovery> = BTreeMap::new();
    for entry in list.resources {
        let (resource, subresource) = entry.name.split_once('/').unwrap_or((&entry.name, ""));
        // A subresource may come without its resource, which then has no kind and no verbs.
        let parent = resources.entry(resource.into()).or_insert_with(|| APIResourceDiscovery {
            resource: resource.into(),
            scope: if entry.namespaced { "Namespaced" } else { "Cluster" }.into(),
            response_kind: Some(Box::default()),
            ..APIResourceDiscovery::default()
        });
        let response_kind =
            Some(Box::new(GroupVersionKind { group: entry.group, version: entry.version, kind: entry.kind }));
        if subresource.is_empty() {
            (parent.response_kind, parent.verbs, parent.singular_resource) =
                (response_kind, entry.verbs, entry.singular_name);
            (parent.short_names, parent.categories) = (entry.short_names, entry.categories);
        } else {
            let (subresource, verbs) = (subresource.into(), entry.verbs);
            parent.subresources.push(APISubresourceDiscovery {
                subresource,
                response_kind,
                verbs,
                ..Default::default()
            });
        }
    }
    resources.into_values().collect()
}

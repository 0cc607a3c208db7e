//! What an aggregator tells the head of a chain: how to rank group versions, and which are served elsewhere.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use keelson_api::apidiscovery::v2::APIVersionDiscovery;

use crate::handler::Handler;

/// Where a group version stands in discovery. Higher comes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Priority {
    /// Among groups. A group has the highest priority of its versions.
    pub group: i32,
    /// Among the versions of its group.
    pub version: i32,
}

impl Priority {
    /// That of a removed version, which no client should prefer.
    pub const LAST: Self = Self { group: 1, version: 1 };
}

/// The priority of a custom resource, and of whatever is not registered.
impl Default for Priority {
    fn default() -> Self {
        Self { group: 1000, version: 100 }
    }
}

/// Another server, which gets every request for a group version. It says what it last learned of that server, and never
/// waits to do so.
pub trait Remote: Handler {
    /// Its entry in aggregated discovery.
    fn discovery(&self) -> APIVersionDiscovery;
    /// The address of its OpenAPI v3 document, relative to either server.
    fn openapi_v3_url(&self) -> Option<String>;
    /// Its server's OpenAPI v2 document, as JSON.
    fn openapi_v2(&self) -> Option<Bytes>;
}

/// The registered group versions, by `apiVersion`.
#[derive(Clone, Default)]
pub struct Registrations {
    priorities: BTreeMap<String, Priority>,
    remotes: BTreeMap<String, Arc<dyn Remote>>,
}

impl Registrations {
    /// Ranks a group version.
    pub fn rank(&mut self, api_version: &str, priority: Priority) {
        self.priorities.insert(api_version.into(), priority);
    }

    /// Hands a group version to another server, even if the chain serves it too.
    pub fn delegate(&mut self, api_version: &str, remote: Arc<dyn Remote>) {
        self.remotes.insert(api_version.into(), remote);
    }

    pub(crate) fn priority(&self, api_version: &str) -> Priority {
        self.priorities.get(api_version).copied().unwrap_or_default()
    }

    pub(crate) fn remotes(&self) -> impl Iterator<Item = (&str, &Arc<dyn Remote>)> {
        self.remotes.iter().map(|(api_version, remote)| (api_version.as_str(), remote))
    }

    /// The server for a path at or below `/apis/{group}/{version}`, or for the OpenAPI v3 document of that.
    pub(crate) fn remote_of(&self, path: &str) -> Option<Arc<dyn Remote>> {
        let rest = path.strip_prefix("/openapi/v3").unwrap_or(path).strip_prefix("/apis/")?;
        let end = rest.match_indices('/').nth(1).map_or(rest.len(), |(at, _)| at);
        self.remotes.get(rest.get(..end)?).cloned()
    }
}

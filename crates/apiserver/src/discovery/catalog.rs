//! The groups and versions that a chain offers, in the order in which clients should prefer them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use keelson_api::apidiscovery::v2::APIGroupDiscovery;
use keelson_apimachinery::meta::{APIGroup, GroupVersionForDiscovery, ObjectMeta, split_api_version};
use keelson_apimachinery::version;

use super::resources;
use crate::aggregation::{Priority, Remote};
use crate::{GroupVersion, Server};

pub(super) struct Group {
    pub(super) name: String,
    versions: Vec<Version>,
}

struct Version {
    api_version: String,
    priority: Priority,
    source: Source,
}

enum Source {
    Local(Arc<GroupVersion>),
    Remote(Arc<dyn Remote>),
}

pub(super) fn groups(head: &Server) -> Vec<Group> {
    let registrations = head.registrations();
    let mut sources: BTreeMap<_, _> =
        head.group_versions().into_iter().map(|local| (local.api_version.clone(), Source::Local(local))).collect();
    sources.extend(registrations.remotes().map(|(name, remote)| (name.to_owned(), Source::Remote(Arc::clone(remote)))));

    let mut by_name: BTreeMap<String, Vec<Version>> = BTreeMap::new();
    for (api_version, source) in sources {
        let versions = by_name.entry(split_api_version(&api_version).0.into()).or_default();
        let priority = match &source {
            Source::Local(local) if local.is_removed() => Priority::LAST,
            _ => registrations.priority(&api_version),
        };
        versions.push(Version { priority, api_version, source });
    }
    let mut groups: Vec<_> = by_name.into_iter().map(|(name, versions)| Group { name, versions }).collect();
    for Group { versions, .. } in &mut groups {
        versions.sort_by(|a, b| b.priority.version.cmp(&a.priority.version).then(version::compare(b.name(), a.name())));
    }
    groups.sort_by_key(|group| Reverse(group.versions.iter().map(|version| version.priority.group).max()));
    groups
}

impl Version {
    fn name(&self) -> &str {
        split_api_version(&self.api_version).1
    }
}

impl Group {
    /// Its versions without their resources.
    pub(super) fn outline(&self) -> APIGroup {
        let versions: Vec<_> = self
            .versions
            .iter()
            .map(|version| GroupVersionForDiscovery {
                group_version: version.api_version.clone(),
                version: version.name().into(),
            })
            .collect();
        let preferred_version = versions.first().cloned().unwrap_or_default();
        APIGroup { name: self.name.clone(), versions, preferred_version, ..APIGroup::default() }
    }

    /// Its entry in aggregated discovery.
    pub(super) fn in_full(&self) -> APIGroupDiscovery {
        let versions = self.versions.iter().map(|version| match &version.source {
            Source::Local(local) => resources::aggregated(local),
            Source::Remote(remote) => remote.discovery(),
        });
        APIGroupDiscovery {
            metadata: ObjectMeta { name: self.name.clone(), ..ObjectMeta::default() },
            versions: versions.collect(),
            ..APIGroupDiscovery::default()
        }
    }
}

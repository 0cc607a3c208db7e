//! `--prune`: finding the objects that were applied once and are no longer in the manifests.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use clap::Args;
use serde_json::Value;

use crate::client::{Item, Resource};
use crate::error::{Result, bail};
use crate::last_applied;
use crate::object::ObjectExt;
use crate::session::Session;

const DEFAULT_KINDS: [&str; 16] = [
    "core/v1/ConfigMap",
    "core/v1/Endpoints",
    "core/v1/PersistentVolumeClaim",
    "core/v1/Pod",
    "core/v1/ReplicationController",
    "core/v1/Secret",
    "core/v1/Service",
    "batch/v1/Job",
    "batch/v1/CronJob",
    "networking.k8s.io/v1/Ingress",
    "apps/v1/DaemonSet",
    "apps/v1/Deployment",
    "apps/v1/ReplicaSet",
    "apps/v1/StatefulSet",
    "core/v1/Namespace",
    "core/v1/PersistentVolume",
];

#[derive(Args)]
pub(crate) struct PruneFlags {
    /// Delete the objects that were applied before and are not in the manifests
    #[arg(long)]
    pub(crate) prune: bool,
    /// With --prune, a kind to consider in place of the usual ones, such as apps/v1/Deployment; may be repeated
    #[arg(long, value_name = "GROUP/VERSION/KIND")]
    prune_allowlist: Vec<String>,
}

pub(crate) struct Pruner<'a> {
    selector: &'a str,
    resources: Vec<Rc<Resource>>,
    namespaces: BTreeSet<String>,
    kept: HashSet<String>,
}

impl PruneFlags {
    pub(crate) async fn pruner<'a>(&self, session: &Session, selector: &'a str) -> Result<Option<Pruner<'a>>> {
        if !self.prune {
            return Ok(None);
        }
        let mut kinds: Vec<_> = self.prune_allowlist.iter().map(String::as_str).collect();
        if kinds.is_empty() {
            session.warn("without --prune-allowlist, Namespaces and PersistentVolumes are pruned too");
            kinds.extend(DEFAULT_KINDS);
        }
        let mut resources = Vec::new();
        for name in kinds {
            let [group, version, kind] = name.split('/').collect::<Vec<_>>()[..] else {
                bail!("invalid GroupVersionKind format: {name}, please follow <group/version/kind>")
            };
            let api_version =
                if matches!(group, "" | "core") { version.to_owned() } else { format!("{group}/{version}") };
            match session.resource_of(&api_version, kind).await? {
                Some(resource) if resources.contains(&resource) => {}
                Some(resource) => resources.push(resource),
                None => bail!("no matches for kind {kind:?} in version {api_version:?}"),
            }
        }
        let namespaces = session.explicit_namespace().map(str::to_owned).into_iter().collect();
        Ok(Some(Pruner { selector, resources, namespaces, kept: HashSet::new() }))
    }
}

impl Pruner<'_> {
    /// Spares an object of the manifests, and has its namespace searched.
    pub(crate) fn keep(&mut self, object: &Value) {
        self.kept.insert(object.text("/metadata/uid").to_owned());
        if !object.namespace().is_empty() {
            self.namespaces.insert(object.namespace().to_owned());
        }
    }

    pub(crate) async fn strays(&self, session: &Session) -> Result<Vec<Item>> {
        let mut strays = Vec::new();
        for namespace in self.namespaces.iter().map(String::as_str).chain([""]) {
            for resource in self.resources.iter().filter(|resource| resource.namespaced != namespace.is_empty()) {
                let objects = session.list(resource, namespace, self.selector, "").await?.into_iter();
                let is_stray = |object: &Value| {
                    last_applied::get(object).is_some() && !self.kept.contains(object.text("/metadata/uid"))
                };
                strays.extend(objects.filter(is_stray).map(|object| Item::of(resource.clone(), object)));
            }
        }
        Ok(strays)
    }
}

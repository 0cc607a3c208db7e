//! Who owns whom. It holds only the objects that have owners or wait for the collector.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use keelson_apimachinery::meta::ObjectMeta;
use keelson_apiserver::registry::Endpoint;

use crate::controllers::queue::Queue;

pub(super) const ORPHAN: &str = "orphan";
pub(super) const FOREGROUND: &str = "foregroundDeletion";

/// Whether the object is deleted, and held by this finalizer.
pub(super) fn waits_for(finalizer: &str, object: &ObjectMeta) -> bool {
    object.deletion_timestamp.is_some() && object.finalizers.iter().any(|held| held == finalizer)
}

fn waits(object: &ObjectMeta) -> bool {
    waits_for(ORPHAN, object) || waits_for(FOREGROUND, object)
}

/// All maps are by `uid`.
#[derive(Default)]
pub(super) struct Graph {
    nodes: HashMap<String, Node>,
    owners: HashMap<String, Owner>,
}

pub(super) struct Node {
    pub(super) endpoint: Arc<Endpoint>,
    /// Its identity, owners, finalizers and time of deletion.
    pub(super) object: ObjectMeta,
}

#[derive(Default)]
struct Owner {
    dependents: HashSet<String>,
    /// Whether its deletion was seen, which still counts when its resource is no longer served.
    is_gone: bool,
}

impl Graph {
    pub(super) fn node(&self, uid: &str) -> Option<&Node> {
        self.nodes.get(uid)
    }

    pub(super) fn dependents(&self, uid: &str) -> impl Iterator<Item = &Node> {
        self.owners.get(uid).into_iter().flat_map(|owner| &owner.dependents).filter_map(|uid| self.nodes.get(uid))
    }

    pub(super) fn is_gone(&self, uid: &str) -> bool {
        self.owners.get(uid).is_some_and(|owner| owner.is_gone)
    }

    pub(super) fn observe(&mut self, endpoint: &Arc<Endpoint>, object: ObjectMeta, queue: &Queue) {
        let ObjectMeta { name, namespace, uid, owner_references, finalizers, deletion_timestamp, .. } = object;
        let object = ObjectMeta {
            name,
            namespace,
            uid,
            owner_references,
            finalizers,
            deletion_timestamp,
            ..ObjectMeta::default()
        };
        if self.nodes.get(&object.uid).is_some_and(|known| known.object == object) {
            return;
        }
        let earlier = self.nodes.remove(&object.uid);
        for owner in &object.owner_references {
            self.owners.entry(owner.uid.clone()).or_default().dependents.insert(object.uid.clone());
        }
        if let Some(earlier) = earlier {
            self.unlink(&earlier.object, Some(&object), queue);
        }
        if waits_for(FOREGROUND, &object) {
            self.dependents(&object.uid).for_each(|dependent| queue.add(&dependent.object.uid));
        }
        if waits(&object) || !object.owner_references.is_empty() {
            queue.add(&object.uid);
            self.nodes.insert(object.uid.clone(), Node { endpoint: Arc::clone(endpoint), object });
        }
    }

    pub(super) fn remove(&mut self, uid: &str, queue: &Queue) {
        if let Some(node) = self.nodes.remove(uid) {
            self.unlink(&node.object, None, queue);
        }
        if let Some(owner) = self.owners.get_mut(uid) {
            owner.is_gone = true;
            owner.dependents.iter().for_each(|dependent| queue.add(dependent));
        }
    }

    /// Drops what a watch that has ended reported. It may have missed deletions, so its kind's dependents are checked.
    pub(super) fn forget(&mut self, endpoint: &Arc<Endpoint>, queue: &Queue) {
        let dropped: Vec<_> = self.nodes.extract_if(|_, node| Arc::ptr_eq(&node.endpoint, endpoint)).collect();
        dropped.iter().for_each(|(_, node)| self.unlink(&node.object, None, queue));
        let is_owned = |node: &&Node| node.object.owner_references.iter().any(|owner| owner.kind == endpoint.body.kind);
        self.nodes.values().filter(is_owned).for_each(|node| queue.add(&node.object.uid));
    }

    /// Cuts the links that `earlier` had and `current` lacks, and lets the owners that wait look again.
    fn unlink(&mut self, earlier: &ObjectMeta, current: Option<&ObjectMeta>, queue: &Queue) {
        let kept: HashSet<_> =
            current.iter().flat_map(|current| &current.owner_references).map(|owner| &owner.uid).collect();
        for uid in earlier.owner_references.iter().map(|owner| &owner.uid) {
            if let Some(owner) = self.owners.get_mut(uid).filter(|_| !kept.contains(uid)) {
                owner.dependents.remove(&earlier.uid);
                if owner.dependents.is_empty() {
                    self.owners.remove(uid);
                }
            }
            if self.nodes.get(uid).is_some_and(|owner| waits(&owner.object)) {
                queue.add(uid);
            }
        }
    }
}

//! What the collector does about one object. The graph only points at work: a deletion rests on fresh reads.

use std::collections::HashSet;
use std::sync::Arc;

use futures::future::try_join_all;
use keelson_apimachinery::meta::{DeleteOptions, Object, ObjectMeta, OwnerReference, Preconditions};
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Api, Client};

use super::graph::{FOREGROUND, Graph, Node, ORPHAN, waits_for};
use crate::controllers::queue::Progress;
use crate::controllers::{edit_metadata, unless};

const CONCURRENT_EDITS: usize = 32;

pub(super) struct Collector<'a> {
    pub(super) client: &'a Client,
    pub(super) graph: &'a Graph,
    /// Why the graph may lack some dependents.
    pub(super) blind_spot: Option<&'a ApiError>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Alive,
    /// It is deleted in the foreground, and waits for its dependents.
    Waiting,
    Gone,
}

impl Collector<'_> {
    pub(super) async fn look_at(&self, uid: &str) -> Result<Progress> {
        let Some(node) = self.graph.node(uid) else { return Ok(Progress::Done) };
        let found = self.api(node).find_metadata(&node.object.namespace, &node.object.name).await?;
        match found.filter(|object| object.uid == uid) {
            Some(object) if waits_for(ORPHAN, &object) => self.orphan_dependents(node).await?,
            Some(object) if waits_for(FOREGROUND, &object) => {
                let blocks = |owner: &OwnerReference| owner.uid == uid && owner.block_owner_deletion == Some(true);
                // The others are deleted too, which their owner need not wait for.
                if !self.graph.dependents(uid).any(|dependent| dependent.object.owner_references.iter().any(blocks)) {
                    self.release(node, FOREGROUND).await?;
                }
            }
            Some(object) if object.deletion_timestamp.is_none() => self.follow_owners(node, object).await?,
            _ => {}
        }
        Ok(Progress::Done)
    }

    fn api(&self, node: &Node) -> Api<Box<dyn Object>> {
        self.client.dynamic(Arc::clone(&node.endpoint))
    }

    async fn release(&self, node: &Node, finalizer: &str) -> Result<()> {
        // A dependent that is unknown now, and so is not orphaned, would be deleted later.
        if let Some(error) = self.blind_spot {
            return Err(error.clone());
        }
        edit_metadata(self.api(node), &node.object, |object| object.finalizers.retain(|held| held != finalizer)).await
    }

    async fn orphan_dependents(&self, owner: &Node) -> Result<()> {
        let disown = |object: &mut ObjectMeta| object.owner_references.retain(|link| link.uid != owner.object.uid);
        let dependents: Vec<_> = self.graph.dependents(&owner.object.uid).collect();
        for batch in dependents.chunks(CONCURRENT_EDITS) {
            let edits: Vec<_> = batch.iter().map(|node| edit_metadata(self.api(node), &node.object, disown)).collect();
            try_join_all(edits).await?;
        }
        self.release(owner, ORPHAN).await
    }

    /// Deletes an object that has no living owner, and else drops its links to the others.
    async fn follow_owners(&self, node: &Node, object: ObjectMeta) -> Result<()> {
        let (mut lost, mut standings) = (HashSet::new(), Vec::new());
        for owner in &object.owner_references {
            let standing = self.standing(owner, &object).await?;
            standings.push(standing);
            lost.extend((standing != Standing::Alive).then_some(&owner.uid));
        }
        if lost.is_empty() {
            return Ok(());
        }
        if standings.contains(&Standing::Alive) {
            let disown = |object: &mut ObjectMeta| object.owner_references.retain(|owner| !lost.contains(&owner.uid));
            return edit_metadata(self.api(node), &object, disown).await;
        }
        let holds = |finalizer| object.finalizers.iter().any(|held| held == finalizer);
        let cascades = standings.contains(&Standing::Waiting) && self.graph.dependents(&object.uid).next().is_some();
        let may_be_cycle =
            cascades && self.graph.dependents(&object.uid).any(|below| waits_for(FOREGROUND, &below.object));
        if may_be_cycle && object.owner_references.iter().any(|owner| owner.block_owner_deletion == Some(true)) {
            // Objects that own one another would wait for ever. This change brings the object back here.
            let unblock = |object: &mut ObjectMeta| {
                object.owner_references.iter_mut().for_each(|owner| owner.block_owner_deletion = Some(false));
            };
            return edit_metadata(self.api(node), &object, unblock).await;
        }
        let policy = match (holds(ORPHAN), holds(FOREGROUND)) {
            (true, _) if !cascades => "Orphan",
            (_, false) if !cascades => "Background",
            _ => "Foreground",
        };
        let unchanged =
            Preconditions { uid: Some(object.uid.clone()), resource_version: Some(object.resource_version.clone()) };
        let options = DeleteOptions {
            propagation_policy: Some(policy.into()),
            preconditions: Some(unchanged.into()),
            ..DeleteOptions::default()
        };
        unless(ApiError::is_not_found, self.api(node).delete(&object.namespace, &object.name, options).await)
    }

    /// Fails for an owner of a kind that is not served: nothing is deleted on a guess.
    async fn standing(&self, link: &OwnerReference, dependent: &ObjectMeta) -> Result<Standing> {
        if self.graph.is_gone(&link.uid) {
            return Ok(Standing::Gone);
        }
        let endpoint = self.client.endpoint_of(&link.api_version, &link.kind)?;
        if endpoint.namespaced && dependent.namespace.is_empty() {
            // The link does not say where its owner is, so the owner can never be shown to be missing.
            return Ok(Standing::Alive);
        }
        let owner = self.client.dynamic(endpoint).find_metadata(&dependent.namespace, &link.name).await?;
        Ok(match owner.filter(|owner| owner.uid == link.uid) {
            None => Standing::Gone,
            Some(owner) if waits_for(FOREGROUND, &owner) => Standing::Waiting,
            Some(_) => Standing::Alive,
        })
    }
}

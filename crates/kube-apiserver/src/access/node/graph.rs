//! Which objects are tied to which node.

use std::collections::HashMap;
use std::marker::PhantomData;

use keelson_api::core::v1::{PersistentVolume, Pod};
use keelson_api::resource::v1::ResourceSlice;
use keelson_api::storage::v1::VolumeAttachment;
use keelson_apimachinery::meta::TypedObject;
use keelson_apiserver::Result;
use keelson_apiserver::client::{Client, Index, Mirror};

use super::references::{self, Kind};
use crate::core::pod::annotations::MIRROR;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Vertex {
    kind: Kind,
    namespace: Box<str>,
    name: Box<str>,
}

impl Vertex {
    pub(super) fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.into(), name: name.into() }
    }

    fn node(name: &str) -> Self {
        Self::new(Kind::Node, "", name)
    }
}

/// Objects, and the one that needs them.
type Edges = (Vec<Vertex>, Vertex);

trait Linked: TypedObject {
    fn edges(&self) -> Option<Edges>;
}

impl Linked for Pod {
    fn edges(&self) -> Option<Edges> {
        let node = Some(&self.spec.node_name).filter(|name| !name.is_empty())?;
        let mut needed = vec![(Kind::Pod, self.metadata.name.clone())];
        // A node writes its mirror pods itself, so they give it no rights.
        if !self.metadata.annotations.contains_key(MIRROR) {
            needed.extend(references::of_pod(self));
        }
        Some((
            needed.iter().map(|(kind, name)| Vertex::new(*kind, &self.metadata.namespace, name)).collect(),
            Vertex::node(node),
        ))
    }
}

impl Linked for PersistentVolume {
    fn edges(&self) -> Option<Edges> {
        let claim = self.spec.claim_ref.as_ref()?;
        let secrets = references::of_volume(self, &claim.namespace).into_iter();
        let secrets = secrets.map(|(namespace, name)| Vertex::new(Kind::Secret, namespace, name));
        let needed = secrets.chain([Vertex::new(Kind::Volume, "", &self.metadata.name)]).collect();
        Some((needed, Vertex::new(Kind::VolumeClaim, &claim.namespace, &claim.name)))
    }
}

/// The edges that the objects of one kind give.
#[derive(Default)]
struct Links<T> {
    by_object: HashMap<(String, String), Edges>,
    /// For each object, those that need it, and for how many reasons.
    needed_by: HashMap<Vertex, HashMap<Vertex, usize>>,
    kind: PhantomData<T>,
}

impl<T: Linked> Index for Links<T> {
    type Object = T;

    fn insert(&mut self, object: T) {
        let meta = object.meta();
        self.remove(&meta.namespace, &meta.name);
        let Some((needed, holder)) = object.edges() else { return };
        for vertex in &needed {
            *self.needed_by.entry(vertex.clone()).or_default().entry(holder.clone()).or_default() += 1;
        }
        self.by_object.insert((meta.namespace.clone(), meta.name.clone()), (needed, holder));
    }

    fn remove(&mut self, namespace: &str, name: &str) {
        let Some((needed, holder)) = self.by_object.remove(&(namespace.into(), name.into())) else { return };
        for vertex in &needed {
            let Some(holders) = self.needed_by.get_mut(vertex) else { continue };
            match holders.get_mut(&holder) {
                Some(reasons @ 2..) => *reasons -= 1,
                _ => drop(holders.remove(&holder)),
            }
            if holders.is_empty() {
                self.needed_by.remove(vertex);
            }
        }
    }
}

/// It is built when a node first asks, so a cluster without nodes pays nothing for it.
pub(super) struct Graph {
    client: Client,
    pods: Mirror<Links<Pod>>,
    volumes: Mirror<Links<PersistentVolume>>,
}

impl Graph {
    pub(super) fn new(client: &Client) -> Self {
        Self { client: client.clone(), pods: Mirror::new(client), volumes: Mirror::new(client) }
    }

    pub(super) async fn ties(&self, object: &Vertex, node: &str) -> Result<bool> {
        match object.kind {
            Kind::VolumeAttachment => {
                let found = self.client.api::<VolumeAttachment>().cached().find("", &object.name).await?;
                Ok(found.is_some_and(|attachment| attachment.spec.node_name == node))
            }
            Kind::ResourceSlice => {
                let found = self.client.api::<ResourceSlice>().cached().find("", &object.name).await?;
                Ok(found.is_some_and(|slice| slice.spec.node_name.as_deref() == Some(node)))
            }
            Kind::Volume => self.through_claims(object, node).await,
            Kind::Secret => Ok(self.through_pods(std::slice::from_ref(object), node).await?
                || self.through_claims(object, node).await?),
            _ => self.through_pods(std::slice::from_ref(object), node).await,
        }
    }

    async fn through_pods(&self, objects: &[Vertex], node: &str) -> Result<bool> {
        let node = Vertex::node(node);
        let is_needed =
            |pods: &Links<Pod>, object| pods.needed_by.get(object).is_some_and(|nodes| nodes.contains_key(&node));
        self.pods.read(|pods| objects.iter().any(|object| is_needed(pods, object))).await
    }

    async fn through_claims(&self, object: &Vertex, node: &str) -> Result<bool> {
        let claims = self
            .volumes
            .read(|volumes| Vec::from_iter(volumes.needed_by.get(object).into_iter().flat_map(HashMap::keys).cloned()));
        self.through_pods(&claims.await?, node).await
    }
}

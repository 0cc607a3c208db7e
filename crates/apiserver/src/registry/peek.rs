//! Reads of the few objects that nearly every request needs, such as its namespace.

use std::any::{Any, TypeId};
use std::sync::Arc;

use futures::future::BoxFuture;
use keelson_apimachinery::meta::{Object, TypedObject};
use keelson_storage::{Freshness, Item, ListRequest};
use parking_lot::Mutex;

use super::{Endpoint, storage_error, wrong_type};
use crate::Result;
use crate::client::Client;

const SLOTS: usize = 32;
/// A larger object is decoded every time.
const MAX_KEPT_BYTES: usize = 8 << 10;

type Slot = Option<(Arc<Item>, Arc<dyn Object>)>;

/// Decoded objects of one collection. Each has one place, by its revision, and takes that from any other.
#[derive(Default)]
pub(super) struct Peeked(Mutex<Vec<Slot>>);

impl Peeked {
    fn get(&self, item: &Arc<Item>, api_version: &str) -> Option<Arc<dyn Object>> {
        let slots = self.0.lock();
        let (known, object) = slots.get(place(item))?.as_ref()?;
        (Arc::ptr_eq(known, item) && object.types().api_version == api_version).then(|| Arc::clone(object))
    }

    fn keep(&self, item: Arc<Item>, object: &Arc<dyn Object>) {
        if item.bytes().len() <= MAX_KEPT_BYTES {
            let (mut slots, place) = (self.0.lock(), place(&item));
            slots.resize(SLOTS, None);
            slots[place] = Some((item, Arc::clone(object)));
        }
    }
}

fn place(item: &Item) -> usize {
    item.revision() as usize % SLOTS
}

/// Reads of whatever the cache has, which may lack another server's writes. An object is usually decoded only once.
#[doc(hidden)]
impl Client {
    /// An object, if it exists.
    pub async fn peek<T: TypedObject>(&self, namespace: &str, name: &str) -> Result<Option<Arc<T>>> {
        self.endpoint_of_type(TypeId::of::<T>(), T::API_VERSION, T::KIND)?
            .peek(namespace, Some(name))
            .await?
            .pop()
            .map(cast)
            .transpose()
    }

    /// The objects of a namespace or, given `""`, of the cluster.
    pub async fn peek_all<T: TypedObject>(&self, namespace: &str) -> Result<Vec<Arc<T>>> {
        self.endpoint_of_type(TypeId::of::<T>(), T::API_VERSION, T::KIND)?
            .peek(namespace, None)
            .await?
            .into_iter()
            .map(cast)
            .collect()
    }
}

fn cast<T: Object>(object: Arc<dyn Object>) -> Result<Arc<T>> {
    (object as Arc<dyn Any + Send + Sync>).downcast().map_err(|_| wrong_type())
}

impl Endpoint {
    fn peek<'a>(&'a self, namespace: &'a str, name: Option<&'a str>) -> BoxFuture<'a, Result<Vec<Arc<dyn Object>>>> {
        Box::pin(async move {
            let (collection, freshness) = (&self.store()?.collection, Freshness::Any);
            let namespace = if self.namespaced { namespace } else { "" };
            let items = match name {
                Some(name) => {
                    collection.cache.get(&collection.key(namespace, name)?, freshness).await.map(Vec::from_iter)
                }
                None => {
                    let all =
                        ListRequest { prefix: collection.prefix_in(namespace)?, freshness, ..ListRequest::default() };
                    collection.cache.list(all).await.map(|page| page.items)
                }
            };
            let mut objects = Vec::new();
            for item in items.map_err(storage_error)? {
                match collection.peeked.get(&item, &self.body.api_version) {
                    Some(known) => objects.push(known),
                    None => {
                        let decoded = self.decode(&Arc::clone(&item).into()).await?;
                        collection.peeked.keep(item, objects.push_mut(decoded.into()));
                    }
                }
            }
            Ok(objects)
        })
    }
}

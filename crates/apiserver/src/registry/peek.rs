//! Reads of the few objects that nearly every request needs, such as its namespace.

use std::any::Any;
use std::sync::Arc;

use keelson_apimachinery::meta::{Object, TypedObject};
use keelson_storage::{Freshness, Item};
use parking_lot::Mutex;

use super::{Encoded, storage_error, wrong_type};
use crate::Result;
use crate::client::Client;

const SLOTS: usize = 32;
/// A larger object is decoded every time.
const MAX_KEPT_BYTES: usize = 8 << 10;

type Slot = Option<(Arc<Item>, Arc<dyn Any + Send + Sync>)>;

/// Decoded objects of one collection. Each has one place, by its revision, and takes that from any other.
#[derive(Default)]
pub(super) struct Peeked(Mutex<Vec<Slot>>);

impl Peeked {
    fn get<T: Object>(&self, item: &Arc<Item>) -> Option<Arc<T>> {
        let slots = self.0.lock();
        let (known, object) = slots.get(place(item))?.as_ref()?;
        Arc::ptr_eq(known, item).then(|| Arc::clone(object).downcast().ok())?
    }

    fn keep<T: Object>(&self, item: Arc<Item>, object: &Arc<T>) {
        if item.bytes().len() <= MAX_KEPT_BYTES {
            let (mut slots, place) = (self.0.lock(), place(&item));
            slots.resize(SLOTS, None);
            slots[place] = Some((item, Arc::clone(object) as _));
        }
    }
}

fn place(item: &Item) -> usize {
    item.revision() as usize % SLOTS
}

impl Client {
    /// An object as the cache has it, which may lack another server's writes. It is usually decoded only once.
    pub async fn peek<T: TypedObject>(&self, namespace: &str, name: &str) -> Result<Option<Arc<T>>> {
        let endpoint = self.endpoint_of(T::API_VERSION, T::KIND)?;
        let collection = &endpoint.store()?.collection;
        let key = collection.key(if endpoint.namespaced { namespace } else { "" }, name)?;
        let Some(item) = collection.cache.get(&key, Freshness::Any).await.map_err(storage_error)? else {
            return Ok(None);
        };
        if let Some(known) = collection.peeked.get(&item) {
            return Ok(Some(known));
        }
        let object: Arc<T> = endpoint.decode(&Encoded::from(&*item)).await?.downcast().ok_or_else(wrong_type)?.into();
        collection.peeked.keep(item, &object);
        Ok(Some(object))
    }
}

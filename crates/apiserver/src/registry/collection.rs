//! Where the objects of one resource are kept, whatever the version through which they are reached.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::codec::protobuf::{Envelope, MAGIC};
use keelson_apimachinery::go_format::quote;
use keelson_apimachinery::meta::{GroupResource, Object, TypeMeta};
use keelson_apimachinery::names;
use keelson_apimachinery::scheme::Kind;
use keelson_apimachinery::status::ApiError;
use keelson_storage::{BoxError, Cache, Indexed, Indexer, Storage};
use parking_lot::Mutex;

use super::Encoded;
use super::encoded::encode;
use super::peek::Peeked;
use crate::encryption::{self, EncryptedStorage};
use crate::{Environment, Result};

/// etcd's default limit, which holds on every backend so that what fits here fits on any cluster.
const MAX_STORED_BYTES: usize = 1536 << 10;

pub(super) type FieldReader = Arc<dyn Fn(&dyn Object) -> String + Send + Sync>;

/// How the objects of a resource are laid out in the store.
#[derive(Clone)]
pub(super) struct Layout {
    pub(super) kind: Arc<dyn Kind>,
    /// What follows `/registry/` in its keys.
    pub(super) folder: String,
    pub(super) api_version: String,
    pub(super) as_json: bool,
    pub(super) time_to_live: Option<Duration>,
    pub(super) fields: Vec<(String, FieldReader)>,
}

impl Layout {
    fn indexed(&self, object: &mut dyn Object) -> Indexed {
        let fields = self.fields.iter().map(|(name, read)| (name, read(object)));
        let fields = fields.filter(|(_, value)| !value.is_empty()).collect();
        let (bytes, mut outline) = encode(object, self.as_json);
        outline.is_stored_version = object.types().api_version == self.api_version;
        Indexed { bytes, labels: object.meta().labels.iter().collect(), fields, outline: outline.into() }
    }
}

impl Indexer for Layout {
    fn index(&self, key: &str, stored: Bytes) -> Result<Indexed, BoxError> {
        encryption::check_decrypted(key, &stored)?;
        // Another server may have written these bytes, so nothing is assumed about the order of their fields.
        let api_version = match stored.starts_with(MAGIC) {
            true => Envelope::open(&stored)?.api_version.to_owned(),
            false => json::from_slice::<TypeMeta>(&stored)?.api_version,
        };
        let stored = Encoded::from(Indexed { bytes: stored, ..Indexed::default() });
        let mut object = stored.decode_as(&*self.kind, &api_version)?;
        self.kind.normalize_stored(&mut *object)?;
        Ok(self.indexed(&mut *object))
    }
}

pub(crate) struct Collection {
    pub(crate) cache: Cache,
    pub(super) layout: Arc<Layout>,
    pub(crate) prefix: String,
    encrypted: Option<Arc<EncryptedStorage>>,
    /// For single answers, which are often about the same object as the last one, or its sibling.
    pub(crate) transcoder: Mutex<json::Transcoder>,
    pub(super) peeked: Peeked,
}

impl Collection {
    pub(super) fn new(environment: &Environment, resource: GroupResource, layout: Layout) -> Self {
        let encrypted = EncryptedStorage::of(environment, resource);
        let storage: Arc<dyn Storage> = match &encrypted {
            Some(encrypted) => encrypted.clone(),
            None => Arc::clone(environment.storage()),
        };
        let (prefix, layout) = (format!("{}{}/", storage.key_prefix(), layout.folder), Arc::new(layout));
        let cache = Cache::new(storage, prefix.clone(), layout.clone());
        Self { cache, layout, prefix, encrypted, transcoder: Mutex::default(), peeked: Peeked::default() }
    }

    /// Whether the object would now be encrypted otherwise than it is, so that even an unchanged one is to be written.
    pub(super) async fn is_stale(&self, key: &str) -> keelson_storage::Result<bool> {
        match &self.encrypted {
            Some(encrypted) => Box::pin(encrypted.is_stale(key)).await,
            None => Ok(false),
        }
    }

    /// What the keys in a namespace, or given `""` all keys, begin with.
    pub(crate) fn prefix_in(&self, namespace: &str) -> Result<String> {
        self.path(namespace, "")
    }

    pub(crate) fn key(&self, namespace: &str, name: &str) -> Result<String> {
        if name.is_empty() {
            return Err(ApiError::bad_request("Name parameter required."));
        }
        self.path(namespace, name)
    }

    fn path(&self, namespace: &str, name: &str) -> Result<String> {
        let slash = if namespace.is_empty() { "" } else { "/" };
        Ok([&self.prefix, key_segment("Namespace", namespace)?, slash, key_segment("Name", name)?].concat())
    }

    /// What to store for `object`. Ownership is given up before an object is refused for its size.
    pub(super) async fn encode(&self, object: Box<dyn Object>) -> Result<Indexed> {
        let kind = &self.layout.kind;
        let mut object = kind.convert(object, &self.layout.api_version).await?;
        kind.normalize(&mut *object)?;
        object.meta_mut().self_link.clear();
        let mut indexed = self.layout.indexed(&mut *object);
        if indexed.bytes.len() > MAX_STORED_BYTES {
            object.meta_mut().managed_fields.clear();
            indexed = self.layout.indexed(&mut *object);
        }
        match indexed.bytes.len() {
            ..=MAX_STORED_BYTES => Ok(indexed),
            _ => Err(ApiError::unclassified("etcdserver: request is too large")),
        }
    }
}

/// The namespace and the name in a key.
pub(super) fn split_key(key: &str, prefix_length: usize) -> (&str, &str) {
    let names = key.get(prefix_length..).unwrap_or_default();
    names.split_once('/').unwrap_or(("", names))
}

fn key_segment<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    match names::path_segment_name(text).as_slice() {
        [] => Ok(text),
        faults => {
            Err(ApiError::bad_request(format!("{what} parameter invalid: {}: {}", quote(text), faults.join(";"))))
        }
    }
}

//! A resource or a subresource at one version, and the verbs on it, whether they come over HTTP or from the server
//! itself.

use std::sync::Arc;

use keelson_apimachinery::managed_fields::FieldManager;
use keelson_apimachinery::meta::{GroupResource, Object, TypeMeta};
use keelson_apimachinery::scheme::Kind;
use keelson_apimachinery::status::ApiError;
use keelson_storage::{Freshness, ListRequest, Revision, StorageError, WatchRequest, WatchStart, Watcher};
use serde_json::Value;

use super::collection::FieldReader;
use super::proposal::{Change, Edit, admit_create, validate};
use super::scale::ScaleOf;
use super::table::Printer;
use super::unstored::AnyAction;
use super::{Connect, Encoded, Selection, Sibling, Store, Stream, View, storage_error};
use crate::admission::Operation;
use crate::handler::method_not_allowed;
use crate::metrics::KnownSeries;
use crate::scheduling::Pace;
use crate::{Context, Result};

/// What a resource is called, besides its plural.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Names {
    /// The singular, which is empty for a subresource.
    pub singular: String,
    /// The kind of its lists.
    pub list_kind: String,
    /// Its abbreviations.
    pub short_names: Vec<String>,
    /// The groups of resources that include it, such as `all`.
    pub categories: Vec<String>,
}

/// The version of OpenAPI for which a schema is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SchemaForm {
    /// OpenAPI v2, which cannot say all that a schema can.
    V2,
    /// OpenAPI v3.
    V3,
}

/// What is served at one path.
#[derive(Clone)]
#[non_exhaustive]
pub struct Endpoint {
    /// The group and version in its path.
    pub api_version: String,
    /// The resource, in today's group.
    pub resource: GroupResource,
    /// The subresource, or empty.
    pub subresource: String,
    /// The type of the objects that it takes and gives. A subresource's may be of another group.
    pub body: TypeMeta,
    /// That kind, with its conversions.
    pub kind: Arc<dyn Kind>,
    /// The version at which strategies and admission see its objects.
    pub hub: String,
    /// Its other names.
    pub names: Names,
    /// Whether its objects are in namespaces.
    pub namespaced: bool,
    /// Its verbs, sorted.
    pub verbs: Vec<&'static str>,
    /// The warning that every request to it gets.
    pub deprecation: Option<String>,
    /// Whether Kubernetes has removed its version.
    #[doc(hidden)]
    pub is_removed: bool,
    /// If it is served at any removed version, all its versions, today's first.
    #[doc(hidden)]
    pub siblings: Arc<[Sibling]>,
    pub(crate) field_annotation: Option<&'static str>,
    /// For a kind without a Rust type, gives the schema of its objects as it is published.
    pub schema: Option<Arc<dyn Fn(SchemaForm) -> Value + Send + Sync>>,
    /// The field selectors that it offers besides name and namespace, each with the name of its index.
    pub field_labels: Vec<(String, String)>,
    pub(super) unindexed_fields: Vec<(String, FieldReader)>,
    pub(crate) printer: Option<Arc<Printer>>,
    pub(crate) backend: Backend,
    pub(super) ownership: FieldManager,
    pub(crate) series: KnownSeries,
    pub(crate) pace: Arc<Pace>,
}

#[derive(Clone)]
pub(crate) enum Backend {
    Stored(Arc<Store>),
    Scale(Arc<ScaleOf>),
    Action(Arc<dyn AnyAction>),
    View(Arc<dyn View>),
    Connect(Stream, Arc<dyn Connect>),
}

/// One page of a list.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) items: Vec<Encoded>,
    /// 0 if the resource has no revisions.
    pub(crate) revision: Revision,
    /// Where the next page starts, relative to the prefix of the list's keys.
    pub(crate) next: Option<String>,
    pub(crate) remaining: Option<u64>,
}

impl Endpoint {
    /// The `apiVersion` at which the objects of a resource are stored. A subresource has none.
    pub fn stored_as(&self) -> Option<&str> {
        self.store().ok().filter(|_| self.subresource.is_empty()).map(|store| &*store.collection.layout.api_version)
    }

    /// How it is reached, if it takes over the request.
    pub fn stream(&self) -> Option<Stream> {
        match &self.backend {
            Backend::Connect(stream, _) => Some(*stream),
            _ => None,
        }
    }

    /// Whether its objects have a Rust type, and so protobuf and strategic merge patch.
    pub fn is_typed(&self) -> bool {
        self.kind.struct_info(&self.body.api_version).is_some()
    }

    /// Whether it belongs to a custom resource, which brings its own schema.
    pub fn is_custom(&self) -> bool {
        self.schema.is_some()
    }

    pub(crate) fn is_at_stored_version(&self) -> bool {
        self.store().is_ok_and(|store| store.collection.layout.api_version == self.body.api_version)
    }

    pub(crate) fn is_terminating(&self) -> bool {
        self.store().is_ok_and(|store| store.hooks.as_ref().is_some_and(|hooks| hooks.is_terminating()))
    }

    pub(crate) fn returns_deleted(&self) -> bool {
        self.store().is_ok_and(|store| store.policy.returns_deleted)
    }

    pub(crate) fn store(&self) -> Result<&Arc<Store>> {
        match &self.backend {
            Backend::Stored(store) => Ok(store),
            _ => Err(method_not_allowed()),
        }
    }

    /// Ends its watches.
    pub(crate) fn close(&self) {
        if let Ok(store) = self.store() {
            store.collection.cache.close();
        }
    }

    pub(crate) fn new_object(&self) -> Result<Box<dyn Object>> {
        self.kind.new_object(&self.body.api_version).ok_or_else(super::wrong_type)
    }

    /// Defaults an object of the endpoint's version and converts it to the hub.
    pub(crate) async fn take_in(&self, mut object: Box<dyn Object>) -> Result<Box<dyn Object>> {
        self.kind.normalize(&mut *object)?;
        self.kind.convert(object, &self.hub).await
    }

    /// A stored object at the endpoint's version.
    pub(crate) async fn decode(&self, stored: &Encoded) -> Result<Box<dyn Object>> {
        self.kind.convert(stored.decode(&*self.kind)?, &self.body.api_version).await
    }

    /// Brings stored objects to the endpoint's version. Those that have it already are not decoded.
    pub(crate) async fn present(&self, items: &mut [Encoded]) -> Result<()> {
        let wanted = &*self.body.api_version;
        let is_stored = self.is_at_stored_version();
        let has_it =
            |item: &Encoded| is_stored && item.outline().is_stored_version || item.api_version().ok() == Some(wanted);
        let mut others: Vec<_> = items.iter_mut().filter(|item| !has_it(item)).collect();
        if others.is_empty() {
            return Ok(());
        }
        let objects = others.iter().map(|item| item.decode(&*self.kind)).collect::<Result<_>>()?;
        for (item, mut object) in others.iter_mut().zip(self.kind.convert_all(objects, wanted).await?) {
            **item = Encoded::of(&mut *object).at(item.revision);
        }
        Ok(())
    }

    pub(crate) async fn get(&self, context: &Context, freshness: Freshness) -> Result<Encoded> {
        let missing = || ApiError::not_found(&self.requested_resource(), &context.name);
        match &self.backend {
            Backend::Stored(store) => store.find(context, freshness).await?.ok_or_else(missing),
            Backend::Scale(scale) => scale.of(&scale.store.find(context, freshness).await?.ok_or_else(missing)?).await,
            Backend::View(view) => {
                let mut objects = view.objects(context).await?.into_iter();
                Ok(Encoded::of(&mut *objects.find(|object| object.meta().name == context.name).ok_or_else(missing)?))
            }
            Backend::Action(_) | Backend::Connect(..) => Err(method_not_allowed()),
        }
    }

    /// Lists a page. Of `page`, the prefix and the filter are filled in here, and the start is relative.
    pub(crate) async fn list(&self, context: &Context, selection: Selection, mut page: ListRequest) -> Result<Listing> {
        if let Backend::View(view) = &self.backend {
            let objects = view.objects(context).await?.into_iter().filter(|object| selection.matches(object.meta()));
            return Ok(Listing {
                items: objects.map(|mut object| Encoded::of(&mut *object)).collect(),
                ..Listing::default()
            });
        }
        let collection = &self.store()?.collection;
        let prefix = collection.prefix_in(&context.namespace)?;
        let only_key = selection.only_key(collection, &context.namespace, self.namespaced);
        page.limit = page.limit.filter(|_| only_key.is_none());
        page.prefix = only_key.unwrap_or_else(|| prefix.clone());
        page.start = page.start.map(|start| format!("{prefix}{start}"));
        let unindexed = selection.unindexed().cloned();
        page.mark = selection.mark();
        page.filter = selection.into_filter(collection);
        let page = collection.cache.list(page).await.map_err(storage_error)?;
        let mut items: Vec<_> = page.items.into_iter().map(Encoded::from).collect();
        if let Some(unindexed) = &unindexed {
            items = context.aside(true, Box::pin(unindexed.select(self, items))).await?;
        }
        Ok(Listing {
            items,
            revision: page.revision,
            next: page.next.and_then(|next| next.strip_prefix(&prefix).map(Into::into)),
            remaining: page.remaining.filter(|_| unindexed.is_none()),
        })
    }

    /// Starts a watch. The inner error is the store's, which a client gets as the only event.
    pub(crate) async fn watch(
        &self,
        context: &Context,
        selection: Selection,
        start: WatchStart,
    ) -> Result<Result<Watcher, StorageError>> {
        let collection = &self.store()?.collection;
        let request = WatchRequest {
            prefix: collection.prefix_in(&context.namespace)?,
            exact_key: selection.only_key(collection, &context.namespace, self.namespaced),
            start,
            mark: selection.mark(),
            filter: selection.into_filter(collection),
        };
        Ok(collection.cache.watch(request).await)
    }

    /// Creates an object of the hub version. An action may have no object to answer with.
    pub(crate) async fn create(&self, mut object: Box<dyn Object>, context: &Context) -> Result<Option<Encoded>> {
        admit_create(&mut object, context).await?;
        let Backend::Action(action) = &self.backend else {
            return self.store()?.create(object, context).await.map(Some);
        };
        action.check(&*object, context)?;
        validate(Operation::Create, Some(&*object), None, context).await?;
        Ok(action.run(object, context).await?.map(|mut answer| {
            *answer.types_mut() = TypeMeta::new(&self.hub, &self.body.kind);
            Encoded::of(&mut *answer)
        }))
    }

    /// Changes the object that the context names. Also tells whether that created it.
    pub(crate) async fn update(&self, change: Change<'_>, context: &Context) -> Result<(Encoded, bool)> {
        let edit = Edit::new(change, context);
        match &self.backend {
            Backend::Scale(scale) => Ok((scale.update(&edit, context).await?, false)),
            _ => self.store()?.update(&edit, context).await,
        }
    }
}

//! The verbs of the in-process client.

use std::sync::Arc;

use futures::future::BoxFuture;
use keelson_apimachinery::meta::{CreateOptions, DeleteOptions, Object, ObjectMeta, TypeMeta, UpdateOptions};
use keelson_apimachinery::selector::{FieldSelector, Selector};
use keelson_apimachinery::status::ApiError;
use keelson_storage::{Freshness, ListRequest, WatchStart};
use serde_json::Value;

use super::{Client, Watch, not_served};
use crate::registry::{Change, Encoded, Endpoint, Replacement, Selection, storage_error};
use crate::{Context, Options, Result};

/// The objects at one endpoint, as `T`s. An empty namespace means none for a cluster-scoped kind, and all for a list.
///
/// Writes pass through the kind's strategy, field ownership and admission, as a request's do.
pub struct Api<T> {
    target: Target,
    cast: fn(Box<dyn Object>) -> Option<T>,
    erase: fn(T) -> Box<dyn Object>,
}

impl<T> Clone for Api<T> {
    fn clone(&self) -> Self {
        Self { target: self.target.clone(), ..*self }
    }
}

/// All that does not depend on the type, so that it is compiled once.
#[derive(Clone)]
struct Target {
    client: Client,
    endpoint: Result<Arc<Endpoint>>,
    freshness: Freshness,
    manager: Option<&'static str>,
    dry_run: bool,
    labels: Selector,
    fields: FieldSelector,
}

type Modify<'a> = &'a (dyn Fn(Box<dyn Object>) -> Result<Box<dyn Object>> + Sync);

/// Settings.
impl<T> Api<T> {
    pub(super) fn new(
        client: Client,
        endpoint: Result<Arc<Endpoint>>,
        cast: fn(Box<dyn Object>) -> Option<T>,
        erase: fn(T) -> Box<dyn Object>,
    ) -> Self {
        let (labels, fields, manager) = (Selector::default(), FieldSelector::default(), Some("kube-apiserver"));
        let target = Target { client, endpoint, freshness: Freshness::Latest, manager, dry_run: false, labels, fields };
        Self { target, cast, erase }
    }

    /// Goes through a subresource whose objects have the same type, such as `status`.
    #[must_use]
    pub fn subresource(mut self, name: &str) -> Self {
        self.target.endpoint = self.target.subresource(name);
        self
    }

    /// Reads whatever the cache has. That is all that this server has written, but perhaps not what another has.
    #[must_use]
    pub fn cached(mut self) -> Self {
        self.target.freshness = Freshness::Any;
        self
    }

    /// Writes as this field manager, and not as `kube-apiserver`.
    #[must_use]
    pub fn manager(mut self, manager: &'static str) -> Self {
        self.target.manager = Some(manager);
        self
    }

    /// Writes without admission and without taking ownership, as one request does on behalf of another.
    #[must_use]
    pub fn direct(mut self) -> Self {
        self.target.manager = None;
        self
    }

    /// Makes writes dry runs, or not.
    #[must_use]
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.target.dry_run = dry_run;
        self
    }

    /// Lists and watches only the objects with these labels.
    #[must_use]
    pub fn labelled(mut self, labels: Selector) -> Self {
        self.target.labels = labels;
        self
    }

    /// Lists and watches only the objects with these fields.
    #[must_use]
    pub fn with_fields(mut self, fields: FieldSelector) -> Self {
        self.target.fields = fields;
        self
    }
}

/// Verbs.
impl<T> Api<T> {
    /// An object, or 404.
    pub async fn get(&self, namespace: &str, name: &str) -> Result<T> {
        self.cast(self.target.get(namespace, name).await?)
    }

    /// An object, if it exists.
    pub async fn find(&self, namespace: &str, name: &str) -> Result<Option<T>> {
        match self.get(namespace, name).await {
            Err(error) if error.is_not_found() => Ok(None),
            found => found.map(Some),
        }
    }

    /// An object's metadata, if it exists. This is cheaper and needs no conversion.
    pub async fn find_metadata(&self, namespace: &str, name: &str) -> Result<Option<ObjectMeta>> {
        let context = self.target.context(namespace, name)?;
        let found = context.endpoint.store()?.find(&context, self.target.freshness).await?;
        found.as_ref().map(Encoded::metadata).transpose()
    }

    /// The selected objects, in the order of their namespaces and names.
    pub async fn list(&self, namespace: &str) -> Result<Vec<T>> {
        self.target.list_objects(namespace).await?.into_iter().map(|object| self.cast(object)).collect()
    }

    /// The metadata of the selected objects, which is cheaper and needs no conversion.
    pub async fn list_metadata(&self, namespace: &str) -> Result<Vec<ObjectMeta>> {
        self.target.list(namespace).await?.iter().map(Encoded::metadata).collect()
    }

    /// The selected objects as they are, then their changes.
    pub async fn watch(&self, namespace: &str) -> Result<Watch<T>> {
        let (context, selection) = (self.target.context(namespace, "")?, self.target.selection()?);
        let watcher =
            context.endpoint.watch(&context, selection, WatchStart::WithInitial(self.target.freshness)).await?;
        Ok(Watch { watcher: watcher.map_err(storage_error)?, endpoint: context.endpoint, cast: self.cast })
    }

    /// Creates an object in the namespace that it names.
    pub async fn create(&self, object: T) -> Result<T> {
        self.cast(self.target.create((self.erase)(object)).await?)
    }

    /// Replaces an object. If it has a `resourceVersion`, that must be the current one.
    pub async fn update(&self, object: T) -> Result<T> {
        self.cast(self.target.update((self.erase)(object)).await?)
    }

    /// Changes an object, anew if another write comes first. A change that changes nothing writes nothing.
    pub async fn modify(&self, namespace: &str, name: &str, change: impl Fn(&mut T) -> Result<()> + Sync) -> Result<T> {
        self.cast(self.target.change(namespace, name, Change::Modify(&|object| self.changed(object, &change))).await?)
    }

    /// Applies `configuration` on the server's side, taking over any fields that others own.
    pub async fn apply(&self, namespace: &str, name: &str, configuration: Value) -> Result<T> {
        self.cast(self.target.change(namespace, name, Change::Apply { configuration, force: true }).await?)
    }

    /// Like [`modify`](Self::modify) on the hub version, but nothing is prepared, validated, admitted or owned.
    #[doc(hidden)]
    pub async fn overwrite(
        &self,
        namespace: &str,
        name: &str,
        change: impl Fn(&mut T) -> Result<()> + Sync,
    ) -> Result<T> {
        self.cast(self.target.overwrite(namespace, name, &|object| self.changed(object, &change)).await?)
    }

    /// Deletes an object. Tells whether it is gone, or only marked.
    pub async fn delete(&self, namespace: &str, name: &str, options: DeleteOptions) -> Result<bool> {
        self.target.delete(namespace, name, options).await
    }

    /// Deletes the selected objects. Tells how many there were.
    pub async fn delete_all(&self, namespace: &str, options: DeleteOptions) -> Result<usize> {
        self.target.delete_all(namespace, options).await
    }

    fn changed(&self, object: Box<dyn Object>, change: &dyn Fn(&mut T) -> Result<()>) -> Result<Box<dyn Object>> {
        let mut object = self.cast(object)?;
        change(&mut object)?;
        Ok((self.erase)(object))
    }

    fn cast(&self, object: Box<dyn Object>) -> Result<T> {
        (self.cast)(object).ok_or_else(crate::registry::wrong_type)
    }
}

/// The futures are boxed, which also lets a hook use the client without its type containing itself.
impl Target {
    fn subresource(&self, name: &str) -> Result<Arc<Endpoint>> {
        let parent = self.endpoint.clone()?;
        let found = self.client.group_version(&parent.api_version)?.endpoint(&parent.resource.resource, name).cloned();
        found.ok_or_else(|| not_served(format_args!("{}/{name}", parent.resource)))
    }

    fn context(&self, namespace: &str, name: &str) -> Result<Context> {
        let endpoint = self.endpoint.clone()?;
        Ok(Context {
            assembly: self.client.assembly()?,
            namespace: if endpoint.namespaced { namespace.into() } else { String::new() },
            endpoint,
            user: Arc::clone(&self.client.0.user),
            notes: Arc::default(),
            name: name.into(),
            options: Options::None,
            manager: self.manager.map(Into::into),
            is_remote: false,
        })
    }

    fn dry_run_option(&self) -> Vec<String> {
        Vec::from_iter(self.dry_run.then(|| "All".to_owned()))
    }

    fn updating(&self, namespace: &str, name: &str) -> Result<Context> {
        let types = TypeMeta::new("meta.k8s.io/v1", "UpdateOptions");
        let options = UpdateOptions { types, dry_run: self.dry_run_option(), ..UpdateOptions::default() };
        Ok(Context { options: Options::Update(options), ..self.context(namespace, name)? })
    }

    fn deleting(&self, namespace: &str, name: &str, mut options: DeleteOptions) -> Result<Context> {
        options.types = TypeMeta::new("meta.k8s.io/v1", "DeleteOptions");
        options.dry_run.extend(self.dry_run_option());
        Ok(Context { options: Options::Delete(options), ..self.context(namespace, name)? })
    }

    fn selection(&self) -> Result<Selection> {
        Selection::new(&*self.endpoint.clone()?, self.labels.clone(), &self.fields)
    }

    fn get<'a>(&'a self, namespace: &'a str, name: &'a str) -> BoxFuture<'a, Result<Box<dyn Object>>> {
        Box::pin(async move {
            let context = self.context(namespace, name)?;
            context.endpoint.decode(&context.endpoint.get(&context, self.freshness).await?).await
        })
    }

    fn list<'a>(&'a self, namespace: &'a str) -> BoxFuture<'a, Result<Vec<Encoded>>> {
        Box::pin(async move {
            let context = self.context(namespace, "")?;
            let page = ListRequest { freshness: self.freshness, ..ListRequest::default() };
            Ok(context.endpoint.list(&context, self.selection()?, page).await?.items)
        })
    }

    fn list_objects<'a>(&'a self, namespace: &'a str) -> BoxFuture<'a, Result<Vec<Box<dyn Object>>>> {
        Box::pin(async move {
            let (endpoint, items) = (self.endpoint.clone()?, self.list(namespace).await?);
            let objects = items.iter().map(|item| item.decode(&*endpoint.kind)).collect::<Result<_>>()?;
            endpoint.kind.convert_all(objects, &endpoint.body.api_version).await
        })
    }

    async fn take_in(endpoint: &Endpoint, mut object: Box<dyn Object>) -> Result<Box<dyn Object>> {
        object.types_mut().clone_from(&endpoint.body);
        endpoint.take_in(object).await
    }

    fn create(&self, object: Box<dyn Object>) -> BoxFuture<'_, Result<Box<dyn Object>>> {
        Box::pin(async move {
            let types = TypeMeta::new("meta.k8s.io/v1", "CreateOptions");
            let options = CreateOptions { types, dry_run: self.dry_run_option(), ..CreateOptions::default() };
            let context = Context { options: Options::Create(options), ..self.context(&object.meta().namespace, "")? };
            let endpoint = &context.endpoint;
            let created = endpoint.create(Self::take_in(endpoint, object).await?, &context).await?;
            endpoint.decode(&created.ok_or_else(|| ApiError::internal("the endpoint answered with no object"))?).await
        })
    }

    fn update(&self, object: Box<dyn Object>) -> BoxFuture<'_, Result<Box<dyn Object>>> {
        Box::pin(async move {
            let context = self.updating(&object.meta().namespace, &object.meta().name)?;
            let copy = || Self::take_in(&context.endpoint, object.clone());
            let change = Change::Replace(Replacement::new(&copy, &context).await?);
            context.endpoint.decode(&context.endpoint.update(change, &context).await?.0).await
        })
    }

    fn change<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
        change: Change<'a>,
    ) -> BoxFuture<'a, Result<Box<dyn Object>>> {
        Box::pin(async move {
            let context = self.updating(namespace, name)?;
            context.endpoint.decode(&context.endpoint.update(change, &context).await?.0).await
        })
    }

    fn overwrite<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
        change: Modify<'a>,
    ) -> BoxFuture<'a, Result<Box<dyn Object>>> {
        Box::pin(async move {
            let context = self.updating(namespace, name)?;
            context.endpoint.decode(&context.endpoint.store()?.overwrite(change, &context).await?).await
        })
    }

    fn delete<'a>(&'a self, namespace: &'a str, name: &'a str, options: DeleteOptions) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            let context = self.deleting(namespace, name, options)?;
            Ok(context.endpoint.store()?.delete(&context).await?.is_gone)
        })
    }

    fn delete_all<'a>(&'a self, namespace: &'a str, options: DeleteOptions) -> BoxFuture<'a, Result<usize>> {
        Box::pin(async move {
            let (context, objects) = (self.deleting(namespace, "", options)?, self.list(namespace).await?);
            context.endpoint.store()?.delete_all(&objects, &context).await?;
            Ok(objects.len())
        })
    }
}

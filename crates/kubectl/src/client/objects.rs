//! The verbs, for objects of any kind.

use std::borrow::Cow;
use std::rc::Rc;

use http::Method;
use keelson_apimachinery::codec::json;
use keelson_apimachinery::patch;
use serde_json::Value;

use super::{Request, Resource};
use crate::builtin;
use crate::error::Result;
use crate::flags::DryRun;
use crate::object::{ObjectExt, take_items};
use crate::session::Session;

/// How many objects a list asks for at a time.
const CHUNK_SIZE: &str = "500";

/// An object with its place on the server.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) resource: Rc<Resource>,
    /// Empty for a kind that has no namespace.
    pub(crate) namespace: String,
    pub(crate) name: String,
    /// The file that it came from, or nothing.
    pub(crate) source: String,
    /// Null if it was only named, and has not been fetched.
    pub(crate) object: Value,
}

impl Item {
    pub(crate) fn named(resource: Rc<Resource>, namespace: &str, name: &str) -> Self {
        let namespace = if resource.namespaced { namespace.to_owned() } else { String::new() };
        Self { resource, namespace, name: name.to_owned(), source: String::new(), object: Value::Null }
    }

    /// An object that says itself where it belongs.
    pub(crate) fn of(resource: Rc<Resource>, object: Value) -> Self {
        let item = Self::named(resource, object.namespace(), object.name());
        Self { object, ..item }
    }

    /// Its URL's path, or its subresource's unless that is empty.
    pub(crate) fn path(&self, subresource: &str) -> Result<String> {
        self.resource.object_path(&self.namespace, &self.name, subresource)
    }

    /// Such as `deployment.apps/web`.
    pub(crate) fn qualified_name(&self) -> String {
        format!("{}/{}", self.resource.qualified_kind(), self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PatchType {
    Json,
    Merge,
    Strategic,
    Apply { force: bool },
}

impl PatchType {
    /// The patch from one object to another: strategic for a built-in kind, or else a merge patch.
    pub(crate) fn between(old: &Value, new: &Value) -> Result<(Self, Value)> {
        Ok(match builtin::schema(old) {
            Some(schema) => (Self::Strategic, patch::create_strategic_merge_patch(old, new, &schema)?),
            None => (Self::Merge, patch::create_merge_patch(old, new)?),
        })
    }

    fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json-patch+json",
            Self::Merge => "application/merge-patch+json",
            Self::Strategic => "application/strategic-merge-patch+json",
            Self::Apply { .. } => "application/apply-patch+yaml",
        }
    }
}

/// What a write says besides its object. Empty texts are not sent.
#[derive(Clone, Debug, Default)]
pub(crate) struct WriteOptions {
    pub(crate) dry_run: DryRun,
    pub(crate) field_manager: String,
    /// `Strict`, `Warn` or `Ignore`.
    pub(crate) validation: &'static str,
    pub(crate) subresource: String,
}

impl Session {
    /// Reads the object, or its subresource unless that is empty.
    pub(crate) async fn get(&self, item: &Item, subresource: &str) -> Result<Value> {
        self.send(Request::get(item.path(subresource)?)).await
    }

    /// Reads the object, if it exists.
    pub(crate) async fn get_if_exists(&self, item: &Item) -> Result<Option<Value>> {
        match self.get(item, "").await {
            Err(error) if error.is_not_found() => Ok(None),
            result => result.map(Some),
        }
    }

    /// The objects that match a label selector and a field selector, in all namespaces if `namespace` is empty.
    pub(crate) async fn list(
        &self,
        resource: &Resource,
        namespace: &str,
        labels: &str,
        fields: &str,
    ) -> Result<Vec<Value>> {
        let request = Request::get(resource.collection_path(namespace)?);
        let request = request.query("labelSelector", labels).query("fieldSelector", fields).query("limit", CHUNK_SIZE);
        Ok(self.pages(request).await?.iter_mut().flat_map(take_items).collect())
    }

    /// Every page of a list or a table.
    pub(crate) async fn pages(&self, request: Request) -> Result<Vec<Value>> {
        let (mut pages, mut next) = (Vec::new(), String::new());
        loop {
            let page = self.send(request.clone().query("continue", &next)).await?;
            next = page.text("/metadata/continue").to_owned();
            pages.push(page);
            if next.is_empty() {
                return Ok(pages);
            }
        }
    }

    /// Creates `item.object`; with a subresource, posts it there. A client-side dry run returns it unchanged.
    pub(crate) async fn create(&self, item: &Item, options: &WriteOptions) -> Result<Value> {
        let path = match options.subresource.as_str() {
            "" => item.resource.collection_path(&item.namespace)?,
            subresource => item.path(subresource)?,
        };
        let mut object = Cow::Borrowed(&item.object);
        if !object.text("/metadata/resourceVersion").is_empty() {
            // A manifest that was saved from a server has one, which the server would refuse.
            object.to_mut().unset(&["metadata", "resourceVersion"]);
        }
        self.write(Request::new(Method::POST, path).json(&object), item, options).await
    }

    /// Replaces the object with `item.object`. A client-side dry run returns that unchanged.
    pub(crate) async fn replace(&self, item: &Item, options: &WriteOptions) -> Result<Value> {
        self.write(Request::new(Method::PUT, item.path(&options.subresource)?).json(&item.object), item, options).await
    }

    /// Patches the object. A client-side dry run returns `item.object` unchanged.
    pub(crate) async fn patch(
        &self,
        item: &Item,
        how: PatchType,
        patch: &Value,
        options: &WriteOptions,
    ) -> Result<Value> {
        let force = if how == (PatchType::Apply { force: true }) { "true" } else { "" };
        let request = Request::new(Method::PATCH, item.path(&options.subresource)?).query("force", force);
        self.write(request.body(how.content_type(), json::to_vec(patch)), item, options).await
    }

    /// Sends the difference from `item.object` to `new`. A client-side dry run returns `new`.
    pub(crate) async fn patch_to(&self, item: &Item, new: &Value, options: &WriteOptions) -> Result<Value> {
        if options.dry_run == DryRun::Client {
            return Ok(new.clone());
        }
        let (how, patch) = PatchType::between(&item.object, new)?;
        self.patch(item, how, &patch, options).await
    }

    /// Deletes the object. `options` are the `DeleteOptions`.
    pub(crate) async fn delete(&self, item: &Item, options: &Value) -> Result<Value> {
        self.send(Request::new(Method::DELETE, item.path("")?).json(options)).await
    }

    async fn write(&self, request: Request, item: &Item, options: &WriteOptions) -> Result<Value> {
        let request = match options.dry_run {
            DryRun::Client => return Ok(item.object.clone()),
            DryRun::Server => request.query("dryRun", "All"),
            DryRun::None => request,
        };
        self.send(request.query("fieldManager", &options.field_manager).query("fieldValidation", options.validation))
            .await
    }
}

//! Admission: changing and checking a write after it is authorized.

mod dynamic;
mod namespace_lifecycle;
mod policy;
mod webhook;

use std::fmt::Display;
use std::sync::Arc;

use async_trait::async_trait;
use keelson_api::core::v1::Namespace;
use keelson_apimachinery::meta::Object;
use keelson_apimachinery::status::ApiError;
pub use namespace_lifecycle::NamespaceLifecycle;
pub use policy::ValidatingPolicies;
pub use webhook::{MutatingWebhooks, ValidatingWebhooks};

pub use crate::outgoing::WebhookCredentials;
use crate::{Context, Result};

/// What a request does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// It creates, also if it is an update or an apply of something that does not exist.
    Create,
    /// It updates or patches.
    Update,
    /// It deletes.
    Delete,
    /// It opens a stream or a proxy.
    Connect,
}

/// A request under admission. Its objects are at the hub version of their kind.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Attributes<'a> {
    /// The user, endpoint, namespace and options.
    pub context: &'a Context,
    /// What the request does.
    pub operation: Operation,
    /// The object's name. While a create is mutated, a name that is still to be generated is empty.
    pub name: &'a str,
    /// The stored object, for an update or a delete.
    pub old: Option<&'a dyn Object>,
    /// The plugins that have mutated the object so far.
    pub(crate) earlier: &'a [Arc<dyn Admission>],
}

impl Attributes<'_> {
    /// Whether the request is for this resource, and for this subresource or, given `""`, for none.
    pub fn targets(&self, group: &str, resource: &str, subresource: &str) -> bool {
        let endpoint = self.context.endpoint();
        endpoint.resource.resource == resource
            && endpoint.resource.group == group
            && endpoint.subresource == subresource
    }

    /// The stored object, if there is one and it is a `T`.
    pub fn old_as<T: Object>(&self) -> Option<&T> {
        self.old?.downcast_ref()
    }

    /// The 403 that refuses the request. `object` lends its name, or its prefix if it has none yet.
    pub fn forbidden(&self, object: Option<&dyn Object>, why: impl Display) -> ApiError {
        let own = object.into_iter().flat_map(|object| [&*object.meta().name, &object.meta().generate_name]);
        let name = std::iter::once(self.name).chain(own).find(|name| !name.is_empty());
        ApiError::forbidden(&self.context.endpoint().resource, name.unwrap_or("Unknown"), why)
    }

    /// Shows a changed object to the plugins that have already mutated it.
    async fn mutate_again(&self, object: &mut Box<dyn Object>) -> Result<()> {
        mutate_in_order(self.earlier, self, Some(object)).await
    }
}

/// A namespace that another server has only just created may be missing from the cache.
async fn find_namespace(context: &Context, name: &str) -> Result<Arc<Namespace>> {
    match context.client().peek("", name).await? {
        Some(namespace) => Ok(namespace),
        None => context.client().api().get("", name).await.map(Arc::new),
    }
}

/// An admission plugin. A delete has no `object`. Either phase runs again if the write has to be retried.
#[async_trait]
pub trait Admission: Send + Sync {
    /// Whether the request is any concern of this plugin's. It spares most requests the two calls below.
    fn handles(&self, _request: &Attributes<'_>) -> bool {
        true
    }

    /// Changes the object, or refuses the request, before the object is validated.
    async fn mutate(&self, _request: &Attributes<'_>, _object: Option<&mut Box<dyn Object>>) -> Result<()> {
        Ok(())
    }

    /// Refuses the request, or not, when the object is as it will be stored.
    async fn validate(&self, _request: &Attributes<'_>, _object: Option<&dyn Object>) -> Result<()> {
        Ok(())
    }
}

/// Plugins in order. The first refusal ends a phase.
#[derive(Clone, Default)]
pub struct Chain(Vec<Arc<dyn Admission>>);

impl FromIterator<Arc<dyn Admission>> for Chain {
    fn from_iter<I: IntoIterator<Item = Arc<dyn Admission>>>(plugins: I) -> Self {
        Self(plugins.into_iter().collect())
    }
}

#[async_trait]
impl Admission for Chain {
    async fn mutate(&self, request: &Attributes<'_>, object: Option<&mut Box<dyn Object>>) -> Result<()> {
        mutate_in_order(&self.0, request, object).await
    }

    async fn validate(&self, request: &Attributes<'_>, object: Option<&dyn Object>) -> Result<()> {
        for plugin in &self.0 {
            if plugin.handles(request) {
                plugin.validate(request, object).await?;
            }
        }
        Ok(())
    }
}

async fn mutate_in_order(
    plugins: &[Arc<dyn Admission>],
    request: &Attributes<'_>,
    mut object: Option<&mut Box<dyn Object>>,
) -> Result<()> {
    for (index, plugin) in plugins.iter().enumerate() {
        if plugin.handles(request) {
            plugin.mutate(&Attributes { earlier: &plugins[..index], ..*request }, object.as_deref_mut()).await?;
        }
    }
    Ok(())
}

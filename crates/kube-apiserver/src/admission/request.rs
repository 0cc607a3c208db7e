//! What the plugins ask of a request, and of the objects around it.

use std::cmp::Reverse;
use std::sync::Arc;

use keelson_api::core::v1::PodSpec;
use keelson_apimachinery::meta::{Object, TypedObject};
use keelson_apiserver::Result;
use keelson_apiserver::admission::{Attributes, Operation};

/// Whether the request creates an object of this resource. So does, in effect, the update of an uninitialized pod.
pub(crate) fn creates(request: &Attributes<'_>, group: &str, resource: &str) -> bool {
    request.targets(group, resource, "")
        && (request.operation == Operation::Create || resource == "pods" && request.context.is_initializing())
}

/// Whether the request updates this subresource or, given `""`, the resource itself.
pub(crate) fn updates(request: &Attributes<'_>, group: &str, resource: &str, subresource: &str) -> bool {
    request.operation == Operation::Update && request.targets(group, resource, subresource)
}

/// Whether the request creates or updates an object of this resource.
pub(super) fn writes(request: &Attributes<'_>, group: &str, resource: &str) -> bool {
    creates(request, group, resource) || updates(request, group, resource, "")
}

pub(crate) fn typed<T: Object>(object: Option<&dyn Object>) -> Option<&T> {
    object?.downcast_ref()
}

pub(crate) fn typed_mut<T: Object>(object: Option<&mut Box<dyn Object>>) -> Option<&mut T> {
    object?.downcast_mut()
}

/// The image of every container, in order.
pub(super) fn images(spec: &PodSpec) -> impl Iterator<Item = &String> {
    let ephemeral = spec.ephemeral_containers.iter().map(|container| &container.ephemeral_container_common.image);
    spec.init_containers.iter().chain(&spec.containers).map(|container| &container.image).chain(ephemeral)
}

/// An object from the cache or, since another server may only just have created it, from the store.
pub(super) async fn find<T: TypedObject>(request: &Attributes<'_>, namespace: &str, name: &str) -> Result<Option<T>> {
    Ok(find_shared(request, namespace, name).await?.map(Arc::unwrap_or_clone))
}

/// The same without a copy.
pub(super) async fn find_shared<T: TypedObject>(
    request: &Attributes<'_>,
    namespace: &str,
    name: &str,
) -> Result<Option<Arc<T>>> {
    // What cannot be a name names nothing. Validation will say why.
    if name.is_empty() || !keelson_apimachinery::names::path_segment_name(name).is_empty() {
        return Ok(None);
    }
    let client = request.context.client();
    match client.peek(namespace, name).await? {
        Some(object) => Ok(Some(object)),
        None => Ok(client.api().find(namespace, name).await?.map(Arc::new)),
    }
}

/// The cached objects of a namespace or, given `""`, of the cluster.
pub(crate) async fn list<T: TypedObject>(request: &Attributes<'_>, namespace: &str) -> Result<Vec<T>> {
    Ok(request.context.client().peek_all(namespace).await?.into_iter().map(Arc::unwrap_or_clone).collect())
}

/// The name of the class that is marked as the default. Of several, the newest wins, so that a default can be
/// replaced without a gap.
pub(super) async fn default_class<T: TypedObject>(
    request: &Attributes<'_>,
    is_default: fn(&T) -> bool,
) -> Result<Option<String>> {
    let classes = list::<T>(request, "").await?;
    let marked = classes.iter().filter(|class| is_default(class)).map(Object::meta);
    Ok(marked.min_by_key(|meta| (Reverse(meta.creation_timestamp), &meta.name)).map(|meta| meta.name.clone()))
}

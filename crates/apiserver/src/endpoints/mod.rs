//! The HTTP side of the verbs: one handler per verb, for every kind.

mod buffer;
mod decode;
mod delete;
mod list;
mod options;
mod output;
mod read;
mod table;
mod watch;
mod watch_socket;
mod write;

use std::sync::Arc;

pub(crate) use decode::{FieldValidation, finish_decoding, invalid_patch, note_cleared_owners};
use keelson_apimachinery::status::ApiError;

use crate::authentication::User;
use crate::handler::{Request, Response, attached, method_not_allowed, unknown_resource};
use crate::registry::{Backend, Endpoint, admit_connect};
use crate::service::Assembly;
use crate::serving::Peer;
use crate::{Context, GroupVersion, Notes, Options, RequestInfo, Result};

/// The endpoint that a request names, or `None` if no custom resource has such a path. As upstream, custom resources
/// are more particular than built-in ones in what they say of a subresource.
pub(crate) fn find<'a>(served: &'a GroupVersion, info: &RequestInfo) -> Result<Option<&'a Arc<Endpoint>>> {
    let found = served.endpoint(&info.resource, &info.subresource);
    if !served.is_custom() {
        return found.map(Some).ok_or_else(unknown_resource);
    }
    let Some(main) = served.endpoint(&info.resource, "").filter(|main| namespace_in_url(main, info).is_ok()) else {
        return Ok(None);
    };
    match found {
        Some(endpoint) if endpoint.verbs.contains(&&*info.verb) => Ok(found),
        Some(_) => Err(ApiError::method_not_supported(&main.resource, &info.verb)),
        None => Err(ApiError::not_found(&main.resource, &info.name)),
    }
}

/// Serves an authorized request to an endpoint.
pub(crate) async fn serve(
    assembly: &Arc<Assembly>,
    endpoint: &Arc<Endpoint>,
    info: Arc<RequestInfo>,
    mut request: Request,
) -> Result<Response> {
    let context = Context {
        assembly: Arc::clone(assembly),
        endpoint: Arc::clone(endpoint),
        user: Arc::clone(attached::<User>(request.extensions())?),
        notes: Arc::clone(attached::<Notes>(request.extensions())?),
        namespace: namespace_in_url(endpoint, &info)?.to_owned(),
        name: if info.names_object { info.name.clone() } else { String::new() },
        options: Options::None,
        manager: Some(String::new()),
        is_remote: request.extensions().get::<Arc<Peer>>().is_some(),
    };
    check_route(endpoint, &info, request.method())?;
    if let Some(warning) = &endpoint.deprecation {
        context.warn(warning);
    }
    if let Backend::Connect(_, connect) = &endpoint.backend {
        if let Some(options) = connect.options(&request)? {
            if info.parameter("dryRun").is_some() {
                return Err(ApiError::bad_request("dryRun is not supported"));
            }
            let admitted = Box::pin(admit_connect(options, &context)).await?;
            request.extensions_mut().insert(admitted);
        }
        return connect.connect(request, &context).await;
    }
    match &*info.verb {
        "get" => read::get(&request.into_parts().0, &info, context).await,
        "list" => Box::pin(read::list(&request.into_parts().0, &info, context)).await,
        "watch" => Box::pin(watch_socket::serve(request, &info, context)).await,
        // What hooks have reserved must be settled even if the client leaves, and with it this future.
        _ if endpoint.store().is_ok_and(|store| store.has_hooks()) => {
            let limit = assembly.policies.request_timeout;
            let finished = tokio::spawn(tokio::time::timeout(limit, Box::pin(change(request, info, context)))).await;
            finished.map_err(ApiError::internal)?.map_err(|elapsed| ApiError::timeout(elapsed, 0))?
        }
        _ => Box::pin(change(request, info, context)).await,
    }
}

async fn change(request: Request, info: Arc<RequestInfo>, context: Context) -> Result<Response> {
    match &*info.verb {
        "create" => Box::pin(write::create(request, &info, context)).await,
        "update" => Box::pin(write::update(request, &info, context)).await,
        "patch" => Box::pin(write::patch(request, &info, context)).await,
        "delete" => Box::pin(delete::delete(request, &info, context)).await,
        _ => Box::pin(delete::delete_collection(request, &info, context)).await,
    }
}

/// The namespace of the objects. A URL of the wrong scope is not found: authorization has judged it by its own scope.
fn namespace_in_url<'a>(endpoint: &Endpoint, info: &'a RequestInfo) -> Result<&'a str> {
    match (endpoint.namespaced, info.in_namespace) {
        (true, true) if !info.namespace.is_empty() => Ok(&info.namespace),
        (true, false) if !info.names_object && matches!(&*info.verb, "list" | "watch") => Ok(""),
        (true, false) if !info.names_object && endpoint.verbs.contains(&"list") => Err(method_not_allowed()),
        (false, false) => Ok(""),
        _ => Err(unknown_resource()),
    }
}

fn check_route(endpoint: &Endpoint, info: &RequestInfo, method: &http::Method) -> Result<()> {
    let stream = endpoint.stream();
    let only_posted = endpoint.subresource.is_empty() && matches!(endpoint.backend, Backend::Action(_));
    if !info.subpath.is_empty() && !stream.is_some_and(|stream| stream.has_subpath) || only_posted && info.names_object
    {
        return Err(unknown_resource());
    }
    let fits_url = match &*info.verb {
        "create" => info.names_object != endpoint.subresource.is_empty(),
        "update" | "patch" => info.names_object,
        "watch" => method == http::Method::GET,
        _ => true,
    };
    let allowed = match stream {
        Some(stream) => stream.methods.contains(&method.as_str()) && info.verb != "watch",
        None => fits_url && endpoint.verbs.contains(&&*info.verb),
    };
    if allowed { Ok(()) } else { Err(method_not_allowed()) }
}

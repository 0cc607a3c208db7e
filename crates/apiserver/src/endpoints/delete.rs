//! Delete, of one object or of a collection.

use http::HeaderMap;
use keelson_apimachinery::meta::{DeleteOptions, Preconditions, StatusDetails, TypeMeta};
use keelson_apimachinery::status::ApiError;
use keelson_apimachinery::validation;

use super::options::{check, dry_run};
use super::output::Output;
use super::{decode, list, read};
use crate::handler::{Body, Request, Response, read_body};
use crate::negotiation::Media;
use crate::{Context, Options, RequestInfo, Result};

pub(super) async fn delete(request: Request, info: &RequestInfo, mut context: Context) -> Result<Response> {
    let (request, body) = request.into_parts();
    let output = Output::negotiate(&request.headers, info, context.endpoint())?;
    let options = options(&request.headers, body, info, &context).await?;
    let cascades_by_old_flag = options.orphan_dependents == Some(false);
    context.options = Options::Delete(options);
    let endpoint = context.endpoint();
    let deleted = endpoint.store()?.delete(&context).await?;
    let code = if cascades_by_old_flag && !deleted.is_gone { 202 } else { 200 };
    if deleted.shows_object {
        return output.object(code, endpoint, deleted.object).await;
    }
    let details = StatusDetails {
        name: context.name.clone(),
        group: info.group.clone(),
        kind: endpoint.resource.resource.clone(),
        uid: deleted.object.metadata()?.uid,
        ..StatusDetails::default()
    };
    Ok(output.success(code, Some(details)))
}

pub(super) async fn delete_collection(request: Request, info: &RequestInfo, mut context: Context) -> Result<Response> {
    let (request, body) = request.into_parts();
    let output = Output::negotiate(&request.headers, info, context.endpoint())?;
    context.options = Options::Delete(options(&request.headers, body, info, &context).await?);
    let listing = read::selected(info, &context).await?;
    context.endpoint().store()?.delete_in_order(&listing.items, &context).await?;
    list::respond_with(output, &context, listing).await
}

/// The options are in the body if there is one, and else in the query.
async fn options(headers: &HeaderMap, body: Body, info: &RequestInfo, context: &Context) -> Result<DeleteOptions> {
    let body = read_body(body).await?;
    let mut options = DeleteOptions::default();
    if body.is_empty() {
        options = from_query(info)?;
    } else {
        let media = decode::body_media(headers, Media::ALL)?;
        let (_, types) = decode::read(media, &body, &mut options).map_err(ApiError::unclassified)?;
        if !matches!(&*types.as_ref().unwrap_or(&options.types).kind, "" | "DeleteOptions") {
            return Err(ApiError::bad_request("decoded object cannot be converted to DeleteOptions"));
        }
    }
    options.types = TypeMeta::new("meta.k8s.io/v1", "DeleteOptions");
    if !body.is_empty() {
        context.notes.set_body(&options);
    }
    options.ignore_store_read_error_with_cluster_breaking_potential = None;
    check("DeleteOptions", |errors| validation::delete_options(&options, errors))?;
    Ok(options)
}

fn from_query(info: &RequestInfo) -> Result<DeleteOptions> {
    let text = |name| info.parameter(name).map(String::from);
    let preconditions = Preconditions { uid: text("uid"), resource_version: text("resourceVersion") };
    Ok(DeleteOptions {
        grace_period_seconds: info.integer("gracePeriodSeconds")?,
        preconditions: (preconditions != Preconditions::default()).then(|| Box::new(preconditions)),
        orphan_dependents: info.flag("orphanDependents"),
        propagation_policy: text("propagationPolicy"),
        dry_run: dry_run(info),
        ..DeleteOptions::default()
    })
}

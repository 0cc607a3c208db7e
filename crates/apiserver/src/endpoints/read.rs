//! Get and list.

use http::request::Parts;
use keelson_apimachinery::status::ApiError;

use super::list;
use super::options::{self, ContinueToken, ListOptions};
use super::output::Output;
use crate::handler::Response;
use crate::registry::Listing;
use crate::{Context, RequestInfo, Result};

pub(super) async fn get(request: &Parts, info: &RequestInfo, context: Context) -> Result<Response> {
    let endpoint = context.endpoint();
    let output = Output::negotiate(&request.headers, info, endpoint)?;
    let object = endpoint.get(&context, options::at_least(options::resource_version(info)?)).await?;
    output.object(200, endpoint, object).await
}

pub(super) async fn list(request: &Parts, info: &RequestInfo, context: Context) -> Result<Response> {
    let output = Output::negotiate(&request.headers, info, context.endpoint())?;
    list::respond_with(output, &context, selected(info, &context).await?).await
}

/// The page that the request's options select.
pub(super) async fn selected(info: &RequestInfo, context: &Context) -> Result<Listing> {
    let options = ListOptions::read(info, context)?;
    let page = options.page()?;
    let start = page.start.clone();
    context.endpoint().list(context, options.selection, page).await.map_err(|error| match (error.code(), start) {
        (410, Some(start)) => {
            let mut expired = ApiError::expired(
                "The provided continue parameter is too old to display a consistent list result. Start a new list, or \
                 go on with the token in this response, which shows the remaining objects as they are now.",
            );
            expired.status_mut().metadata.continue_ = ContinueToken::encode(None, start);
            expired
        }
        (410, None) => ApiError::expired("The resourceVersion for the provided list is too old."),
        _ => error,
    })
}

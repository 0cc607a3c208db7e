//! The subresources that need a connection to a node, which this server does not make.

use async_trait::async_trait;
use keelson_apimachinery::status::ApiError;
use keelson_apiserver::handler::{Request, Response};
use keelson_apiserver::registry::Connect;
use keelson_apiserver::{Context, Result};

/// Answers 501.
pub(crate) struct Unimplemented;

#[async_trait]
impl Connect for Unimplemented {
    async fn connect(&self, _: Request, context: &Context) -> Result<Response> {
        let endpoint = context.endpoint();
        Err(ApiError::new(501, "", format_args!("{}/{} is not implemented", endpoint.resource, endpoint.subresource)))
    }
}

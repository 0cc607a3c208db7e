//! A place around the verbs, for what admission cannot do because it sees only writes, and only their objects.

use std::sync::Arc;

use async_trait::async_trait;

use crate::handler::{Handler, Request, Response, attached};
use crate::registry::Endpoint;
use crate::service::Assembly;
use crate::{RequestInfo, Result, endpoints};

/// Gets every authorized request to an endpoint. See [`Policies::interceptor`](crate::Policies::interceptor).
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// The answer, which is usually what `verbs` makes of the request. Either may be changed on the way.
    async fn intercept(&self, endpoint: &Arc<Endpoint>, request: Request, verbs: &dyn Handler) -> Result<Response>;
}

pub(crate) struct Verbs<'a>(pub(crate) &'a Arc<Assembly>, pub(crate) &'a Arc<Endpoint>);

#[async_trait]
impl Handler for Verbs<'_> {
    async fn handle(&self, request: Request) -> Result<Response> {
        let info = Arc::clone(attached::<RequestInfo>(request.extensions())?);
        endpoints::serve(self.0, self.1, info, request).await
    }
}

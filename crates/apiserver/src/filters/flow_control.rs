//! A request waits for a seat, or is refused with 429.

use async_trait::async_trait;

use super::{Filter, Next};
use crate::Result;
use crate::authentication::User;
use crate::flow_control::FlowControl;
use crate::handler::{Request, Response, attached, holding};

#[async_trait]
impl Filter for FlowControl {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let is_watch = next.info.verb == "watch";
        if next.info.is_long_running() && !is_watch {
            return next.run(request).await;
        }
        let user = std::sync::Arc::clone(attached::<User>(request.extensions())?);
        let admitted = self.admit(&user, next.info, next.metrics()).await?;
        let mut response = next.run(request).await?;
        let Some(admitted) = admitted else { return Ok(response) };
        response.headers_mut().insert("x-kubernetes-pf-flowschema-uid", admitted.schema_uid.clone());
        response.headers_mut().insert("x-kubernetes-pf-prioritylevel-uid", admitted.level_uid.clone());
        // A long list is encoded while it is sent, so it keeps its seat. A watch needs one only to start.
        let is_being_encoded = !is_watch && http_body::Body::size_hint(response.body()).exact().is_none();
        Ok(if is_being_encoded { response.map(|body| holding(body, admitted)) } else { response })
    }
}

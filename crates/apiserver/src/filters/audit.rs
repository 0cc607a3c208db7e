//! Records a request at each of its stages.

use std::sync::Arc;

use async_trait::async_trait;
use keelson_apimachinery::status::ApiError;

use super::{Filter, Next};
use crate::Result;
use crate::audit::{Auditor, Event, Level, Stage, as_json};
use crate::authentication::User;
use crate::handler::{Request, Response, attached, collect, full, holding, read_body};

pub(super) struct Audit(pub(super) Arc<Auditor>);

/// Records the last stage when it is dropped, however the request ends.
struct Trail {
    auditor: Arc<Auditor>,
    event: Event,
}

impl Drop for Trail {
    fn drop(&mut self) {
        self.auditor.record(&self.event, if std::thread::panicking() { Stage::Panic } else { Stage::ResponseComplete });
    }
}

#[async_trait]
impl Filter for Audit {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let (head, body) = request.into_parts();
        let event = Event::begin(&self.0, &head, next.info, attached::<User>(&head.extensions)?);
        let request = Request::from_parts(head, body);
        let Some(event) = event else { return next.run(request).await };
        self.0.record(&event, Stage::RequestReceived);
        let mut trail = Trail { auditor: Arc::clone(&self.0), event };
        // What stands if the client leaves, or the deadline passes, before there is an answer.
        trail.event.set_code(504);
        let response = serve(&mut trail.event, request, next).await;
        match &response {
            Ok(response) => trail.event.set_code(response.status().as_u16()),
            Err(error) => trail.event.set_failure(error.status()),
        }
        if !next.info.is_long_running() {
            return response;
        }
        self.0.record(&trail.event, Stage::ResponseStarted);
        Ok(response?.map(|body| holding(body, trail)))
    }
}

/// Runs the request, and gives the event the bodies that it needs.
async fn serve(event: &mut Event, mut request: Request, next: Next<'_>) -> Result<Response> {
    let info = next.info;
    if !info.is_resource() || info.is_long_running() {
        return next.run(request).await;
    }
    let endpoint = next.endpoint();
    if info.verb == "create" || event.level() >= Level::Request {
        let body = read_body(std::mem::take(request.body_mut())).await?;
        as_json(request.headers(), &body, endpoint.as_deref()).into_iter().for_each(|object| event.set_request(object));
        *request.body_mut() = full(body);
    }
    let mut response = next.run(request).await?;
    if event.level() == Level::RequestResponse {
        let body = collect(std::mem::take(response.body_mut()), usize::MAX).await.map_err(ApiError::internal)?;
        as_json(response.headers(), &body, endpoint.as_deref())
            .into_iter()
            .for_each(|object| event.set_response(object));
        *response.body_mut() = full(body);
    }
    Ok(response)
}

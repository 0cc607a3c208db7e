//! Records a request at each of its stages.

use std::sync::Arc;

use async_trait::async_trait;
use http_body::Body as _;
use keelson_apimachinery::meta::Status;
use keelson_apimachinery::status::ApiError;

use super::{Filter, Next};
use crate::Result;
use crate::audit::{Auditor, Event, Level, Stage, as_json};
use crate::authentication::User;
use crate::handler::{Request, Response, attached, collect, full};
use crate::serving::Tether;

pub(super) struct Audit(pub(super) Arc<Auditor>);

/// Records the last stage when it is dropped, however the request ends.
struct Trail {
    auditor: Arc<Auditor>,
    event: Event,
    progress: Progress,
}

#[derive(PartialEq)]
enum Progress {
    Received,
    Answered,
    Recorded,
}

impl Drop for Trail {
    fn drop(&mut self) {
        let (stage, failure) = match self.progress {
            Progress::Recorded => return,
            _ if std::thread::panicking() => (Stage::Panic, Some(ApiError::internal("the server panicked"))),
            Progress::Received => {
                (Stage::ResponseComplete, Some(ApiError::timeout("time ran out, or the client left", 0)))
            }
            Progress::Answered => (Stage::ResponseComplete, None),
        };
        self.event.add_request();
        failure.into_iter().for_each(|failure| self.event.set_failure(&failure));
        drop(self.auditor.record(&self.event, stage));
    }
}

#[async_trait]
impl Filter for Audit {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        let (head, body) = request.into_parts();
        let event = Event::begin(&self.0, &head, next.info, attached::<User>(&head.extensions)?);
        let request = Request::from_parts(head, body);
        let Some(event) = event else { return next.run(request).await };
        let tether = Tether::of(&request);
        let mut trail = Trail { auditor: Arc::clone(&self.0), event, progress: Progress::Received };
        let is_stored = self.0.record(&trail.event, Stage::RequestReceived);
        let response =
            if is_stored.await { serve(&mut trail.event, request, next).await } else { Err(self.0.refuse()) };
        trail.event.add_request();
        match &response {
            Ok(response) => match response.extensions().get::<Status>() {
                Some(status) => trail.event.set_status(response.status().as_u16(), status),
                None => trail.event.set_code(response.status().as_u16()),
            },
            Err(error) => trail.event.set_failure(error),
        }
        let stage = if next.info.is_long_running() { Stage::ResponseStarted } else { Stage::ResponseComplete };
        trail.progress = if next.info.is_long_running() { Progress::Answered } else { Progress::Recorded };
        self.0.record(&trail.event, stage).await;
        if trail.progress == Progress::Recorded { response } else { Ok(tether.hold(response?, trail)) }
    }
}

/// Runs the request, and gives the event the body of the response if it needs that.
async fn serve(event: &mut Event, request: Request, next: Next<'_>) -> Result<Response> {
    let (info, endpoint) = (next.info, next.endpoint());
    let mut response = next.run(request).await?;
    // What another server streams through this one is for that server to record.
    let is_discovery = !info.is_resource() && info.path.starts_with("/api") && response.size_hint().exact().is_some();
    if event.level() == Level::RequestResponse && !info.is_long_running() && (endpoint.is_some() || is_discovery) {
        let body = collect(std::mem::take(response.body_mut()), usize::MAX).await.map_err(ApiError::internal)?;
        if let Some(object) = as_json(response.headers(), &body, endpoint.as_deref()) {
            event.set_response(object);
        }
        *response.body_mut() = full(body);
    }
    Ok(response)
}

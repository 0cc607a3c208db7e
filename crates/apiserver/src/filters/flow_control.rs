//! With priority and fairness: a request waits for its seats, or is refused with 429.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use super::{Filter, Next, deadline, seats};
use crate::authentication::User;
use crate::flow_control::{FlowControl, Overloaded};
use crate::handler::{Request, Response, attached};
use crate::{Notes, Result};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct PriorityAndFairness(pub(super) Arc<FlowControl>);

#[async_trait]
impl Filter for PriorityAndFairness {
    async fn apply(&self, request: Request, next: Next<'_>) -> Result<Response> {
        if next.info.is_long_running() && next.info.verb != "watch" {
            return next.run(request).await;
        }
        let (user, notes) = (attached::<User>(request.extensions())?, attached::<Notes>(request.extensions())?);
        let longest = next.assembly.policies.request_timeout;
        let patience = || LONGEST_WAIT.min(deadline::allowed(next.info, longest).unwrap_or(longest) / 4);
        let arrived = std::time::Instant::now();
        let outcome = self.0.admit(user, next.info, notes, || next.endpoint(), patience).await;
        notes.add_wait(arrived);
        match outcome {
            Ok(Some(admitted)) => seats::serve(admitted, request, next).await,
            Ok(None) => next.run(request).await,
            Err(Overloaded) => Ok(seats::refusal()),
        }
    }
}

//! A wait for a cancellation token, for tasks that are polled often.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// Completes when a token is cancelled. The token's own future takes a lock that all waiters share at every poll, so
/// it is left to a task.
pub(crate) struct Signal(Option<AbortOnDropHandle<()>>);

impl Signal {
    pub(crate) fn of(token: CancellationToken) -> Self {
        Self((!token.is_cancelled()).then(|| AbortOnDropHandle::new(tokio::spawn(token.cancelled_owned()))))
    }

    pub(crate) fn is_given(&self) -> bool {
        self.0.as_ref().is_none_or(AbortOnDropHandle::is_finished)
    }
}

impl Future for Signal {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<()> {
        if let Some(waiter) = &mut self.0 {
            // It fails only if the runtime is shutting down.
            ready!(waiter.poll_unpin(task)).ok();
            self.0 = None;
        }
        Poll::Ready(())
    }
}

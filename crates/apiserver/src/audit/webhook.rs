//! Events for a webhook, sent in batches, one call at a time.

use std::time::Duration;

use prometheus::IntCounter;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::Environment;
use crate::client::Client;
use crate::outgoing::Webhook;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(super) struct Batching {
    pub(super) buffer: usize,
    pub(super) max_events: usize,
    pub(super) max_bytes: usize,
    pub(super) wait: Duration,
    pub(super) attempts: u32,
    pub(super) backoff: Duration,
}

/// An event, and whom to tell once the webhook has it.
type Offer = (String, oneshot::Sender<()>);

pub(super) struct Queue(mpsc::Sender<Offer>);

struct Sender {
    webhook: Webhook,
    client: Client,
    batching: Batching,
    lost: IntCounter,
    /// From then on nothing waits for more events, or for another attempt.
    exiting: CancellationToken,
}

impl Queue {
    /// The sender outlives the server's other background work, since the last requests have events too.
    pub(super) fn start(webhook: Webhook, batching: Batching, lost: IntCounter, environment: &Environment) -> Self {
        let ((offers, queue), exiting) = (mpsc::channel(batching.buffer), CancellationToken::new());
        let sender = Sender { webhook, client: environment.client().clone(), batching, lost, exiting: exiting.clone() };
        let sending = tokio::spawn(sender.run(queue));
        environment.on_stop(async move {
            exiting.cancel();
            sending.await.ok();
        });
        Self(offers)
    }

    /// Fails if the queue is full.
    pub(super) fn offer(&self, event: String, delivered: oneshot::Sender<()>) -> bool {
        self.0.try_send((event, delivered)).is_ok()
    }
}

impl Sender {
    async fn run(self, mut queue: mpsc::Receiver<Offer>) {
        let mut batch = Vec::new();
        while self.receive(&mut queue, &mut batch).await {
            let due = Instant::now() + self.batching.wait;
            while batch.len() < self.batching.max_events
                && !self.batching.wait.is_zero()
                && timeout_at(due, self.receive(&mut queue, &mut batch)).await == Ok(true)
            {}
            while !batch.is_empty() {
                let mut bytes = 0;
                let fitting = batch.iter().take_while(|(event, _)| {
                    bytes += event.len();
                    bytes <= self.batching.max_bytes
                });
                let count = fitting.count().max(1);
                self.send(batch.drain(..count).collect()).await;
            }
        }
    }

    /// Adds at least one event to the batch, unless no more will come.
    async fn receive(&self, queue: &mut mpsc::Receiver<Offer>, batch: &mut Vec<Offer>) -> bool {
        let room = self.batching.max_events - batch.len();
        if let Some(count) = self.exiting.run_until_cancelled(queue.recv_many(batch, room)).await {
            return count > 0;
        }
        queue.close();
        queue.recv_many(batch, room).await > 0
    }

    async fn send(&self, batch: Vec<Offer>) {
        let (events, waiting): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let items = events.join(",");
        let list =
            format!(r#"{{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{{}},"items":[{items}]}}"#);
        for attempt in 1.. {
            let Err(error) = self.webhook.post(&self.client, list.clone().into_bytes(), CALL_TIMEOUT).await else {
                return waiting.into_iter().for_each(|delivered| delivered.send(()).unwrap_or_default());
            };
            if attempt == self.batching.attempts || self.exiting.is_cancelled() {
                self.lost.inc_by(events.len() as u64);
                return tracing::error!(%error, events = events.len(), "Audit events cannot be delivered, and are dropped");
            }
            self.exiting.run_until_cancelled(sleep(self.batching.backoff * attempt)).await;
        }
    }
}

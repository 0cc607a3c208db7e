//! Events for a webhook, sent in batches. Requests never wait for it.

use std::sync::Arc;
use std::time::Duration;

use prometheus::IntCounter;
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, sleep, timeout_at};

use crate::Environment;
use crate::client::Client;
use crate::outgoing::Webhook;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 5;

#[derive(Clone, Copy)]
pub(super) struct Batching {
    pub(super) buffer: usize,
    pub(super) size: usize,
    pub(super) wait: Duration,
    pub(super) backoff: Duration,
}

/// A bounded queue. When it is full, an event is dropped and counted.
pub(super) struct Batches {
    queue: mpsc::Sender<String>,
    lost: IntCounter,
}

struct Sender {
    webhook: Webhook,
    client: Client,
    batching: Batching,
    queue: mpsc::Receiver<String>,
    batch: Vec<String>,
    lost: IntCounter,
}

impl Batches {
    pub(super) fn start(webhook: Webhook, batching: Batching, environment: &Environment) -> Self {
        let (offers, queue) = mpsc::channel(batching.buffer);
        let (client, lost) =
            (environment.client().clone(), environment.metrics.audit_errors.with_label_values(&["webhook"]));
        let sender =
            Arc::new(Mutex::new(Sender { webhook, client, batching, queue, batch: Vec::new(), lost: lost.clone() }));
        let at_exit = Arc::clone(&sender);
        environment.spawn(async move { sender.lock().await.run().await });
        environment.on_stop(async move { at_exit.lock().await.flush().await });
        Self { queue: offers, lost }
    }

    pub(super) fn offer(&self, event: String) {
        if self.queue.try_send(event).is_err() {
            self.lost.inc();
        }
    }
}

impl Sender {
    async fn run(&mut self) {
        while self.receive().await {
            let due = Instant::now() + self.batching.wait;
            while self.batch.len() < self.batching.size && timeout_at(due, self.receive()).await == Ok(true) {}
            self.send().await;
        }
    }

    async fn flush(&mut self) {
        self.queue.close();
        while self.receive().await || !self.batch.is_empty() {
            self.send().await;
        }
    }

    async fn receive(&mut self) -> bool {
        let room = self.batching.size.saturating_sub(self.batch.len());
        self.queue.recv_many(&mut self.batch, room).await > 0
    }

    async fn send(&mut self) {
        let list = format!(
            r#"{{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{{}},"items":[{}]}}"#,
            self.batch.join(",")
        );
        for attempt in 1..=ATTEMPTS {
            match self.webhook.post(&self.client, list.clone().into_bytes(), CALL_TIMEOUT).await {
                Ok(_) => break,
                Err(error) if attempt == ATTEMPTS => {
                    self.lost.inc_by(self.batch.len() as u64);
                    tracing::error!(%error, events = self.batch.len(), "Audit events cannot be delivered, and are dropped");
                }
                Err(_) => sleep(self.batching.backoff * attempt).await,
            }
        }
        self.batch.clear();
    }
}

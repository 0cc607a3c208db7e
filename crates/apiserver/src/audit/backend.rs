//! One place to which events go.

use prometheus::IntCounter;
use tokio::sync::oneshot;

use super::event::Staged;
use super::log_file::LogFile;
use super::webhook::Queue;

/// What a request has to do with the fate of its events.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Mode {
    /// It does not wait for a webhook
    Batch,
    /// It waits until they are stored or lost
    Blocking,
    /// It also fails if the first is lost
    BlockingStrict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Json,
    Legacy,
}

pub(super) enum Sink {
    Log(LogFile, Format),
    Webhook(Queue),
}

pub(super) struct Backend {
    pub(super) sink: Sink,
    pub(super) mode: Mode,
    /// A larger event loses its bodies and, if that is not enough, is dropped.
    pub(super) max_event_bytes: usize,
    pub(super) lost: IntCounter,
}

pub(super) struct Receipt {
    is_taken: bool,
    delivery: Option<oneshot::Receiver<()>>,
    is_strict: bool,
}

impl Receipt {
    /// Whether the request may go on.
    pub(super) async fn wait(self) -> bool {
        let is_delivered = match self.delivery {
            Some(delivery) => delivery.await.is_ok(),
            None => true,
        };
        self.is_taken && is_delivered || !self.is_strict
    }
}

impl Backend {
    pub(super) fn take(&self, event: &Staged<'_>) -> Receipt {
        let mut delivery = None;
        let is_taken = match &self.sink {
            Sink::Log(log, Format::Legacy) => log.append(event.to_legacy_line()),
            Sink::Log(log, Format::Json) => self.fitted(event).is_some_and(|json| log.append(json)),
            Sink::Webhook(queue) => {
                let (delivered, receiver) = oneshot::channel();
                delivery = (self.mode != Mode::Batch).then_some(receiver);
                self.fitted(event).is_some_and(|json| queue.offer(json, delivered))
            }
        };
        if !is_taken {
            self.lost.inc();
        }
        Receipt { is_taken, delivery, is_strict: self.mode == Mode::BlockingStrict }
    }

    fn fitted(&self, event: &Staged<'_>) -> Option<String> {
        let fits = |json: &String| json.len() <= self.max_event_bytes;
        event.to_json().filter(fits).or_else(|| event.to_truncated_json().filter(fits))
    }
}

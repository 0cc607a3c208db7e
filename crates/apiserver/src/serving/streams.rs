//! Runs the streams of an HTTP/2 connection in the connection's own task. With a task each, as hyper would have it,
//! every answer and every event would be handed from one task to another, and often to another core.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::task::AtomicWaker;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;

/// After so many turns of the streams and the connection, other tasks get theirs.
const MAX_ROUNDS: usize = 4;

const CONNECTION_DUE: u8 = 1;
const STREAMS_DUE: u8 = 2;
const SIGNALS_DUE: u8 = 4;
const RUNNING: u8 = 8;

/// Where hyper puts the streams that it has accepted. Their number is bounded by HTTP/2's settings.
#[derive(Clone, Default)]
pub(super) struct Arrivals(Arc<Mutex<Vec<BoxFuture<'static, ()>>>>);

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Arrivals {
    fn execute(&self, stream: F) {
        // A panic costs only its stream.
        self.0.lock().push(Box::pin(AssertUnwindSafe(stream).catch_unwind().map(drop)));
    }
}

/// What is due. The task is woken only if it is at rest, since the streams and the connection mostly wake each other.
struct Agenda {
    state: AtomicU8,
    task: AtomicWaker,
}

impl Agenda {
    fn take(&self, due: u8) -> bool {
        self.state.fetch_and(!due, Ordering::AcqRel) & due != 0
    }
}

struct Reminder(Arc<Agenda>, u8);

impl Wake for Reminder {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.0.state.fetch_or(self.1, Ordering::AcqRel) == 0 {
            self.0.task.wake();
        }
    }
}

pub(super) struct Streams {
    arrivals: Arrivals,
    open: FuturesUnordered<BoxFuture<'static, ()>>,
    agenda: Arc<Agenda>,
    for_connection: Waker,
    for_streams: Waker,
    for_signals: Waker,
}

impl Streams {
    pub(super) fn new(arrivals: Arrivals) -> Self {
        let agenda = Arc::new(Agenda { state: AtomicU8::new(CONNECTION_DUE | SIGNALS_DUE), task: AtomicWaker::new() });
        let [for_connection, for_streams, for_signals] =
            [CONNECTION_DUE, STREAMS_DUE, SIGNALS_DUE].map(|due| Arc::new(Reminder(Arc::clone(&agenda), due)).into());
        Self { arrivals, open: FuturesUnordered::new(), agenda, for_connection, for_streams, for_signals }
    }

    /// The context in which to poll what seldom happens, such as a shutdown, if any of that may have happened.
    pub(super) fn signalled(&self) -> Option<Context<'_>> {
        self.agenda.take(SIGNALS_DUE).then(|| Context::from_waker(&self.for_signals))
    }

    /// Has the connection polled again, and wakes the task if need be.
    pub(super) fn connection_waker(&self) -> &Waker {
        &self.for_connection
    }

    /// Polls the streams and `connection` by turns, until neither has more to do or the connection ends.
    pub(super) fn poll<T>(
        &mut self,
        task: &Context<'_>,
        mut connection: impl FnMut(&mut Context<'_>) -> Poll<T>,
    ) -> Poll<T> {
        self.agenda.task.register(task.waker());
        self.agenda.state.fetch_or(RUNNING, Ordering::AcqRel);
        for _ in 0..MAX_ROUNDS {
            if self.agenda.take(STREAMS_DUE) {
                while self.open.poll_next_unpin(&mut Context::from_waker(&self.for_streams)) == Poll::Ready(Some(())) {}
            }
            if self.agenda.take(CONNECTION_DUE) {
                let progress = connection(&mut Context::from_waker(&self.for_connection));
                for stream in self.arrivals.0.lock().drain(..) {
                    self.open.push(stream);
                    self.for_streams.wake_by_ref();
                }
                if progress.is_ready() {
                    return progress;
                }
            }
            if self.agenda.state.load(Ordering::Acquire) == RUNNING {
                break;
            }
        }
        if self.agenda.state.fetch_and(!RUNNING, Ordering::AcqRel) != RUNNING {
            task.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

//! Where and when the work of requests runs. Most of it is short, and costs least if it stays in one core's caches.

use std::num::NonZero;
use std::pin::Pin;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

/// A busy machine seldom keeps a thread waiting this long, so the work itself is to blame.
const LONG_STEP: Duration = Duration::from_millis(25);
const SUSPECTS_PER_LONG_STEP: u32 = 32;

/// The runtime of a server program. It leaves one core to the store and to [long work](aside), unless
/// `TOKIO_WORKER_THREADS` says otherwise.
pub(crate) fn runtime() -> std::io::Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    if std::env::var_os("TOKIO_WORKER_THREADS").is_none() {
        builder.worker_threads(std::thread::available_parallelism().map_or(1, NonZero::get).max(2) - 1);
    }
    builder.enable_all().build()
}

/// Lets the other requests go first. The code of a whole write outgrows the processor's caches, and that of one step
/// does not, so writes that take each step together need about a fifth less time.
pub(crate) async fn next_step() {
    tokio::task::yield_now().await;
}

/// Runs `work`. If it `is_long`, another thread serves the other requests meanwhile.
pub(crate) async fn aside<F: Future + Unpin>(is_long: bool, mut work: F) -> F::Output {
    if !is_long || Handle::current().runtime_flavor() != RuntimeFlavor::MultiThread {
        return work.await;
    }
    std::future::poll_fn(|task| tokio::task::block_in_place(|| Pin::new(&mut work).poll(task))).await
}

/// Learns that the writes to one endpoint are long when their size does not tell, as with a costly CEL rule.
#[derive(Default)]
pub(crate) struct Pace {
    /// How many of the next writes are taken to be long.
    suspects: AtomicU32,
}

impl Pace {
    /// Whether the next write should run [`aside`].
    pub(crate) fn next_is_long(&self) -> bool {
        self.suspects.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok()
    }

    /// Runs a write, and notes if it holds its thread for long. The time for which it waits does not count.
    pub(crate) fn timed<F: Future + Unpin>(&self, mut write: F) -> impl Future<Output = F::Output> + Unpin {
        std::future::poll_fn(move |task| {
            let began = Instant::now();
            let step = Pin::new(&mut write).poll(task);
            if began.elapsed() > LONG_STEP {
                self.suspects.store(SUSPECTS_PER_LONG_STEP, Ordering::Relaxed);
            }
            step
        })
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::mpsc;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn long_work_does_not_hold_up_other_tasks() {
        let work = Box::pin(async {
            let (sender, receiver) = mpsc::channel();
            tokio::spawn(async move { sender.send("served") });
            receiver.recv_timeout(Duration::from_secs(30))
        });
        assert_eq!(tokio::spawn(aside(true, work)).await.unwrap(), Ok("served"));
    }

    #[tokio::test]
    async fn a_write_that_held_its_thread_makes_the_next_ones_long() {
        let pace = Pace::default();
        assert!(!pace.next_is_long());
        pace.timed(pin!(async { std::thread::sleep(LONG_STEP * 2) })).await;
        assert_eq!((0..99).position(|_| !pace.next_is_long()), Some(32));
    }

    #[tokio::test]
    async fn a_runtime_of_one_thread_does_long_work_itself() {
        assert_eq!(aside(true, std::future::ready(7)).await, 7);
    }
}

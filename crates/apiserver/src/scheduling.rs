//! Where and when the work of requests runs. Most of it is short, and costs least if it stays in one core's caches.

use std::num::NonZero;

use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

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
    std::future::poll_fn(|task| tokio::task::block_in_place(|| std::pin::Pin::new(&mut work).poll(task))).await
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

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
    async fn a_runtime_of_one_thread_does_long_work_itself() {
        assert_eq!(aside(true, std::future::ready(7)).await, 7);
    }
}

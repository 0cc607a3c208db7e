//! Wakes many watchers without keeping writes waiting, so that a burst of changes reaches each of them in one piece.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use super::audience::Bell;

/// Fewer watchers than this are no crowd.
const SMALLEST_CROWD: usize = 64;
/// So many of a crowd are woken without a pause. A write waits for several such turns.
const AT_ONCE: usize = 16;
const LONGEST_REST: Duration = Duration::from_millis(50);

/// The watchers that have yet to be woken. A bell comes here again only after its watcher has caught up.
#[derive(Default)]
pub(super) struct Crowd {
    waiting: Mutex<Vec<Arc<Bell>>>,
    arrived: Notify,
}

impl Crowd {
    /// Rings a few bells now, and leaves many to [`run`](Self::run).
    pub(super) fn wake(&self, bells: Vec<Arc<Bell>>) {
        if bells.len() < SMALLEST_CROWD {
            return ring(&bells);
        }
        self.waiting.lock().extend(bells);
        self.arrived.notify_one();
    }

    /// Never returns.
    pub(super) async fn run(&self) {
        loop {
            self.arrived.notified().await;
            let (began, bells) = (Instant::now(), std::mem::take(&mut *self.waiting.lock()));
            for some in bells.chunks(AT_ONCE) {
                ring(some);
                tokio::task::yield_now().await;
            }
            // Changes come faster than they go out. Sending several costs little more than sending one.
            if !self.waiting.lock().is_empty() {
                sleep(began.elapsed().min(LONGEST_REST)).await;
            }
        }
    }
}

fn ring(bells: &[Arc<Bell>]) {
    bells.iter().for_each(|bell| bell.rung.notify_one());
}

//! The seats and queues of one priority level.
//!
//! Each flow may use a few of the queues, dealt to it by its hash, so that a flood fills only those. A free seat goes
//! to the queues in turn.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;

#[derive(Clone, Copy, Default)]
pub(super) struct Limits {
    pub(super) seats: usize,
    /// With no queues, a request that finds no seat is refused.
    pub(super) queues: usize,
    pub(super) hand: usize,
    pub(super) queue_length: usize,
}

#[derive(Default)]
pub(super) struct Level(Mutex<State>);

#[derive(Default)]
struct State {
    limits: Limits,
    taken: usize,
    /// Only the queues in which someone waits.
    queues: BTreeMap<usize, VecDeque<oneshot::Sender<Seat>>>,
    next_queue: usize,
}

/// Is passed on when dropped.
pub(super) struct Seat(Option<Arc<Level>>);

impl Drop for Seat {
    fn drop(&mut self) {
        if let Some(level) = self.0.take() {
            let mut state = level.0.lock();
            state.taken -= 1;
            state.fill_seats(&level);
        }
    }
}

impl Level {
    pub(super) fn set_limits(self: &Arc<Self>, limits: Limits) {
        let mut state = self.0.lock();
        state.limits = limits;
        state.fill_seats(self);
    }

    /// Waits for a seat. An error is the reason as metrics name it.
    pub(super) async fn enter(self: &Arc<Self>, flow: u64, patience: Duration) -> Result<Seat, &'static str> {
        let turn = {
            let mut state = self.0.lock();
            if state.taken < state.limits.seats {
                state.taken += 1;
                return Ok(Seat(Some(Arc::clone(self))));
            }
            state.join_queue(flow)?
        };
        tokio::time::timeout(patience, turn).await.ok().and_then(Result::ok).ok_or("time-out")
    }
}

impl State {
    fn join_queue(&mut self, flow: u64) -> Result<oneshot::Receiver<Seat>, &'static str> {
        let Limits { queues, hand, queue_length, .. } = self.limits;
        let mut dealer = fastrand::Rng::with_seed(flow);
        let dealt = (0..hand.min(queues)).map(|_| dealer.usize(..queues));
        let shortest =
            dealt.min_by_key(|index| self.queues.get(index).map_or(0, VecDeque::len)).ok_or("concurrency-limit")?;
        let queue = self.queues.entry(shortest).or_default();
        if queue.len() >= queue_length {
            queue.retain(|waiter| !waiter.is_closed());
        }
        if queue.len() >= queue_length {
            return Err("queue-full");
        }
        let (sender, turn) = oneshot::channel();
        queue.push_back(sender);
        Ok(turn)
    }

    fn fill_seats(&mut self, level: &Arc<Level>) {
        while self.taken < self.limits.seats
            && let Some(index) =
                self.queues.range(self.next_queue..).chain(&self.queues).map(|(index, _)| *index).next()
        {
            let queue = self.queues.entry(index).or_default();
            let waiter = queue.pop_front();
            if queue.is_empty() {
                self.queues.remove(&index);
            }
            match waiter.map(|waiter| waiter.send(Seat(Some(Arc::clone(level))))) {
                Some(Ok(())) => (self.taken, self.next_queue) = (self.taken + 1, index + 1),
                // It has given up. The seat was never counted, and dropping it as it is would take this lock.
                Some(Err(mut unused)) => unused.0 = None,
                None => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    const PATIENCE: Duration = Duration::from_secs(15);

    fn level(queues: usize) -> Arc<Level> {
        let level = Arc::<Level>::default();
        level.set_limits(Limits { seats: 1, queues, hand: 2, queue_length: 10 });
        level
    }

    #[tokio::test]
    async fn a_flood_is_refused_while_another_flow_waits_only_for_its_turn() {
        let level = level(64);
        let mut seat = level.enter(1, PATIENCE).await.unwrap();
        let mut waiting: Vec<_> = (0..20)
            .map(|_| 1)
            .chain([2])
            .map(|flow| level.enter(flow, PATIENCE).map(move |seat| (flow, seat)).boxed())
            .collect();
        assert!(waiting.iter_mut().all(|waiter| waiter.now_or_never().is_none()));
        assert_eq!(level.enter(1, PATIENCE).await.err(), Some("queue-full"));
        let mut served = Vec::new();
        for _ in 0..3 {
            drop(seat);
            let ((flow, next), _, rest) = futures::future::select_all(waiting).await;
            (seat, waiting) = (next.unwrap(), rest);
            served.push(flow);
        }
        served.sort_unstable();
        assert_eq!(served, [1, 1, 2]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_that_gives_up_costs_no_seat() {
        for (queues, reason) in [(0, "concurrency-limit"), (4, "time-out")] {
            let level = level(queues);
            let seat = level.enter(1, PATIENCE).await;
            assert_eq!(level.enter(2, PATIENCE).await.err(), Some(reason));
            drop(seat);
            assert!(level.enter(3, PATIENCE).await.is_ok());
        }
    }
}

//! The queues of one priority level.
//!
//! Each flow may use a few of them, dealt to it by its hash, so that a flood fills only those. The next to be served
//! is the queue whose requests hold the fewest seats, and among equals the one that has waited longest. Busy queues
//! thereby get equal shares of the seats, however wide or slow their requests are.

use std::collections::{BTreeMap, VecDeque};

use tokio::sync::oneshot;

/// With no queues, a request that finds no seat is refused.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub(super) queues: usize,
    /// How many of them one flow may use.
    pub(super) hand: usize,
    pub(super) length: usize,
}

/// Why a request is refused.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Refusal {
    NoQueue,
    QueueFull,
    TimedOut,
}

/// Where a request waits, or has waited.
#[derive(Clone, Copy)]
pub(super) struct Place {
    queue: usize,
    ticket: u64,
}

#[derive(Default)]
pub(super) struct Queues {
    /// Only those from which a request waits or is being served.
    active: BTreeMap<usize, Queue>,
    waiting: usize,
    /// Rises with each arrival and each turn.
    clock: u64,
}

#[derive(Default)]
struct Queue {
    waiters: VecDeque<Waiter>,
    /// The seats of the requests that came through it.
    taken: usize,
    /// When its first waiter came to be first.
    since: u64,
}

struct Waiter {
    ticket: u64,
    width: usize,
    turn: oneshot::Sender<()>,
}

impl Queues {
    pub(super) fn are_empty(&self) -> bool {
        self.waiting == 0
    }

    /// Adds a request for `width` seats to the shortest queue of its flow. `turn` is told when it has them.
    pub(super) fn join(
        &mut self,
        shape: Shape,
        flow: u64,
        width: usize,
        turn: oneshot::Sender<()>,
    ) -> Result<Place, Refusal> {
        let load = |index: &usize| self.active.get(index).map_or((0, 0), |queue| (queue.waiters.len(), queue.taken));
        let index = deal(shape, flow).into_iter().min_by_key(load).ok_or(Refusal::NoQueue)?;
        if load(&index).0 >= shape.length {
            return Err(Refusal::QueueFull);
        }
        (self.waiting, self.clock) = (self.waiting + 1, self.clock + 1);
        let queue = self.active.entry(index).or_default();
        if queue.waiters.is_empty() {
            queue.since = self.clock;
        }
        queue.waiters.push_back(Waiter { ticket: self.clock, width, turn });
        Ok(Place { queue: index, ticket: self.clock })
    }

    /// The queue whose turn it is, and the seats that its first request needs.
    pub(super) fn next(&self) -> Option<(usize, usize)> {
        let heads = self.active.iter().filter_map(|(index, queue)| Some((*index, queue, queue.waiters.front()?)));
        heads.min_by_key(|(_, queue, _)| (queue.taken, queue.since)).map(|(index, _, first)| (index, first.width))
    }

    /// Seats the first request of a queue.
    pub(super) fn seat(&mut self, index: usize) {
        let Some(queue) = self.active.get_mut(&index) else { return };
        let Some(first) = queue.waiters.pop_front() else { return };
        (self.waiting, self.clock) = (self.waiting - 1, self.clock + 1);
        (queue.taken, queue.since) = (queue.taken + first.width, self.clock);
        // If it has just given up, it is about to leave, and frees the seats then.
        first.turn.send(()).unwrap_or_default();
    }

    /// Forgets a request. Tells whether it had been seated.
    pub(super) fn leave(&mut self, place: Place, width: usize) -> bool {
        let Some(queue) = self.active.get_mut(&place.queue) else { return false };
        let position = queue.waiters.binary_search_by_key(&place.ticket, |waiter| waiter.ticket);
        let was_seated = position.ok().and_then(|position| queue.waiters.remove(position)).is_none();
        match was_seated {
            true => queue.taken -= width,
            false => self.waiting -= 1,
        }
        if queue.taken == 0 && queue.waiters.is_empty() {
            self.active.remove(&place.queue);
        }
        was_seated
    }
}

/// The distinct queues of a flow. Validation keeps a hand small.
fn deal(shape: Shape, flow: u64) -> Vec<usize> {
    let (mut dealer, mut hand) = (fastrand::Rng::with_seed(flow), Vec::new());
    while hand.len() < shape.hand.min(shape.queues) {
        let card = dealer.usize(..shape.queues);
        if !hand.contains(&card) {
            hand.push(card);
        }
    }
    hand
}

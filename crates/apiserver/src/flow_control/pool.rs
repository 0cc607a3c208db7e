//! The seats of all priority levels. There is no clock here, and one short lock.
//!
//! A level can always take its nominal seats. Beyond them it borrows what other levels offer and are not using. A lender
//! never waits for a borrower: it takes its seats at once, and borrowing stops until the debt is paid.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::queues::{Place, Queues, Refusal, Shape};

#[derive(Clone, Copy, Default)]
pub(super) struct Limits {
    /// Its requests never wait. Their seats count against what the others may borrow.
    pub(super) is_exempt: bool,
    pub(super) nominal: usize,
    /// How many of its nominal seats it offers.
    pub(super) lendable: usize,
    /// How many seats it may have beyond the nominal ones.
    pub(super) borrowable: usize,
    pub(super) queuing: Shape,
}

#[derive(Default)]
pub(super) struct Pool(Mutex<Levels>);

#[derive(Default)]
struct Levels(BTreeMap<Arc<str>, Level>);

#[derive(Default)]
struct Level {
    limits: Limits,
    /// One that has been deleted stays until its last request has left.
    exists: bool,
    taken: usize,
    queues: Queues,
}

/// A request's seats or, while it waits, its place in a queue. Dropping it gives up either.
pub(super) struct Claim {
    pool: Arc<Pool>,
    level: Arc<str>,
    width: usize,
    place: Option<Place>,
}

/// Completes when a request that had to wait has its seats.
pub(super) type Turn = oneshot::Receiver<()>;

impl Pool {
    /// Sets all levels. Requests keep their seats and places.
    pub(super) fn configure(&self, limits: impl Iterator<Item = (Arc<str>, Limits)>) {
        let mut levels = self.0.lock();
        levels.0.values_mut().for_each(|level| (level.exists, level.limits.lendable) = (false, 0));
        for (name, limits) in limits {
            let level = levels.0.entry(name).or_default();
            (level.exists, level.limits) = (true, limits);
        }
        levels.0.retain(|_, level| level.is_needed());
        levels.dispatch();
    }

    /// Claims `width` seats. `flow` is asked only if the request has to wait.
    pub(super) fn enter(
        self: &Arc<Self>,
        name: &Arc<str>,
        width: usize,
        flow: impl FnOnce() -> u64,
    ) -> Result<(Claim, Option<Turn>), Refusal> {
        let claim = |place| Claim { pool: Arc::clone(self), level: Arc::clone(name), width, place };
        let mut levels = self.0.lock();
        let is_free = |level: &Level| level.queues.are_empty() && level.has_room(width, || levels.spare());
        let is_free = levels.0.get(name).is_none_or(is_free);
        let level = levels.0.entry(Arc::clone(name)).or_default();
        if is_free {
            level.taken += width;
            return Ok((claim(None), None));
        }
        let (sender, turn) = oneshot::channel();
        let place = level.queues.join(level.limits.queuing, flow(), width, sender)?;
        // Its queue may come before one whose wide request does not fit yet.
        levels.dispatch();
        Ok((claim(Some(place)), Some(turn)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut levels = self.pool.0.lock();
        let Some(level) = levels.0.get_mut(&self.level) else { return };
        if self.place.is_none_or(|place| level.queues.leave(place, self.width)) {
            level.taken -= self.width;
        }
        if !level.is_needed() {
            levels.0.remove(&self.level);
        }
        levels.dispatch();
    }
}

impl Levels {
    /// What is on offer and not borrowed.
    fn spare(&self) -> isize {
        self.0.values().map(|level| level.balance(level.taken)).sum()
    }

    /// Seats whoever can be seated. Spare seats go to the level that is least busy for its size.
    fn dispatch(&mut self) {
        while self.0.values().any(|level| !level.queues.are_empty()) {
            let spare = self.spare();
            let ready = self.0.values_mut().filter(|level| !level.queues.are_empty()).filter_map(|level| {
                let next = level.queues.next().filter(|(_, width)| level.has_room(*width, || spare))?;
                Some((level, next))
            });
            let Some((level, (queue, width))) = ready.min_by(|(a, _), (b, _)| a.load().total_cmp(&b.load())) else {
                return;
            };
            level.taken += width;
            level.queues.seat(queue);
        }
    }
}

impl Level {
    fn is_needed(&self) -> bool {
        self.exists || self.taken > 0 || !self.queues.are_empty()
    }

    fn load(&self) -> f64 {
        self.taken as f64 / self.limits.nominal.max(1) as f64
    }

    /// With this many seats taken, what it offers or, if negative, owes.
    fn balance(&self, taken: usize) -> isize {
        (self.limits.nominal.cast_signed() - taken.cast_signed()).min(self.limits.lendable.cast_signed())
    }

    /// An idle level has room for any one request, so that none is shut out for good.
    fn has_room(&self, width: usize, spare: impl FnOnce() -> isize) -> bool {
        let (Limits { is_exempt, nominal, borrowable, .. }, wanted) = (self.limits, self.taken + width);
        is_exempt
            || self.taken == 0
            || wanted <= nominal
            || wanted - nominal <= borrowable && spare() >= self.balance(self.taken) - self.balance(wanted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUEUING: Shape = Shape { queues: 64, hand: 1, length: 100 };

    /// Levels by name, nominal seats, lendable seats and borrowable seats.
    fn configure(pool: &Pool, levels: &[(&str, usize, usize, usize)]) {
        pool.configure(levels.iter().map(|&(name, nominal, lendable, borrowable)| {
            (name.into(), Limits { is_exempt: false, nominal, lendable, borrowable, queuing: QUEUING })
        }));
    }

    fn pool(levels: &[(&str, usize, usize, usize)]) -> Arc<Pool> {
        let pool = Arc::default();
        configure(&pool, levels);
        pool
    }

    /// The requests of one flow, oldest first.
    struct Flow(Vec<(Claim, Option<Turn>)>);

    impl Flow {
        fn of(pool: &Arc<Pool>, level: &str, flow: u64, (count, width): (usize, usize)) -> Self {
            Self((0..count).map(|_| pool.enter(&level.into(), width, || flow).unwrap()).collect())
        }

        fn seats(&self) -> usize {
            let seated = self.0.iter().filter(|(_, turn)| turn.as_ref().is_none_or(|turn| !turn.is_empty()));
            seated.map(|(claim, _)| claim.width).sum()
        }

        fn finish(&mut self, count: usize) {
            self.0.drain(..count);
        }
    }

    #[test]
    fn flows_get_equal_seats_however_wide_or_slow_their_requests_are() {
        let pool = pool(&[("a", 12, 0, 0)]);
        let earlier = Flow::of(&pool, "a", 0, (12, 1));
        let (mut wide, mut quick, slow) =
            (Flow::of(&pool, "a", 1, (20, 4)), Flow::of(&pool, "a", 2, (50, 1)), Flow::of(&pool, "a", 3, (50, 1)));
        drop(earlier);
        for _ in 0..10 {
            assert_eq!([wide.seats(), quick.seats(), slow.seats()], [4, 4, 4]);
            wide.finish(1);
            quick.finish(3);
        }
    }

    #[test]
    fn a_level_borrows_what_is_on_offer_and_the_lender_takes_it_back_at_once() {
        let pool = pool(&[("borrower", 2, 0, 100), ("capped", 2, 0, 1), ("lender", 10, 6, 0)]);
        assert_eq!(Flow::of(&pool, "capped", 1, (9, 1)).seats(), 3);
        let mut borrower = Flow::of(&pool, "borrower", 1, (30, 1));
        assert_eq!(borrower.seats(), 8);
        let lender = Flow::of(&pool, "lender", 1, (11, 1));
        assert_eq!(lender.seats(), 10);
        borrower.finish(7);
        assert_eq!(borrower.seats(), 2);
        drop(lender);
        assert_eq!(borrower.seats(), 8);
    }

    #[test]
    fn borrowers_share_in_proportion_to_their_own_seats() {
        let pool = pool(&[("large", 4, 0, 100), ("lender", 12, 12, 0), ("small", 2, 0, 100)]);
        let lender = Flow::of(&pool, "lender", 1, (12, 1));
        let (large, small) = (Flow::of(&pool, "large", 1, (30, 1)), Flow::of(&pool, "small", 1, (30, 1)));
        drop(lender);
        assert_eq!([large.seats(), small.seats()], [12, 6]);
    }

    #[test]
    fn waiters_follow_a_change_and_outlast_their_level() {
        let pool = pool(&[("a", 0, 0, 0)]);
        let mut flow = Flow::of(&pool, "a", 1, (5, 1));
        assert_eq!(flow.seats(), 1);
        configure(&pool, &[("a", 3, 0, 0)]);
        assert_eq!(flow.seats(), 3);
        configure(&pool, &[]);
        flow.finish(3);
        assert_eq!(flow.seats(), 2);
        drop(flow);
        assert!(pool.0.lock().0.is_empty());
    }

    #[test]
    fn in_any_order_of_arrivals_and_departures_no_seat_is_lost_or_left_idle() {
        let pool = pool(&[("a", 3, 2, 4), ("b", 6, 3, 100), ("c", 0, 0, 100)]);
        let (mut random, mut claims) = (fastrand::Rng::with_seed(1), Vec::new());
        for _ in 0..3000 {
            if claims.len() > random.usize(..40) {
                claims.swap_remove(random.usize(..claims.len()));
            } else {
                let level = ["a", "b", "c"][random.usize(..3)];
                claims.push(Flow::of(&pool, level, random.u64(..5), (1, random.usize(1..4))));
            }
            let levels = pool.0.lock();
            let taken: usize = levels.0.values().map(|level| level.taken).sum();
            assert_eq!(taken, claims.iter().map(Flow::seats).sum::<usize>());
            for level in levels.0.values() {
                assert!(level.taken <= level.limits.nominal + level.limits.borrowable);
                assert!(level.queues.next().is_none_or(|(_, width)| !level.has_room(width, || levels.spare())));
            }
        }
    }
}

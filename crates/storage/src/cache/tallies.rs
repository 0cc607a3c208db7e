//! How many items the paged lists under way have left. Counting them at every page would take quadratic time.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::Revision;
use crate::snapshot::Span;

/// A further list takes the place of the one that has paused longest.
const MAX_LISTS: usize = 32;

#[derive(Default)]
pub(super) struct Tallies(Mutex<VecDeque<(Revision, Span, u64)>>);

impl Tallies {
    pub(super) fn note(&self, span: Span, revision: Revision, count: u64) {
        let mut tallies = self.0.lock();
        if tallies.len() == MAX_LISTS {
            tallies.pop_front();
        }
        tallies.push_back((revision, span, count));
    }

    /// How many items a span had at a revision, if that was noted.
    pub(super) fn take(&self, span: &Span, revision: Revision) -> Option<u64> {
        let mut tallies = self.0.lock();
        let position = tallies.iter().position(|tally| tally.0 == revision && tally.1 == *span)?;
        tallies.remove(position).map(|(.., count)| count)
    }
}

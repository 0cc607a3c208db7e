//! The latest changes of one resource. All its watchers and snapshots read this one queue.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::event::Transition;
use crate::{Result, Revision, StorageError};

/// The history never holds more than this.
const MAX_BYTES: usize = 32 << 20;
/// Changes older than [`MAX_AGE`] stay only while the history is smaller than this.
const RESTING_BYTES: usize = 128 << 10;
const MAX_AGE: Duration = Duration::from_secs(5 * 60);

/// Encodings are shared for the newest changes, up to this number and this size of their objects.
const MAX_RECENT: usize = 256;
const MAX_RECENT_BYTES: usize = 2 << 20;

/// A place in the history, which stays valid as changes come and go. Negative for changes that were prepended.
pub(super) type Position = i64;

pub(super) struct History {
    changes: VecDeque<(Instant, Arc<Transition>)>,
    start: Position,
    /// Every change after this revision is here.
    oldest: Revision,
    /// Whether changes were dropped, as opposed to never having been seen.
    trimmed: bool,
    bytes: usize,
    /// The changes that may hold encodings.
    recent: VecDeque<Arc<Transition>>,
    recent_bytes: usize,
}

impl History {
    pub(super) fn new(oldest: Revision) -> Self {
        let (changes, recent) = (VecDeque::new(), VecDeque::new());
        Self { changes, start: 0, oldest, trimmed: false, bytes: 0, recent, recent_bytes: 0 }
    }

    pub(super) fn oldest(&self) -> Revision {
        self.oldest
    }

    /// Whether [`prepend`](Self::prepend) could make it reach back to `revision`, which it does not now.
    pub(super) fn began_after(&self, revision: Revision) -> bool {
        !self.trimmed && revision < self.oldest
    }

    pub(super) fn end(&self) -> Position {
        self.start + self.changes.len() as Position
    }

    /// The position of the first change after a revision.
    pub(super) fn position_after(&self, revision: Revision) -> Result<Position> {
        if revision < self.oldest {
            return Err(StorageError::Compacted { requested: revision, oldest: self.oldest });
        }
        Ok(self.start + self.changes.partition_point(|(_, change)| change.revision <= revision) as Position)
    }

    /// The changes from a position on, or `None` if some of them are gone.
    pub(super) fn since(&self, position: Position) -> Option<impl Iterator<Item = &Arc<Transition>>> {
        let skipped = usize::try_from(position - self.start).ok()?;
        Some(self.changes.range(skipped.min(self.changes.len())..).map(|(_, change)| change))
    }

    pub(super) fn push(&mut self, change: Transition, now: Instant) {
        let change = Arc::new(change);
        while self.recent.len() >= MAX_RECENT || self.recent_bytes > MAX_RECENT_BYTES {
            self.retire_recent();
        }
        self.recent_bytes += change.object_size();
        self.recent.push_back(Arc::clone(&change));
        self.bytes += change.weight();
        self.changes.push_back((now, change));
        self.trim(now);
    }

    /// Extends the history back to `after`, given all changes since then, oldest first.
    pub(super) fn prepend(&mut self, after: Revision, changes: Vec<Transition>, now: Instant) {
        if !self.began_after(after) {
            return;
        }
        let time = self.changes.front().map_or(now, |(time, _)| *time);
        let known_after = std::mem::replace(&mut self.oldest, after);
        for change in changes.into_iter().rev().filter(|change| change.revision <= known_after) {
            change.forget_encodings();
            self.bytes += change.weight();
            self.start -= 1;
            self.changes.push_front((time, Arc::new(change)));
        }
        self.trim(now);
    }

    /// Whether waiting will let [`rest`](Self::rest) free memory.
    pub(super) fn can_shrink(&self) -> bool {
        self.bytes > RESTING_BYTES || !self.recent.is_empty()
    }

    /// Frees what a resource that has gone quiet does not need.
    pub(super) fn rest(&mut self, now: Instant) {
        while !self.recent.is_empty() {
            self.retire_recent();
        }
        self.trim(now);
        self.recent.shrink_to_fit();
        self.changes.shrink_to_fit();
    }

    fn trim(&mut self, now: Instant) {
        while let Some((time, change)) = self.changes.front()
            && (self.bytes > MAX_BYTES || self.bytes > RESTING_BYTES && now.duration_since(*time) > MAX_AGE)
        {
            self.bytes -= change.weight();
            self.oldest = change.revision;
            self.trimmed = true;
            self.start += 1;
            self.changes.pop_front();
        }
    }

    fn retire_recent(&mut self) {
        if let Some(change) = self.recent.pop_front() {
            self.recent_bytes -= change.object_size();
            change.forget_encodings();
        }
    }
}

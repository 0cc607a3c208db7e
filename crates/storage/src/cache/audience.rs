//! The watchers of one resource, indexed so that a change wakes only those that it may concern.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use tokio::sync::Notify;

use super::Mark;
use super::event::Transition;
use super::history::Position;

const NOTHING: Position = Position::MAX;

/// Where one watcher is told of changes.
pub(super) struct Bell {
    pub(super) rung: Notify,
    /// The first change that may concern the watcher, since it last had seen them all.
    first: AtomicI64,
    mark: Option<Mark>,
}

impl Bell {
    pub(super) fn first_unseen(&self) -> Option<Position> {
        Some(self.first.load(Ordering::Relaxed)).filter(|first| *first != NOTHING)
    }

    /// The contents must be locked, so that no change comes in between.
    pub(super) fn all_seen(&self) {
        self.first.store(NOTHING, Ordering::Relaxed);
    }
}

pub(super) struct Audience {
    pub(super) prefix: String,
    by_mark: HashMap<Mark, Bells>,
    unmarked: Bells,
}

/// By address, so that a watcher among thousands leaves at once.
type Bells = HashMap<usize, Arc<Bell>>;

impl Audience {
    pub(super) fn new(prefix: &str) -> Self {
        Self { prefix: prefix.to_owned(), by_mark: HashMap::new(), unmarked: Bells::new() }
    }

    /// Adds a watcher that has yet to look at the changes from `position` on.
    pub(super) fn join(&mut self, mark: Option<Mark>, position: Position) -> Arc<Bell> {
        let bell = Arc::new(Bell { rung: Notify::new(), first: AtomicI64::new(position), mark });
        let bells = mark.map_or(&mut self.unmarked, |mark| self.by_mark.entry(mark).or_default());
        bells.insert(Arc::as_ptr(&bell).addr(), Arc::clone(&bell));
        bell
    }

    pub(super) fn leave(&mut self, bell: &Arc<Bell>) {
        let bells = bell.mark.map_or(&mut self.unmarked, |mark| self.by_mark.entry(mark).or_default());
        bells.remove(&Arc::as_ptr(bell).addr());
        if let (true, Some(mark)) = (bells.is_empty(), bell.mark) {
            self.by_mark.remove(&mark);
        }
    }

    /// Notes a change with those whom it may concern. Those who were up to date go into `to_wake`.
    pub(super) fn tell(&self, change: &Transition, position: Position, to_wake: &mut Vec<Arc<Bell>>) {
        let states = change.before.iter().chain(&change.after).filter(|_| !self.by_mark.is_empty());
        let marked =
            states.flat_map(|item| Mark::all_of(item, &self.prefix)).filter_map(|mark| self.by_mark.get(&mark));
        // What cannot be decrypted may have any mark.
        let unknown = change.check_decrypted().is_err().then(|| self.by_mark.values()).into_iter().flatten();
        for bell in marked.chain(unknown).chain([&self.unmarked]).flat_map(Bells::values) {
            if bell.first.fetch_min(position, Ordering::Relaxed) == NOTHING {
                to_wake.push(Arc::clone(bell));
            }
        }
    }

    pub(super) fn wake_all(&self) {
        self.by_mark.values().chain([&self.unmarked]).flat_map(Bells::values).for_each(|bell| bell.rung.notify_one());
    }
}

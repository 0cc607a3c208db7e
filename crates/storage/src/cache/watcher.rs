//! One watch of a cache.

use std::sync::Arc;

use super::audience::Bell;
use super::history::{History, Position};
use super::replica::Replica;
use super::{Change, Freshness, Item, Mark, WatchEvent, WatchRequest, WatchStart};
use crate::snapshot::Span;
use crate::{Result, Revision, StorageError};

/// One watch: a position in the history that all watchers of a resource share.
///
/// Writers never wait for it. If the history moves on past its position, it ends with
/// [`Compacted`](StorageError::Compacted).
pub struct Watcher {
    replica: Arc<Replica>,
    request: WatchRequest,
    bell: Arc<Bell>,
    phase: Phase,
    position: Position,
    /// Changes up to this revision are not reported.
    after: Revision,
    /// The revision of the last change that was looked at.
    reached: Revision,
}

enum Phase {
    Initial(std::vec::IntoIter<Arc<Item>>),
    Following,
    Ended,
}

impl Watcher {
    pub(super) fn new(replica: Arc<Replica>, request: WatchRequest) -> Result<Self> {
        let (contents, current) = replica.read();
        let after = match request.start {
            WatchStart::After(revision) | WatchStart::WithInitial(Freshness::Exact(revision)) => revision,
            WatchStart::Now | WatchStart::WithInitial(_) => current,
        };
        let position = contents.history.position_after(after)?;
        let span = request.exact_key.as_deref().map_or_else(|| Span::new(&request.prefix, None), Span::only);
        contents.check_decrypted(&span)?;
        let phase = if let WatchStart::WithInitial(_) = request.start {
            let items = contents.snapshot(&span, after, request.mark)?.filter(|item| request.selects(item));
            Phase::Initial(items.cloned().collect::<Vec<_>>().into_iter())
        } else {
            Phase::Following
        };
        let mut audience = replica.audience.lock();
        let mark = Mark::wanted_by(&request, &audience.prefix);
        let bell = audience.join(mark, position);
        drop((audience, contents));
        Ok(Self { replica, request, bell, phase, position, after, reached: after })
    }

    /// Waits for the next event. After an error, or once the cache is closed, it returns `None`. Cancel-safe.
    pub async fn next(&mut self) -> Option<Result<WatchEvent>> {
        tokio::task::coop::consume_budget().await;
        loop {
            match self.try_next() {
                None if !matches!(self.phase, Phase::Ended) => self.bell.rung.notified().await,
                outcome => return outcome,
            }
        }
    }

    /// The next event, if one is ready. Only [`next`](Self::next) tells whether the watch has ended.
    pub fn try_next(&mut self) -> Option<Result<WatchEvent>> {
        match &mut self.phase {
            Phase::Initial(items) => Some(Ok(match items.next() {
                Some(item) => WatchEvent::Added(Change::initial(item)),
                None => {
                    self.phase = Phase::Following;
                    WatchEvent::InitialEventsEnd(self.after)
                }
            })),
            Phase::Following => self.advance().inspect_err(|_| self.phase = Phase::Ended).transpose(),
            Phase::Ended => None,
        }
    }

    /// Where to go on looking: past the changes that the bell has not been rung for.
    fn resumption(&self, history: &History) -> Position {
        self.bell.first_unseen().unwrap_or(history.end()).max(self.position)
    }

    fn advance(&mut self) -> Result<Option<WatchEvent>> {
        // Read before the history, which by then holds all that came before the end.
        let (closed_at, failure) = (self.replica.closed_at(), self.replica.failure());
        let (contents, _) = self.replica.read();
        self.position = self.resumption(&contents.history);
        let compacted = || StorageError::Compacted { requested: self.reached, oldest: contents.history.oldest() };
        for change in contents.history.since(self.position).ok_or_else(compacted)? {
            if closed_at.is_some_and(|end| self.position >= end) {
                break;
            }
            self.position += 1;
            if change.revision > self.after {
                self.reached = change.revision;
                if let Err(error) = change.check_decrypted()
                    && self.request.covers(&change.key)
                {
                    return Err(error);
                }
                if let Some(event) = change.seen_by(&self.request) {
                    return Ok(Some(event));
                }
            }
        }
        self.bell.all_seen();
        if closed_at.is_some() {
            self.phase = Phase::Ended;
            return Ok(None);
        }
        failure.map_or(Ok(None), |error| Err(error.clone()))
    }

    /// The revision for a bookmark: a watch that resumes after it misses nothing that this one has yet to return.
    ///
    /// There is no such revision until the initial events have ended, and it is 0.
    pub fn progress(&self) -> Revision {
        if let Phase::Initial(_) = self.phase {
            return 0;
        }
        self.replica.catch_up();
        let (contents, current) = self.replica.read();
        match contents.history.since(self.resumption(&contents.history)) {
            Some(mut pending) => pending.next().map_or(current, |change| change.revision - 1).max(self.after),
            None => self.reached,
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.replica.audience.lock().leave(&self.bell);
    }
}

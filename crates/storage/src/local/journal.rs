//! The revision of a store, and its latest changes.

use std::collections::VecDeque;
use std::sync::Arc;

use super::feed::Feeds;
use super::weight;
use crate::snapshot::{Span, Undo, rewind};
use crate::{Batch, Entry, Feed, Mutation, Range, RangeRequest, Result, Revision, StorageError};

/// Small, because each cache keeps a longer history of its own resource.
const MAX_HISTORY_BYTES: usize = 8 << 20;

pub(crate) struct Journal {
    revision: Revision,
    /// The history holds every change after this revision.
    oldest: Revision,
    history: VecDeque<Mutation>,
    history_bytes: usize,
    feeds: Feeds,
    closed: bool,
}

impl Journal {
    pub(crate) fn new(revision: Revision) -> Self {
        let feeds = Feeds::new(revision);
        Self { revision, oldest: revision, history: VecDeque::new(), history_bytes: 0, feeds, closed: false }
    }

    /// The current revision, unless the store is closed.
    pub(crate) fn revision(&self) -> Result<Revision> {
        if self.closed { Err(StorageError::closed()) } else { Ok(self.revision) }
    }

    /// Makes committed changes known.
    pub(crate) fn publish(&mut self, batch: Batch) {
        self.feeds.deliver(&batch);
        self.revision = batch.revision;
        self.history_bytes += batch.mutations.iter().map(weight).sum::<usize>();
        self.history.extend(batch.mutations);
        while self.history_bytes > MAX_HISTORY_BYTES {
            self.forget_oldest();
        }
    }

    pub(crate) fn watch(&mut self, prefix: &str, after: Option<Revision>) -> Result<Box<dyn Feed>> {
        let first = self.first_after(self.readable(after)?);
        let backlog = self.history.range(first..).filter(|mutation| mutation.key.starts_with(prefix));
        Ok(self.feeds.open(prefix, backlog))
    }

    /// Prepares a range read of the entries as they are at this moment.
    pub(crate) fn plan(&self, request: RangeRequest<'_>) -> Result<RangePlan> {
        let revision = self.readable(request.revision)?;
        let span = Span::new(request.prefix, request.start);
        let mut undo = Undo::new();
        for later in self.history.range(self.first_after(revision)..).filter(|later| span.contains(&later.key)) {
            undo.entry(Arc::clone(&later.key)).or_insert_with(|| later.previous.clone());
        }
        Ok(RangePlan { span, limit: request.limit.unwrap_or(usize::MAX), revision, undo })
    }

    pub(crate) fn compact(&mut self, revision: Revision) -> Result<()> {
        for _ in 0..self.first_after(self.readable(Some(revision.max(self.oldest)))?) {
            self.forget_oldest();
        }
        Ok(())
    }

    pub(crate) fn close(&mut self) {
        self.closed = true;
        self.feeds.fail(&StorageError::closed());
    }

    /// Goes on from a revision that does not follow from the last one. The open feeds fail.
    #[cfg(feature = "etcd")]
    pub(crate) fn skip_to(&mut self, revision: Revision) {
        self.feeds.fail(&StorageError::Compacted { requested: self.revision, oldest: revision });
        *self = Self { closed: self.closed, ..Self::new(revision) };
    }

    fn readable(&self, revision: Option<Revision>) -> Result<Revision> {
        let current = self.revision()?;
        match revision.unwrap_or(current) {
            requested if requested > current => Err(StorageError::FutureRevision { requested, current }),
            requested if requested < self.oldest => Err(StorageError::Compacted { requested, oldest: self.oldest }),
            requested => Ok(requested),
        }
    }

    fn first_after(&self, revision: Revision) -> usize {
        self.history.partition_point(|mutation| mutation.revision <= revision)
    }

    fn forget_oldest(&mut self) {
        if let Some(mutation) = self.history.pop_front() {
            self.history_bytes -= weight(&mutation);
            self.oldest = mutation.revision;
        }
    }
}

/// How to turn the current entries of a span into the answer to a range request.
pub(crate) struct RangePlan {
    pub(crate) span: Span,
    limit: usize,
    revision: Revision,
    undo: Undo<Arc<str>, Entry>,
}

impl RangePlan {
    /// How many current entries are enough, even if every later change has to be taken out of them.
    pub(crate) fn entries_needed(&self) -> usize {
        self.limit.saturating_add(self.undo.len()).saturating_add(1)
    }

    pub(crate) fn finish(self, current: Vec<Entry>) -> Range {
        let mut past = rewind(current.into_iter().map(|entry| (Arc::clone(&entry.key), entry)), self.undo);
        let entries = past.by_ref().take(self.limit).collect();
        Range { entries, revision: self.revision, more: past.next().is_some() }
    }
}

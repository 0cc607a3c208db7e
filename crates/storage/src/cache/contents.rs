//! The objects of one resource, now and in the recent past. No I/O, no locks and no clock.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::event::{State, Transition};
use super::history::History;
use super::index::Index;
use super::marks::Signature;
use super::tallies::Tallies;
use super::{Item, ListRequest, Mark, Page};
use crate::snapshot::{Span, Undo, key_after, rewind};
use crate::{Result, Revision, StorageError};

/// What a key holds from a revision on.
pub(super) struct Update {
    pub(super) key: Arc<str>,
    pub(super) revision: Revision,
    pub(super) state: State,
}

pub(super) struct Contents {
    items: BTreeMap<Arc<str>, (Signature, Arc<Item>)>,
    index: Index,
    tallies: Tallies,
    unreadable: BTreeMap<Arc<str>, StorageError>,
    pub(super) history: History,
}

impl Contents {
    pub(super) fn new() -> Self {
        let (items, index, tallies, unreadable) = Default::default();
        Self { items, index, tallies, unreadable, history: History::new(0) }
    }

    /// Changes the present without recording it in the history.
    pub(super) fn set(&mut self, Update { key, revision, state }: Update) -> Transition {
        let before = match &state {
            Ok(Some(item)) => self.items.insert(Arc::clone(&key), (Signature::of(item), Arc::clone(item))),
            _ => self.items.remove(&key),
        };
        let before = before.map(|(_, item)| item);
        self.index.replace(before.as_ref(), state.as_ref().ok().and_then(Option::as_ref));
        let fault = match &state {
            Err(error) => self.unreadable.insert(Arc::clone(&key), error.clone()),
            Ok(_) => self.unreadable.remove(&key),
        };
        Transition::new(key, revision, fault.map_or(Ok(before), Err), state)
    }

    /// Fails if an object in the span is there but cannot be shown.
    pub(super) fn check_decrypted(&self, span: &Span) -> Result<()> {
        let found = self.unreadable.range::<str, _>(span.bounds()).find(|(_, error)| error.is_undecryptable());
        found.map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    /// The item at a revision or, given `None`, now.
    pub(super) fn get(&self, key: &str, at: Option<Revision>) -> Result<Option<Arc<Item>>> {
        if let Some(revision) = at
            && let Some(earlier) = self.undo(&Span::only(key), revision)?.into_values().next()
        {
            return Ok(earlier.cloned());
        }
        match self.unreadable.get(key) {
            Some(error) => Err(error.clone()),
            None => Ok(self.items.get(key).map(|(_, item)| Arc::clone(item))),
        }
    }

    /// The items of a span at a revision, in key order. Some that lack `mark` may be left out.
    pub(super) fn snapshot<'a>(
        &'a self,
        span: &Span,
        revision: Revision,
        mark: Option<Mark>,
    ) -> Result<impl Iterator<Item = &'a Arc<Item>> + use<'a>> {
        self.check_decrypted(span)?;
        let indexed = mark.filter(|mark| self.index.covers(*mark)).map(|mark| self.index.find(mark, span));
        let scanned = indexed.is_none().then(|| self.items.range::<str, _>(span.bounds())).into_iter().flatten();
        let scanned = scanned.filter(move |(_, (signature, _))| mark.is_none_or(|mark| signature.may_have(mark)));
        let current = indexed.into_iter().flatten().chain(scanned.map(|(key, (_, item))| (key, item)));
        Ok(rewind(current, self.undo(span, revision)?))
    }

    /// Notes a search for `mark` among the keys with a prefix, and tells whether it is time to index its name.
    pub(super) fn needs_index(&self, mark: Mark, prefix: &str) -> bool {
        let scanned = || self.items.range::<str, _>(Span::new(prefix, None).bounds()).count();
        self.index.is_earned(mark, self.items.len(), scanned)
    }

    pub(super) fn add_index(&mut self, mark: Mark) {
        self.index.add(mark, self.items.values().map(|(_, item)| item));
    }

    pub(super) fn page(&self, request: &ListRequest, revision: Revision) -> Result<Page> {
        if self.items.is_empty()
            && self.unreadable.is_empty()
            && self.history.position_after(revision)? == self.history.end()
        {
            // Admission looks for limits and quotas at every write, and mostly there are none.
            return Ok(Page { items: Vec::new(), revision, next: None, remaining: None });
        }
        let span = Span::new(&request.prefix, request.start.as_deref());
        let selected = self.snapshot(&span, revision, request.mark)?.filter(|item| request.selects(item));
        let items: Vec<_> = selected.take(request.page_size()).cloned().collect();
        let next = match items.last().filter(|_| items.len() == request.page_size()).map(|last| key_after(last.key())) {
            Some(next) if self.snapshot(&Span::new(&request.prefix, Some(&next)), revision, None)?.next().is_some() => {
                Some(next)
            }
            _ => None,
        };
        let remaining = match &next {
            Some(next) if request.filter.is_none() => {
                let rest = Span::new(&request.prefix, Some(next));
                let known = self.tallies.take(&span, revision).and_then(|count| count.checked_sub(items.len() as u64));
                let remaining = known.map_or_else(|| self.count(&rest, revision), Ok)?;
                self.tallies.note(rest, revision, remaining);
                Some(remaining)
            }
            _ => None,
        };
        Ok(Page { items, revision, next, remaining })
    }

    pub(super) fn weigh(&self, prefix: &str, limit: usize, enough: usize) -> usize {
        let (span, mut bytes) = (Span::new(prefix, None), 0);
        for (_, (_, item)) in self.items.range::<str, _>(span.bounds()).take(limit) {
            bytes += item.bytes().len();
            if bytes >= enough {
                break;
            }
        }
        bytes
    }

    /// Counts without comparing keys, which would touch the memory of every item.
    fn count(&self, span: &Span, revision: Revision) -> Result<u64> {
        let undo = self.undo(span, revision)?;
        let existed = undo.values().flatten().count();
        let exist = undo.keys().filter(|key| self.items.contains_key(**key)).count();
        Ok((self.items.range::<str, _>(span.bounds()).count() + existed - exist) as u64)
    }

    fn undo(&self, span: &Span, revision: Revision) -> Result<Undo<&Arc<str>, &Arc<Item>>> {
        let later = self.history.since(self.history.position_after(revision)?).into_iter().flatten();
        let mut undo = Undo::new();
        for change in later.filter(|change| span.contains(&change.key)) {
            change.check_decrypted()?;
            undo.entry(&change.key).or_insert(change.before.as_ref());
        }
        Ok(undo)
    }
}

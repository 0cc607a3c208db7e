//! Items by the value of a label or a field, for the few of those by which many lists select.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Item, Mark};
use crate::snapshot::Span;

/// A further name takes the place of the one that was indexed first.
const MAX_NAMES: usize = 8;
/// Fewer items are quickly scanned.
const MIN_ITEMS: usize = 500;
/// Indexing a name costs about as much as this many scans of all items, and is done once those have been spent on it.
const SCANS_PER_BUILD: usize = 16;

#[derive(Default)]
pub(super) struct Index {
    names: VecDeque<u32>,
    items: BTreeMap<(Mark, Arc<str>), Arc<Item>>,
    /// How many items were scanned for lack of an index. Names may share a count.
    scanned: [AtomicUsize; 16],
}

impl Index {
    pub(super) fn covers(&self, mark: Mark) -> bool {
        self.names.contains(&mark.name)
    }

    /// The items of a span that have a mark which it [covers](Self::covers), in key order.
    pub(super) fn find<'a>(
        &'a self,
        mark: Mark,
        span: &Span,
    ) -> impl Iterator<Item = (&'a Arc<str>, &'a Arc<Item>)> + use<'a> {
        let place = |bound: Bound<&str>| bound.map(|key| (mark, key.into()));
        let (first, end) = span.bounds();
        let found = self.items.range((place(first), place(end)));
        found.map_while(move |((own, key), item)| (*own == mark).then_some((key, item)))
    }

    pub(super) fn replace(&mut self, before: Option<&Arc<Item>>, after: Option<&Arc<Item>>) {
        if self.names.is_empty() {
            return;
        }
        let is_covered = |name| self.names.contains(&name);
        for (place, _) in before.into_iter().flat_map(|item| entries(item, is_covered)) {
            self.items.remove(&place);
        }
        self.items.extend(after.into_iter().flat_map(|item| entries(item, is_covered)));
    }

    /// Notes a scan for `mark` of some of the `total` items, and tells whether to [`add`](Self::add) its name.
    pub(super) fn is_earned(&self, mark: Mark, total: usize, scanned: impl FnOnce() -> usize) -> bool {
        total >= MIN_ITEMS
            && !self.covers(mark)
            && self.scanned[self.counter(mark)].fetch_add(scanned(), Ordering::Relaxed) >= total * SCANS_PER_BUILD
    }

    /// Covers all marks with the name of this one from now on.
    pub(super) fn add<'a>(&mut self, mark: Mark, all: impl Iterator<Item = &'a Arc<Item>>) {
        *self.scanned[self.counter(mark)].get_mut() = 0;
        if self.covers(mark) {
            return;
        }
        if self.names.len() == MAX_NAMES {
            let dropped = self.names.pop_front();
            self.items.retain(|(own, _), _| Some(own.name) != dropped);
        }
        self.names.push_back(mark.name);
        self.items.append(&mut all.flat_map(|item| entries(item, |name| name == mark.name)).collect());
    }

    fn counter(&self, mark: Mark) -> usize {
        mark.name as usize % self.scanned.len()
    }
}

fn entries(item: &Arc<Item>, is_wanted: impl Fn(u32) -> bool) -> impl Iterator<Item = ((Mark, Arc<str>), Arc<Item>)> {
    let marks = Mark::of_pairs(item).filter(move |mark| is_wanted(mark.name));
    marks.map(|mark| ((mark, Arc::clone(&item.key)), Arc::clone(item)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Indexed;

    #[test]
    fn a_name_is_indexed_once_that_pays_and_until_eight_others_are() {
        let labels = (0..=MAX_NAMES).map(|name| (name.to_string(), "a")).collect();
        let item = Arc::new(Item::new("/key", 2, Indexed { labels, ..Indexed::default() }));
        let (mut index, mark) = (Index::default(), |name: usize| Mark::new(&name.to_string(), "a"));
        assert_eq!((0..99).position(|_| index.is_earned(mark(0), MIN_ITEMS - 1, || MIN_ITEMS - 1)), None);
        assert_eq!((0..99).position(|_| index.is_earned(mark(0), 1000, || 500)), Some(2 * SCANS_PER_BUILD));
        (0..=MAX_NAMES).for_each(|name| index.add(mark(name), [&item].into_iter()));
        assert_eq!([0, 1, MAX_NAMES].map(|name| index.covers(mark(name))), [false, true, true]);
        assert_eq!(index.items.len(), MAX_NAMES);
        index.replace(Some(&item), None);
        assert!(index.items.is_empty());
    }
}

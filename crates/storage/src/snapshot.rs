//! Reading the past without keeping copies of it: the present, with the later changes undone.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};

/// The keys that have a prefix and do not come before a starting key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Span {
    pub(crate) first: String,
    /// The least key past the span, if there is one.
    pub(crate) end: Option<String>,
}

impl Span {
    pub(crate) fn new(prefix: &str, start: Option<&str>) -> Self {
        let end = end_of_prefix(prefix);
        let first = start.map_or(prefix, |start| start.max(prefix));
        // Ordered maps panic on a range that ends before it starts.
        let first = end.as_deref().map_or(first, |end| first.min(end)).to_owned();
        Self { first, end }
    }

    /// The span of one key.
    pub(crate) fn only(key: &str) -> Self {
        Self { first: key.to_owned(), end: Some(key_after(key)) }
    }

    pub(crate) fn bounds(&self) -> (Bound<&str>, Bound<&str>) {
        (Bound::Included(&self.first), self.end.as_deref().map_or(Bound::Unbounded, Bound::Excluded))
    }

    pub(crate) fn contains(&self, key: &str) -> bool {
        RangeBounds::<str>::contains(&self.bounds(), key)
    }
}

/// The least key that is greater than `key`.
pub(crate) fn key_after(key: &str) -> String {
    format!("{key}\0")
}

/// The least key that is greater than all keys with this prefix, if there is one.
fn end_of_prefix(prefix: &str) -> Option<String> {
    let mut end = prefix.to_owned();
    while let Some(last) = end.pop() {
        if let Some(next) = (last..=char::MAX).nth(1) {
            end.push(next);
            return Some(end);
        }
    }
    None
}

/// For each key that has changed since some revision, what it held at that revision.
pub(crate) type Undo<K, V> = BTreeMap<K, Option<V>>;

/// The values in key order as they were, given the `current` ones in key order.
pub(crate) fn rewind<K: AsRef<str>, V>(
    current: impl Iterator<Item = (K, V)>,
    undo: Undo<K, V>,
) -> impl Iterator<Item = V> {
    let (mut current, mut undo) = (current.peekable(), undo.into_iter().peekable());
    std::iter::from_fn(move || {
        while let Some((changed, _)) = undo.peek() {
            let changed = changed.as_ref();
            if let Some((_, untouched)) = current.next_if(|(key, _)| key.as_ref() < changed) {
                return Some(untouched);
            }
            current.next_if(|(key, _)| key.as_ref() == changed);
            if let Some((_, Some(earlier))) = undo.next() {
                return Some(earlier);
            }
        }
        current.next().map(|(_, value)| value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_holds_the_keys_with_its_prefix_from_its_start() {
        let keys = ["", "/a", "/a/", "/a/b", "/a/\u{10ffff}", "/a0", "\u{d7ff}x", "\u{e000}", "\u{10ffff}z"];
        for prefix in keys.into_iter().chain(["\u{d7ff}", "\u{10ffff}"]) {
            for start in keys {
                let span = Span::new(prefix, Some(start));
                let held: Vec<_> = keys.into_iter().filter(|key| span.contains(key)).collect();
                let wanted: Vec<_> = keys.into_iter().filter(|key| key.starts_with(prefix) && *key >= start).collect();
                assert_eq!(held, wanted, "{prefix:?} from {start:?}");
            }
        }
    }
}

//! Walking lists, and finding repeats in them.

use std::collections::HashSet;
use std::hash::Hash;

use keelson_apimachinery::field::FieldPath;

/// Calls `visit` with each item and its path.
pub(crate) fn each<'a, T>(path: FieldPath<'_>, items: &'a [T], mut visit: impl FnMut(FieldPath<'_>, &'a T)) {
    for (index, item) in items.iter().enumerate() {
        visit(path.index(index), item);
    }
}

const INLINE: usize = 16;

/// A set that allocates only once it outgrows the usual list.
pub(crate) struct Seen<T> {
    first: [Option<T>; INLINE],
    rest: Option<HashSet<T>>,
}

impl<T: Eq + Hash> Seen<T> {
    pub(crate) fn new() -> Self {
        Self { first: [const { None }; INLINE], rest: None }
    }

    pub(crate) fn contains(&self, value: &T) -> bool {
        self.first.iter().map_while(Option::as_ref).any(|seen| seen == value)
            || self.rest.as_ref().is_some_and(|rest| rest.contains(value))
    }

    /// Adds `value`, and tells whether it is new.
    pub(crate) fn insert(&mut self, value: T) -> bool {
        if self.contains(&value) {
            return false;
        }
        match self.first.iter_mut().find(|slot| slot.is_none()) {
            Some(slot) => slot.replace(value).is_none(),
            None => self.rest.get_or_insert_default().insert(value),
        }
    }
}

impl<T: Eq + Hash> FromIterator<T> for Seen<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut seen = Self::new();
        for value in values {
            seen.insert(value);
        }
        seen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_are_found_before_and_after_the_set_spills() {
        let mut seen = Seen::new();
        assert!((0..3 * INLINE).all(|value| seen.insert(value)));
        assert!((0..3 * INLINE).all(|value| !seen.insert(value)));
        assert!(!seen.contains(&(3 * INLINE)));
    }
}

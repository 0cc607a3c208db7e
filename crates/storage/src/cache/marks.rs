//! Hashes of what items have, by which lists and watches skip the items that cannot concern them.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Item, WatchRequest};

/// A label or a field, with its value. Equal marks prove nothing; different ones prove a difference.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct Mark {
    /// The hash of the name alone.
    pub(super) name: u32,
    pair: u32,
}

impl Mark {
    /// The mark of every item that has this label, or this field, with this value.
    pub fn new(name: &str, value: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        let [name, pair] = [name, value].map(|text| {
            text.hash(&mut hasher);
            hasher.finish() as u32
        });
        Self { name, pair }
    }

    fn of_key(key: &str) -> Self {
        Self::new("", key)
    }

    /// A mark of everything that the watch can select, if one is known.
    pub(super) fn wanted_by(watch: &WatchRequest, cache_prefix: &str) -> Option<Self> {
        let below = watch.prefix.strip_prefix(cache_prefix).and_then(|below| below.strip_suffix('/'));
        let folder = below.filter(|folder| !folder.contains('/')).map(|_| watch.prefix.as_str());
        watch.exact_key.as_deref().map(Self::of_key).or(watch.mark).or(folder.map(Self::of_key))
    }

    /// The marks of an item's labels and fields, of its key, and of the folder that it is in.
    pub(super) fn all_of<'a>(item: &'a Item, cache_prefix: &str) -> impl Iterator<Item = Self> + use<'a> {
        let key = item.key();
        let folder_end = key.strip_prefix(cache_prefix).and_then(|below| below.find('/'));
        let folder = folder_end.map(|end| &key[..=cache_prefix.len() + end]);
        Self::of_pairs(item).chain([key].into_iter().chain(folder).map(Self::of_key))
    }

    pub(super) fn of_pairs(item: &Item) -> impl Iterator<Item = Self> {
        item.labels().iter().chain(item.fields().iter()).map(|(name, value)| Self::new(name, value))
    }
}

/// A Bloom filter of the marks of one item. It lies in the index, so a list does not touch an item to rule it out.
#[derive(Clone, Copy, Default)]
pub(super) struct Signature([u64; 3]);

impl Signature {
    pub(super) fn of(item: &Item) -> Self {
        Mark::of_pairs(item).fold(Self::default(), Self::with)
    }

    fn with(self, mark: Mark) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | bit(mark, word)))
    }

    pub(super) fn may_have(&self, mark: Mark) -> bool {
        (0..self.0.len()).all(|word| self.0[word] & bit(mark, word) != 0)
    }
}

fn bit(mark: Mark, word: usize) -> u64 {
    1 << (mark.pair >> (6 * word) & 63)
}

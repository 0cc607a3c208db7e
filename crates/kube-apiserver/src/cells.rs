//! Table cells that several kinds show alike.

use std::collections::BTreeSet;

/// How many items of a list are shown.
pub(crate) const SHOWN: usize = 3;

/// The first few of `total` items, and how many more there are.
pub(crate) fn abridged<T: ToString>(items: impl Iterator<Item = T>, total: usize) -> String {
    let shown: Vec<_> = items.take(SHOWN).map(|item| item.to_string()).collect();
    match total.saturating_sub(SHOWN) {
        0 => shown.join(","),
        more => format!("{} + {more} more...", shown.join(",")),
    }
}

/// Where load balancers are reached, sorted: each at its address or else at its host name.
pub(crate) fn balancers<'a>(entries: impl Iterator<Item = [&'a str; 2]>) -> Vec<&'a str> {
    let places: BTreeSet<_> = entries.filter_map(|entry| entry.into_iter().find(|place| !place.is_empty())).collect();
    places.into_iter().collect()
}

/// `text`, or `placeholder` if it is empty.
pub(crate) fn or(text: &str, placeholder: &str) -> String {
    if text.is_empty() { placeholder } else { text }.to_owned()
}

pub(crate) fn or_unset(text: Option<&str>) -> String {
    text.unwrap_or("<unset>").to_owned()
}

//! etcd's ranges of keys, in terms of a store's prefixes.

use bytes::Bytes;

/// As the end of a range: to the last key.
const OPEN_END: &[u8] = b"\0";

/// The keys from `first` up to `end`, which is left out. Without an `end` it is the one key `first`.
pub(crate) struct KeyRange {
    pub(crate) first: Bytes,
    pub(crate) end: Bytes,
}

impl KeyRange {
    pub(crate) fn contains(&self, key: &str) -> bool {
        let key = key.as_bytes();
        match &*self.end {
            [] => key == self.first,
            OPEN_END => *self.first <= *key,
            end => *self.first <= *key && key < end,
        }
    }

    /// What all keys of the range begin with.
    pub(crate) fn prefix(&self) -> &str {
        let shared = match &*self.end {
            [] => self.first.len(),
            OPEN_END => 0,
            end => self.first.iter().zip(end).take_while(|(first, end)| first == end).count(),
        };
        leading_text(&self.first[..shared])
    }

    /// No key of the range comes before this.
    pub(crate) fn start(&self) -> &str {
        leading_text(&self.first)
    }
}

fn leading_text(bytes: &[u8]) -> &str {
    bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_prefix_and_the_start_leave_out_no_key_of_the_range() {
        let keys = ["\0", "/", "/a", "/a/", "/a/b", "/a0", "/b", "/é", "/ê", "/ÿx"];
        let bounds = || keys.map(str::as_bytes).into_iter().chain([&b""[..], b"/\xc3", b"/\xc3\xc0", b"\xff"]);
        for (first, end) in bounds().flat_map(|first| bounds().map(move |end| (first, end))) {
            let range = KeyRange { first: first.into(), end: end.into() };
            for key in keys.into_iter().filter(|key| range.contains(key)) {
                assert!(key.starts_with(range.prefix()) && key >= range.start(), "{key} in {first:?}..{end:?}");
            }
        }
    }
}

//! The order in which kubectl prints a mapping's keys: numbers by value, and letters after everything else.

/// Sorts entries by key. The order has cycles (`a10` < `a1b` < `a2` < `a10`), on which the standard sort may panic.
pub(super) fn sorted<T>(mut entries: Vec<(&str, T)>) -> Vec<(&str, T)> {
    if entries.is_sorted_by(|(a, _), (b, _)| precedes(a, b)) {
        return entries;
    }
    let mut merged = Vec::with_capacity(entries.len());
    let mut later = sorted(entries.split_off(entries.len() / 2)).into_iter().peekable();
    for entry in sorted(entries) {
        merged.extend(std::iter::from_fn(|| later.next_if(|(key, _)| precedes(key, entry.0))));
        merged.push(entry);
    }
    merged.extend(later);
    merged
}

fn precedes(a: &str, b: &str) -> bool {
    let Some(((at, x), y)) = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y) else {
        return a.len() < b.len();
    };
    if x.is_alphabetic() || y.is_alphabetic() {
        return (x.is_alphabetic(), x) < (y.is_alphabetic(), y);
    }
    // A zero is no padding if a number has already begun.
    let within_number = a[..at].bytes().rev().take_while(u8::is_ascii_digit).any(|digit| digit != b'0');
    let lead = i64::from(within_number && (x == '0' || y == '0'));
    let number = |rest: &str| {
        let digits = rest.bytes().take_while(u8::is_ascii_digit);
        digits.fold((lead, 0), |(value, count), digit| {
            (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), count + 1_usize)
        })
    };
    (number(&a[at..]), x) < (number(&b[at..]), y)
}

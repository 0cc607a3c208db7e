//! What expressions cost: estimated from declared sizes, and metered as they run. The figures are upstream's.

mod actual;
mod estimate;
mod meter;
mod worst_case;

pub(crate) use actual::sorting;
pub(crate) use estimate::estimate;
pub use meter::Budget;
pub(crate) use meter::Meter;

/// Building a list, on top of its items.
pub(crate) const LIST_COST: u64 = 10;
/// Building a map, on top of its entries.
pub(crate) const MAP_COST: u64 = 30;
const AUTHORIZATION_COST: u64 = 350_000;

/// The formula that prices an overload. "The subject" is its first argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Price {
    Unit,
    /// `dyn`, whose result is as large as the subject.
    Identity,
    /// `or` and `orValue`, which evaluate their argument only if the subject is empty.
    Fallback,
    Equal,
    NotEqual,
    /// Orders two strings.
    Compare,
    Concatenate,
    ConcatenateLists,
    InList,
    /// `startsWith` and `endsWith`.
    Affix,
    Contains,
    Matches,
    Find,
    ToBytes,
    FromBytes,
    Quote,
    Format,
    /// Reads the subject once, and gives something of its size.
    Rewrite,
    /// Reads the subject this many times.
    Parse(u8),
    Replace,
    Split,
    Join,
    /// Visits everything in the subject.
    Traverse,
    ContainsIp {
        parses: bool,
    },
    ContainsCidr {
        parses: bool,
    },
    Validate,
    Authorize,
    Selector,
    /// Compares all pairs from two lists this many times.
    Pairs(u8),
    Slice,
    Flatten,
    Range,
    Reverse,
    Distinct,
    Sort {
        text: bool,
    },
}

/// `size * factor`, rounded up. It goes through floats, so that it rounds as upstream does.
fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

/// Reading `size` characters.
fn reading(size: u64) -> u64 {
    scaled(size, 0.1)
}

fn matching(text: u64, pattern: u64) -> u64 {
    reading(text.saturating_add(1)).saturating_mul(scaled(pattern, 0.25))
}

fn selector(length: u64) -> u64 {
    scaled(scaled(length, 0.5), 50.0).saturating_add(reading(length)).saturating_add(LIST_COST)
}

fn containing(address_bytes: u64, is_range: bool, text_to_parse: u64) -> u64 {
    let masking = if is_range { reading(address_bytes) + 1 } else { 0 };
    (reading(2 * address_bytes) + masking).saturating_add(reading(text_to_parse))
}

/// A call that does `work` and returns a new list.
fn allocating(work: u64) -> u64 {
    work.saturating_add(1 + LIST_COST)
}

fn sort_factor(of_text: bool) -> f64 {
    if of_text { 2.1 } else { 2.0 }
}

//! The order in which a range is given out. Its lowest values are kept for those who ask for one by number, until the
//! rest is used up.

use std::ops::Range;

/// How large the low band of a range is: a share of it, within bounds.
pub(super) struct LowBand {
    divisor: u128,
    max: u128,
}

pub(super) const ADDRESSES: LowBand = LowBand { divisor: 16, max: 256 };
pub(super) const PORTS: LowBand = LowBand { divisor: 32, max: 128 };
const MIN: u128 = 16;

impl LowBand {
    /// Each of `0..count` once, the high band first, and within a band onwards from a random place. `size` is that of
    /// the whole range, with the values that cannot be used.
    pub(super) fn offsets(&self, size: u128, count: u128) -> impl Iterator<Item = u128> + use<> {
        let low = if size <= MIN { 0 } else { (size / self.divisor).clamp(MIN, self.max).min(count) };
        rotated(low..count).chain(rotated(0..low))
    }
}

fn rotated(band: Range<u128>) -> impl Iterator<Item = u128> {
    let start = if band.is_empty() { band.start } else { fastrand::u128(band.clone()) };
    (start..band.end).chain(band.start..start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_offset_comes_once_and_the_low_band_last() {
        for (band, size, count, low) in
            [(ADDRESSES, 8, 6, 0), (ADDRESSES, 256, 254, 16), (ADDRESSES, 65536, 65534, 256), (PORTS, 2768, 2768, 86)]
        {
            let mut offsets: Vec<_> = band.offsets(size, count).collect();
            assert!(offsets.iter().rev().take(low).all(|offset| *offset < low as u128), "{size}");
            offsets.sort_unstable();
            assert_eq!(offsets, Vec::from_iter(0..count), "{size}");
        }
    }
}

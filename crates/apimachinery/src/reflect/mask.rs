//! Sets of a struct's fields, by which the codecs pass over the many fields that an object leaves unset.

use std::ops::BitOr;

/// A set of indexes into a field table. Those from [`FieldMask::WIDTH`] on are always in it.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FieldMask(u64);

impl FieldMask {
    /// How many fields can be left out.
    pub const WIDTH: usize = 63;
    /// As few fields as possible.
    pub const NONE: Self = Self(1 << Self::WIDTH);
    /// Every field.
    pub const ALL: Self = Self(u64::MAX);

    /// This set with the field at `index`, if `wanted`.
    #[inline]
    #[must_use]
    pub const fn with(self, index: usize, wanted: bool) -> Self {
        if index < Self::WIDTH { Self(self.0 | (wanted as u64) << index) } else { self }
    }

    #[inline]
    pub(crate) fn has(self, index: usize) -> bool {
        self.0 >> index.min(Self::WIDTH) & 1 == 1
    }

    /// The least index in the set that is not below `index`.
    #[inline]
    pub(crate) fn first_from(self, index: usize) -> usize {
        index + (self.0 >> index.min(Self::WIDTH)).trailing_zeros() as usize
    }

    /// The entries of `table` that are in the set, with their indexes.
    #[inline]
    pub(crate) fn select<T>(self, table: &[T]) -> impl Iterator<Item = (usize, &T)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let index = self.first_from(next);
            next = index + 1;
            Some((index, table.get(index)?))
        })
    }
}

impl BitOr for FieldMask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_past_the_width_are_never_left_out() {
        let mask = FieldMask::NONE.with(2, true).with(5, false).with(62, true).with(64, false);
        assert_eq!(Vec::from_iter(mask.select(&[(); 66]).map(|(index, _)| index)), [2, 62, 63, 64, 65]);
        assert_eq!(Vec::from_iter(mask.select(&[(); 10]).map(|(index, _)| index)), [2]);
        assert_eq!([2, 5, 64].map(|index| mask.has(index)), [true, false, true]);
    }
}

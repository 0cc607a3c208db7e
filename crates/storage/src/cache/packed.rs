//! Labels and fields in little memory.

use std::fmt;
use std::sync::Arc;

const DIGIT_BITS: u32 = 6;
const DIGIT_MASK: u8 = (1 << DIGIT_BITS) - 1;
const MORE_DIGITS: u8 = 1 << DIGIT_BITS;

/// Pairs of strings, such as labels, in one shared allocation.
///
/// Each string follows its length, which is written in ASCII characters so that the whole stays a `str`.
#[derive(Clone, Default, Eq, PartialEq)]
pub struct Packed(Arc<str>);

impl Packed {
    /// The value of the first pair with this key.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find_map(|(candidate, value)| (candidate == key).then_some(value))
    }

    /// The pairs, in the order in which they were given.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let mut rest = &*self.0;
        std::iter::from_fn(move || Some((take_text(&mut rest)?, take_text(&mut rest)?)))
    }

    pub(super) fn byte_len(&self) -> usize {
        self.0.len()
    }
}

impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Packed {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut packed = String::with_capacity(256);
        for (key, value) in pairs {
            push_text(&mut packed, key.as_ref());
            push_text(&mut packed, value.as_ref());
        }
        if packed.is_empty() { Self::default() } else { Self(packed.into()) }
    }
}

impl fmt::Debug for Packed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}

fn push_text(packed: &mut String, text: &str) {
    let mut length = text.len();
    while length > usize::from(DIGIT_MASK) {
        packed.push(char::from(length as u8 & DIGIT_MASK | MORE_DIGITS));
        length >>= DIGIT_BITS;
    }
    packed.push(char::from(length as u8));
    packed.push_str(text);
}

fn take_text<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let mut length = 0;
    for (index, digit) in rest.bytes().enumerate() {
        length |= usize::from(digit & DIGIT_MASK) << (index * DIGIT_BITS as usize);
        if digit & MORE_DIGITS == 0 {
            let (text, after) = rest.get(index + 1..)?.split_at_checked(length)?;
            *rest = after;
            return Some(text);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn pairs_come_back_as_given(seeds in prop::collection::vec(("(?s).{0,40}", any::<char>(), 0..5000usize), 0..5)) {
            let pairs: Vec<_> = seeds.into_iter().map(|(key, fill, n)| (key, fill.to_string().repeat(n))).collect();
            let packed: Packed = pairs.iter().cloned().collect();
            prop_assert!(packed.iter().eq(pairs.iter().map(|(key, value)| (key.as_str(), value.as_str()))));
            for (key, _) in &pairs {
                let first = pairs.iter().find(|pair| pair.0 == *key).map(|pair| pair.1.as_str());
                prop_assert_eq!(packed.get(key), first);
            }
            prop_assert_eq!(packed.get(&"x".repeat(41)), None);
        }
    }
}

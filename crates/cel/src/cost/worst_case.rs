//! The most that one call can cost, and the size of its result.

use super::estimate::{Estimator, Size};
use super::{AUTHORIZATION_COST, Price, allocating, containing, matching, reading, scaled, selector, sort_factor};
use crate::syntax::Id;
use crate::types::{Generic, Leaf};

const IPV6_BYTES: u64 = 16;

impl Estimator<'_> {
    pub(super) fn worst_case(&self, price: Price, args: &[Id]) -> (u64, Option<Size>) {
        let size = |index: usize| args.get(index).map_or(Size::exactly(0), |arg| self.size(*arg));
        let count = |index: usize| self.int_literal(args.get(index)).map(|number| number.max(0).unsigned_abs());
        let (subject, other) = (size(0), size(1));
        let both = Size { min: subject.min.saturating_add(other.min), max: subject.max.saturating_add(other.max) };
        let squared = Size::up_to(subject.max.saturating_mul(subject.max));
        let new_list = |size: Size, factor: f64| (allocating(scaled(size.max, factor)), Some(size));
        let rewritten = |result: Size| (reading(subject.max), Some(result));
        let cost = match price {
            Price::Unit | Price::Fallback => 1,
            Price::Identity => return (1, self.known_size(args[0])),
            Price::Equal => self.library_equality(args).unwrap_or(reading(subject.max.min(other.max))),
            Price::NotEqual | Price::Compare => reading(subject.max.min(other.max)),
            Price::Concatenate => return (reading(both.max), Some(both)),
            Price::ConcatenateLists => return (1, Some(both)),
            Price::InList => scaled(other.max, 1.0),
            Price::Affix => reading(other.max),
            Price::Contains => reading(subject.max).saturating_mul(reading(other.max)),
            Price::Matches => matching(subject.max, other.max),
            Price::Find => return (matching(subject.max, other.max), Some(Size::up_to(subject.max))),
            Price::ToBytes => return rewritten(Size { min: subject.min, max: subject.max.saturating_mul(4) }),
            Price::FromBytes => return rewritten(Size { min: subject.min / 4, max: subject.max }),
            Price::Quote => {
                let max = subject.max.saturating_add(1).saturating_mul(2);
                return rewritten(Size { min: subject.min.saturating_add(2), max });
            }
            Price::Format => reading(subject.max),
            Price::Rewrite => return rewritten(subject),
            Price::Parse(times) => scaled(subject.max, 0.1 * f64::from(times)),
            Price::Replace => return (scaled(subject.max, 0.2), Some(replaced(subject, other, size(2)))),
            Price::Split => {
                let parts = self.int_literal(args.get(2)).map_or(subject.max, i64::cast_unsigned);
                return (scaled(subject.max, 0.2), Some(Size::up_to(parts)));
            }
            Price::Join => {
                let item = if self.types[args[0]].is_dyn() { 0 } else { self.item_size(args[0]) };
                let separators = other.max.saturating_mul(subject.max.saturating_sub(1));
                let length = subject.max.saturating_mul(item).saturating_add(separators);
                return (reading(length), Some(Size::up_to(length)));
            }
            Price::Traverse => match self.types[args[0]].parameters(Generic::List) {
                [item] if matches!(item.leaf(), Some(Leaf::String | Leaf::Bytes)) => {
                    subject.max.saturating_mul(1 + reading(self.item_size(args[0])))
                }
                [_] => subject.max,
                _ => reading(subject.max),
            },
            Price::ContainsIp { parses } => containing(IPV6_BYTES, false, if parses { other.max } else { 0 }),
            Price::ContainsCidr { parses } => containing(IPV6_BYTES, true, if parses { other.max } else { 0 }),
            Price::Validate => scaled(reading(other.max), 32.0),
            Price::Authorize => AUTHORIZATION_COST,
            Price::Selector => selector(other.max),
            Price::Pairs(times) => scaled(subject.max.saturating_mul(other.max), times.into()).saturating_add(1),
            Price::Slice => {
                let length = count(2).unwrap_or(subject.max).wrapping_sub(count(1).unwrap_or(0));
                return new_list(Size::exactly(length), 1.0);
            }
            Price::Flatten if args.len() == 1 => return new_list(subject, 1.0),
            Price::Flatten => return new_list(subject, count(1).unwrap_or(u64::MAX) as f64),
            Price::Range => return new_list(Size::exactly(count(0).unwrap_or(u64::MAX)), 1.0),
            Price::Reverse => return new_list(subject, 1.0),
            Price::Distinct => return new_list(squared, 2.0),
            Price::Sort { text } => return new_list(squared, sort_factor(text)),
        };
        (cost, None)
    }

    /// `==` between two values of one of the libraries' types.
    fn library_equality(&self, args: &[Id]) -> Option<u64> {
        let [left, right] = *args else { return None };
        match self.types[left].leaf().filter(|leaf| self.types[right].leaf() == Some(*leaf))? {
            Leaf::Ip | Leaf::Cidr | Leaf::Quantity | Leaf::Semver => Some(1),
            Leaf::Authorizer | Leaf::PathCheck | Leaf::GroupCheck | Leaf::ResourceCheck | Leaf::Decision => Some(1),
            Leaf::Format => Some(reading(64)),
            Leaf::Url => Some(reading(self.known_size(right).map_or(1, |size| size.max))),
            _ => None,
        }
    }
}

fn replaced(text: Size, old: Size, new: Size) -> Size {
    // The length when every possible occurrence of an `old` of one length becomes a `new` of another.
    let length = |text: u64, old: u64, new: u64, is_unchanged: bool| match old {
        0 => text.saturating_add(1).saturating_mul(new).saturating_add(text),
        _ if is_unchanged => text,
        _ => text.div_ceil(old).saturating_mul(new),
    };
    Size {
        min: length(text.min, old.max, new.min, old.max <= new.min),
        max: length(text.max, old.min, new.max, new.max <= old.min),
    }
}

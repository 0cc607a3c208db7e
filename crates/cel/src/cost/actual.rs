//! The cost of a call with given arguments.

use super::{
    AUTHORIZATION_COST, Meter, Price, allocating, containing, matching, reading, scaled, selector, sort_factor,
};
use crate::error::Fault;
use crate::value::{Native, Val};

impl Price {
    /// Whether upstream knows this price only by the overload that the checker chose. If the checker left a choice,
    /// because an argument is `dyn`, the call costs 1.
    pub(crate) fn needs_static_overload(self) -> bool {
        matches!(
            self,
            Self::Compare | Self::Concatenate | Self::InList | Self::ToBytes | Self::FromBytes | Self::Sort { .. }
        )
    }

    /// What is due before the call is made. That is all, except for [`Price::of_result`].
    pub(crate) fn of_arguments(self, args: &[Val], meter: &mut Meter) -> Result<u64, Fault> {
        let size = |index: usize| args.get(index).map_or(0, size_of_value);
        let int = |index: usize| if let Some(Val::Int(number)) = args.get(index) { Some(*number) } else { None };
        Ok(match self {
            Self::Fallback | Self::Join | Self::Slice => 0,
            Self::Unit | Self::Identity | Self::ConcatenateLists => 1,
            Self::Equal if matches!(args.first(), Some(Val::Native(_))) => 1,
            Self::Equal | Self::NotEqual | Self::Compare => reading(size(0).min(size(1))),
            Self::Concatenate => reading(size(0) + size(1)),
            Self::InList => size(1),
            Self::Affix | Self::ToBytes | Self::FromBytes | Self::Quote | Self::Format | Self::Rewrite => {
                reading(size(0))
            }
            Self::Contains => reading(size(0)).saturating_mul(reading(size(1))),
            Self::Matches | Self::Find => matching(size(0), size(1)),
            Self::Parse(times) => reading(size(0) * u64::from(times)),
            Self::Replace | Self::Split => reading(size(0) * 2),
            Self::Traverse => args.first().map_or(Ok(0), |subject| traversal(subject, meter))?,
            Self::ContainsIp { parses } => containing(size(0), false, if parses { size(1) } else { 0 }),
            Self::ContainsCidr { parses } => containing(size(0), true, if parses { size(1) } else { 0 }),
            Self::Validate => match args.first().and_then(Val::native) {
                Some(Native::Format(format)) => matching(size(1), format.pattern_size),
                _ => 1,
            },
            Self::Authorize => AUTHORIZATION_COST,
            Self::Selector => selector(size(1)),
            Self::Pairs(times) => size(0).saturating_mul(size(1)).saturating_mul(times.into()).saturating_add(1),
            Self::Flatten => allocating(scaled(size(0), int(1).unwrap_or(1) as f64)),
            Self::Range => allocating(int(0).unwrap_or(0).max(0).unsigned_abs()),
            Self::Reverse => allocating(size(0)),
            Self::Distinct | Self::Sort { .. } => match args.first() {
                Some(Val::List(list)) => sorting(list.len(), list.iter().next().and_then(Result::ok).as_ref()),
                _ => 1,
            },
        })
    }

    pub(crate) fn of_result(self, result: &Val) -> u64 {
        match self {
            Self::Join => reading(size_of_value(result) * 2),
            Self::Slice => allocating(size_of_value(result)),
            _ => 0,
        }
    }
}

/// Sorting `count` keys, of which `first` is one.
pub(crate) fn sorting(count: usize, first: Option<&Val>) -> u64 {
    let factor = sort_factor(matches!(first, Some(Val::Str(_) | Val::Bytes(_))));
    allocating((count.saturating_mul(count) as f64 * factor) as u64)
}

fn size_of_value(value: &Val) -> u64 {
    let size = match value {
        Val::Optional(Some(inner)) => return size_of_value(inner),
        Val::Native(native) => match **native {
            Native::Ip(address) => Some(if address.is_ipv4() { 4 } else { 16 }),
            Native::Cidr(range) => Some(range.prefix_len().div_ceil(8).into()),
            _ => None,
        },
        _ => value.size(),
    };
    size.unwrap_or(1) as u64
}

fn traversal(subject: &Val, meter: &mut Meter) -> Result<u64, Fault> {
    let mut cost = 0u64;
    let mut pending = vec![subject.clone()];
    while let Some(value) = pending.pop() {
        let waiting = pending.len();
        match &value {
            Val::Str(text) => cost += text.len() as u64 / 10,
            Val::Bytes(bytes) => cost += bytes.len() as u64 / 10,
            Val::List(list) => pending.extend(list.iter().map(|item| item.unwrap_or(Val::Null))),
            Val::Map(map) => {
                pending.extend(map.entries(meter)?.into_iter().flat_map(|(k, v)| [k, v.unwrap_or(Val::Null)]))
            }
            _ => cost += 1,
        }
        meter.step(pending.len() - waiting)?;
    }
    Ok(cost)
}

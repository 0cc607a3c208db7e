//! Kubernetes' functions on lists, and lists taken as sets.

use std::cmp::Ordering;

use super::sigs::*;
use super::{Args, Table, function, method, operators};
use crate::cost::{Meter, Price};
use crate::error::{Fault, fault};
use crate::value::{Outcome, Val};

macro_rules! ordered {
    ($list:ident, $item:ident) => {
        &[
            method("isSorted", &[$list], BOOL, is_sorted).priced(Price::Traverse),
            method("min", &[$list], $item, |args| extreme(args, Ordering::Less)).priced(Price::Traverse),
            method("max", &[$list], $item, |args| extreme(args, Ordering::Greater)).priced(Price::Traverse),
        ]
    };
}

pub(super) const TABLES: &[Table] = &[
    ordered!(INTS, INT),
    ordered!(UINTS, UINT),
    ordered!(DOUBLES, DOUBLE),
    ordered!(BOOLS, BOOL),
    ordered!(DURATIONS, DURATION),
    ordered!(TIMES, TIME),
    ordered!(STRINGS, STRING),
    ordered!(BYTE_STRINGS, BYTES),
    &[
        method("sum", &[INTS], INT, |args| sum(args, Val::Int(0))).priced(Price::Traverse),
        method("sum", &[UINTS], UINT, |args| sum(args, Val::Uint(0))).priced(Price::Traverse),
        method("sum", &[DOUBLES], DOUBLE, |args| sum(args, Val::Double(0.0))).priced(Price::Traverse),
        method("sum", &[DURATIONS], DURATION, |args| sum(args, Val::Duration(0))).priced(Price::Traverse),
        method("indexOf", &[LIST_A, A], INT, index_of).priced(Price::Traverse),
        method("lastIndexOf", &[LIST_A, A], INT, last_index_of).priced(Price::Traverse),
        function("sets.contains", &[LIST_A, LIST_A], BOOL, |args| Ok(Val::Bool(!any_item(args, 1, 0, false)?)))
            .priced(Price::Pairs(1)),
        function("sets.intersects", &[LIST_A, LIST_A], BOOL, |args| any_item(args, 0, 1, true).map(Val::Bool))
            .priced(Price::Pairs(1)),
        function("sets.equivalent", &[LIST_A, LIST_A], BOOL, |args| {
            Ok(Val::Bool(!any_item(args, 1, 0, false)? && !any_item(args, 0, 1, false)?))
        })
        .priced(Price::Pairs(2)),
    ],
];

pub(super) fn position_of<'a>(
    wanted: &Val<'a>,
    items: impl Iterator<Item = Outcome<'a>>,
    meter: &mut Meter,
) -> Result<Option<usize>, Fault> {
    for (position, item) in items.enumerate() {
        let item = item?;
        meter.scan(item.copied_length())?;
        if item.equals(wanted, meter)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

fn index_of<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    Ok(position_of(&args.values[1], args.list(0)?.iter(), args.meter)?.map_or(Val::Int(-1), Val::count))
}

fn last_index_of<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let list = args.list(0)?;
    let from_end = position_of(&args.values[1], (0..list.len()).rev().filter_map(|index| list.get(index)), args.meter)?;
    Ok(from_end.map_or(Val::Int(-1), |from_end| Val::count(list.len() - 1 - from_end)))
}

/// Whether some item of the argument `of` is in the argument `within`, or else, if not `is_member`, missing from it.
fn any_item(args: &mut Args, of: usize, within: usize, is_member: bool) -> Result<bool, Fault> {
    for item in args.items(of)? {
        if position_of(&item, args.list(within)?.iter(), args.meter)?.is_some() == is_member {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_sorted<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    Ok(Val::Bool(args.items(0)?.is_sorted_by(|a, b| a.order(b) != Some(Ordering::Greater))))
}

fn extreme<'a>(args: &mut Args<'_, '_, 'a>, direction: Ordering) -> Outcome<'a> {
    let further = |best: Val<'a>, item: Val<'a>| if item.order(&best) == Some(direction) { item } else { best };
    args.items(0)?
        .into_iter()
        .reduce(further)
        .ok_or_else(|| fault(format!("{} called on empty list", args.call.function)))
}

fn sum<'a>(args: &mut Args<'_, '_, 'a>, zero: Val<'a>) -> Outcome<'a> {
    args.items(0)?.iter().try_fold(zero, |total, item| operators::sum(&total, item))
}

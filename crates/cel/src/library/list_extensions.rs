//! The functions that build lists from lists.

use std::cmp::Ordering;

use super::lists::position_of;
use super::sigs::*;
use super::{Args, Table, function, method};
use crate::cost::{Meter, Price};
use crate::error::fault;
use crate::types::{Generic, Sig};
use crate::value::{List, Outcome, Val};

pub(super) const TABLES: &[Table] = &[&[
    method("slice", &[LIST_A, INT, INT], LIST_A, slice).priced(Price::Slice),
    method("flatten", &[Sig::Of(Generic::List, &[LIST_A])], LIST_A, flatten).priced(Price::Flatten),
    method("flatten", &[DYNS, INT], DYNS, flatten).priced(Price::Flatten),
    function("lists.range", &[INT], INTS, |args| List::of((0..args.int(0)?).map(Val::Int).collect()))
        .priced(Price::Range),
    method("reverse", &[LIST_A], LIST_A, |args| List::of(args.items(0)?.into_iter().rev().collect()))
        .priced(Price::Reverse),
    method("distinct", &[LIST_A], LIST_A, distinct).priced(Price::Distinct),
    method("sort", &[INTS], INTS, sort).priced(Price::Sort { text: false }),
    method("sort", &[UINTS], UINTS, sort).priced(Price::Sort { text: false }),
    method("sort", &[DOUBLES], DOUBLES, sort).priced(Price::Sort { text: false }),
    method("sort", &[BOOLS], BOOLS, sort).priced(Price::Sort { text: false }),
    method("sort", &[DURATIONS], DURATIONS, sort).priced(Price::Sort { text: false }),
    method("sort", &[TIMES], TIMES, sort).priced(Price::Sort { text: false }),
    method("sort", &[STRINGS], STRINGS, sort).priced(Price::Sort { text: true }),
    method("sort", &[BYTE_STRINGS], BYTE_STRINGS, sort).priced(Price::Sort { text: true }),
]];

fn slice<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (items, start, end) = (args.items(0)?, args.int(1)?, args.int(2)?);
    let problem = match (usize::try_from(start), usize::try_from(end)) {
        (Ok(_), Ok(_)) if start > end => "start index must be less than or equal to end index".to_owned(),
        (Ok(_), Ok(end)) if end > items.len() => format!("list is length {}", items.len()),
        (Ok(start), Ok(end)) => return List::of(items[start..end].to_vec()),
        _ => "negative indexes not supported".to_owned(),
    };
    Err(fault(format!("cannot slice({start}, {end}), {problem}")))
}

fn flatten<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let levels = usize::try_from(args.maybe_int(1).unwrap_or(1)).map_err(|_| fault("level must be non-negative"))?;
    let (mut flat, mut open) = (Vec::new(), vec![args.items(0)?.into_iter()]);
    while let Some(innermost) = open.last_mut() {
        match innermost.next() {
            Some(Val::List(inner)) if open.len() <= levels => open.push(inner.to_vec(args.meter)?.into_iter()),
            Some(item) => {
                args.meter.allocate_items(1)?;
                flat.push(item);
            }
            None => drop(open.pop()),
        }
    }
    List::of(flat)
}

fn distinct<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let mut kept = Vec::new();
    for item in args.items(0)? {
        if position_of(&item, kept.iter().cloned().map(Ok), args.meter)?.is_none() {
            kept.push(item);
        }
    }
    List::of(kept)
}

fn sort<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let items = args.items(0)?;
    sort_by_keys(items.clone(), &items, args.meter)
}

/// Sorts `items`, each of which has its key at the same place in `keys`.
pub(crate) fn sort_by_keys<'a>(items: Vec<Val<'a>>, keys: &[Val<'a>], meter: &mut Meter) -> Outcome<'a> {
    meter.allocate_items(items.len())?;
    let rounds = keys.len().max(2).ilog2() as usize;
    for key in keys {
        meter.step(rounds)?;
        meter.scan(key.byte_length().saturating_mul(rounds))?;
        if key.leaf() != keys[0].leaf() {
            return Err(fault("list elements must have the same type"));
        }
        if key.order(key).is_none() {
            return Err(fault("list elements must be comparable"));
        }
    }
    let mut pairs: Vec<_> = keys.iter().zip(items).collect();
    pairs.sort_by(|(a, _), (b, _)| a.order(b).unwrap_or(Ordering::Equal));
    List::of(pairs.into_iter().map(|(_, item)| item).collect())
}

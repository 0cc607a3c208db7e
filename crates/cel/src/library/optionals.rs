//! Optional values.

use super::sigs::*;
use super::{Args, Table, function, method};
use crate::cost::Price;
use crate::error::{Fault, fault, no_overload};
use crate::types::{Generic, Sig};
use crate::value::{List, Outcome, Time, Val};

const OPTIONALS: Sig = Sig::Of(Generic::List, &[OPTIONAL_A]);

pub(super) const TABLES: &[Table] = &[&[
    function("optional.none", &[], OPTIONAL_A, |_| Ok(Val::Optional(None))),
    function("optional.of", &[A], OPTIONAL_A, |args| Val::optional(Some(args.values[0].clone()))),
    function("optional.ofNonZeroValue", &[A], OPTIONAL_A, |args| {
        Val::optional(Some(args.values[0].clone()).filter(|value| !is_zero(value)))
    }),
    method("hasValue", &[OPTIONAL_A], BOOL, |args| Ok(Val::Bool(content(&args.values[0])?.is_some()))),
    method("value", &[OPTIONAL_A], A, |args| {
        content(&args.values[0])?.ok_or_else(|| fault("optional.none() dereference"))
    }),
    method("or", &[OPTIONAL_A, OPTIONAL_A], OPTIONAL_A, |args| {
        Ok(args.values[usize::from(content(&args.values[0])?.is_none())].clone())
    })
    .priced(Price::Fallback),
    method("orValue", &[OPTIONAL_A, A], A, |args| {
        Ok(content(&args.values[0])?.unwrap_or_else(|| args.values[1].clone()))
    })
    .priced(Price::Fallback),
    method("first", &[LIST_A], OPTIONAL_A, |args| item(args, 0)),
    method("last", &[LIST_A], OPTIONAL_A, |args| item(args, args.list(0)?.len().saturating_sub(1))),
    function("optional.unwrap", &[OPTIONALS], LIST_A, contents),
    method("unwrapOpt", &[OPTIONALS], LIST_A, contents),
]];

fn content<'a>(value: &Val<'a>) -> Result<Option<Val<'a>>, Fault> {
    if let Val::Optional(content) = value { Ok(content.as_deref().cloned()) } else { Err(no_overload()) }
}

fn is_zero(value: &Val) -> bool {
    match value {
        Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Duration(0) => true,
        Val::Double(number) => *number == 0.0,
        Val::Time(time) => Time::parse_date("0001-01-01").is_some_and(|zero| zero.nanos() == time.nanos()),
        _ => value.size() == Some(0),
    }
}

fn item<'a>(args: &mut Args<'_, '_, 'a>, index: usize) -> Outcome<'a> {
    let item = args.list(0)?.get(index).transpose()?;
    args.meter.scan(item.as_ref().map_or(0, Val::copied_length))?;
    Val::optional(item)
}

fn contents<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let items = args.items(0)?;
    args.meter.allocate_items(items.len())?;
    List::of(items.iter().filter_map(|item| content(item).transpose()).collect::<Result<_, _>>()?)
}

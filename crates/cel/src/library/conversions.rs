//! The functions that are named after types.

use super::operators::{int, time, uint};
use super::sigs::*;
use super::{Args, Table, function};
use crate::cost::Price;
use crate::error::{Fault, fault, no_overload};
use crate::types::{Generic, Leaf, Sig};
use crate::value::{Outcome, Time, Val, parse_duration};

pub(super) const TABLES: &[Table] = &[&[
    function("type", &[A], Sig::Of(Generic::Type, &[A]), |args| Ok(Val::Type(args.values[0].type_name()))),
    function("dyn", &[A], DYN, same).priced(Price::Identity),
    function("bool", &[BOOL], BOOL, same),
    function("bool", &[STRING], BOOL, to_bool),
    function("bytes", &[BYTES], BYTES, same),
    function("bytes", &[STRING], BYTES, to_bytes).priced(Price::ToBytes),
    function("int", &[INT], INT, same),
    function("int", &[UINT], INT, to_int),
    function("int", &[DOUBLE], INT, to_int),
    function("int", &[STRING], INT, to_int),
    function("int", &[DURATION], INT, to_int),
    function("int", &[TIME], INT, to_int),
    function("uint", &[UINT], UINT, same),
    function("uint", &[INT], UINT, to_uint),
    function("uint", &[DOUBLE], UINT, to_uint),
    function("uint", &[STRING], UINT, to_uint),
    function("double", &[DOUBLE], DOUBLE, same),
    function("double", &[INT], DOUBLE, to_double),
    function("double", &[UINT], DOUBLE, to_double),
    function("double", &[STRING], DOUBLE, to_double),
    function("string", &[STRING], STRING, same),
    function("string", &[BOOL], STRING, to_text),
    function("string", &[INT], STRING, to_text),
    function("string", &[UINT], STRING, to_text),
    function("string", &[DOUBLE], STRING, to_text),
    function("string", &[BYTES], STRING, to_text).priced(Price::FromBytes),
    function("string", &[DURATION], STRING, to_text),
    function("string", &[TIME], STRING, to_text),
    function("duration", &[DURATION], DURATION, same),
    function("duration", &[STRING], DURATION, |args| {
        parse_duration(args.text(0)?).map(Val::Duration).ok_or_else(|| unreadable(Leaf::Duration))
    }),
    function("timestamp", &[TIME], TIME, same),
    function("timestamp", &[INT], TIME, |args| time(Time::from_seconds(args.int(0)?))),
    function("timestamp", &[STRING], TIME, |args| {
        Time::parse(args.text(0)?).map(Val::Time).ok_or_else(|| unreadable(Leaf::Timestamp))
    }),
]];

fn unreadable(target: Leaf) -> Fault {
    fault(format!("type conversion error from 'string' to '{}'", target.name()))
}

fn same<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    Ok(args.values[0].clone())
}

fn to_bool<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match args.text(0)? {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(Val::Bool(true)),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(Val::Bool(false)),
        _ => Err(unreadable(Leaf::Bool)),
    }
}

fn to_bytes<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let text = args.text(0)?;
    args.meter.allocate(text.len())?;
    Ok(Val::Bytes(text.as_bytes().into()))
}

fn to_int<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match args.values[0] {
        Val::Uint(number) => int(number.try_into().ok()),
        Val::Double(number) => int((number.abs() < i64::MAX as f64).then_some(number as i64)),
        Val::Duration(nanos) => Ok(Val::Int(nanos)),
        Val::Time(time) => Ok(Val::Int(time.seconds())),
        _ => args.text(0)?.parse().map(Val::Int).map_err(|_| unreadable(Leaf::Int)),
    }
}

fn to_uint<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match &args.values[0] {
        Val::Int(number) => uint((*number).try_into().ok()),
        Val::Double(number) => uint((0.0..u64::MAX as f64).contains(number).then_some(*number as u64)),
        Val::Str(text) if !text.starts_with('+') => text.parse().map(Val::Uint).map_err(|_| unreadable(Leaf::Uint)),
        _ => Err(unreadable(Leaf::Uint)),
    }
}

fn to_double<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match &args.values[0] {
        Val::Int(number) => Ok(Val::Double(*number as f64)),
        Val::Uint(number) => Ok(Val::Double(*number as f64)),
        Val::Str(text) => {
            let is_in_range = |number: &f64| number.is_finite() || !text.contains(|c: char| c.is_ascii_digit());
            text.parse().ok().filter(is_in_range).map(Val::Double).ok_or_else(|| unreadable(Leaf::Double))
        }
        _ => Err(no_overload()),
    }
}

fn to_text<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let text = as_text(&args.values[0])?;
    args.new_text(&text)
}

/// What `string()` gives for a scalar.
pub(super) fn as_text(value: &Val) -> Result<String, Fault> {
    match value {
        Val::Bytes(bytes) if str::from_utf8(bytes).is_err() => {
            Err(fault("invalid UTF-8 in bytes, cannot convert to string"))
        }
        Val::Duration(nanos) => Ok(format!("{}s", jiff::SignedDuration::from_nanos(*nanos).as_secs_f64())),
        _ => Ok(value.to_string()),
    }
}

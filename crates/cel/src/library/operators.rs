//! Arithmetic, comparison, membership and `size`.

use std::cmp::Ordering;

use super::lists::position_of;
use super::sigs::*;
use super::{Args, Table, function, method};
use crate::cost::Price;
use crate::error::{fault, no_overload};
use crate::value::{Outcome, Time, Val};

macro_rules! ordering {
    ($name:literal, $holds:path) => {
        ordering!($name, |args| Ok(Val::Bool($holds(args.values[0].compare(&args.values[1])?))), all)
    };
    ($name:literal, $run:expr, all) => {
        &[
            function($name, &[BOOL, BOOL], BOOL, $run),
            function($name, &[INT, INT], BOOL, $run),
            function($name, &[INT, DOUBLE], BOOL, $run),
            function($name, &[INT, UINT], BOOL, $run),
            function($name, &[UINT, UINT], BOOL, $run),
            function($name, &[UINT, DOUBLE], BOOL, $run),
            function($name, &[UINT, INT], BOOL, $run),
            function($name, &[DOUBLE, DOUBLE], BOOL, $run),
            function($name, &[DOUBLE, INT], BOOL, $run),
            function($name, &[DOUBLE, UINT], BOOL, $run),
            function($name, &[STRING, STRING], BOOL, $run).priced(Price::Compare),
            function($name, &[BYTES, BYTES], BOOL, $run).priced(Price::Compare),
            function($name, &[TIME, TIME], BOOL, $run),
            function($name, &[DURATION, DURATION], BOOL, $run),
        ]
    };
}

pub(super) const TABLES: &[Table] = &[
    ordering!("_<_", Ordering::is_lt),
    ordering!("_<=_", Ordering::is_le),
    ordering!("_>_", Ordering::is_gt),
    ordering!("_>=_", Ordering::is_ge),
    &[
        function("_==_", &[A, A], BOOL, |args| args.values[0].equals(&args.values[1], args.meter).map(Val::Bool))
            .priced(Price::Equal),
        function("_!=_", &[A, A], BOOL, |args| Ok(Val::Bool(!args.values[0].equals(&args.values[1], args.meter)?)))
            .priced(Price::NotEqual),
        function("!_", &[BOOL], BOOL, negate),
        function("-_", &[DOUBLE], DOUBLE, negate),
        function("-_", &[INT], INT, negate),
        function("_+_", &[BYTES, BYTES], BYTES, concatenate).priced(Price::Concatenate),
        function("_+_", &[STRING, STRING], STRING, concatenate).priced(Price::Concatenate),
        function("_+_", &[LIST_A, LIST_A], LIST_A, concatenate).priced(Price::ConcatenateLists),
        function("_+_", &[INT, INT], INT, add),
        function("_+_", &[UINT, UINT], UINT, add),
        function("_+_", &[DOUBLE, DOUBLE], DOUBLE, add),
        function("_+_", &[DURATION, DURATION], DURATION, add),
        function("_+_", &[DURATION, TIME], TIME, add),
        function("_+_", &[TIME, DURATION], TIME, add),
        function("_-_", &[INT, INT], INT, subtract),
        function("_-_", &[UINT, UINT], UINT, subtract),
        function("_-_", &[DOUBLE, DOUBLE], DOUBLE, subtract),
        function("_-_", &[DURATION, DURATION], DURATION, subtract),
        function("_-_", &[TIME, DURATION], TIME, subtract),
        function("_-_", &[TIME, TIME], DURATION, subtract),
        function("_*_", &[INT, INT], INT, multiply),
        function("_*_", &[UINT, UINT], UINT, multiply),
        function("_*_", &[DOUBLE, DOUBLE], DOUBLE, multiply),
        function("_/_", &[INT, INT], INT, divide),
        function("_/_", &[UINT, UINT], UINT, divide),
        function("_/_", &[DOUBLE, DOUBLE], DOUBLE, divide),
        function("_%_", &[INT, INT], INT, remainder),
        function("_%_", &[UINT, UINT], UINT, remainder),
        function("@in", &[A, LIST_A], BOOL, is_member).priced(Price::InList),
        function("@in", &[A, MAP_AB], BOOL, is_member),
        function("size", &[STRING], INT, size),
        function("size", &[BYTES], INT, size),
        function("size", &[LIST_A], INT, size),
        function("size", &[MAP_AB], INT, size),
        method("size", &[STRING], INT, size),
        method("size", &[BYTES], INT, size),
        method("size", &[LIST_A], INT, size),
        method("size", &[MAP_AB], INT, size),
    ],
];

pub(super) fn int<'a>(checked: Option<i64>) -> Outcome<'a> {
    checked.map(Val::Int).ok_or_else(|| fault("integer overflow"))
}

pub(super) fn uint<'a>(checked: Option<u64>) -> Outcome<'a> {
    checked.map(Val::Uint).ok_or_else(|| fault("unsigned integer overflow"))
}

pub(super) fn time<'a>(checked: Option<Time>) -> Outcome<'a> {
    checked.map(Val::Time).ok_or_else(|| fault("timestamp overflow"))
}

fn duration<'a>(checked: Option<i64>) -> Outcome<'a> {
    checked.map(Val::Duration).ok_or_else(|| fault("integer overflow"))
}

fn negate<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match *args.values {
        [Val::Bool(flag)] => Ok(Val::Bool(!flag)),
        [Val::Int(number)] => int(number.checked_neg()),
        [Val::Double(number)] => Ok(Val::Double(-number)),
        _ => Err(no_overload()),
    }
}

fn concatenate<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    args.meter.allocate(args.values.iter().map(Val::byte_length).sum())?;
    match args.values {
        [Val::Str(a), Val::Str(b)] => Ok(Val::text(&[&**a, &**b].concat())),
        [Val::Bytes(a), Val::Bytes(b)] => Ok(Val::Bytes([&**a, &**b].concat().into())),
        [Val::List(a), Val::List(b)] => a.concatenate(b, args.meter),
        _ => Err(no_overload()),
    }
}

fn add<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    sum(&args.values[0], &args.values[1])
}

pub(super) fn sum<'a>(a: &Val, b: &Val) -> Outcome<'a> {
    match (a, b) {
        (Val::Int(a), Val::Int(b)) => int(a.checked_add(*b)),
        (Val::Uint(a), Val::Uint(b)) => uint(a.checked_add(*b)),
        (Val::Double(a), Val::Double(b)) => Ok(Val::Double(a + b)),
        (Val::Duration(a), Val::Duration(b)) => duration(a.checked_add(*b)),
        (Val::Time(at), Val::Duration(by)) | (Val::Duration(by), Val::Time(at)) => time(at.plus((*by).into())),
        _ => Err(no_overload()),
    }
}

fn subtract<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match *args.values {
        [Val::Int(a), Val::Int(b)] => int(a.checked_sub(b)),
        [Val::Uint(a), Val::Uint(b)] => uint(a.checked_sub(b)),
        [Val::Double(a), Val::Double(b)] => Ok(Val::Double(a - b)),
        [Val::Duration(a), Val::Duration(b)] => duration(a.checked_sub(b)),
        [Val::Time(at), Val::Duration(by)] => time(at.plus(-i128::from(by))),
        [Val::Time(a), Val::Time(b)] => duration((a.nanos() - b.nanos()).try_into().ok()),
        _ => Err(no_overload()),
    }
}

fn multiply<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match *args.values {
        [Val::Int(a), Val::Int(b)] => int(a.checked_mul(b)),
        [Val::Uint(a), Val::Uint(b)] => uint(a.checked_mul(b)),
        [Val::Double(a), Val::Double(b)] => Ok(Val::Double(a * b)),
        _ => Err(no_overload()),
    }
}

fn divide<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match *args.values {
        [_, Val::Int(0) | Val::Uint(0)] => Err(fault("division by zero")),
        [Val::Int(a), Val::Int(b)] => int(a.checked_div(b)),
        [Val::Uint(a), Val::Uint(b)] => Ok(Val::Uint(a / b)),
        [Val::Double(a), Val::Double(b)] => Ok(Val::Double(a / b)),
        _ => Err(no_overload()),
    }
}

fn remainder<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match *args.values {
        [_, Val::Int(0) | Val::Uint(0)] => Err(fault("modulus by zero")),
        [Val::Int(a), Val::Int(b)] => int(a.checked_rem(b)),
        [Val::Uint(a), Val::Uint(b)] => Ok(Val::Uint(a % b)),
        _ => Err(no_overload()),
    }
}

fn is_member<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    match args.values {
        [item, Val::List(list)] => Ok(Val::Bool(position_of(item, list.iter(), args.meter)?.is_some())),
        [key, Val::Map(map)] => {
            let found = map.get(key).transpose()?;
            args.meter.scan(found.as_ref().map_or(0, Val::copied_length))?;
            Ok(Val::Bool(found.is_some()))
        }
        _ => Err(no_overload()),
    }
}

fn size<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    args.values[0].size().map(Val::count).ok_or_else(no_overload)
}

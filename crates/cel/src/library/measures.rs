//! Quantities and semantic versions, which share their methods of comparison.

use std::cmp::Ordering;

use keelson_apimachinery::quantity::Quantity;
use semver::{BuildMetadata, Version};

use super::sigs::*;
use super::{Args, Table, function, method};
use crate::cost::Price;
use crate::error::{Fault, fault, no_overload};
use crate::types::{Leaf, Sig};
use crate::value::{Native, Outcome, Val};

const QUANTITY: Sig = Sig::Is(Leaf::Quantity);
const SEMVER: Sig = Sig::Is(Leaf::Semver);

macro_rules! comparisons {
    ($ty:ident) => {
        &[
            method("isGreaterThan", &[$ty, $ty], BOOL, |args| Ok(Val::Bool(order(args)?.is_gt()))),
            method("isLessThan", &[$ty, $ty], BOOL, |args| Ok(Val::Bool(order(args)?.is_lt()))),
            method("compareTo", &[$ty, $ty], INT, |args| Ok(Val::Int(order(args)? as i64))),
        ]
    };
}

pub(super) const TABLES: &[Table] = &[
    comparisons!(QUANTITY),
    comparisons!(SEMVER),
    &[
        function("quantity", &[STRING], QUANTITY, parse_quantity).priced(Price::Parse(1)),
        function("isQuantity", &[STRING], BOOL, |args| Ok(Val::Bool(parse_quantity(args).is_ok())))
            .priced(Price::Parse(1)),
        function("sign", &[QUANTITY], INT, |args| Ok(Val::Int(quantity(args, 0)?.sign().into()))),
        method("asApproximateFloat", &[QUANTITY], DOUBLE, |args| Ok(Val::Double(quantity(args, 0)?.as_f64()))),
        method("isInteger", &[QUANTITY], BOOL, |args| Ok(Val::Bool(quantity(args, 0)?.as_i64().is_some()))),
        method("asInteger", &[QUANTITY], INT, |args| {
            quantity(args, 0)?.as_i64().map(Val::Int).ok_or_else(|| fault("cannot convert value to integer"))
        }),
        method("add", &[QUANTITY, QUANTITY], QUANTITY, add),
        method("add", &[QUANTITY, INT], QUANTITY, add),
        method("sub", &[QUANTITY, QUANTITY], QUANTITY, subtract),
        method("sub", &[QUANTITY, INT], QUANTITY, subtract),
        function("semver", &[STRING], SEMVER, new_version).priced(Price::Parse(1)),
        function("semver", &[STRING, BOOL], SEMVER, new_version).priced(Price::Parse(1)),
        function("isSemver", &[STRING], BOOL, is_version).priced(Price::Parse(1)),
        function("isSemver", &[STRING, BOOL], BOOL, is_version).priced(Price::Parse(1)),
        method("major", &[SEMVER], INT, |args| version_part(args, |version| version.major)),
        method("minor", &[SEMVER], INT, |args| version_part(args, |version| version.minor)),
        method("patch", &[SEMVER], INT, |args| version_part(args, |version| version.patch)),
    ],
];

fn order(args: &Args) -> Result<Ordering, Fault> {
    match (args.native(0), args.native(1)) {
        (Some(Native::Quantity(a)), Some(Native::Quantity(b))) => Ok(a.cmp(b)),
        (Some(Native::Semver(a)), Some(Native::Semver(b))) => Ok(a.cmp(b)),
        _ => Err(no_overload()),
    }
}

fn parse_quantity<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    args.text(0)?.parse::<Quantity>().map(|it| Native::Quantity(it).into()).map_err(|error| fault(error.to_string()))
}

/// A quantity, or an integer taken as one.
fn quantity(args: &Args, index: usize) -> Result<Quantity, Fault> {
    match args.native(index) {
        Some(Native::Quantity(quantity)) => Ok(quantity.clone()),
        _ => args.int(index).map(Quantity::from),
    }
}

fn add<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    Ok(Native::Quantity(quantity(args, 0)? + &quantity(args, 1)?).into())
}

fn subtract<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    Ok(Native::Quantity(quantity(args, 0)? - &quantity(args, 1)?).into())
}

fn new_version<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    args.meter.allocate(args.values[0].byte_length())?;
    Ok(Native::Semver(Version { build: BuildMetadata::EMPTY, ..parse_version(args)? }).into())
}

fn is_version<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    Ok(Val::Bool(parse_version(args).is_ok()))
}

fn parse_version(args: &Args) -> Result<Version, Fault> {
    let text = if matches!(args.values, [_, Val::Bool(true)]) { &normalized(args.text(0)?)? } else { args.text(0)? };
    Version::parse(text).map_err(|error| match text.matches('.').count() {
        _ if text.is_empty() => fault("Version string empty"),
        0 | 1 => fault("No Major.Minor.Patch elements found"),
        _ => fault(error.to_string()),
    })
}

/// Without a `v` or leading zeros, and with all three numbers.
fn normalized(text: &str) -> Result<String, Fault> {
    let mut parts: Vec<&str> = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err(fault("short version cannot contain PreRelease/Build meta data"));
    }
    for part in &mut parts {
        while let [b'0', b'0'..=b'9', ..] = part.as_bytes() {
            *part = &part[1..];
        }
    }
    parts.resize(3, "0");
    Ok(parts.join("."))
}

fn version_part<'a>(args: &Args, part: fn(&Version) -> u64) -> Outcome<'a> {
    let Some(Native::Semver(version)) = args.native(0) else { return Err(no_overload()) };
    Ok(Val::Int(part(version).cast_signed()))
}

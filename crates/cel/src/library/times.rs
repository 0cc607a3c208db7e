//! The parts of timestamps and durations.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use keelson_apimachinery::go_format::quote;

use super::sigs::*;
use super::{Args, Table, method};
use crate::error::{Fault, fault, no_overload};
use crate::value::{Outcome, Time, Val};

/// Looking up a named zone may read a file.
const ZONE_LOOKUP_STEPS: usize = 100;

macro_rules! part {
    ($name:literal, $part:expr) => {
        &[
            method($name, &[TIME], INT, |args| local(args).map($part).map(|part| Val::Int(part.into()))),
            method($name, &[TIME, STRING], INT, |args| local(args).map($part).map(|part| Val::Int(part.into()))),
        ]
    };
}

pub(super) const TABLES: &[Table] = &[
    part!("getFullYear", DateTime::year),
    part!("getMonth", |time| time.month() - 1),
    part!("getDayOfYear", |time| time.day_of_year() - 1),
    part!("getDayOfMonth", |time| time.day() - 1),
    part!("getDate", DateTime::day),
    part!("getDayOfWeek", |time| time.weekday().to_sunday_zero_offset()),
    part!("getHours", DateTime::hour),
    part!("getMinutes", DateTime::minute),
    part!("getSeconds", DateTime::second),
    part!("getMilliseconds", DateTime::millisecond),
    &[
        method("getHours", &[DURATION], INT, |args| in_units(args, 3_600_000_000_000)),
        method("getMinutes", &[DURATION], INT, |args| in_units(args, 60_000_000_000)),
        method("getSeconds", &[DURATION], INT, |args| in_units(args, 1_000_000_000)),
        method("getMilliseconds", &[DURATION], INT, |args| in_units(args, 1_000_000)),
    ],
];

fn in_units<'a>(args: &Args, unit: i64) -> Outcome<'a> {
    if let Val::Duration(nanos) = args.values[0] { Ok(Val::Int(nanos / unit)) } else { Err(no_overload()) }
}

/// The receiver in the zone that the argument names, or else in UTC.
fn local(args: &mut Args) -> Result<DateTime, Fault> {
    match args.values {
        [Val::Time(time)] => Ok(time.civil(0)),
        [Val::Time(time), Val::Str(zone)] => {
            args.meter.step(ZONE_LOOKUP_STEPS)?;
            Ok(time.civil(offset(zone, *time)?))
        }
        _ => Err(no_overload()),
    }
}

fn offset(zone: &str, at: Time) -> Result<i32, Fault> {
    if let Some((hours, minutes)) = zone.split_once(':') {
        let number = |digits: &str| {
            let invalid = |_| fault(format!("strconv.Atoi: parsing {}: invalid syntax", quote(digits)));
            digits.parse::<i16>().map(i32::from).map_err(invalid)
        };
        let (hours, minutes) = (number(hours)?, number(minutes)?);
        return Ok(60 * (60 * hours + if zone.starts_with('-') { -minutes } else { minutes }));
    }
    if matches!(zone, "" | "UTC") {
        return Ok(0);
    }
    let rules = TimeZone::get(zone).map_err(|_| fault(format!("unknown time zone {zone}")))?;
    Ok(rules.to_offset(Timestamp::from_second(at.seconds()).unwrap_or(Timestamp::MAX)).seconds())
}

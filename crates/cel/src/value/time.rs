//! Points in time, from the year 1 to the year 9999.

use std::fmt;
use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::{self, Date, DateTime};
use keelson_apimachinery::duration;

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);
const SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
const NANOS_PER_SECOND: i128 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(crate) struct Time {
    seconds: i64,
    nanos: i32,
    /// The seconds east of UTC with which it was written, and is printed.
    offset: i32,
}

/// The nanoseconds of a duration in Go's notation.
pub(crate) fn parse_duration(text: &str) -> Option<i64> {
    duration::parse(text).ok()?.as_nanos().try_into().ok()
}

/// The numbers in `text`, if it has digits just where `layout` has `0`, and is the same elsewhere.
fn numbers<const N: usize>(text: &str, layout: &str) -> Option<[i16; N]> {
    let fits = |(found, wanted): (u8, u8)| if wanted == b'0' { found.is_ascii_digit() } else { found == wanted };
    if text.len() != layout.len() || !text.bytes().zip(layout.bytes()).all(fits) {
        return None;
    }
    text.split(['-', ':']).filter_map(|number| number.parse().ok()).collect::<Vec<_>>().try_into().ok()
}

fn date(text: &str) -> Option<Date> {
    let [year, month, day] = numbers(text, "0000-00-00")?;
    Date::new(year, month as i8, day as i8).ok()
}

impl Time {
    pub(crate) fn from_seconds(seconds: i64) -> Option<Self> {
        SECONDS.contains(&seconds).then_some(Self { seconds, nanos: 0, offset: 0 })
    }

    fn from_civil(local: DateTime, offset: i32) -> Option<Self> {
        let nanos = local.duration_since(EPOCH).as_nanos() - i128::from(offset) * NANOS_PER_SECOND;
        Self { seconds: 0, nanos: 0, offset }.plus(nanos)
    }

    /// Reads `2006-01-02`.
    pub(crate) fn parse_date(text: &str) -> Option<Self> {
        Self::from_civil(date(text)?.into(), 0)
    }

    /// Reads RFC 3339, and none of the other forms of ISO 8601.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (day, rest) = text.split_once('T')?;
        let (clock, zone) = rest.split_at(rest.find(['Z', '+', '-'])?);
        let (clock, fraction) = clock.split_once(['.', ',']).unwrap_or((clock, "0"));
        if fraction.is_empty() || !fraction.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let [hour, minute, second] = numbers(clock, "00:00:00")?;
        let clock = civil::Time::new(hour as i8, minute as i8, second as i8, format!("{fraction:0<9.9}").parse().ok()?);
        let offset = match zone.split_at(1) {
            ("Z", "") => 0,
            ("Z", _) => return None,
            (sign, amount) => {
                let [hours, minutes] =
                    numbers(amount, "00:00").filter(|[hours, minutes]| *hours <= 24 && *minutes <= 60)?;
                i32::from(hours * 60 + minutes) * if sign == "-" { -60 } else { 60 }
            }
        };
        Self::from_civil(date(day)?.to_datetime(clock.ok()?), offset)
    }

    /// The whole seconds since 1970.
    pub(crate) fn seconds(self) -> i64 {
        self.seconds
    }

    /// The nanoseconds since 1970.
    pub(crate) fn nanos(self) -> i128 {
        i128::from(self.seconds) * NANOS_PER_SECOND + i128::from(self.nanos)
    }

    pub(crate) fn plus(self, nanos: i128) -> Option<Self> {
        let sum = self.nanos() + nanos;
        let whole = Self::from_seconds(sum.div_euclid(NANOS_PER_SECOND).try_into().ok()?)?;
        Some(Self { nanos: sum.rem_euclid(NANOS_PER_SECOND) as i32, offset: self.offset, ..whole })
    }

    /// What a clock shows that is `offset` seconds east of UTC.
    pub(crate) fn civil(self, offset: i32) -> DateTime {
        EPOCH.saturating_add(SignedDuration::new(self.seconds + i64::from(offset), self.nanos))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let minutes = self.offset.abs() / 60;
        let sign = if self.offset < 0 { '-' } else { '+' };
        match self.offset {
            0 => write!(f, "{}Z", self.civil(0)),
            _ => write!(f, "{}{sign}{:02}:{:02}", self.civil(self.offset), minutes / 60, minutes % 60),
        }
    }
}

//! Durations in Go's notation (`1h30m`, `1.5s`), and as the ages in tables (`5m3s`, `2d`).

use jiff::SignedDuration;

use crate::go_format::quote;

const SECOND: u128 = 1_000_000_000;

/// Why text is not a duration. The messages are Go's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DurationError {
    /// A number is missing, or the total exceeds 64 bits of nanoseconds.
    #[error("time: invalid duration {}", quote(.0))]
    Invalid(String),
    /// A number has no unit.
    #[error("time: missing unit in duration {}", quote(.0))]
    MissingUnit(String),
    /// A unit is not one of `ns`, `us`, `ms`, `s`, `m` and `h`.
    #[error("time: unknown unit {} in duration {}", quote(.unit), quote(.text))]
    UnknownUnit {
        /// The unit.
        unit: String,
        /// The whole text.
        text: String,
    },
}

fn split_while(text: &str, belongs: fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

/// The nanoseconds in `whole.fraction` units, rounded down.
fn nanoseconds(whole: &str, fraction: &str, unit: u128) -> Option<u128> {
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    let part = fraction.bytes().rev().fold(0, |below, digit| (below + u128::from(digit - b'0') * unit) / 10);
    Some(u128::from(whole) * unit + part)
}

/// Reads a duration such as `300ms`, `-1.5h` or `2h45m`.
pub fn parse(text: &str) -> Result<SignedDuration, DurationError> {
    let invalid = || DurationError::Invalid(text.to_owned());
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Ok(SignedDuration::ZERO);
    }
    let mut total = 0_i64;
    loop {
        let (whole, after) = split_while(rest, |c| c.is_ascii_digit());
        let (fraction, after) = after.strip_prefix('.').map_or(("", after), |s| split_while(s, |c| c.is_ascii_digit()));
        if whole.is_empty() && fraction.is_empty() {
            return Err(invalid());
        }
        let (unit, after) = split_while(after, |c| c != '.' && !c.is_ascii_digit());
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            "" => return Err(DurationError::MissingUnit(text.to_owned())),
            _ => return Err(DurationError::UnknownUnit { unit: unit.to_owned(), text: text.to_owned() }),
        };
        let term = nanoseconds(whole, fraction, unit).and_then(|term| u64::try_from(term).ok()).ok_or_else(invalid)?;
        let sum =
            if text.starts_with('-') { total.checked_sub_unsigned(term) } else { total.checked_add_unsigned(term) };
        total = sum.ok_or_else(invalid)?;
        rest = after;
        if rest.is_empty() {
            return Ok(SignedDuration::from_nanos(total));
        }
    }
}

/// `amount` divided by 10^`places`, without trailing zeros.
fn decimal(amount: u128, places: u32) -> String {
    let (unit, width) = (10_u128.pow(places), places as usize);
    format!("{}.{:0width$}", amount / unit, amount % unit).trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// Prints a duration as Go does: `0s`, `1.5ms`, `1h0m0s`.
pub fn format(duration: SignedDuration) -> String {
    let sign = if duration.is_negative() { "-" } else { "" };
    let nanos = duration.as_nanos().unsigned_abs();
    let (minutes, seconds) = (nanos / (60 * SECOND), decimal(nanos % (60 * SECOND), 9));
    match nanos {
        1..1_000 => format!("{sign}{nanos}ns"),
        1_000..1_000_000 => format!("{sign}{}\u{b5}s", decimal(nanos, 3)),
        1_000_000..SECOND => format!("{sign}{}ms", decimal(nanos, 6)),
        _ if minutes == 0 => format!("{sign}{seconds}s"),
        _ if minutes < 60 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}

/// An age as tables show it, to two or three figures: `90s`, `5m3s`, `3h`, `2d4h`, `3y12d`. An age a second below zero
/// is put down to clock skew; an earlier one is `<invalid>`.
pub fn human(age: SignedDuration) -> String {
    let pair = |major: i64, major_unit: char, minor: i64, minor_unit: char| match minor {
        0 => format!("{major}{major_unit}"),
        _ => format!("{major}{major_unit}{minor}{minor_unit}"),
    };
    let (seconds, minutes, hours) = (age.as_secs(), age.as_mins(), age.as_hours());
    let (days, years) = (hours / 24, hours / 24 / 365);
    match seconds {
        ..-1 => "<invalid>".to_owned(),
        -1..120 => format!("{}s", seconds.max(0)),
        _ if minutes < 10 => pair(minutes, 'm', seconds % 60, 's'),
        _ if hours < 3 => format!("{minutes}m"),
        _ if hours < 8 => pair(hours, 'h', minutes % 60, 'm'),
        _ if days < 2 => format!("{hours}h"),
        _ if days < 8 => pair(days, 'd', hours % 24, 'h'),
        _ if years < 2 => format!("{days}d"),
        _ if years < 8 => pair(years, 'y', days % 365, 'd'),
        _ => format!("{years}y"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_and_prints_as_go_does() {
        for (text, expected) in [
            ("-0", "0s"),
            ("1h", "1h0m0s"),
            ("1.5m10s", "1m40s"),
            (".0015s", "1.5ms"),
            ("10us", "10µs"),
            ("-9223372036854775808ns", "-2562047h47m16.854775808s"),
            ("9223372036854775808ns", "time: invalid duration \"9223372036854775808ns\""),
            ("", "time: invalid duration \"\""),
            ("5", "time: missing unit in duration \"5\""),
            ("1d", "time: unknown unit \"d\" in duration \"1d\""),
        ] {
            assert_eq!(parse(text).map_or_else(|error| error.to_string(), format), expected, "{text}");
        }
    }

    #[test]
    fn ages_lose_precision_as_they_grow() {
        const DAY: i64 = 86_400;
        for (seconds, expected) in [
            (-2, "<invalid>"),
            (-1, "0s"),
            (119, "119s"),
            (120, "2m"),
            (303, "5m3s"),
            (10_799, "179m"),
            (10_860, "3h1m"),
            (2 * DAY - 1, "47h"),
            (2 * DAY + 3600, "2d1h"),
            (729 * DAY, "729d"),
            (731 * DAY, "2y1d"),
            (3000 * DAY, "8y"),
        ] {
            assert_eq!(human(SignedDuration::from_secs(seconds)), expected);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_printed_duration_reads_back(nanos: i64, shift in 0..63) {
            let duration = SignedDuration::from_nanos(nanos >> shift);
            prop_assert_eq!(parse(&format(duration)), Ok(duration));
        }
    }
}

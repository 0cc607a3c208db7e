//! The syntax of a CronJob's schedule and time zone. The messages are upstream's.

use jiff::tz::TimeZone;
use keelson_apimachinery::duration;
use keelson_apimachinery::go_format::quote;

/// One of the five fields of a schedule.
struct Field {
    min: i64,
    max: i64,
    /// The names of the values from `min` on.
    names: &'static [&'static str],
}

const FIELDS: [Field; 5] = [
    Field { min: 0, max: 59, names: &[] },
    Field { min: 0, max: 23, names: &[] },
    Field { min: 1, max: 31, names: &[] },
    Field {
        min: 1,
        max: 12,
        names: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    },
    Field { min: 0, max: 6, names: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] },
];

/// Five fields, or a descriptor such as `@daily`, perhaps after `TZ=zone`.
pub(super) fn check(mut schedule: &str) -> Result<(), String> {
    if let Some(rest) = schedule.strip_prefix("TZ=").or_else(|| schedule.strip_prefix("CRON_TZ=")) {
        let (zone, rest) = rest.split_once(' ').unwrap_or((rest, ""));
        if !matches!(zone, "" | "Local") {
            known_zone(zone).map_err(|error| format!("provided bad location {zone}: {error}"))?;
        }
        schedule = rest.trim();
    }
    if schedule.starts_with('@') {
        return descriptor(schedule);
    }
    let count = schedule.split_whitespace().count();
    if count != FIELDS.len() {
        let found = schedule.split_whitespace().collect::<Vec<_>>().join(" ");
        return Err(format!("expected exactly 5 fields, found {count}: [{found}]"));
    }
    schedule.split_whitespace().zip(&FIELDS).try_for_each(|(list, field)| {
        list.split(',').filter(|range| !range.is_empty()).try_for_each(|range| field.check(range))
    })
}

fn descriptor(text: &str) -> Result<(), String> {
    match (text, text.strip_prefix("@every ")) {
        ("@yearly" | "@annually" | "@monthly" | "@weekly" | "@daily" | "@midnight" | "@hourly", _) => Ok(()),
        (_, Some(period)) => {
            duration::parse(period).map(drop).map_err(|error| format!("failed to parse duration {text}: {error}"))
        }
        (_, None) => Err(format!("unrecognized descriptor: {text}")),
    }
}

impl Field {
    /// `*`, `?`, `a` or `a-b`, perhaps followed by `/step`.
    fn check(&self, text: &str) -> Result<(), String> {
        let fault = |fault: String| Err(format!("{fault}: {text}"));
        let (range, step) = text.split_once('/').map_or((text, None), |(range, step)| (range, Some(step)));
        let mut bounds = range.split('-');
        let (start, end) = match (bounds.next().unwrap_or_default(), bounds.next(), bounds.next()) {
            ("*" | "?", ..) => (self.min, self.max),
            (start, None, _) if step.is_some() => (self.value(start)?, self.max),
            (start, end, None) => (self.value(start)?, self.value(end.unwrap_or(start))?),
            (start, ..) => return self.value(start).and(fault("too many hyphens".into())),
        };
        let step = match step {
            Some(step) if step.contains('/') => return fault("too many slashes".into()),
            Some(step) => number(step)?,
            None => 1,
        };
        if start < self.min {
            fault(format!("beginning of range ({start}) below minimum ({})", self.min))
        } else if end > self.max {
            fault(format!("end of range ({end}) above maximum ({})", self.max))
        } else if start > end {
            fault(format!("beginning of range ({start}) beyond end of range ({end})"))
        } else if step == 0 {
            fault("step of range should be a positive number".into())
        } else {
            Ok(())
        }
    }

    fn value(&self, text: &str) -> Result<i64, String> {
        let named = self.names.iter().zip(self.min..).find(|(name, _)| name.eq_ignore_ascii_case(text));
        named.map_or_else(|| number(text), |(_, value)| Ok(value))
    }
}

fn number(text: &str) -> Result<i64, String> {
    match text.parse() {
        Ok(number @ 0..) => Ok(number),
        Ok(number) => Err(format!("negative number ({number}) not allowed: {text}")),
        Err(_) => {
            Err(format!("failed to parse int from {text}: strconv.Atoi: parsing {}: invalid syntax", quote(text)))
        }
    }
}

/// A name from the IANA database, in its own case.
pub(super) fn check_time_zone(name: &str) -> Result<(), String> {
    if name.is_empty() {
        Err("timeZone must be nil or non-empty string".into())
    } else if name.eq_ignore_ascii_case("Local") {
        Err("timeZone must be an explicit time zone as defined in https://www.iana.org/time-zones".into())
    } else {
        known_zone(name)
    }
}

fn known_zone(name: &str) -> Result<(), String> {
    match TimeZone::get(name) {
        Ok(zone) if zone.iana_name() == Some(name) => Ok(()),
        _ => Err(format!("unknown time zone {name}")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn schedules_are_judged_as_upstream_judges_them() {
        for (schedule, fault) in [
            ("*/20 6-22 ? JAN,feb 1/2", ""),
            ("@every 1h30m", ""),
            ("TZ=UTC @daily", ""),
            ("* * *", "expected exactly 5 fields, found 3: [* * *]"),
            ("@often", "unrecognized descriptor: @often"),
            ("@every x", "failed to parse duration @every x: time: invalid duration \"x\""),
            ("1-2-3 * * * *", "too many hyphens: 1-2-3"),
            ("1/2/3 * * * *", "too many slashes: 1/2/3"),
            ("* * * * 7", "end of range (7) above maximum (6): 7"),
            ("* * 0 * *", "beginning of range (0) below minimum (1): 0"),
            ("5-1 * * * *", "beginning of range (5) beyond end of range (1): 5-1"),
            ("*/0 * * * *", "step of range should be a positive number: */0"),
            ("*/-1 * * * *", "negative number (-1) not allowed: -1"),
            ("TZ=No/Where * * * * *", "provided bad location No/Where: unknown time zone No/Where"),
        ] {
            assert_eq!(check(schedule).err().unwrap_or_default(), fault, "{schedule}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_range_of_minutes_is_valid_if_it_ascends_within_the_hour(start in 0..80, end in 0..80, step in 0..3) {
            let is_valid = check(&format!("{start}-{end}/{step} * * * *")).is_ok();
            prop_assert_eq!(is_valid, start <= end && end < 60 && step > 0);
        }
    }
}

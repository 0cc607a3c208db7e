//! Kinds of text that expressions and OpenAPI schemas both refer to, read as upstream reads them.

mod pattern;
mod re2;
mod url;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
pub use pattern::Pattern;
pub(crate) use pattern::PatternCache;
pub use re2::PatternError;
pub use url::{Url, UrlError};

use crate::value::{self, Time};

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

/// Whether `text` has the OpenAPI format `uuid`, `byte`, `date`, `date-time`, `duration` or `uri`. `None` for any other
/// format.
pub fn is_valid(format: &str, text: &str) -> Option<bool> {
    Some(match format {
        "uuid" => is_uuid(text),
        "byte" => !text.is_empty() && BASE64.decode(text).is_ok(),
        "date" => Time::parse_date(text).is_some(),
        "date-time" => Time::parse(&text.to_ascii_uppercase()).is_some(),
        "duration" => parse_duration(text).is_some(),
        "uri" => Url::parse_absolute(text).is_ok(),
        _ => return None,
    })
}

/// Each of the dashes may be left out.
fn is_uuid(text: &str) -> bool {
    let rest = [8, 4, 4, 4, 12].into_iter().enumerate().try_fold(text, |rest, (index, length)| {
        let rest = rest.strip_prefix('-').filter(|_| index > 0).unwrap_or(rest);
        let (digits, rest) = rest.split_at_checked(length)?;
        digits.bytes().all(|digit| digit.is_ascii_hexdigit()).then_some(rest)
    });
    rest == Some("")
}

/// The nanoseconds of an OpenAPI duration: Go's notation, or else amounts such as `3 days` among any other text.
pub(crate) fn parse_duration(text: &str) -> Option<i64> {
    if let Some(nanos) = value::parse_duration(text) {
        return Some(nanos);
    }
    let (mut rest, mut total) = (text, None);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let after_amount = rest[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        let amount = &rest[start..rest.len() - after_amount.len()];
        let word = after_amount.trim_ascii_start();
        rest = word.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == 'µ');
        if let Some(unit) = unit(&word[..word.len() - rest.len()].to_ascii_lowercase()) {
            total = Some(amount.parse::<i64>().ok()?.wrapping_mul(unit).wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

fn unit(word: &str) -> Option<i64> {
    const SECOND: i64 = 1_000_000_000;
    let units: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3_600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    units.into_iter().find(|(short, stem, _)| short.contains(&word) || word.starts_with(stem)).map(|(.., nanos)| nanos)
}

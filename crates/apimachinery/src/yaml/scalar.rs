//! The types of unquoted scalars in YAML 1.1, as upstream tells them apart.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Number, Value};

use super::Cause;
use crate::go_format;

#[derive(Clone)]
pub(super) enum Scalar {
    Null,
    Bool(bool),
    Integer(Number),
    Float(f64),
    Text(String),
    /// `<<`.
    Merge,
}

impl Scalar {
    pub(super) fn plain(text: Cow<'_, str>) -> Self {
        typed(&text).unwrap_or_else(|| Self::Text(text.into_owned()))
    }

    /// Whether it is one of the booleans that YAML 1.2 dropped, which are all shorter than `true`.
    pub(super) fn is_loose_boolean(text: &str) -> bool {
        text.len() < "true".len() && matches!(typed(text), Some(Self::Bool(_)))
    }

    /// A scalar with a tag, which is named if it is one of YAML's own. Other tags leave text as it is.
    pub(super) fn tagged(text: Cow<'_, str>, tag: Option<&str>) -> Result<Self, Cause> {
        let scalar = match (tag, typed(&text)) {
            (Some("null"), found @ Some(Self::Null))
            | (Some("bool"), found @ Some(Self::Bool(_)))
            | (Some("int"), found @ Some(Self::Integer(_)))
            | (Some("float"), found @ Some(Self::Integer(_) | Self::Float(_)))
            | (Some("merge"), found @ Some(Self::Merge)) => found,
            (Some("null" | "bool" | "int" | "float"), _) => None,
            (Some("binary"), _) => {
                let bytes = BASE64_STANDARD.decode(text.replace('\n', "")).ok();
                bytes.map(|bytes| Self::Text(String::from_utf8_lossy(&bytes).into_owned()))
            }
            _ => return Ok(Self::Text(text.into_owned())),
        };
        scalar.ok_or_else(|| Cause::WrongTag { text: text.into_owned(), tag: tag.unwrap_or_default().to_owned() })
    }

    pub(super) fn into_value(self) -> Result<Value, Cause> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(value) => value.into(),
            Self::Integer(number) => number.into(),
            Self::Float(float) => as_integer(float)
                .or(Number::from_f64(float))
                .ok_or_else(|| Cause::NotFinite(go_format::float(float)))?
                .into(),
            Self::Text(text) => text.into(),
            Self::Merge => "<<".into(),
        })
    }

    pub(super) fn into_key(self) -> Option<String> {
        Some(match self {
            Self::Null | Self::Merge => return None,
            Self::Bool(value) => value.to_string(),
            Self::Integer(number) => number.to_string(),
            Self::Float(float) if float.is_nan() => ".nan".to_owned(),
            Self::Float(float) if float.is_infinite() => if float > 0.0 { ".inf" } else { "-.inf" }.to_owned(),
            // Upstream prints a key with the digits of a 32-bit float.
            Self::Float(float) => go_format::float((float as f32).to_string().parse().ok()?),
            Self::Text(text) => text,
        })
    }
}

/// Upstream passes YAML through JSON text, where a whole float loses its point and comes back as an integer.
pub(super) fn as_integer(float: f64) -> Option<Number> {
    integer(&float.to_string())
}

/// What `text` means without quotes, unless that is a string.
fn typed(text: &str) -> Option<Scalar> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Scalar::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Scalar::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Scalar::Bool(false),
        ".nan" | ".NaN" | ".NAN" => Scalar::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Scalar::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Scalar::Float(f64::NEG_INFINITY),
        "<<" => Scalar::Merge,
        _ if text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => {
            let digits = text.replace('_', "");
            let float = || digits.parse().ok().filter(|float: &f64| float.is_finite()).map(Scalar::Float);
            integer(&digits).map(Scalar::Integer).or_else(float)?
        }
        _ => return None,
    })
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (if unsigned.starts_with('0') { 8 } else { 10 }, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') { 0_i64.checked_sub_unsigned(magnitude).map(Number::from) } else { Some(magnitude.into()) }
}

/// Whether some YAML 1.1 reader would take `text`, without quotes, for something other than a string.
pub(super) fn looks_typed(text: &str) -> bool {
    !matches!(typed(text), None | Some(Scalar::Merge)) || is_sexagesimal(text) || timestamp(text).is_some()
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether `text` is one or two digits that stay below `limit`.
fn is_below(text: &str, limit: u8) -> bool {
    text.len() <= 2 && is_digits(text) && text.parse().is_ok_and(|number: u8| number < limit)
}

/// A number in base 60, such as `12:30:45.5`.
fn is_sexagesimal(text: &str) -> bool {
    let grouped = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|c: char| c.is_ascii_digit())
            && grouped(first)
            && grouped(fraction)
            && rest.split(':').all(|part| is_below(part, 60))
    })
}

/// The date of `2001-2-3`, `2001-2-3 4:5:6.7` or `2001-2-3T4:5:6.7+08:00`.
fn timestamp(text: &str) -> Option<jiff::civil::Date> {
    let (year, rest) = text.split_once('-').filter(|(year, _)| year.len() == 4 && is_digits(year))?;
    let (month, rest) = rest.split_once('-')?;
    let (day, time) = rest.split_at(rest.find(['T', 't', ' ']).unwrap_or(rest.len()));
    let time_is_valid = match time.strip_prefix(['T', 't']) {
        Some(zoned) => without_zone(zoned).is_some_and(is_clock),
        None => time.is_empty() || is_clock(time.trim_start_matches(' ')),
    };
    if !(time_is_valid && is_below(month, 13) && is_below(day, 32)) {
        return None;
    }
    jiff::civil::Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()
}

fn without_zone(time: &str) -> Option<&str> {
    time.strip_suffix('Z').or_else(|| {
        let (clock, offset) = time.rsplit_once(['+', '-'])?;
        let (hours, minutes) = offset.split_once(':')?;
        (offset.len() == 5 && is_below(hours, 25) && is_below(minutes, 61)).then_some(clock)
    })
}

fn is_clock(text: &str) -> bool {
    let (whole, fraction) = text.split_once(['.', ',']).unwrap_or((text, "0"));
    let mut parts = whole.split(':');
    is_digits(fraction)
        && [24, 60, 60].into_iter().all(|limit| parts.next().is_some_and(|part| is_below(part, limit)))
        && parts.next().is_none()
}

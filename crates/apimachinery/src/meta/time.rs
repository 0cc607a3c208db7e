//! Points in time, to the second or the microsecond.

use std::any::Any;
use std::fmt;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;

use crate::codec::protobuf::wire;
use crate::codec::{DecodeError, json};
use crate::go_format::quote;
use crate::reflect::support::opaque;
use crate::reflect::{Node, Opaque};

/// Go's zero time, the start of the year 1, which JSON shows as `null`.
const ZERO: Timestamp = Timestamp::constant(-62_135_596_800, 0);

/// How exact a type of time is.
struct Precision {
    /// Digits after the seconds.
    digits: usize,
    /// Go's name for the form, which its messages quote.
    layout: &'static str,
}

const SECONDS: Precision = Precision { digits: 0, layout: "2006-01-02T15:04:05Z07:00" };
const MICROSECONDS: Precision = Precision { digits: 6, layout: "2006-01-02T15:04:05.000000Z07:00" };

impl Precision {
    /// Rounds towards the past.
    fn cut(&self, time: Timestamp) -> Timestamp {
        if time.subsec_nanosecond() == 0 {
            return time;
        }
        let unit = 10_i128.pow(9 - self.digits as u32);
        Timestamp::from_nanosecond(time.as_nanosecond().div_euclid(unit) * unit).unwrap_or(time)
    }

    fn parse(&self, text: &str) -> Result<Timestamp, String> {
        self.check_shape(text).map_err(|(rest, part)| {
            let [text, layout, rest, part] = [text, self.layout, rest, part].map(quote);
            format!("parsing time {text} as {layout}: cannot parse {rest} as {part}")
        })?;
        // jiff takes a leap second for the one before it.
        let parsed = text.parse().ok().filter(|_| text.get(17..19) != Some("60"));
        parsed.map(|time| self.cut(time)).ok_or_else(|| format!("parsing time {}: out of range", quote(text)))
    }

    /// jiff accepts many more forms than RFC 3339 has. The error is what is left of the text, and the part of the
    /// layout that it does not fit.
    fn check_shape<'a>(&self, text: &'a str) -> Result<(), (&'a str, &'static str)> {
        let mut rest = text;
        for part in ["2006", "-", "01", "-", "02", "T", "15", ":", "04", ":", "05"] {
            rest = strip_shape(rest, part).ok_or((rest, part))?;
        }
        if self.digits > 0 {
            rest = strip_shape(rest, ".000000").ok_or((rest, ".000000"))?;
        } else if let Some(fraction) = strip_shape(rest, ".0").or_else(|| strip_shape(rest, ",0")) {
            rest = fraction.trim_start_matches(|character: char| character.is_ascii_digit());
        }
        let is_zone = ["Z", "+00:00", "-00:00"].iter().any(|zone| strip_shape(rest, zone) == Some(""));
        if is_zone { Ok(()) } else { Err((rest, "Z07:00")) }
    }

    fn write_json(&self, time: Timestamp, out: &mut Vec<u8>) {
        out.push(b'"');
        // Writing to a Vec cannot fail.
        let _ = DateTimePrinter::new().precision(Some(self.digits as u8)).print_timestamp(&time, &mut *out);
        out.push(b'"');
    }

    fn read_protobuf(&self, message: &[u8]) -> Result<Timestamp, DecodeError> {
        if message.is_empty() {
            return Ok(ZERO);
        }
        let time = Timestamp::new(wire::find_int(message, 1)?, wire::find_int(message, 2)? as i32);
        time.map(|time| self.cut(time)).map_err(|error| DecodeError::Mismatch(error.to_string()))
    }
}

/// What follows the start of `text`, if that is `shape` with any digits in the place of its own.
fn strip_shape<'a>(text: &'a str, shape: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(shape.len())?;
    let fits = |(found, wanted): (u8, u8)| found == wanted || (found.is_ascii_digit() && wanted.is_ascii_digit());
    start.bytes().zip(shape.bytes()).all(fits).then_some(rest)
}

fn write_protobuf(time: Timestamp, out: &mut Vec<u8>) {
    if time != ZERO {
        let nanoseconds = time.as_nanosecond();
        wire::write_int(1, nanoseconds.div_euclid(1_000_000_000) as i64, out);
        wire::write_int(2, nanoseconds.rem_euclid(1_000_000_000) as i64, out);
    }
}

macro_rules! time {
    ($(#[$doc:meta])* $name:ident, $upstream:literal, $precision:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Timestamp);

        opaque!($name, $upstream);

        impl $name {
            /// Whether it is unset.
            pub fn is_zero(self) -> bool {
                self.0 == ZERO
            }

            /// The point in time, for arithmetic.
            pub fn timestamp(self) -> Timestamp {
                self.0
            }

            /// Appends it as a JSON string.
            pub(crate) fn write_json(self, out: &mut Vec<u8>) {
                $precision.write_json(self.0, out);
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self(ZERO)
            }
        }

        impl From<Timestamp> for $name {
            fn from(time: Timestamp) -> Self {
                Self($precision.cut(time))
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                $precision.parse(text).map(Self)
            }
        }

        /// Prints RFC 3339, in UTC.
        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{:.*}", $precision.digits, self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, formatter)
            }
        }

        impl Opaque for $name {
            fn node(&self) -> Node<'_> {
                if self.is_zero() { Node::Null } else { Node::String(self.to_string().into()) }
            }

            fn is_copy_of(&self, other: &dyn Any) -> bool {
                other.downcast_ref() == Some(self)
            }

            fn read_json(&mut self, text: &str) -> Result<(), String> {
                let text: Option<String> = json::from_slice(text.as_bytes()).map_err(|error| error.to_string())?;
                *self = text.map_or(Ok(Self(ZERO)), |text| text.parse())?;
                Ok(())
            }

            fn write_protobuf(&self, out: &mut Vec<u8>) {
                write_protobuf(self.0, out);
            }

            fn read_protobuf(&mut self, message: &[u8]) -> Result<(), String> {
                self.0 = $precision.read_protobuf(message).map_err(|error| error.to_string())?;
                Ok(())
            }
        }
    };
}

time!(
    /// A point in time, to the second. The default is Go's zero time, which means unset.
    Time,
    "Time",
    SECONDS
);
time!(
    /// A point in time, to the microsecond. The default is Go's zero time, which means unset.
    MicroTime,
    "MicroTime",
    MICROSECONDS
);

//! Reads a quantity from text.

use std::str::FromStr;

use num_bigint::BigInt;

use super::{BINARY_SUFFIXES, DECIMAL_SUFFIXES, Format, NANO, Quantity, divide_away_from_zero, power_of_ten};

/// The most digits, and the largest exponent, that a quantity may be written with. It bounds the cost of arithmetic.
const MAX_DIGITS: u32 = 1024;
/// Amounts stay below this power of ten, so that their canonical form is within [`MAX_DIGITS`] too.
const MAX_MAGNITUDE: i32 = 1000;

/// Why text is not a [`Quantity`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum QuantityError {
    /// It is not a number followed by a suffix.
    #[error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")]
    Format,
    /// It has no digits.
    #[error("unable to parse numeric part of quantity")]
    Numeric,
    /// The suffix is unknown.
    #[error("unable to parse quantity's suffix")]
    Suffix,
    /// It is 10^1000 or more, or has more than 1024 digits, or an exponent beyond ±1024.
    #[error(
        "quantities must be below 1e{MAX_MAGNITUDE}, with at most {MAX_DIGITS} digits and no exponent below -{MAX_DIGITS}"
    )]
    OutOfRange,
}

/// The parts of a quantity's text.
struct Written<'a> {
    negative: bool,
    has_digits: bool,
    /// Without leading zeros, but never empty.
    whole: &'a str,
    fraction: &'a str,
    format: Format,
    /// The power of 1024 of a binary suffix, else the power of ten.
    power: i32,
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

fn read_suffix(suffix: &str) -> Result<(Format, i32), QuantityError> {
    let after_letters = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
    if !without_sign(after_letters).bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(QuantityError::Format);
    }
    let position = |suffixes: &[&str]| (0..).zip(suffixes).find_map(|(at, known)| (*known == suffix).then_some(at));
    if let Some(steps) = position(&DECIMAL_SUFFIXES) {
        return Ok((Format::DecimalSI, NANO + 3 * steps));
    }
    if let Some(steps) = position(&BINARY_SUFFIXES) {
        return Ok((Format::BinarySI, steps));
    }
    let exponent: i64 =
        suffix.strip_prefix(['e', 'E']).and_then(|rest| rest.parse().ok()).ok_or(QuantityError::Suffix)?;
    match i32::try_from(exponent) {
        Ok(exponent) if exponent.unsigned_abs() <= MAX_DIGITS => Ok((Format::DecimalExponent, exponent)),
        _ => Err(QuantityError::OutOfRange),
    }
}

impl<'a> Written<'a> {
    fn read(text: &'a str) -> Result<Self, QuantityError> {
        if text.is_empty() {
            return Err(QuantityError::Format);
        }
        let (padded, rest) = split_digits(without_sign(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (format, power) = read_suffix(suffix)?;
        let whole = Some(padded.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
        if whole.len() + fraction.len() > MAX_DIGITS as usize || whole.len() as i32 + power > MAX_MAGNITUDE {
            return Err(QuantityError::OutOfRange);
        }
        let has_digits = !(padded.is_empty() && fraction.is_empty());
        Ok(Self { negative: text.starts_with('-'), has_digits, whole, fraction, format, power })
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0')
    }

    /// The power of ten of the last digit.
    fn scale(&self) -> i32 {
        let suffix = if self.format == Format::BinarySI { 0 } else { self.power };
        suffix - self.fraction.len() as i32
    }

    /// Whether upstream reads this into 64 bits. Only then may it keep the text, or take missing digits for zero.
    fn is_short(&self) -> bool {
        match self.format {
            Format::BinarySI => self.fraction.is_empty() && self.whole.len() as i32 + 3 * self.power <= 14,
            _ => self.whole.len() + self.fraction.len() <= 18 && self.scale() >= NANO,
        }
    }

    fn looks_canonical(&self) -> bool {
        match self.format {
            Format::BinarySI => self.whole.parse::<u64>().is_ok_and(|number| number % 8 != 0),
            _ => self.scale() % 3 == 0 && self.whole != "0" && !self.digits().rev().take(3).eq([0; 3]),
        }
    }

    /// The size in billionths, rounded up.
    fn magnitude(&self) -> BigInt {
        self.small_magnitude().map_or_else(|| self.large_magnitude(), BigInt::from)
    }

    fn small_magnitude(&self) -> Option<u128> {
        let number =
            self.digits().try_fold(0_u128, |number, digit| number.checked_mul(10)?.checked_add(digit.into()))?;
        let binary = if self.format == Format::BinarySI { 1 << (10 * self.power) } else { 1 };
        number.checked_mul(binary)?.checked_mul(10_u128.checked_pow((self.scale() - NANO).try_into().ok()?)?)
    }

    fn large_magnitude(&self) -> BigInt {
        let mut number = self.digits().fold(BigInt::ZERO, |number, digit| number * 10_u8 + digit);
        if self.format == Format::BinarySI {
            number <<= 10 * self.power;
        }
        let shift = power_of_ten(self.scale().abs_diff(NANO));
        if self.scale() >= NANO { number * shift } else { divide_away_from_zero(&number, &shift) }
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    /// Surrounding space is an error here; upstream's JSON decoder trims it first.
    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let written = Written::read(text)?;
        let short = written.is_short();
        if !short && !written.has_digits {
            return Err(QuantityError::Numeric);
        }
        let (mut nanos, mut format) = (written.magnitude(), written.format);
        if format == Format::BinarySI && !short {
            nanos = nanos.min(Quantity::from(i64::MAX).nanos);
            if nanos > BigInt::ZERO && nanos < Quantity::from(1).nanos {
                format = Format::DecimalSI;
            }
        }
        Ok(Self {
            nanos: if written.negative { -nanos } else { nanos },
            format,
            text: (short && written.looks_canonical()).then(|| text.into()),
            fractional: !short || written.scale() < 0,
        })
    }
}

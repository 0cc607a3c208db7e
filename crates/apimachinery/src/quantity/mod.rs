//! Amounts of a resource, such as `100m`, `1.5Gi` or `12e6`.

mod parse;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use num_bigint::{BigInt, Sign};

pub use parse::QuantityError;

/// The power of ten of the smallest amount.
const NANO: i32 = -9;
/// The suffixes of 10^-9, 10^-6 and so on.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
/// The suffixes of 1024^0, 1024^1 and so on.
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// The family of suffixes in which a [`Quantity`] is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// `12e6`.
    DecimalExponent,
    /// `12Mi`.
    BinarySI,
    /// `12M`.
    #[default]
    DecimalSI,
}

/// An exact amount with nine decimal places, which remembers its family of suffixes.
///
/// Quantities compare by value, so `1Ki` equals `1024`. They print in canonical form (`1000m` as `1`, `1.5Gi` as
/// `1536Mi`), except that text which already looks canonical is kept (`+1`, `1E3`).
#[derive(Clone, Default)]
pub struct Quantity {
    nanos: BigInt,
    format: Format,
    text: Option<Box<str>>,
    /// Whether upstream would hold this as a decimal fraction, whatever its value. See [`Quantity::as_i64`].
    fractional: bool,
}

impl Quantity {
    /// `value` whole units.
    pub fn new(value: i64, format: Format) -> Self {
        Self { nanos: (i128::from(value) * 1_000_000_000).into(), format, text: None, fractional: false }
    }

    /// `value` thousandths.
    pub fn from_milli(value: i64, format: Format) -> Self {
        Self { nanos: (i128::from(value) * 1_000_000).into(), format, text: None, fractional: true }
    }

    /// The family of suffixes in which this is printed.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The same amount, printed in another family of suffixes.
    #[must_use]
    pub fn with_format(self, format: Format) -> Self {
        Self { format, text: None, ..self }
    }

    /// -1, 0 or 1.
    pub fn sign(&self) -> i32 {
        match self.nanos.sign() {
            Sign::Minus => -1,
            Sign::NoSign => 0,
            Sign::Plus => 1,
        }
    }

    /// Whether the amount is zero.
    pub fn is_zero(&self) -> bool {
        self.sign() == 0
    }

    /// Whether the amount is a whole number.
    pub fn is_whole(&self) -> bool {
        let large = || (&self.nanos % 1_000_000_000_u32).sign() == Sign::NoSign;
        self.small_in_units_of(0).map_or_else(large, |(_, is_exact)| is_exact)
    }

    /// The amount in whole units, rounded away from zero and limited to the range of `i64`.
    pub fn value(&self) -> i64 {
        self.saturated(0)
    }

    /// The amount in thousandths, rounded away from zero and limited to the range of `i64`.
    pub fn milli_value(&self) -> i64 {
        self.saturated(-3)
    }

    /// The amount, if it was written as an integer and fits. As upstream, `1000m` and `1.5Gi` give none.
    pub fn as_i64(&self) -> Option<i64> {
        if self.fractional { None } else { i64::try_from(self.in_units_of(0)).ok() }
    }

    /// The nearest float, or an infinity.
    pub fn as_f64(&self) -> f64 {
        format!("{}e{NANO}", self.nanos).parse().unwrap_or(f64::NAN)
    }

    /// Rounds away from zero to a multiple of 10^`exponent`, and tells whether the amount stayed the same.
    /// Resource lists are defaulted with `round_up(-3)`.
    pub fn round_up(&mut self, exponent: i8) -> bool {
        let exponent = i32::from(exponent).max(NANO);
        if self.small_in_units_of(exponent).is_some_and(|(_, is_exact)| is_exact) {
            return true;
        }
        let rounded = self.in_units_of(exponent) * power_of_ten(exponent.abs_diff(NANO));
        let exact = rounded == self.nanos;
        if !exact {
            self.nanos = rounded;
            self.text = None;
        }
        exact
    }

    fn in_units_of(&self, exponent: i32) -> BigInt {
        divide_away_from_zero(&self.nanos, &power_of_ten(exponent.abs_diff(NANO)))
    }

    /// The same without allocating, and whether nothing was rounded. `None` for the few amounts that are too large.
    fn small_in_units_of(&self, exponent: i32) -> Option<(i64, bool)> {
        let (nanos, unit) = (i128::try_from(&self.nanos).ok()?, 10_i128.checked_pow(exponent.abs_diff(NANO))?);
        let rest = nanos % unit;
        Some(((nanos / unit + rest.signum()).try_into().ok()?, rest == 0))
    }

    fn saturated(&self, exponent: i32) -> i64 {
        if let Some((units, _)) = self.small_in_units_of(exponent) {
            return units;
        }
        i64::try_from(self.in_units_of(exponent)).unwrap_or(if self.sign() < 0 { i64::MIN } else { i64::MAX })
    }

    /// Prepares for adding or subtracting `other`: a zero has no preference of format, and takes the other's.
    fn combine_with(&mut self, other: &Self) {
        if self.is_zero() {
            self.format = other.format;
            self.fractional = other.fractional;
        } else if !other.is_zero() {
            self.fractional |= other.fractional;
        }
        self.text = None;
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        self.text.as_deref().map_or_else(|| self.to_string().into(), Cow::Borrowed)
    }

    /// True only if both have the same text.
    pub(crate) fn prints_like(&self, other: &Self) -> bool {
        self == other && self.format == other.format && self.text == other.text
    }

    fn write_binary(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps_for = |zeros: u64| (zeros / 10).min(BINARY_SUFFIXES.len() as u64 - 1) as usize;
        if let Some((whole, _)) = self.small_in_units_of(0) {
            let steps = steps_for(whole.trailing_zeros().into());
            return write!(f, "{}{}", whole >> (10 * steps), BINARY_SUFFIXES[steps]);
        }
        let whole = self.in_units_of(0);
        let steps = steps_for(whole.trailing_zeros().unwrap_or(0));
        write!(f, "{}{}", whole >> (10 * steps), BINARY_SUFFIXES[steps])
    }

    fn write_decimal(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.nanos.to_string();
        let digits = nanos.trim_end_matches("000");
        let steps = (nanos.len() - digits.len()) / 3;
        f.write_str(digits)?;
        match (self.format, steps) {
            (_, 3) => Ok(()),
            (Format::DecimalExponent, 0..3) => write!(f, "e-{}", 9 - 3 * steps),
            (Format::DecimalExponent, _) => write!(f, "e{}", 3 * steps - 9),
            // Past the last suffix upstream prints none, so that `1000E` is stored as `1`. Answers must agree.
            _ => f.write_str(DECIMAL_SUFFIXES.get(steps).unwrap_or(&"")),
        }
    }
}

fn power_of_ten(exponent: u32) -> BigInt {
    10_u64.checked_pow(exponent).map_or_else(|| BigInt::from(10).pow(exponent), BigInt::from)
}

fn divide_away_from_zero(amount: &BigInt, unit: &BigInt) -> BigInt {
    let rounded_up = (amount.magnitude() + unit.magnitude() - 1_u8) / unit.magnitude();
    BigInt::from_biguint(amount.sign(), rounded_up)
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.text {
            Some(text) => f.write_str(text),
            None if self.is_zero() => f.write_str("0"),
            None if self.format == Format::BinarySI && self.is_whole() && self.value().unsigned_abs() >= 1024 => {
                self.write_binary(f)
            }
            None => self.write_decimal(f),
        }
    }
}

impl fmt::Debug for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Quantity({self})")
    }
}

impl From<i64> for Quantity {
    fn from(value: i64) -> Self {
        Self::new(value, Format::DecimalSI)
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Hash for Quantity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nanos.hash(state);
    }
}

impl AddAssign<&Quantity> for Quantity {
    fn add_assign(&mut self, other: &Quantity) {
        self.combine_with(other);
        self.nanos += &other.nanos;
    }
}

impl SubAssign<&Quantity> for Quantity {
    fn sub_assign(&mut self, other: &Quantity) {
        self.combine_with(other);
        self.nanos -= &other.nanos;
    }
}

impl Add<&Quantity> for Quantity {
    type Output = Self;
    fn add(mut self, other: &Quantity) -> Self {
        self += other;
        self
    }
}

impl Sub<&Quantity> for Quantity {
    type Output = Self;
    fn sub(mut self, other: &Quantity) -> Self {
        self -= other;
        self
    }
}

impl Mul<i64> for Quantity {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Self { nanos: self.nanos * factor, text: None, ..self }
    }
}

impl Neg for Quantity {
    type Output = Self;
    fn neg(self) -> Self {
        Self { nanos: -self.nanos, text: None, ..self }
    }
}

impl<'a> Sum<&'a Quantity> for Quantity {
    fn sum<I: Iterator<Item = &'a Quantity>>(terms: I) -> Self {
        terms.fold(Self::default(), Add::add)
    }
}

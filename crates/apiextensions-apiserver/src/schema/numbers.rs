//! The keywords that bound a number.

use keelson_api::apiextensions::v1::JSONSchemaProps;
use keelson_apimachinery::go_format;

/// The largest whole number that a float holds exactly.
const MAX_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

#[derive(Default)]
pub(super) struct Bounds {
    /// Each with whether it is exclusive.
    minimum: Option<(f64, bool)>,
    maximum: Option<(f64, bool)>,
    multiple_of: Option<f64>,
}

/// How a number breaks its bounds.
pub(super) enum Breach {
    /// What the number should be, such as `less than 3`.
    ShouldBe(String),
    /// The `multipleOf` is zero or less.
    Factor(String),
}

impl Bounds {
    pub(super) fn of(schema: &JSONSchemaProps) -> Self {
        Self {
            minimum: schema.minimum.map(|limit| (limit, schema.exclusive_minimum)),
            maximum: schema.maximum.map(|limit| (limit, schema.exclusive_maximum)),
            multiple_of: schema.multiple_of,
        }
    }

    /// As upstream, an integer is held to the whole part of each keyword.
    pub(super) fn check_integer(&self, number: i64) -> Vec<Breach> {
        self.check(number, |limit| limit as i64, |factor| number % factor == 0, |limit| limit.to_string())
    }

    pub(super) fn check_float(&self, number: f64) -> Vec<Breach> {
        let divides = |factor: f64| is_whole(if factor < 1.0 { 1.0 / factor * number } else { number / factor });
        self.check(number, |limit| limit, divides, go_format::float)
    }

    fn check<N: Copy + Default + PartialOrd>(
        &self,
        number: N,
        convert: fn(f64) -> N,
        is_multiple_of: impl Fn(N) -> bool,
        print: fn(N) -> String,
    ) -> Vec<Breach> {
        let mut breaches = Vec::new();
        match self.multiple_of.map(convert) {
            Some(factor) if factor <= N::default() => breaches.push(Breach::Factor(print(factor))),
            Some(factor) if !is_multiple_of(factor) => {
                breaches.push(Breach::ShouldBe(format!("a multiple of {}", print(factor))));
            }
            _ => {}
        }
        for (bound, relation, is_beyond) in
            [(self.minimum, "greater than", N::lt as fn(&N, &N) -> bool), (self.maximum, "less than", N::gt)]
        {
            let Some((limit, exclusive)) = bound.map(|(limit, exclusive)| (convert(limit), exclusive)) else {
                continue;
            };
            if is_beyond(&number, &limit) || (exclusive && number == limit) {
                let or_equal = if exclusive { "" } else { " or equal to" };
                breaches.push(Breach::ShouldBe(format!("{relation}{or_equal} {}", print(limit))));
            }
        }
        breaches
    }
}

/// Whether a float stands for an integer, allowing for the error of a division.
pub(super) fn is_whole(number: f64) -> bool {
    let nearest = number.round();
    number.abs() <= MAX_SAFE_INTEGER && (number - nearest).abs() <= 1e-9 * nearest.abs()
}

//! A quantity's text can be read again, and arithmetic agrees with comparison. The input is two, with a space between.
#![no_main]

use std::hint::black_box;

use keelson_apimachinery::quantity::Quantity;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (left, right) = input.split_once(' ').unwrap_or((input, "1"));
    let (Ok(left), Ok(right)) = (left.parse::<Quantity>(), right.parse::<Quantity>()) else { return };
    left.to_string().parse::<Quantity>().expect("a quantity can be read again");
    black_box((left.value(), left.milli_value(), left.as_i64(), left.as_f64(), left.clone().round_up(-3)));

    let difference = left.clone() - &right;
    assert_eq!(difference.sign(), left.cmp(&right) as i32);
    black_box((difference * right.value()).to_string());
});

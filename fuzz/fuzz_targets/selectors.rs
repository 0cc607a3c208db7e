//! A selector's text can be read again, and selects the same.
#![no_main]

use keelson_apimachinery::selector::{FieldSelector, Selector};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let value =
        |key: &str| [("a", "b"), ("n", "7"), ("e", "")].into_iter().find(|pair| pair.0 == key).map(|pair| pair.1);
    if let Ok(selector) = input.parse::<Selector>() {
        let again: Selector = selector.to_string().parse().expect("a label selector can be read again");
        assert_eq!(again.matches(value), selector.matches(value));
    }
    if let Ok(selector) = input.parse::<FieldSelector>() {
        let again: FieldSelector = selector.to_string().parse().expect("a field selector can be read again");
        assert_eq!(again.matches(value), selector.matches(value));
    }
});

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

fn quantity(text: &str) -> Quantity {
    text.parse().unwrap()
}

#[test]
fn prints_the_canonical_form_or_keeps_the_text() {
    for (text, printed) in [
        ("1000m", "1"),
        ("1.5Gi", "1536Mi"),
        ("0.5", "500m"),
        ("1024Ki", "1Mi"),
        ("0.5Ki", "512"),
        ("0.0001Ki", "102400u"),
        ("-2048Mi", "-2Gi"),
        ("1000", "1k"),
        ("1e4", "10e3"),
        ("1000e996", "1e999"),
        ("1e-2", "10e-3"),
        ("1e-20", "1e-9"),
        ("-0.1n", "-1n"),
        ("100Ei", "9223372036854775807"),
        ("123456789012345678901234567890123456789012", "123456789012345678901234567890123456789012"),
        ("Ki", "0"),
        ("0Gi", "0"),
        ("+1", "+1"),
        ("1E3", "1E3"),
        ("001", "001"),
        ("1.234k", "1.234k"),
    ] {
        assert_eq!(quantity(text).to_string(), printed, "{text}");
    }
}

#[test]
fn refuses_bad_text() {
    for (text, error) in [
        ("", QuantityError::Format),
        (" 1", QuantityError::Format),
        ("1.1.1", QuantityError::Format),
        ("1GB", QuantityError::Format),
        ("1K", QuantityError::Suffix),
        ("1e", QuantityError::Suffix),
        ("Ei", QuantityError::Numeric),
        ("1e2147483647", QuantityError::OutOfRange),
        ("1000e1023", QuantityError::OutOfRange),
        ("1e1000", QuantityError::OutOfRange),
        ("1e-999999999", QuantityError::OutOfRange),
        (&"9".repeat(2000), QuantityError::OutOfRange),
    ] {
        assert_eq!(text.parse::<Quantity>(), Err(error), "{text}");
    }
}

#[test]
fn converts_to_numbers() {
    for (text, value, milli, integer, float) in [
        ("2Ki", 2048, 2_048_000, Some(2048), 2048.0),
        ("1000m", 1, 1000, None, 1.0),
        ("-1500u", -1, -2, None, -0.0015),
        ("1e30", i64::MAX, i64::MAX, None, 1e30),
    ] {
        let q = quantity(text);
        assert_eq!((q.value(), q.milli_value(), q.as_i64(), q.as_f64()), (value, milli, integer, float), "{text}");
    }
}

#[test]
fn arithmetic_is_exact_and_keeps_the_first_format() {
    assert_eq!([quantity("1Gi"), quantity("512Mi")].iter().sum::<Quantity>().to_string(), "1536Mi");
    assert_eq!((quantity("1") - &quantity("1n")).to_string(), "999999999n");
    assert_eq!((-quantity("250m") * 4).to_string(), "-1");
    let mut small = quantity("100u");
    assert!(!small.round_up(-3));
    assert_eq!(small.to_string(), "1m");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn printing_keeps_the_value(text in "[+-]?[0-9]{1,6}(\\.[0-9]{0,12})?(n|u|m||k|M|G|Ki|Mi|Ti|Ei|[eE]-?[0-9]{1,2})") {
        prop_assert_eq!(quantity(&quantity(&text).to_string()), quantity(&text));
    }

    #[test]
    fn no_text_panics(text in "[-+.0-9eEiKMné ]{0,12}") {
        let _ = text.parse::<Quantity>().map(|parsed| parsed.to_string());
    }
}

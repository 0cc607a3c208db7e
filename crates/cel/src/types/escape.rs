//! How the names of a schema's properties are spelled in expressions.

use std::borrow::Cow;

use crate::syntax::RESERVED;

const ESCAPES: [(&str, &str); 4] = [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];

/// The identifier that reaches a property, if there is one.
pub(crate) fn escape(property: &str) -> Option<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-/".contains(c);
    if !property.starts_with(|c: char| !c.is_ascii_digit()) || !property.chars().all(is_allowed) {
        return None;
    }
    if RESERVED.contains(&property) {
        return Some(format!("__{property}__"));
    }
    Some(ESCAPES.iter().fold(property.to_owned(), |name, (plain, escaped)| name.replace(plain, escaped)))
}

/// The property that an identifier stands for.
pub(crate) fn unescape(identifier: &str) -> Cow<'_, str> {
    if !identifier.contains("__") {
        return identifier.into();
    }
    let inner = identifier.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = inner.filter(|word| RESERVED.contains(word)) {
        return word.into();
    }
    let mut property = String::new();
    let mut rest = identifier;
    while let Some(first) = rest.chars().next() {
        let same = &rest[..first.len_utf8()];
        let (plain, escaped) =
            ESCAPES.into_iter().find(|(_, escaped)| rest.starts_with(escaped)).unwrap_or((same, same));
        property.push_str(plain);
        rest = &rest[escaped.len()..];
    }
    property.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn unescaping_undoes_escaping(property in "(a|_|-|\\.|/|dot|if|namespace){1,6}") {
            let identifier = escape(&property).unwrap();
            prop_assert_eq!(unescape(&identifier), property.as_str());
        }
    }
}

//! The order of API versions.

use std::cmp::{Ordering, Reverse};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stability {
    Alpha,
    Beta,
    Stable,
}

fn number(digits: &str) -> Option<i64> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

fn rank(version: &str) -> Option<(Stability, i64, i64)> {
    let version = version.strip_prefix('v')?;
    let (stability, (major, minor)) = match (version.split_once("alpha"), version.split_once("beta")) {
        (Some(numbers), _) => (Stability::Alpha, numbers),
        (_, Some(numbers)) => (Stability::Beta, numbers),
        _ => (Stability::Stable, (version, "0")),
    };
    Some((stability, number(major)?, number(minor)?))
}

/// Compares versions so that the preferred one is greater: `v2` > `v1` > `v2beta1` > `v1beta2` > `v1alpha1` > `a` > `b`.
/// Discovery lists them in descending order.
pub fn compare(a: &str, b: &str) -> Ordering {
    (rank(a), Reverse(a)).cmp(&(rank(b), Reverse(b)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn stability_comes_before_the_numbers() {
        let preferred_first = ["v10", "v2", "v11beta2", "v3beta10", "v3beta2", "v12alpha1", "foo1", "foo10", "v1beta"];
        let mut sorted = preferred_first;
        sorted.sort_unstable();
        sorted.sort_by(|a, b| super::compare(b, a));
        assert_eq!(sorted, preferred_first);
    }
}

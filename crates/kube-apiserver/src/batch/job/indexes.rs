//! Sets of completion indexes, written as in `1,3-5,7`.

use keelson_apimachinery::go_format::quote;

/// The first and last index of each interval.
fn intervals(text: &str, completions: i32) -> impl Iterator<Item = Result<(i32, i32), String>> {
    text.split(',').filter(|_| !text.is_empty()).map(move |interval| {
        let Some((first, last)) = interval.split_once('-') else { return index(interval, completions).map(|it| (it, it)) };
        if last.contains('-') {
            return Err(format!(
                "the fragment {} violates the requirement that an index interval can have at most two parts separated by '-'",
                quote(interval)
            ));
        }
        let (first, last) = (index(first, completions)?, index(last, completions)?);
        ascending(first, last).map(|()| (first, last))
    })
}

fn index(text: &str, completions: i32) -> Result<i32, String> {
    let number: i64 =
        text.parse().map_err(|_| format!("cannot convert string to integer for index: {}", quote(text)))?;
    i32::try_from(number)
        .ok()
        .filter(|index| *index < completions)
        .ok_or_else(|| format!("too large index: {}", quote(text)))
}

fn ascending(previous: i32, current: i32) -> Result<(), String> {
    if previous < current {
        Ok(())
    } else {
        Err(format!("non-increasing order, previous: {previous}, current: {current}"))
    }
}

/// How many indexes there are, if they ascend and are all below `completions`.
pub(super) fn count(text: &str, completions: i32) -> Result<i32, String> {
    let (mut count, mut previous) = (0, -1);
    for interval in intervals(text, completions) {
        let (first, last) = interval?;
        ascending(previous, first)?;
        (count, previous) = (count + (last - first + 1), last);
    }
    Ok(count)
}

/// The first index that is in both sets, leaving aside malformed intervals.
pub(super) fn first_in_both(a: &str, b: &str, completions: i32) -> Option<i32> {
    let (mut a, mut b) =
        (intervals(a, completions).flatten().peekable(), intervals(b, completions).flatten().peekable());
    loop {
        let ((a_first, a_last), (b_first, b_last)) = (*a.peek()?, *b.peek()?);
        if a_first <= b_last && b_first <= a_last {
            return Some(a_first.max(b_first));
        }
        if a_first < b_first {
            a.next()
        } else {
            b.next()
        };
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::btree_set;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn written(indexes: &BTreeSet<i32>) -> String {
        let sorted: Vec<_> = indexes.iter().collect();
        let runs = sorted.chunk_by(|a, b| **a + 1 == **b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        runs.collect::<Vec<_>>().join(",")
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_behaves_as_the_set_that_it_stands_for(a in btree_set(0..30, 0..12), b in btree_set(0..30, 0..12)) {
            prop_assert_eq!(count(&written(&a), 30), Ok(a.len() as i32));
            prop_assert_eq!(first_in_both(&written(&a), &written(&b), 30), a.intersection(&b).next().copied());
        }
    }
}

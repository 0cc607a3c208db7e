//! Breaking a line at its spaces.

/// The pieces of `line`, each as long as fits in `width` characters. A longer word stays whole.
pub(super) fn wrap(line: &str, width: usize) -> Vec<&str> {
    let is_space = |character: char| character.is_whitespace() && character != '\u{a0}';
    let length = |text: &str| text.chars().count();
    // The present piece is `line[start..end]`.
    let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
    while let Some(gap) = line[end..].find(|character| !is_space(character)) {
        let word_start = end + gap;
        let word_end = line[word_start..].find(is_space).map_or(line.len(), |size| word_start + size);
        if length(&line[start..word_start]) + length(&line[word_start..word_end]).min(width - 1) > width {
            pieces.push(&line[start..end]);
            start = word_start;
        }
        end = word_end;
    }
    pieces.push(if length(&line[start..]) > width { &line[start..end] } else { &line[start..] });
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::wrap;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn pieces_fit_and_keep_the_words(letters in prop::collection::vec(prop::sample::select(&['a', 'é', 'b', ' ']), 0..80)) {
            let line: String = letters.into_iter().collect();
            let pieces = wrap(&line, 10);
            prop_assert!(pieces.iter().flat_map(|piece| piece.split_whitespace()).eq(line.split_whitespace()));
            prop_assert!(pieces.iter().all(|piece| piece.chars().count() <= 10 || piece.split_whitespace().count() == 1));
        }
    }
}

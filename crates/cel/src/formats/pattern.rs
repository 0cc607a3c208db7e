//! Regular expressions.

use std::sync::{Arc, OnceLock};

use regex::{Regex, RegexBuilder};

use super::re2::{self, PatternError, Translation};
use crate::cost::Meter;
use crate::error::{Fault, fault};

/// The steps that compiling takes for each unit of a pattern's weight.
const COMPILE_STEPS: usize = 200;
/// The steps of a search are its worst case, the length of the text times the weight, divided by this.
const SEARCH_DISCOUNT: usize = 16;

/// A regular expression in Go's syntax. It is compiled when it is first used.
#[derive(Debug, Clone)]
pub struct Pattern {
    translated: Box<str>,
    /// About the number of states of its automaton.
    weight: usize,
    compile_weight: usize,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    /// Checks the syntax of `source`.
    pub fn new(source: &str) -> Result<Self, PatternError> {
        let Translation { text, weight, compile_weight } = re2::translate(source)?;
        Ok(Self { translated: text.into(), weight, compile_weight, compiled: OnceLock::new() })
    }

    /// Whether some part of `text` matches.
    pub fn is_match(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }

    /// The limit on the weight keeps the automaton far below the size at which building it fails.
    fn regex(&self) -> Option<&Regex> {
        self.compiled.get_or_init(|| RegexBuilder::new(&self.translated).size_limit(128 << 20).build().ok()).as_ref()
    }

    /// The expression, once the steps of a search through `text` are paid for.
    pub(crate) fn searching(&self, text: &str, meter: &mut Meter) -> Result<&Regex, Fault> {
        meter.step(text.len().saturating_mul(self.weight) / SEARCH_DISCOUNT)?;
        self.regex().ok_or_else(|| fault("error parsing regexp: expression too large"))
    }
}

/// The pattern that an evaluation computed last. A loop tends to use it again.
#[derive(Default)]
pub(crate) struct PatternCache(Option<(String, Arc<Pattern>)>);

impl PatternCache {
    pub(crate) fn get(&mut self, source: &str, meter: &mut Meter) -> Result<Result<Arc<Pattern>, PatternError>, Fault> {
        if let Some((_, pattern)) = self.0.as_ref().filter(|(last, _)| last == source) {
            return Ok(Ok(pattern.clone()));
        }
        meter.step(source.len())?;
        let pattern = Pattern::new(source).map(Arc::new);
        if let Ok(pattern) = &pattern {
            meter.step(pattern.compile_weight * COMPILE_STEPS)?;
            self.0 = Some((source.to_owned(), pattern.clone()));
        }
        Ok(pattern)
    }
}

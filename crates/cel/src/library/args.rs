//! What a function is called with.

use crate::authorizer::Answers;
use crate::cost::Meter;
use crate::error::{Fault, no_overload};
use crate::formats::PatternCache;
use crate::syntax::Call;
use crate::value::{List, Native, Outcome, Val};

/// The values fit the overload's signature, so there are as many as it has parameters.
pub(super) struct Args<'c, 'm, 'a> {
    pub(super) values: &'c [Val<'a>],
    pub(super) meter: &'c mut Meter<'m>,
    pub(super) call: &'c Call,
    pub(super) patterns: &'c mut PatternCache,
    pub(super) answers: &'c Answers,
}

impl<'c, 'a> Args<'c, '_, 'a> {
    pub(super) fn text(&self, index: usize) -> Result<&'c str, Fault> {
        if let Some(Val::Str(text)) = self.values.get(index) { Ok(text) } else { Err(no_overload()) }
    }

    /// An integer that only some overloads have.
    pub(super) fn maybe_int(&self, index: usize) -> Option<i64> {
        if let Some(Val::Int(number)) = self.values.get(index) { Some(*number) } else { None }
    }

    pub(super) fn int(&self, index: usize) -> Result<i64, Fault> {
        self.maybe_int(index).ok_or_else(no_overload)
    }

    pub(super) fn list(&self, index: usize) -> Result<&'c List<'a>, Fault> {
        if let Some(Val::List(list)) = self.values.get(index) { Ok(list) } else { Err(no_overload()) }
    }

    pub(super) fn items(&mut self, index: usize) -> Result<Vec<Val<'a>>, Fault> {
        self.list(index)?.to_vec(self.meter)
    }

    pub(super) fn native(&self, index: usize) -> Option<&'c Native> {
        self.values.get(index)?.native()
    }

    /// A new string, whose memory is accounted for.
    pub(super) fn new_text(&mut self, text: &str) -> Outcome<'a> {
        self.meter.allocate(text.len())?;
        Ok(Val::text(text))
    }

    pub(super) fn new_texts<'t>(&mut self, texts: impl Iterator<Item = &'t str>) -> Outcome<'a> {
        let mut items = Vec::new();
        for text in texts {
            self.meter.allocate_items(2)?;
            items.push(self.new_text(text)?);
        }
        List::of(items)
    }
}

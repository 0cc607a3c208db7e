//! Matching and searching with regular expressions.

use std::sync::Arc;

use super::sigs::*;
use super::strings::limit;
use super::{Args, Table, function, method};
use crate::cost::Price;
use crate::error::{Fault, fault};
use crate::formats::Pattern;
use crate::value::{Outcome, Val};

pub(super) const TABLES: &[Table] = &[&[
    // Upstream prices only the method by the size of its arguments.
    function("matches", &[STRING, STRING], BOOL, matches),
    method("matches", &[STRING, STRING], BOOL, matches).priced(Price::Matches),
    method("find", &[STRING, STRING], STRING, find).priced(Price::Find),
    method("findAll", &[STRING, STRING], STRINGS, find_all).priced(Price::Find),
    method("findAll", &[STRING, STRING, INT], STRINGS, find_all).priced(Price::Find),
]];

fn pattern(args: &mut Args, complaint: &str) -> Result<Arc<Pattern>, Fault> {
    match &args.call.pattern {
        Some(constant) => Ok(constant.clone()),
        None => args.patterns.get(args.text(1)?, args.meter)?.map_err(|error| fault(format!("{complaint}{error}"))),
    }
}

fn matches<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let text = args.text(0)?;
    Ok(Val::Bool(pattern(args, "")?.searching(text, args.meter)?.is_match(text)))
}

fn find<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let text = args.text(0)?;
    let found = pattern(args, "Illegal regex: ")?.searching(text, args.meter)?.find(text);
    args.new_text(found.map_or("", |found| found.as_str()))
}

fn find_all<'a>(args: &mut Args<'_, '_, 'a>) -> Outcome<'a> {
    let (text, pattern) = (args.text(0)?, pattern(args, "Illegal regex: ")?);
    let mut parts = Vec::new();
    for found in pattern.searching(text, args.meter)?.find_iter(text).take(limit(args.maybe_int(2))) {
        // Each search may have read on to the end before it settled for this match.
        args.meter.scan((text.len() - found.end()) / 4)?;
        parts.push(found.as_str());
    }
    args.new_texts(parts.into_iter())
}

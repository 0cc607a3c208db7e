//! Refuses literals that are well typed yet cannot work: mixed lists, and bad durations, times, patterns and formats.

use super::mismatch;
use crate::error::Issue;
use crate::formats::Pattern;
use crate::library::printf;
use crate::syntax::{Call, Element, Id, Kind, Tree};
use crate::types::Ty;
use crate::value::{Time, Val, parse_duration};

pub(super) fn validate(tree: &Tree, types: &[Ty]) -> Vec<Issue> {
    let mut issues = Vec::new();
    // The arguments of `format` may mix types. Going backwards visits an expression before its operands.
    let mut may_mix = vec![false; tree.nodes.len()];
    for (id, expression) in tree.nodes.iter().enumerate().rev() {
        let mut faults = Vec::new();
        match &expression.kind {
            Kind::Call(call) => {
                may_mix[id] |= &*call.function == "format";
                faults.extend(bad_argument(tree, call));
                faults.extend(printf::check(tree, types, id, call).err());
            }
            Kind::List(items) if !may_mix[id] => faults.extend(mixed(types, items.iter().copied()).take(1)),
            Kind::Map(entries) if !may_mix[id] => {
                faults.extend(mixed(types, entries.iter().map(|(key, _)| Element { value: *key, optional: false })));
                faults.extend(mixed(types, entries.iter().map(|(_, value)| *value)));
            }
            _ => {}
        }
        issues.extend(faults.into_iter().map(|(id, message)| Issue::at(tree[id].at, message)));
        if may_mix[id] {
            expression.kind.operands().into_iter().for_each(|operand| may_mix[operand] = true);
        }
    }
    issues
}

/// The elements whose type is not that of the first.
fn mixed(types: &[Ty], elements: impl Iterator<Item = Element>) -> impl Iterator<Item = (Id, String)> {
    let mut first = None;
    elements.filter_map(move |Element { value, optional }| {
        let ty = types[value].inside_optional().filter(|_| optional).unwrap_or(&types[value]);
        let first = *first.get_or_insert(ty);
        (first != ty).then(|| (value, mismatch(first, ty)))
    })
}

fn bad_argument(tree: &Tree, call: &Call) -> Option<(Id, String)> {
    let last = *call.args.last()?;
    let is_valid = match (&*call.function, &tree[last].kind) {
        ("duration", Kind::Literal(Val::Str(text))) => parse_duration(text).is_some(),
        ("timestamp", Kind::Literal(Val::Str(text))) => Time::parse(text).is_some(),
        ("timestamp", Kind::Literal(Val::Int(seconds))) => Time::from_seconds(*seconds).is_some(),
        ("matches", Kind::Literal(Val::Str(text))) if call.is_method => Pattern::new(text).is_ok(),
        _ => true,
    };
    (!is_valid).then(|| (last, format!("invalid {} argument", call.function)))
}
